//! Deciding what to give up when the window fills. Nothing here changes anything.

use std::sync::Arc;

use super::size;
use crate::protocol::{Entry, Message, ToolResult};
use crate::text::{estimate_tokens, within_tokens};

const MASK: &str = "[Old output, removed to save room.]";
const GAP: &str = "[… cut to fit the context window. Ask for a smaller part to see the rest.]";
/// Masking or cutting a smaller result saves too little.
const SMALL_RESULT: u64 = 100;
/// These give the user's answers, instructions and a subagent's work, which are costly to lose.
pub const NEVER_MASKED: [&str; 3] = ["ask_user", "skill_tool", "task"];

pub struct Plan {
    messages: Arc<Vec<Arc<Message>>>,
    /// What the user asked for in this turn.
    request: Vec<Arc<Message>>,
    /// For all messages but the request.
    room: u64,
}

/// The window in three parts, in order.
pub struct Split {
    /// The part of the request that is not among the recent messages.
    pub request: Vec<Arc<Message>>,
    /// With the request, which a summary needs to make sense of the rest.
    pub old: Vec<Arc<Message>>,
    pub recent: Vec<Arc<Message>>,
}

impl Plan {
    /// `room` is for all the messages.
    pub fn new(messages: Arc<Vec<Arc<Message>>>, request: Vec<Arc<Message>>, room: u64) -> Self {
        let room = room.saturating_sub(size::of_messages(&request)).max(SMALL_RESULT * 4);
        Self { messages, request, room }
    }

    pub fn summary_size(&self) -> u64 {
        (self.room / 4).min(4000)
    }

    /// Cuts the latest step's results, so that together they take no more than half the room.
    pub fn cuts(&self) -> Vec<Entry> {
        let mut latest: Vec<_> =
            self.results().filter(|(at, ..)| *at >= self.last_step()).collect();
        latest.sort_by_key(|(.., size)| std::cmp::Reverse(*size));
        let (mut left, mut cuts) = (self.room / 2, Vec::new());
        // What a small result leaves of its share goes to the larger ones.
        while let Some((at, result, size)) = latest.pop() {
            let share = (left / (latest.len() as u64 + 1)).max(SMALL_RESULT);
            left = left.saturating_sub(size.min(share));
            if size > share {
                let mut with = within_tokens(&result.content, share, GAP);
                if !result.images.is_empty() {
                    with.push_str("\n[The images do not fit the context window.]");
                }
                cuts.push(Entry::Mask { results: vec![at], with });
            }
        }
        cuts
    }

    /// Masks all old output at once, if that frees enough to last a while: each change to the
    /// window costs the endpoint's cache.
    pub fn mask(&self) -> Option<Entry> {
        let recent = self.start_of_recent();
        let (results, sizes): (Vec<_>, Vec<_>) = self
            .results()
            .filter(|(at, result, size)| {
                *at < recent && *size > SMALL_RESULT && !NEVER_MASKED.contains(&&*result.name)
            })
            .map(|(at, _, size)| (at, size - estimate_tokens(MASK)))
            .unzip();
        let left = self.size_of(&self.messages) - sizes.iter().sum::<u64>();
        (!results.is_empty() && left <= self.room * 2 / 3)
            .then(|| Entry::Mask { results, with: MASK.into() })
    }

    /// None if a summary would stand for nothing but an earlier one.
    pub fn split(&self) -> Option<Split> {
        let (old, recent) = self.messages.split_at(self.start_of_recent());
        let has_work = old.iter().any(|message| !matches!(**message, Message::User(_)));
        let request = old.iter().filter(|message| self.is_request(message)).cloned().collect();
        (has_work || self.size_of(old) > self.room / 2).then(|| Split {
            request,
            old: old.into(),
            recent: recent.into(),
        })
    }

    /// The recent messages are whole steps, so no call is parted from its result.
    fn start_of_recent(&self) -> usize {
        let allowance = self.room.min(self.size_of(&self.messages)) / 4;
        let (mut start, mut taken) = (self.messages.len(), 0);
        for (at, message) in self.messages.iter().enumerate().rev() {
            taken += self.size_of(std::slice::from_ref(message));
            let is_latest = at >= self.last_step();
            if taken > if is_latest { self.room * 2 / 3 } else { allowance } {
                break;
            }
            if !matches!(**message, Message::Tool(_)) {
                start = at;
            }
        }
        if self.has_open_calls() { start.min(self.last_step()) } else { start }
    }

    /// Where the reply is whose results the model has yet to see; else the end.
    fn last_step(&self) -> usize {
        let is_reply = |message: &Arc<Message>| matches!(**message, Message::Assistant(_));
        let at = self.messages.iter().rposition(is_reply);
        at.filter(|at| calls_in(&self.messages[*at]) > 0).unwrap_or(self.messages.len())
    }

    /// As when a suspended conversation is compacted.
    fn has_open_calls(&self) -> bool {
        let step = self.messages[self.last_step()..].split_first();
        step.is_some_and(|(reply, results)| results.len() < calls_in(reply))
    }

    fn results(&self) -> impl Iterator<Item = (usize, &ToolResult, u64)> {
        self.messages.iter().enumerate().filter_map(|(at, message)| match &**message {
            Message::Tool(result) => Some((at, result, size::of_message(message))),
            _ => None,
        })
    }

    fn size_of(&self, messages: &[Arc<Message>]) -> u64 {
        size::of_messages(messages.iter().filter(|message| !self.is_request(message)))
    }

    fn is_request(&self, message: &Arc<Message>) -> bool {
        self.request.iter().any(|part| Arc::ptr_eq(part, message))
    }
}

fn calls_in(message: &Message) -> usize {
    if let Message::Assistant(reply) = message { reply.calls.len() } else { 0 }
}
