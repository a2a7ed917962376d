//! Counts the tokens and money of every model call, subagents' and summaries' included.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;

use crate::agent::{Agent, History, NextModel, Rail, Turn};
use crate::llm::Completion;
use crate::protocol::{Action, Event, Outcome, Status, Usage, UserMessage};

/// Under which the conversation keeps its total.
const KEY: &str = "usage";

#[derive(Default)]
pub struct TokenTracking {
    /// The session's own agent, whose journal takes its subagents' spending too.
    owner: OnceLock<Weak<Agent>>,
    turn: Mutex<Usage>,
    /// Held from reading the total until the new one is saved, as subagents run side by side.
    adding: tokio::sync::Mutex<()>,
}

/// Since the conversation began.
pub fn total(agent: &Agent) -> Usage {
    total_in(&agent.history())
}

pub fn total_in(history: &History) -> Usage {
    history.kept(KEY).unwrap_or_default()
}

pub async fn add_to_total(agent: &Agent, usage: Usage) -> Result<()> {
    let mut sum = total(agent);
    sum += usage;
    agent.keep(KEY, sum).await?;
    agent.emit(Event::Status(agent.status()));
    Ok(())
}

/// Such as `82%`. None until the endpoint has counted some input.
pub fn cache_hit_rate(usage: &Usage) -> Option<String> {
    let share = usage.cached_tokens as f64 / usage.input_tokens as f64;
    (usage.input_tokens > 0).then(|| format!("{:.0}%", share * 100.0))
}

impl TokenTracking {
    async fn add(&self, usage: Usage) -> Result<()> {
        *self.turn.lock() += usage;
        let Some(owner) = self.owner.get().and_then(Weak::upgrade) else { return Ok(()) };
        let _one_at_a_time = self.adding.lock().await;
        add_to_total(&owner, usage).await
    }
}

#[async_trait]
impl Rail for TokenTracking {
    fn on_open(&self, agent: &Arc<Agent>) {
        self.owner.get_or_init(|| Arc::downgrade(agent));
    }

    async fn before_turn(&self, _: &Turn, _: Option<&mut UserMessage>) -> Result<()> {
        *self.turn.lock() = Usage::default();
        Ok(())
    }

    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        let started = Instant::now();
        let completion = next.run(turn).await?;
        let since_start = |moment: Instant| (moment - started).as_secs_f64() * 1000.0;
        turn.agent.emit(Event::Usage {
            model: turn.agent.model().endpoint().model.clone(),
            usage: completion.usage,
            latency_ms: since_start(Instant::now()),
            first_token_ms: since_start(completion.first_token_at.unwrap_or_else(Instant::now)),
        });
        self.add(completion.usage).await?;
        Ok(completion)
    }

    async fn after_turn(&self, _: &Turn, outcome: &mut Outcome) {
        outcome.usage = *self.turn.lock();
        if let Some(receipt) = &mut outcome.receipt {
            receipt.usage = outcome.usage;
        }
    }

    fn add_to_status(&self, agent: &Agent, status: &mut Status) {
        status.usage = total(agent);
    }

    fn actions(&self) -> Vec<Action> {
        vec![Action::new("cost", "", "Show the tokens and money spent")]
    }

    async fn act(&self, turn: &Turn, _: &str, _: &str) -> Result<Option<UserMessage>> {
        let latest = *self.turn.lock();
        turn.agent.emit(Event::Report(report(latest, total(&turn.agent))));
        Ok(None)
    }
}

fn report(latest: Usage, total: Usage) -> String {
    if total.requests == 0 {
        return "Nothing has been spent yet.".into();
    }
    let mut lines = vec![
        "| | Requests | Input | Cached | Output | Reasoning | Cost |".to_owned(),
        "|---|--:|--:|--:|--:|--:|--:|".to_owned(),
    ];
    for (name, usage) in [("Latest turn", latest), ("Conversation", total)] {
        let Usage {
            requests, input_tokens, cached_tokens, output_tokens, reasoning_tokens, ..
        } = usage;
        if requests > 0 {
            lines.push(format!(
                "| {name} | {requests} | {input_tokens} | {cached_tokens} | {output_tokens} | \
                 {reasoning_tokens} | {} |",
                usage.cost_label()
            ));
        }
    }
    if total.cost_usd.is_none() {
        lines.push(
            "\nA request had no known price or no token count. Set `prices` to price later ones."
                .into(),
        );
    }
    lines.join("\n")
}
