use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use futures_util::future::BoxFuture;

use super::{Agent, Call, Effect, Output, Turn};
use crate::llm::{Completion, Request};
use crate::protocol::{
    Action, Entry, Event, Message, Outcome, Reply, ServerCondition, Status, ToolCall, UserMessage,
};

/// A concern wrapped around the loop. `around_model`, `around_tool` and `permit` see subagents' calls too;
/// the other methods hear of the session's own agent alone.
///
/// An error that is a `Stop` ends the turn with its reason. Any other error ends it too, except in
/// `around_tool`, where it becomes the call's result.
#[async_trait]
pub trait Rail: Send + Sync {
    /// `prompt` is None when a suspended turn resumes.
    async fn before_turn(&self, _turn: &Turn, _prompt: Option<&mut UserMessage>) -> Result<()> {
        Ok(())
    }

    /// Whether what the user typed during the turn may reach the model. If not, the rail says why.
    async fn admits_steering(&self, _turn: &Turn, _message: &UserMessage) -> bool {
        true
    }

    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        next.run(turn).await
    }

    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        next.run(call).await
    }

    /// The reply that is coming in has these calls so far, and the last is new. It may still break
    /// off.
    fn foresee(&self, _turn: &Turn, _calls: &[ToolCall]) {}

    /// Whether `around_tool` would pass the call on as it is, and without a question. If so, this
    /// sets the same grant. It may have no other effect.
    fn clears_early(&self, _call: &mut Call<'_>) -> bool {
        true
    }

    /// A running call has found that it needs `effect` too, as after a redirect. An error refuses.
    async fn permit(&self, _call: &Call<'_>, _effect: &Effect) -> Result<()> {
        Ok(())
    }

    /// The model says that it is done. A message sends it back to work.
    async fn before_finish(&self, _turn: &Turn, _answer: &str) -> Result<Option<UserMessage>> {
        Ok(None)
    }

    /// Runs however the turn ended, innermost rail first.
    async fn after_turn(&self, _turn: &Turn, _outcome: &mut Outcome) {}

    /// `entry` is about to be applied. An error keeps it out.
    async fn on_entry(&self, _agent: &Agent, _entry: &Entry) -> Result<()> {
        Ok(())
    }

    /// The results of these calls are leaving the window, whole or in part. Subagents' do too.
    fn on_results_lost(&self, _agent: &Agent, _calls: &HashSet<String>) {}

    /// The session is ready. Anything slow belongs in a task.
    fn on_open(&self, _agent: &Arc<Agent>) {}

    async fn on_close(&self) {}

    fn add_to_status(&self, _agent: &Agent, _status: &mut Status) {}

    fn servers(&self) -> Vec<ServerCondition> {
        Vec::new()
    }

    /// What the model must still know, word for word, once its history has been summarised.
    fn reminder(&self, _agent: &Agent) -> Option<String> {
        None
    }

    fn actions(&self) -> Vec<Action> {
        Vec::new()
    }

    /// Runs one of `actions`. A message that it returns starts a turn.
    async fn act(
        &self,
        _turn: &Turn,
        _name: &str,
        _arguments: &str,
    ) -> Result<Option<UserMessage>> {
        Ok(None)
    }
}

/// The rest of the chain, ending in the model.
#[derive(Clone, Copy)]
pub struct NextModel<'a> {
    pub(super) rails: &'a [Arc<dyn Rail>],
    pub(super) aside: Option<&'a Request>,
}

impl<'a> NextModel<'a> {
    /// Whether this is a request beside the conversation, such as for a summary.
    pub fn is_aside(&self) -> bool {
        self.aside.is_some()
    }

    pub fn run(self, turn: &'a Turn) -> BoxFuture<'a, Result<Completion>> {
        match self.rails.split_first() {
            Some((rail, rails)) => rail.around_model(turn, Self { rails, ..self }),
            None => Box::pin(self.call_model(turn)),
        }
    }

    async fn call_model(self, turn: &Turn) -> Result<Completion> {
        let agent = &turn.agent;
        let (mut shown, mut calls) = (String::new(), Vec::new());
        let mut progress = |event| {
            match &event {
                Event::Text(_) | Event::Reasoning(_) | Event::Foreseen(_) if self.is_aside() => {
                    return;
                }
                Event::Foreseen(call) => {
                    calls.push(call.clone());
                    return agent.rails.iter().for_each(|rail| rail.foresee(turn, &calls));
                }
                Event::Text(text) => shown.push_str(text),
                Event::Retry { .. } => (shown, calls) = Default::default(),
                _ => {}
            }
            agent.emit(event);
        };
        let (model, request) =
            (agent.model(), self.aside.cloned().unwrap_or_else(|| agent.request()));
        let result = turn.unless_cancelled(model.complete(&request, &mut progress)).await;
        if result.is_err() && !shown.is_empty() {
            // The user has read this much and may refer to it.
            agent.record(Message::Assistant(Reply { text: shown, ..Reply::default() })).await?;
        }
        Ok(result??)
    }
}

/// The rest of the chain, ending in the tool.
#[derive(Clone, Copy)]
pub struct NextTool<'a>(pub(super) &'a [Arc<dyn Rail>]);

impl NextTool<'_> {
    pub async fn run(self, call: &mut Call<'_>) -> Result<Output> {
        match self.0.split_first() {
            Some((rail, rest)) => rail.around_tool(call, NextTool(rest)).await,
            None => super::calls::run_tool(call).await,
        }
    }
}
