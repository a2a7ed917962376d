//! A conversation as a front end sees it: commands go in and events come out.

mod assemble;
mod driver;
mod features;
mod scheduler;
mod start;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub use crate::agent::Attendance;
pub use scheduler::run_job;
pub use start::Start;

use crate::agent::Rail;
use crate::config::Config;
use crate::protocol::{Action, Command, Event, Message, Question, Status};

pub type MakeRail = fn(Arc<Config>) -> Arc<dyn Rail>;

#[derive(Debug, Clone)]
pub struct Options {
    pub attendance: Attendance,
    pub start: Start,
    /// Go on in a copy of the conversation that `start` names.
    pub fork: bool,
    /// A JSON Schema that each final answer must pass.
    pub output_schema: Option<serde_json::Value>,
    /// Serves slash commands that open sessions of their own, and so stand above this module.
    pub extra_rail: Option<MakeRail>,
}

impl Options {
    pub fn new(attendance: Attendance) -> Self {
        Self { attendance, start: Start::New, fork: false, output_schema: None, extra_rail: None }
    }
}

pub struct Session {
    pub id: String,
    /// These four are as of the moment that the session opened.
    pub status: Status,
    pub actions: Vec<Action>,
    pub earlier_messages: Arc<Vec<Arc<Message>>>,
    pub pending: Option<Question>,
    pub events: mpsc::UnboundedReceiver<Event>,
    commands: mpsc::UnboundedSender<Command>,
    driver: JoinHandle<()>,
}

impl Session {
    pub async fn open(config: Arc<Config>, options: Options) -> Result<Self> {
        let (event_sender, events) = mpsc::unbounded_channel();
        let (commands, command_receiver) = mpsc::unbounded_channel();
        let agent = assemble::agent(config, options, event_sender).await?;
        let (earlier_messages, pending) = {
            let history = agent.history();
            (history.messages().clone(), history.kept(crate::agent::PENDING_QUESTION))
        };
        Ok(Self {
            id: agent.session_id.clone(),
            status: agent.status(),
            actions: agent.actions(),
            earlier_messages,
            pending,
            events,
            commands,
            driver: tokio::spawn(driver::drive(agent, command_receiver)),
        })
    }

    pub fn send(&self, command: Command) {
        // If the driver is gone, `events` has ended and says so.
        let _ = self.commands.send(command);
    }

    /// Stops the running job, and waits until the session's processes have ended.
    pub async fn close(self) {
        drop(self.commands);
        let _ = self.driver.await;
    }
}
