//! Finding text in conversations, in upper or lower case.

use anyhow::{Result, ensure};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};

use super::Conversation;
use crate::protocol::Message;
use crate::text;

const LEAD_BYTES: usize = 40;
const EXCERPT_COLUMNS: usize = 110;

pub struct Search(RegexMatcher);

impl Search {
    pub fn new(wanted: &str) -> Result<Self> {
        ensure!(!wanted.trim().is_empty(), "give some text to search for");
        let mut builder = RegexMatcherBuilder::new();
        Ok(Self(builder.fixed_strings(true).case_insensitive(true).build(wanted)?))
    }

    /// A line for each message or call that has the text.
    pub fn excerpts(&self, conversation: &Conversation) -> impl Iterator<Item = String> {
        conversation.messages().flat_map(texts_of).filter_map(|text| self.excerpt(text))
    }

    pub fn excerpt(&self, text: &str) -> Option<String> {
        let before = text.get(..self.0.find(text.as_bytes()).ok()??.start())?;
        let lead = text::tail(before.rsplit('\n').next().unwrap_or_default(), LEAD_BYTES);
        Some(text::one_line(&text[before.len() - lead.len()..], EXCERPT_COLUMNS))
    }
}

fn texts_of(message: &Message) -> Vec<&str> {
    match message {
        Message::User(user) => vec![&user.text],
        Message::Assistant(reply) => {
            reply.calls.iter().map(|call| &*call.arguments).chain([&*reply.text]).collect()
        }
        Message::Tool(result) => vec![&result.content],
    }
}
