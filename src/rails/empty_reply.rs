//! A model that said all it had to say beside its last call may follow the result with nothing,
//! however often the same request is sent. That must not fail work that is done.

use anyhow::Result;
use async_trait::async_trait;

use crate::agent::{NextModel, Rail, Turn};
use crate::llm::{Completion, Failure, FailureKind};
use crate::protocol::{Message, UserMessage};

const NUDGE: &str = "Your reply was empty. Go on, or give your final answer.";

pub struct EmptyReply;

#[async_trait]
impl Rail for EmptyReply {
    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        let result = next.run(turn).await;
        let failure = result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
        let follows_result = || {
            let history = turn.agent.history();
            history.messages().last().is_some_and(|last| matches!(**last, Message::Tool(_)))
        };
        if failure.is_none_or(|it| it.kind != FailureKind::Empty)
            || next.is_aside()
            || !follows_result()
        {
            return result;
        }
        turn.agent.record(Message::User(UserMessage::from_program(NUDGE))).await?;
        next.run(turn).await
    }
}
