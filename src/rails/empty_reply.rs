//! A model that said all it had to say beside its last call may follow the result with nothing,
//! however often the same request is sent. That must not fail work that is done.

use anyhow::Result;
use async_trait::async_trait;

use crate::agent::{NextModel, Rail, Turn};
use crate::llm::{Completion, FailureKind};
use crate::protocol::{Message, UserMessage};

const NUDGE: &str = "Your reply was empty. Go on, or give your final answer.";

pub struct EmptyReply;

#[async_trait]
impl Rail for EmptyReply {
    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        let result = next.run(turn).await;
        let is_empty = result.as_ref().is_err_and(|error| FailureKind::Empty.is_cause_of(error));
        let follows_result = || {
            let history = turn.agent.history();
            history.messages().last().is_some_and(|last| matches!(**last, Message::Tool(_)))
        };
        if !is_empty || next.is_aside() || !follows_result() {
            return result;
        }
        turn.agent.record(Message::User(UserMessage::from_program(NUDGE))).await?;
        next.run(turn).await
    }
}
