//! The ReAct loop and what plugs into it. The loop knows no interface, disk, vendor or policy: a
//! new feature is a [`Rail`] or a [`Tool`], never a branch in `react.rs`.

mod arguments;
mod calls;
mod history;
mod link;
mod rail;
mod react;
mod schema;
mod tool;
mod toolbox;
mod turn;

use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};

pub use history::History;
pub use link::{Attendance, Link, PENDING_QUESTION};
pub use rail::{NextModel, NextTool, Rail};
pub use tool::{Call, Effect, Grant, Output, Tool, TypedTool, typed};
pub use toolbox::{ToolSource, Toolbox};
pub use turn::Turn;

use crate::llm::{Client, Request};
use crate::protocol::{Action, Entry, Event, Level, Status, Subagent};

/// One conversation with a model.
pub struct Agent {
    /// The session's id, which its subagents share.
    pub session_id: String,
    pub system: Arc<str>,
    pub tools: Toolbox,
    /// Outermost first.
    pub rails: Vec<Arc<dyn Rail>>,
    pub link: Arc<Link>,
    /// The subagents from the session's own agent down to this one, which is last.
    pub lineage: Vec<Subagent>,
    pub model: Mutex<Arc<Client>>,
    pub history: Mutex<History>,
}

impl Agent {
    /// An agent with an empty history whose model and tool calls pass through the same rails, so
    /// that it has no more rights than this one.
    pub fn subagent(
        &self,
        who: Subagent,
        system: &str,
        tools: Toolbox,
        model: Arc<Client>,
    ) -> Self {
        Self {
            session_id: self.session_id.clone(),
            system: system.into(),
            tools,
            rails: self.rails.clone(),
            link: self.link.clone(),
            lineage: self.lineage.iter().cloned().chain([who]).collect(),
            model: Mutex::new(model),
            history: Mutex::default(),
        }
    }

    pub fn is_subagent(&self) -> bool {
        !self.lineage.is_empty()
    }

    pub fn model(&self) -> Arc<Client> {
        self.model.lock().clone()
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    /// What the model would be sent now.
    pub fn request(&self) -> Request {
        let history = self.history();
        Request {
            system: self.system.clone(),
            messages: history.messages().clone(),
            tools: self.tools.up_front().chain(history.loaded_tools()).cloned().collect(),
            ..Request::default()
        }
    }

    /// The one way to change the conversation.
    pub async fn record(&self, entry: impl Into<Entry>) -> Result<()> {
        let entry = entry.into();
        for rail in self.turn_rails() {
            rail.on_entry(self, &entry).await?;
        }
        let lost = self.history().results_lost_by(&entry);
        if !lost.is_empty() {
            self.rails.iter().for_each(|rail| rail.on_results_lost(self, &lost));
        }
        self.history().apply(entry);
        Ok(())
    }

    /// Keeps `value` with the conversation, over compaction and resume.
    pub async fn keep(&self, key: &str, value: impl serde::Serialize) -> Result<()> {
        self.record(Entry::State { key: key.into(), value: serde_json::to_value(value)? }).await
    }

    /// None for the session's own agent.
    pub fn subagent_id(&self) -> Option<String> {
        self.lineage.last().map(|subagent| subagent.id.clone())
    }

    pub fn emit(&self, event: Event) {
        self.link.emit(match self.lineage.last() {
            Some(who) => Event::Subagent { subagent: who.clone(), event: Box::new(event) },
            None => event,
        });
    }

    pub fn inform(&self, text: impl Into<String>) {
        self.emit(Event::Notice { level: Level::Info, text: text.into() });
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Notice { level: Level::Warning, text: text.into() });
    }

    pub fn actions(&self) -> Vec<Action> {
        self.rails.iter().flat_map(|rail| rail.actions()).collect()
    }

    /// For a rail whose actions change while the session is open.
    pub fn announce_actions(&self) {
        self.link.emit(Event::Actions(self.actions()));
    }

    pub fn status(&self) -> Status {
        let model = self.model();
        let mut status = Status {
            model: model.endpoint().model.clone(),
            mode: self.link.mode(),
            thinking: model.endpoint().thinking.map(|level| level.name().into()),
            context_window: model.context_window(),
            ..Status::default()
        };
        self.rails.iter().for_each(|rail| rail.add_to_status(self, &mut status));
        status
    }

    /// The rails that hear of turns and entries. Those of a subagent are its own affair.
    fn turn_rails(&self) -> &[Arc<dyn Rail>] {
        if self.is_subagent() { &[] } else { &self.rails }
    }
}
