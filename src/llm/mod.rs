//! Talking to a model. Wire formats stay inside this module.
//!
//! `client` retries and adapts. Each try takes a `plan`, gets its body from `transcript` and goes
//! over the `line`; a `dialect` decodes its `events` into a `draft`. What goes wrong is a `trouble`,
//! for which `remedy` may know a change; changes that work are kept in `facts`.

mod catalog;
mod client;
mod dialect;
mod draft;
mod events;
mod facts;
mod failure;
mod line;
mod plan;
mod remedy;
mod size;
mod transcript;
mod trouble;

use std::sync::Arc;

pub use catalog::ModelInfo;
pub use client::Client;
pub use events::assemble;
pub use failure::{Failure, FailureKind};
pub use line::trust_of;
pub use size::IMAGE_TOKENS;

use crate::config::Thinking;
use crate::protocol::{Event, Message, Reply, ToolSpec, Usage};

#[derive(Clone, Default)]
pub struct Request {
    pub system: Arc<str>,
    /// Unchanged messages keep their `Arc` from one request to the next.
    pub messages: Arc<Vec<Arc<Message>>>,
    pub tools: Vec<Arc<ToolSpec>>,
    /// A limit on the reply that is lower than the endpoint's setting.
    pub max_tokens: Option<u64>,
    /// In place of the endpoint's setting.
    pub thinking: Option<Thinking>,
}

pub struct Completion {
    pub reply: Reply,
    /// Token counts are zero where the endpoint gave none.
    pub usage: Usage,
    /// The reply ran into the output limit.
    pub cut_off: bool,
    pub first_token_at: Option<std::time::Instant>,
}

/// Takes `Text`, `Reasoning`, `Retry` and `Notice` events as a request goes on.
pub type Progress<'a> = &'a mut (dyn FnMut(Event) + Send);

/// The message in a provider's error body, whatever its shape. It may be long, and repeat the key.
pub fn provider_words(body: &str) -> String {
    trouble::Trouble::in_stream(body).words
}
