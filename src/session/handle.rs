//! What a host of many sessions needs beyond commands and events.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc::WeakUnboundedSender;

use crate::agent::{Agent, PENDING_QUESTION};
use crate::config::Endpoint;
use crate::llm::Client;
use crate::protocol::{Action, Command, Message, Question, ServerCondition, Status, ToolCall};

/// A local session as it stands now. It does not keep the session open.
pub struct Handle {
    pub(super) agent: Arc<Agent>,
    pub(super) commands: WeakUnboundedSender<Command>,
}

/// The model that a session had before it was lent another.
pub struct Loan(Arc<Client>);

impl Loan {
    pub fn own_endpoint(&self) -> Endpoint {
        self.0.endpoint().clone()
    }

    pub fn return_to(&mut self, endpoint: Endpoint) {
        self.0 = Arc::new(self.0.with_endpoint(endpoint));
    }
}

impl Handle {
    pub fn send(&self, command: Command) {
        if let Some(commands) = self.commands.upgrade() {
            let _ = commands.send(command);
        }
    }

    pub fn status(&self) -> Status {
        self.agent.status()
    }

    pub fn actions(&self) -> Vec<Action> {
        self.agent.actions()
    }

    pub fn servers(&self) -> Vec<ServerCondition> {
        self.agent.rails.iter().flat_map(|rail| rail.servers()).collect()
    }

    pub fn messages(&self) -> Arc<Vec<Arc<Message>>> {
        self.agent.history().messages().clone()
    }

    pub fn kept<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.agent.history().kept(key)
    }

    pub async fn keep(&self, key: &str, value: impl Serialize) -> Result<()> {
        self.agent.keep(key, value).await
    }

    /// The question that it was suspended on.
    pub fn pending(&self) -> Option<Question> {
        self.kept(PENDING_QUESTION)
    }

    /// The calls of the last reply that have no result yet.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        self.agent.history().open_calls()
    }

    pub fn turn_number(&self) -> u32 {
        self.agent.history().turn_number()
    }

    pub fn endpoint(&self) -> Endpoint {
        self.agent.model().endpoint().clone()
    }

    /// It holds from the next request on, and for good unless the loan is ended.
    pub fn use_endpoint(&self, endpoint: Endpoint) -> Loan {
        let lent = Arc::new(self.agent.model().with_endpoint(endpoint));
        Loan(std::mem::replace(&mut self.agent.model.lock(), lent))
    }

    pub fn end_loan(&self, loan: Loan) {
        *self.agent.model.lock() = loan.0;
    }
}
