//! Bounds the number of model calls in a turn. A person who is there may grant as many again.

use anyhow::{Result, ensure};
use async_trait::async_trait;

use crate::agent::{Attendance, NextModel, Rail, Turn};
use crate::config::Settings;
use crate::llm::Completion;
use crate::protocol::{Answer, Question, Stop, StopReason};

pub const USUAL_LIMIT: u32 = 30;

pub fn limit_in(settings: &Settings) -> Result<u32> {
    Ok(settings.at_least("maxIterations", 1)?.unwrap_or(USUAL_LIMIT))
}

pub struct IterationLimit(pub u32);

#[async_trait]
impl Rail for IterationLimit {
    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        let steps = turn.replies();
        if steps > 0 && steps.is_multiple_of(self.0) && !next.is_aside() {
            let question = Question::Confirm(format!("{steps} steps so far. Go on?"));
            let goes_on = turn.agent.link.attendance == Attendance::Present
                && turn.ask(question).await? == Answer::Yes;
            let message = format!("stopped after {steps} steps; allow more with --max-iterations");
            ensure!(goes_on, Stop::new(StopReason::MaxIterations, message));
        }
        next.run(turn).await
    }
}
