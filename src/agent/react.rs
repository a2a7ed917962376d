//! The loop: ask the model, run the calls it makes, repeat until it answers.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};

use super::{NextModel, PENDING_QUESTION, Turn};
use crate::llm::{Completion, Failure, Request};
use crate::protocol::{
    Answer, Author, Entry, Event, Message, Outcome, Question, Stop, StopReason, UserMessage,
};

impl Turn {
    pub async fn run(&self, prompt: UserMessage) -> Outcome {
        let mut answer = String::new();
        let work = async {
            self.begin(prompt).await?;
            self.converse(&mut answer).await
        };
        let result = work.await;
        self.finish(result, answer).await
    }

    /// Goes on from the call that the conversation was suspended on.
    pub async fn resume(&self, given: Answer) -> Outcome {
        let mut answer = String::new();
        let work = async {
            let question = self.take_pending_question().await?;
            let question = question.context("this conversation is not waiting for an answer")?;
            *self.given_answer.lock() = Some((question, given));
            for rail in self.agent.turn_rails() {
                rail.before_turn(self, None).await?;
            }
            self.converse(&mut answer).await
        };
        let result = work.await;
        self.finish(result, answer).await
    }

    /// A request beside the conversation. It is counted and limited, but neither shown nor kept.
    pub async fn aside(&self, request: &Request) -> Result<Completion> {
        NextModel { rails: &self.agent.rails, aside: Some(request) }.run(self).await
    }

    async fn begin(&self, mut prompt: UserMessage) -> Result<()> {
        let agent = &self.agent;
        self.close_open_calls(match self.take_pending_question().await? {
            Some(_) => "Not run: the user sent a new message instead of answering.",
            None => "Interrupted: the agent was stopped. This may have run in part; check first.",
        })
        .await?;
        let number = agent.history().turn_number() + 1;
        agent.record(Entry::Turn { number, at: jiff::Timestamp::now() }).await?;
        for rail in agent.turn_rails() {
            rail.before_turn(self, Some(&mut prompt)).await?;
        }
        self.read_inbox().await?;
        agent.record(Message::User(prompt)).await
    }

    async fn converse(&self, answer: &mut String) -> Result<()> {
        let agent = &self.agent;
        loop {
            self.run_open_calls().await?;
            self.read_inbox().await?;
            let model = NextModel { rails: &agent.rails, aside: None };
            let Completion { reply, cut_off, .. } = model.run(self).await?;
            self.replies.fetch_add(1, Ordering::Relaxed);
            answer.clone_from(&reply.text);
            let has_calls = !reply.calls.is_empty();
            agent.record(Message::Assistant(reply)).await?;
            if has_calls || self.read_inbox().await? {
                continue;
            }
            if cut_off {
                let message = "the reply ran into the output limit; raise it with --max-tokens";
                bail!(Stop::new(StopReason::MaxTokens, message));
            }
            match self.objection_to(answer).await? {
                Some(objection) => agent.record(Message::User(objection)).await?,
                None => return Ok(()),
            }
        }
    }

    async fn finish(&self, result: Result<()>, answer: String) -> Outcome {
        let mut outcome = result.as_ref().map_or_else(Outcome::failed, |()| Outcome::default());
        outcome.answer = answer;
        outcome.provider_fault = result.err().and_then(|e| e.downcast_ref().map(Failure::fault));
        if outcome.stop_reason == StopReason::Waiting {
            let history = self.agent.history();
            outcome.pending = history.kept(PENDING_QUESTION);
            outcome.pending_call = history.open_calls().first().map(|call| call.id.clone());
        } else {
            // If these cannot be recorded now, the next turn closes the calls.
            let _ = self.take_pending_question().await;
            let _ = self.close_open_calls("Not run: the turn was stopped.").await;
        }
        for rail in self.agent.turn_rails().iter().rev() {
            rail.after_turn(self, &mut outcome).await;
        }
        outcome
    }

    async fn objection_to(&self, answer: &str) -> Result<Option<UserMessage>> {
        for rail in self.agent.turn_rails() {
            if let Some(objection) = rail.before_finish(self, answer).await? {
                return Ok(Some(objection));
            }
        }
        Ok(None)
    }

    /// Whether the model has anything new to read.
    async fn read_inbox(&self) -> Result<bool> {
        let agent = &self.agent;
        // What the user sent before an interrupt goes back to them.
        if agent.is_subagent() || self.cancel.is_cancelled() {
            return Ok(false);
        }
        let mut any = false;
        for message in agent.link.take_inbox() {
            if message.author == Author::Program || self.admit_steering(&message).await {
                agent.record(Message::User(message)).await?;
                any = true;
            }
        }
        Ok(any)
    }

    async fn admit_steering(&self, message: &UserMessage) -> bool {
        self.agent.emit(Event::Steered(message.text.clone()));
        for rail in self.agent.turn_rails() {
            if !rail.admits_steering(self, message).await {
                return false;
            }
        }
        true
    }

    /// The question is struck from the journal first, so that no answer can apply twice.
    async fn take_pending_question(&self) -> Result<Option<Question>> {
        let question = self.agent.history().kept(PENDING_QUESTION);
        if question.is_some() {
            self.agent.keep(PENDING_QUESTION, ()).await?;
        }
        Ok(question)
    }
}
