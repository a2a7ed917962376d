//! How full the window is. Sizes are our own estimates unless they are called tokens.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::llm::{IMAGE_TOKENS, Request};
use crate::protocol::{Message, ToolSpec};
use crate::text::estimate_tokens;

/// For the role and the framing of each message and call.
const FRAME: u64 = 5;
/// Tokenizers differ by about this much. A count further off says something else.
const MAX_RATIO: f64 = 2.0;

pub fn of_message(message: &Message) -> u64 {
    FRAME
        + match message {
            Message::User(user) => {
                estimate_tokens(&user.text) + IMAGE_TOKENS * user.images.len() as u64
            }
            Message::Tool(result) => {
                estimate_tokens(&result.content) + IMAGE_TOKENS * result.images.len() as u64
            }
            Message::Assistant(reply) => {
                let calls = reply.calls.iter();
                let calls =
                    calls.map(|c| FRAME + estimate_tokens(&c.name) + estimate_tokens(&c.arguments));
                estimate_tokens(&reply.text)
                    + estimate_tokens(&reply.reasoning)
                    + calls.sum::<u64>()
            }
        }
}

pub fn of_messages<'a>(messages: impl IntoIterator<Item = &'a Arc<Message>>) -> u64 {
    messages.into_iter().map(|message| of_message(message)).sum()
}

pub fn of_tools(tools: &[Arc<ToolSpec>]) -> u64 {
    let size = |tool| FRAME + estimate_tokens(&serde_json::to_string(tool).unwrap_or_default());
    tools.iter().map(size).sum()
}

/// The size of a request that only grows, with each part measured once.
#[derive(Default)]
pub struct Tally {
    /// Of the system prompt and the tools.
    pub fixed: u64,
    pub messages: u64,
    tools_counted: usize,
    messages_counted: usize,
}

impl Tally {
    pub fn catch_up(&mut self, request: &Request) {
        if self.fixed == 0 || self.tools_counted != request.tools.len() {
            self.fixed = FRAME + estimate_tokens(&request.system) + of_tools(&request.tools);
            self.tools_counted = request.tools.len();
        }
        self.messages += of_messages(request.messages.iter().skip(self.messages_counted));
        self.messages_counted = request.messages.len();
    }

    /// Messages that were counted have changed.
    pub fn recount(&mut self) {
        (self.messages, self.messages_counted) = (0, 0);
    }

    pub fn total(&self) -> u64 {
        self.fixed + self.messages
    }
}

/// What the endpoint counted in a request, beside what we had estimated.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    tokens: u64,
    estimate: u64,
}

impl Reading {
    /// None for a count so low that the endpoint gave none, or dropped input.
    pub fn new(tokens: u64, estimate: u64) -> Option<Self> {
        (tokens as f64 * MAX_RATIO >= estimate as f64).then_some(Self { tokens, estimate })
    }

    /// Tokens for each one estimated. Never below 1, so that a guess errs on the safe side.
    pub fn scale(self) -> f64 {
        (self.tokens as f64 / self.estimate.max(1) as f64).clamp(1.0, MAX_RATIO)
    }

    pub fn scaled(self, size: u64) -> u64 {
        (size as f64 * self.scale()) as u64
    }

    /// In a request of this size: the endpoint's own count, and a guess for what came since.
    pub fn tokens_in(self, size: u64) -> u64 {
        match size.checked_sub(self.estimate) {
            Some(added) => self.tokens.saturating_add(self.scaled(added)),
            None => self.scaled(size),
        }
    }
}
