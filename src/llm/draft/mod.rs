//! A reply as it comes in, in no dialect's terms.

mod calls;
mod leak;
mod markup;
mod think;

use std::time::Instant;

use serde::Serialize;

pub use calls::CallPiece;

use super::trouble::Trouble;
use super::{Completion, FailureKind, Progress, Request};
use crate::protocol::{Event, Level, Reply, Usage};
use calls::Calls;
use leak::Answer;
use think::ThinkTags;

const MAX_REPLY_BYTES: usize = 8 << 20;
const NOT_RUN: &str = "the reply ends in a tool call written as text. It reads like an example, so \
    it was not run; if it was meant, ask again, or turn on the server's tool-call parser";
const MAX_CALLS: usize = 512;
/// However little a block of reasoning says, it takes about this much memory.
const BLOCK_BYTES: usize = 256;

pub struct Draft<'a> {
    progress: Progress<'a>,
    tags: ThinkTags,
    answer: Answer,
    reasoning: String,
    /// Of what the decoder keeps to send back, such as signatures.
    kept_bytes: usize,
    pub calls: Calls,
    pub usage: Usage,
    pub tokens_put_in_cache: u64,
    stop_reason: Option<String>,
    is_closed: bool,
    first_token_at: Option<Instant>,
}

impl<'a> Draft<'a> {
    pub fn new(progress: Progress<'a>) -> Self {
        Self {
            progress,
            tags: ThinkTags::default(),
            answer: Answer::default(),
            reasoning: String::new(),
            kept_bytes: 0,
            calls: Calls::default(),
            usage: Usage { requests: 1, ..Usage::default() },
            tokens_put_in_cache: 0,
            stop_reason: None,
            is_closed: false,
            first_token_at: None,
        }
    }

    pub fn say(&mut self, text: String) {
        let (thought, said) = self.tags.split(text);
        self.reason(thought);
        self.add_to_answer(said);
    }

    pub fn reason(&mut self, text: String) {
        if !text.is_empty() {
            self.reasoning.push_str(&text);
            (self.progress)(Event::Reasoning(text));
        }
    }

    /// The decoder keeps this block to send it back.
    pub fn count_block(&mut self, block: &impl Serialize) {
        self.count_kept(BLOCK_BYTES + serde_json::to_vec(block).map_or(0, |json| json.len()));
    }

    /// The decoder has added this much to a block.
    pub fn count_kept(&mut self, bytes: usize) {
        self.kept_bytes += bytes;
    }

    fn add_to_answer(&mut self, text: String) {
        let ready = self.answer.push(text);
        self.show(ready);
    }

    fn show(&mut self, text: String) {
        if !text.is_empty() {
            (self.progress)(Event::Text(text));
        }
    }

    /// The model has stopped. Usage may still follow.
    pub fn stop(&mut self, reason: String) {
        if !reason.is_empty() && reason != "null" {
            self.stop_reason = Some(reason.to_lowercase());
        }
    }

    /// Nothing more will follow.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    pub fn has_stopped(&self) -> bool {
        self.stop_reason.is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn has_begun(&self) -> bool {
        self.first_token_at.is_some()
    }

    pub fn thought_in_tags(&self) -> bool {
        self.tags.were_used()
    }

    /// The number of calls so far, and one more if there is text.
    pub fn parts(&self) -> usize {
        self.calls.len() + usize::from(!self.answer.text().trim_start().is_empty())
    }

    /// To be called after each event.
    pub fn check(&mut self) -> Result<(), Trouble> {
        let bytes = self.answer.text().len() + self.reasoning.len() + self.calls.bytes();
        if bytes > 0 {
            self.first_token_at.get_or_insert_with(Instant::now);
        }
        let held = self.kept_bytes.max(bytes + self.tags.held());
        if held > MAX_REPLY_BYTES || self.calls.len() > MAX_CALLS {
            return Err(Trouble::endless(&format!(
                "{} MiB or {MAX_CALLS} calls",
                MAX_REPLY_BYTES >> 20
            )));
        }
        while let Some(call) = self.calls.next_passed() {
            (self.progress)(Event::Foreseen(call.clone()));
        }
        Ok(())
    }

    /// Whether the model ran into the output limit. Some other reasons to stop are failures.
    fn was_cut_off(&self) -> Result<bool, Trouble> {
        let Some(reason) = self.stop_reason.as_deref() else {
            let is_whole = self.is_closed && self.calls.all_parse();
            return if is_whole { Ok(false) } else { Err(Trouble::cut_short()) };
        };
        let kind = match reason {
            "length" | "max_tokens" | "max_output_tokens" | "model_length" => return Ok(true),
            "model_context_window_exceeded" => FailureKind::Overflow,
            "content_filter" | "sensitive" | "refusal" | "safety" | "recitation" => {
                FailureKind::Blocked
            }
            "abort" | "insufficient_system_resource" => FailureKind::Unavailable,
            _ if reason.contains("error") || reason.contains("malformed") => {
                FailureKind::Unavailable
            }
            _ => return Ok(false),
        };
        Err(Trouble::new(kind, format!("the model stopped its reply with \"{reason}\"")))
    }

    pub fn finish(&mut self, request: &Request) -> Result<Completion, Trouble> {
        let cut_off = self.was_cut_off()?;
        let (thought, said) = self.tags.rest();
        self.reason(thought);
        self.add_to_answer(said);
        let mut calls = std::mem::take(&mut self.calls).finish(cut_off);
        let mut was_in_doubt = false;
        if calls.is_empty() {
            let leaked = self.answer.take_leaked_calls(request);
            (was_in_doubt, calls) = (leaked.is_none(), leaked.unwrap_or_default());
        }
        let (mut text, unshown) = std::mem::take(&mut self.answer).finish();
        self.show(unshown);
        if was_in_doubt {
            (self.progress)(Event::Notice { level: Level::Warning, text: NOT_RUN.into() });
        }
        let mut reasoning = std::mem::take(&mut self.reasoning);
        if reasoning.is_empty() {
            (reasoning, text) = think::split_unopened(text);
        }
        if text.trim().is_empty() && calls.is_empty() && !cut_off {
            return Err(Trouble::new(FailureKind::Empty, "the model sent an empty reply"));
        }
        let reply = Reply { text, reasoning, calls, replay: None };
        Ok(Completion { reply, usage: self.usage, cut_off, first_token_at: self.first_token_at })
    }
}
