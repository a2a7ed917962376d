//! The user's own commands, run at fixed moments, with Claude Code's settings and protocol.

mod calls;
mod runner;
mod settings;
mod verdict;

use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub use runner::Runner;
pub use settings::read;
use settings::{Handler, Hook, Moment};
use verdict::Verdict;

use crate::agent::{Agent, Call, NextModel, NextTool, Output, Rail, Turn};
use crate::llm::Completion;
use crate::protocol::{Author, Denial, Entry, Message, Outcome, Stop, StopReason, UserMessage};
use crate::text;

/// How often in one turn `Stop` hooks may send the model back to work.
const MAX_SENDINGS_BACK: u32 = 8;
/// What hooks tell the model may take one of this many parts of its window.
const WINDOW_PARTS: u64 = 8;

pub struct Hooks {
    all: Vec<Hook>,
    runner: Arc<Runner>,
    /// How the session began, as `SessionStart` hooks are told.
    source: &'static str,
    /// Those hooks, which run behind the user's typing. It gives their context, until that is used.
    starting: Mutex<Option<Shared<BoxFuture<'static, Vec<String>>>>>,
    closing: CancellationToken,
    was_compacted: Mutex<bool>,
    turn: Mutex<ThisTurn>,
}

#[derive(Default)]
struct ThisTurn {
    denied: Vec<Denial>,
    sendings_back: u32,
    /// It ends the turn at the next step, of whichever agent.
    halt: Option<String>,
}

impl Hooks {
    pub fn new(all: Vec<Hook>, runner: Runner, source: &'static str) -> Self {
        Self {
            all,
            runner: Arc::new(runner),
            source,
            starting: Mutex::default(),
            closing: CancellationToken::new(),
            was_compacted: Mutex::default(),
            turn: Mutex::default(),
        }
    }

    /// For a moment that has no call, and so none that could meet a condition.
    fn handlers(&self, moment: Moment, names: &[&str]) -> Vec<&Handler> {
        let applies = |hook: &&Hook| hook.matches(moment, names) && hook.condition.is_none();
        self.all.iter().filter(applies).map(|hook| &hook.handler).collect()
    }

    /// Fails only if the turn is cancelled.
    async fn fire(
        &self,
        turn: &Turn,
        moment: Moment,
        handlers: &[&Handler],
        details: Value,
    ) -> Result<Verdict> {
        let fired = self.runner.fire(&turn.agent, moment, handlers, details);
        let verdict = turn.unless_cancelled(fired).await?;
        if verdict.halt.is_some() {
            self.turn.lock().halt.clone_from(&verdict.halt);
        }
        Ok(verdict)
    }

    /// Fails if the model must not see `prompt`.
    async fn submit(&self, turn: &Turn, prompt: &UserMessage) -> Result<()> {
        let handlers = self.handlers(Moment::UserPromptSubmit, &[]);
        if handlers.is_empty() {
            return Ok(());
        }
        let details = json!({"prompt": prompt.text});
        let verdict = self.fire(turn, Moment::UserPromptSubmit, &handlers, details).await?;
        self.check_halt()?;
        if let Some(reason) = verdict.objection() {
            bail!("a hook refused the prompt: {reason}");
        }
        tell(&turn.agent, verdict.context).await
    }

    fn check_halt(&self) -> Result<()> {
        match &self.turn.lock().halt {
            Some(why) => {
                bail!(Stop::new(StopReason::Error, format!("a hook ended the turn: {why}")))
            }
            None => Ok(()),
        }
    }

    /// Runs the `SessionStart` hooks in a task of their own. They cannot block anything.
    fn start(&self, agent: &Arc<Agent>, source: &'static str) -> BoxFuture<'static, Vec<String>> {
        let handlers = self.handlers(Moment::SessionStart, &[source]);
        let handlers: Vec<_> = handlers.into_iter().cloned().collect();
        let (runner, agent) = (self.runner.clone(), agent.clone());
        let work = async move {
            let details = json!({"source": source, "model": agent.model().endpoint().model});
            let handlers: Vec<_> = handlers.iter().collect();
            let verdict = runner.fire(&agent, Moment::SessionStart, &handlers, details).await;
            if let Some(objection) = verdict.objection() {
                agent.warn(format!("a SessionStart hook reports: {objection}"));
            }
            verdict.context
        };
        let task = tokio::spawn(self.closing.clone().run_until_cancelled_owned(work));
        task.map(|ended| ended.ok().flatten().unwrap_or_default()).boxed()
    }
}

async fn tell(agent: &Agent, context: Vec<String>) -> Result<()> {
    match note(agent, &context) {
        Some(note) => agent.record(Message::User(note)).await,
        None => Ok(()),
    }
}

/// It comes back after each summary, so a large one would fill a small window again at once.
fn note(agent: &Agent, context: &[String]) -> Option<UserMessage> {
    let whole = context.join("\n");
    let room = agent.model().context_window().map_or(u64::MAX, |window| window / WINDOW_PARTS);
    let text = text::within_tokens(&whole, room, "[… cut to fit the context window]");
    if text != whole {
        agent.warn(format!("a hook's output is cut to {room} tokens, to fit the context window"));
    }
    verdict::tagged(&text).map(UserMessage::from_program)
}

#[async_trait]
impl Rail for Hooks {
    fn on_open(&self, agent: &Arc<Agent>) {
        *self.starting.lock() = Some(self.start(agent, self.source).shared());
    }

    async fn before_turn(&self, turn: &Turn, prompt: Option<&mut UserMessage>) -> Result<()> {
        let starting = self.starting.lock().clone();
        if let Some(starting) = starting {
            let context = turn.unless_cancelled(starting).await?;
            *self.starting.lock() = None;
            // Posted, since a resumed turn must first give its open calls their results.
            note(&turn.agent, &context).into_iter().for_each(|note| turn.agent.link.post(note));
        }
        match prompt.filter(|prompt| prompt.author == Author::Person) {
            Some(prompt) => self.submit(turn, prompt).await,
            None => Ok(()),
        }
    }

    async fn admits_steering(&self, turn: &Turn, message: &UserMessage) -> bool {
        let submitted = self.submit(turn, message).await;
        submitted.inspect_err(|error| turn.agent.warn(format!("not sent: {error:#}"))).is_ok()
    }

    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        self.check_halt()?;
        let is_main = !turn.agent.is_subagent() && !next.is_aside();
        if is_main && std::mem::take(&mut *self.was_compacted.lock()) {
            let context = turn.unless_cancelled(self.start(&turn.agent, "compact")).await?;
            tell(&turn.agent, context).await?;
        }
        next.run(turn).await
    }

    /// Any hook around an earlier call may change what this one reads.
    fn clears_early(&self, _: &mut Call<'_>) -> bool {
        !self.all.iter().any(|hook| matches!(hook.moment, Moment::PreToolUse | Moment::PostToolUse))
    }

    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        self.check_halt()?;
        self.around_call(call, next).await
    }

    async fn before_finish(&self, turn: &Turn, answer: &str) -> Result<Option<UserMessage>> {
        let so_far = self.turn.lock().sendings_back;
        let details = json!({"stop_hook_active": so_far > 0, "last_assistant_message": answer});
        let verdict =
            self.fire(turn, Moment::Stop, &self.handlers(Moment::Stop, &[]), details).await?;
        let feedback = [verdict.objections, verdict.context].concat().join("\n");
        if feedback.is_empty() || verdict.halt.is_some() {
            return Ok(None);
        }
        if so_far >= MAX_SENDINGS_BACK {
            let message = format!("a Stop hook still objects after {so_far} tries: {feedback}");
            bail!(Stop::new(StopReason::Loop, message));
        }
        self.turn.lock().sendings_back += 1;
        turn.agent.inform(format!("A Stop hook objects: {}", text::one_line(&feedback, 200)));
        Ok(Some(UserMessage::from_program(format!(
            "A hook says that you are not done:\n{feedback}"
        ))))
    }

    async fn after_turn(&self, _: &Turn, outcome: &mut Outcome) {
        let ThisTurn { denied, .. } = std::mem::take(&mut *self.turn.lock());
        if let Some(receipt) = &mut outcome.receipt {
            receipt.denied.extend(denied.iter().cloned());
        }
        outcome.denied.extend(denied);
    }

    async fn on_entry(&self, _: &Agent, entry: &Entry) -> Result<()> {
        *self.was_compacted.lock() |= matches!(entry, Entry::Window(_));
        Ok(())
    }

    async fn on_close(&self) {
        self.closing.cancel();
        self.runner.close().await;
    }
}
