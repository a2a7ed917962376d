//! Stops a model that goes round in circles: the same calls with the same results, again and again.
//! A call or a result that differs at all counts as progress.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use crate::agent::{NextModel, Rail, Turn};
use crate::llm::Completion;
use crate::protocol::{Author, Message, Outcome, Stop, StopReason, UserMessage};

const NUDGE_AT: usize = 3;
const STOP_AT: usize = 5;
/// In steps. Editing a file back and forth, with a test run after each edit, takes four.
const LONGEST_CYCLE: usize = 6;
const NUDGE: &str = "You keep making the same calls and getting the same results. Try something \
    else, or tell the user what blocks you. If you are waiting for something, wait longer in one \
    call. If this goes on, you will be stopped.";

/// Keeps a trail for each agent, under its subagent's id if it has one.
#[derive(Default)]
pub struct LoopGuard(Mutex<HashMap<Option<String>, Trail>>);

/// The fingerprints of the latest steps, newest first.
#[derive(Default)]
struct Trail {
    steps: VecDeque<u64>,
    was_nudged: bool,
}

enum Verdict {
    GoOn,
    Nudge,
    Stop,
}

impl Trail {
    fn judge(&mut self, step: u64) -> Verdict {
        self.steps.push_front(step);
        self.steps.truncate(LONGEST_CYCLE * STOP_AT);
        let rounds = (1..=LONGEST_CYCLE).map(|length| self.rounds_of(length)).max().unwrap_or(0);
        match (std::mem::replace(&mut self.was_nudged, rounds >= NUDGE_AT), rounds) {
            (true, STOP_AT..) => Verdict::Stop,
            (false, NUDGE_AT..) => Verdict::Nudge,
            _ => Verdict::GoOn,
        }
    }

    /// How many times in a row the latest `length` steps have come.
    fn rounds_of(&self, length: usize) -> usize {
        let pairs = self.steps.iter().zip(self.steps.iter().skip(length));
        1 + pairs.take_while(|(step, earlier)| step == earlier).count() / length
    }
}

/// Of the last reply's calls and their results. None if it made none, or a person has spoken since.
fn fingerprint(messages: &[Arc<Message>]) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    for message in messages.iter().rev() {
        match &**message {
            Message::User(user) if user.author == Author::Person => return None,
            Message::User(_) => {}
            Message::Tool(result) => result.content.hash(&mut hasher),
            Message::Assistant(reply) => {
                for call in &reply.calls {
                    // Parsed, so that spacing and the order of keys make no difference.
                    let arguments = serde_json::from_str::<Value>(&call.arguments);
                    (&call.name, arguments.map_err(|_| &call.arguments)).hash(&mut hasher);
                }
                return (!reply.calls.is_empty()).then(|| hasher.finish());
            }
        }
    }
    None
}

#[async_trait]
impl Rail for LoopGuard {
    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        if next.is_aside() {
            return next.run(turn).await;
        }
        let agent = &turn.agent;
        let who = agent.subagent_id();
        let step = fingerprint(agent.history().messages());
        let verdict = match step {
            Some(step) => self.0.lock().entry(who).or_default().judge(step),
            None => {
                self.0.lock().remove(&who);
                Verdict::GoOn
            }
        };
        match verdict {
            Verdict::GoOn => {}
            Verdict::Nudge => {
                agent.inform("the model is repeating itself, and was told so");
                agent.record(Message::User(UserMessage::from_program(NUDGE))).await?;
            }
            Verdict::Stop => bail!(Stop::new(
                StopReason::Loop,
                format!("stopped: the same calls gave the same results {STOP_AT} times in a row")
            )),
        }
        next.run(turn).await
    }

    async fn after_turn(&self, _: &Turn, _: &mut Outcome) {
        self.0.lock().clear();
    }
}
