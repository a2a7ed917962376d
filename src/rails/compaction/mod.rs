//! Keeps each request within the model's window. When it fills, the cheapest remedy that works is
//! used: cut an oversized result, mask old output, or summarise. The journal keeps everything.

mod gauge;
mod plan;
mod report;
mod size;
mod summary;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;

use self::gauge::{Gauge, Level, READING_KEY};
use self::plan::{Plan, Split};
use self::size::Reading;
use self::summary::Summariser;
use crate::agent::{Agent, NextModel, Rail, Turn};
use crate::llm::{Completion, FailureKind};
use crate::protocol::{Action, Entry, Event, Message, Outcome, Status, Stop, UserMessage};

const MAX_OVERFLOWS: u32 = 8;
const SUMMARY_LEAD: &str = "The conversation so far was summarised to save room. The user's \
    latest request is kept word for word. Do not redo what the summary calls done.";
const TOO_LARGE: &str = "the request does not fit the model's context window, and there is \
    nothing left to compact. Shorten the prompt or the project rules, or use a larger model";

/// Keeps a gauge for each agent, under its subagent's id if it has one.
#[derive(Default)]
pub struct Compaction(Mutex<HashMap<Option<String>, Gauge>>);

impl Compaction {
    fn with<T>(&self, agent: &Agent, work: impl FnOnce(&mut Gauge) -> T) -> T {
        let who = agent.subagent_id();
        work(self.0.lock().entry(who).or_insert_with(|| Gauge::new(agent)))
    }

    fn level(&self, agent: &Agent) -> Level {
        self.with(agent, |gauge| gauge.level(agent))
    }

    fn plan(&self, agent: &Agent) -> Plan {
        let (level, request) = self.with(agent, |gauge| (gauge.level(agent), gauge.request(agent)));
        let messages = agent.history().messages().clone();
        Plan::new(messages, request, level.capacity.saturating_sub(level.fixed_size))
    }

    async fn rewrite(&self, agent: &Agent, entry: Entry) -> Result<()> {
        agent.record(entry).await?;
        self.with(agent, |gauge| gauge.tally.recount());
        Ok(())
    }

    /// Before every request.
    async fn fit(&self, turn: &Turn) -> Result<()> {
        let agent = &turn.agent;
        let Level { tokens, limit, fixed_size, reading, .. } = self.level(agent);
        if tokens <= limit {
            return Ok(());
        }
        // Some servers drop what does not fit and say nothing, so it must not be sent.
        let window = agent.model().context_window().unwrap_or(u64::MAX);
        let request = self.with(agent, |gauge| gauge.request(agent));
        let least = reading.scaled(fixed_size + size::of_messages(&request));
        ensure!(least < window, "{TOO_LARGE} (it needs about {least} tokens of {window})");
        match self.make_room(turn).await {
            Err(error) if !error.is::<Stop>() && self.level(agent).tokens < window => {
                agent.warn(format!("{error:#}"));
                return Ok(());
            }
            other => other?,
        };
        let needed = reading.scaled(self.level(agent).size);
        ensure!(needed < window, "{TOO_LARGE} (it needs about {needed} tokens of {window})");
        Ok(())
    }

    /// Whether anything was given up.
    async fn make_room(&self, turn: &Turn) -> Result<bool> {
        let agent = &turn.agent;
        let cuts = self.plan(agent).cuts();
        let was_cut = !cuts.is_empty();
        for cut in cuts {
            self.rewrite(agent, cut).await?;
        }
        let level = self.level(agent);
        if was_cut && level.tokens <= level.limit {
            agent.inform("cut a long result to fit the context window");
            return Ok(true);
        }
        let Some(mask) = self.plan(agent).mask() else {
            return Ok(self.summarise(turn, "").await? || was_cut);
        };
        agent.inform("the context is filling up; hiding old tool output");
        self.rewrite(agent, mask).await.map(|()| true)
    }

    /// Whether there was anything to summarise. On failure the window stays as it was.
    async fn summarise(&self, turn: &Turn, focus: &str) -> Result<bool> {
        let agent = &turn.agent;
        let (plan, level) = (self.plan(agent), self.level(agent));
        let Some(Split { request, old, recent }) = plan.split() else { return Ok(false) };
        agent.inform("summarising the conversation to make room");
        let summariser = Summariser {
            turn,
            focus,
            request_size: level.capacity,
            summary_size: plan.summary_size(),
            max_tokens: level.reply_tokens,
        };
        let summary = summariser.summarise(&old).await;
        let summary = summary.context("cannot summarise the conversation, so it is kept whole")?;
        let mut parts = vec![SUMMARY_LEAD.to_owned(), summary];
        if !agent.is_subagent() {
            parts.extend(agent.rails.iter().filter_map(|rail| rail.reminder(agent)));
        }
        let note = Arc::new(Message::User(UserMessage::from_program(parts.join("\n\n"))));
        self.rewrite(agent, Entry::Window([request, vec![note], recent].concat())).await?;
        Ok(true)
    }

    /// The endpoint refused the request as too long. Whether there is a shorter one to try.
    async fn shrink(&self, turn: &Turn) -> Result<bool> {
        let agent = &turn.agent;
        let ceiling = self.with(agent, |gauge| gauge.ceiling.clone());
        self.with(agent, |gauge| gauge.note_overflow(agent));
        let shrank = self.make_room(turn).await?;
        if !shrank {
            // A prompt that is too long by itself says little about the window.
            self.with(agent, |gauge| gauge.ceiling = ceiling);
        }
        Ok(shrank)
    }

    async fn compact_on_request(&self, turn: &Turn, focus: &str) -> Result<String> {
        let before = self.level(&turn.agent).tokens;
        if !self.summarise(turn, focus).await? {
            return Ok("There is nothing to compact yet.".into());
        }
        let after = self.level(&turn.agent).tokens;
        Ok(match after < before {
            true => format!("Compacted the context from {before} tokens to about {after}."),
            false => {
                format!("Compacted what came earlier, but the context is still {after} tokens.")
            }
        })
    }
}

#[async_trait]
impl Rail for Compaction {
    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        if next.is_aside() {
            return next.run(turn).await;
        }
        let agent = &turn.agent;
        self.fit(turn).await?;
        for _ in 0..MAX_OVERFLOWS {
            let size = self.level(agent).size;
            match next.run(turn).await {
                Ok(completion) => {
                    if let Some(reading) = Reading::new(completion.usage.input_tokens, size) {
                        self.with(agent, |gauge| gauge.reading = reading);
                    }
                    return Ok(completion);
                }
                Err(error) if !FailureKind::Overflow.is_cause_of(&error) => return Err(error),
                Err(error) if !self.shrink(turn).await? => return Err(error.context(TOO_LARGE)),
                Err(_) => {}
            }
        }
        next.run(turn).await
    }

    async fn on_entry(&self, agent: &Agent, entry: &Entry) -> Result<()> {
        self.with(agent, |gauge| match entry {
            Entry::Turn { .. } => gauge.request.clear(),
            Entry::Message(message) if message.prompt().is_some() => {
                gauge.request.push(message.clone());
            }
            Entry::Window(messages) => {
                gauge.request.retain(|part| messages.iter().any(|kept| Arc::ptr_eq(kept, part)));
                gauge.tally.recount();
            }
            Entry::Mask { .. } => gauge.tally.recount(),
            _ => {}
        });
        Ok(())
    }

    async fn after_turn(&self, turn: &Turn, _: &mut Outcome) {
        self.0.lock().retain(|subagent, _| subagent.is_none());
        let reading = self.with(&turn.agent, |gauge| gauge.reading);
        if reading != Reading::default() {
            // Without it, the next process starts from an estimate.
            let _ = turn.agent.keep(READING_KEY, reading).await;
        }
    }

    fn add_to_status(&self, agent: &Agent, status: &mut Status) {
        status.context_tokens = self.level(agent).tokens;
    }

    fn actions(&self) -> Vec<Action> {
        vec![
            Action::new("compact", "[focus]", "Summarise the conversation to free context"),
            Action::new("context", "", "Show what fills the context window"),
        ]
    }

    async fn act(&self, turn: &Turn, name: &str, focus: &str) -> Result<Option<UserMessage>> {
        let report = match name {
            "compact" => self.compact_on_request(turn, focus).await?,
            _ => report::context(&turn.agent, &self.level(&turn.agent)),
        };
        turn.agent.emit(Event::Report(report));
        Ok(None)
    }
}
