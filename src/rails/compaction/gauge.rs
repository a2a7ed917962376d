//! What is known of one agent's window.

use std::sync::Arc;

use super::size::{self, Reading, Tally};
use crate::agent::Agent;
use crate::protocol::Message;

/// For a model whose window is unknown. If it is smaller, an overflow shows that.
pub const ASSUMED_WINDOW: u64 = 128_000;
const SMALLEST_GUESS: u64 = 4096;
/// Under which a conversation keeps the endpoint's last count.
pub const READING_KEY: &str = "context";

pub struct Gauge {
    pub tally: Tally,
    pub reading: Reading,
    /// What the user has asked for since the turn began.
    pub request: Vec<Arc<Message>>,
    /// A model that refused a request which seemed to fit, and a guess at its real window.
    pub ceiling: Option<(String, u64)>,
}

/// How full the window is at one moment.
pub struct Level {
    pub tokens: u64,
    window: u64,
    /// The most tokens to send, which leaves room for a reply and for errors in counting.
    pub limit: u64,
    pub reply_tokens: u64,
    /// These two are `limit` and `tokens` as sizes, in our own estimate.
    pub capacity: u64,
    pub size: u64,
    pub fixed_size: u64,
    pub reading: Reading,
}

impl Gauge {
    pub fn new(agent: &Agent) -> Self {
        let reading = agent.history().kept(READING_KEY).unwrap_or_default();
        Self { tally: Tally::default(), reading, request: Vec::new(), ceiling: None }
    }

    pub fn level(&mut self, agent: &Agent) -> Level {
        self.tally.catch_up(&agent.request());
        let model = agent.model();
        let window = model.context_window().unwrap_or_else(|| self.assumed_window(agent));
        let ceiling = self.ceiling.as_ref().filter(|(name, _)| *name == model.endpoint().model);
        let window = ceiling.map_or(window, |(_, ceiling)| window.min(*ceiling));
        let reply_tokens = model.endpoint().max_tokens.min(window / 4);
        let limit = window - reply_tokens - window / 16;
        Level {
            tokens: self.reading.tokens_in(self.tally.total()),
            window,
            limit,
            reply_tokens,
            capacity: (limit as f64 / self.reading.scale()) as u64,
            size: self.tally.total(),
            fixed_size: self.tally.fixed,
            reading: self.reading,
        }
    }

    /// A large request is sent whatever is assumed, so it must not starve the work on it.
    fn assumed_window(&mut self, agent: &Agent) -> u64 {
        let for_work = ASSUMED_WINDOW / 2;
        if self.reading.tokens_in(self.tally.total()) <= for_work {
            return ASSUMED_WINDOW;
        }
        let request = size::of_messages(&self.request(agent));
        (self.reading.scaled(request) * 9 / 8 + for_work).max(ASSUMED_WINDOW)
    }

    /// The endpoint refused the request as too long.
    pub fn note_overflow(&mut self, agent: &Agent) {
        let level = self.level(agent);
        // Otherwise the refusal named the window, which explains it.
        if level.tokens <= level.limit || agent.model().context_window().is_none() {
            let guess = (level.tokens.min(level.window) * 3 / 4).max(SMALLEST_GUESS);
            self.ceiling = Some((agent.model().endpoint().model.clone(), guess));
        }
    }

    /// A subagent, or a turn that began in another process, has only its history to go by.
    pub fn request(&mut self, agent: &Agent) -> Vec<Arc<Message>> {
        if self.request.is_empty() {
            let history = agent.history();
            let messages = history.messages();
            let latest = messages.iter().rfind(|message| message.prompt().is_some());
            self.request.extend(latest.or(messages.first()).cloned());
        }
        self.request.clone()
    }
}
