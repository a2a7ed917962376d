//! Which model a client's turn goes to. A model's name belongs to the conversation. An address or a
//! key belongs to the client that gave it, and is only ever lent for one of its own jobs.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Connection;
use super::frames::Kind;
use super::narrator::acknowledgement;
use crate::config::{Endpoint, ModelChoice, Unconfigured};
use crate::session::remote::wire::Terms;
use crate::web::hub::{Conversation, Origin};

impl Connection {
    /// The conversation, and the endpoint for a job in it if that is not the conversation's own.
    pub(super) async fn prepare_job(
        &mut self,
        for_job: ModelChoice,
    ) -> Result<(Arc<Conversation>, Option<Endpoint>)> {
        let choice = self.own_model.updated(&for_job);
        let conversation = self.conversation_for(&choice).await?;
        let endpoint = match conversation.endpoint() {
            Some(_) if choice.is_empty() => None,
            own @ Some(_) => Some(conversation.config.endpoint_for(&choice, own)?),
            None => Some(self.hub.config()?.endpoint_for(&choice, None)?),
        };
        Ok((conversation, endpoint))
    }

    /// A server with no key of its own still serves a host that brings one.
    async fn conversation_for(&mut self, choice: &ModelChoice) -> Result<Arc<Conversation>> {
        match self.conversation().await {
            Err(error) if error.is::<Unconfigured>() && !choice.is_empty() => {
                let terms = Terms { choice: choice.clone(), ..self.terms.clone() };
                let conversation = self.hub.open(&terms, Origin::Host).await?;
                conversation.disown_endpoint();
                Ok(self.follow(conversation, false))
            }
            result => result,
        }
    }

    pub(super) async fn switch_model(&mut self, choice: ModelChoice) -> Result<()> {
        ensure!(!choice.is_empty(), "name a model");
        let (conversation, endpoint) = self.prepare_job(choice.clone()).await?;
        let endpoint = endpoint.unwrap_or_else(|| conversation.handle.endpoint());
        self.out.add(Kind::Ack, acknowledgement("switch_model", &conversation, &endpoint));
        match self.own_model.updated(&choice) {
            choice if choice.is_only_a_name() => {
                conversation.set_endpoint(endpoint);
                self.terms.choice = choice;
            }
            choice => self.own_model = choice,
        }
        Ok(())
    }
}
