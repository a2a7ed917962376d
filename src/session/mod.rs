//! A conversation as a front end sees it: commands go in and events come out.

mod assemble;
mod driver;
mod features;
mod handle;
pub mod remote;
mod scheduler;
mod start;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub use crate::agent::Attendance;
pub use handle::{Handle, Loan};
pub use scheduler::{Scheduler, run_job};
pub use start::Start;

use crate::agent::Rail;
use crate::config::{Config, Endpoint};
use crate::protocol::{Action, Command, Event, Message, Question, Status};

pub type MakeRail = fn(Arc<Config>) -> Arc<dyn Rail>;

#[derive(Clone)]
pub struct Options {
    pub attendance: Attendance,
    pub start: Start,
    /// Go on in a copy of the conversation that `start` names.
    pub fork: bool,
    /// A JSON Schema that each final answer must pass.
    pub output_schema: Option<serde_json::Value>,
    /// Serves slash commands that open sessions of their own, and so stand above this module.
    pub extra_rail: Option<MakeRail>,
    /// For a front end that meters or directs the session itself.
    pub own_rail: Option<Arc<dyn Rail>>,
    /// Whether scheduled jobs fire while it is open.
    pub fires_jobs: bool,
    /// In place of the configured one.
    pub endpoint: Option<Endpoint>,
    /// Not in a folder that is thrown away: its snapshots would push out those that count.
    pub offers_undo: bool,
    /// Not where no model will be asked.
    pub offers_mcp: bool,
}

impl Options {
    pub fn new(attendance: Attendance) -> Self {
        Self {
            attendance,
            start: Start::New,
            fork: false,
            output_schema: None,
            extra_rail: None,
            own_rail: None,
            fires_jobs: attendance == Attendance::Present,
            endpoint: None,
            offers_undo: true,
            offers_mcp: true,
        }
    }
}

pub struct Session {
    pub id: String,
    /// The server and its folder, for a session that runs on one.
    pub remote_place: Option<String>,
    /// What a command that is to find this session starts with.
    pub invocation: String,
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
    /// On the configured server if there is one, and else here.
    pub async fn reach(config: Arc<Config>, options: Options) -> Result<Self> {
        match config.server()? {
            Some(server) => remote::open(server, &config, options).await,
            None => Self::open(config, options).await,
        }
    }

    pub async fn open(config: Arc<Config>, options: Options) -> Result<Self> {
        Ok(Self::open_with_handle(config, options).await?.0)
    }

    pub async fn open_with_handle(config: Arc<Config>, options: Options) -> Result<(Self, Handle)> {
        let (event_sender, events) = mpsc::unbounded_channel();
        let (commands, command_receiver) = mpsc::unbounded_channel();
        let invocation = config.invocation.clone();
        let agent = assemble::agent(config, options, event_sender).await?;
        let handle = Handle { agent: agent.clone(), commands: commands.downgrade() };
        let session = Self {
            id: agent.session_id.clone(),
            remote_place: None,
            invocation,
            status: agent.status(),
            actions: agent.actions(),
            earlier_messages: handle.messages(),
            pending: handle.pending(),
            events,
            commands,
            driver: tokio::spawn(driver::drive(agent, command_receiver)),
        };
        Ok((session, handle))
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
