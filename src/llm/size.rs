//! How many tokens a request takes, before the endpoint has said.

use std::ops::Add;

use crate::protocol::{Message, ToolSpec};
use crate::text::estimate_tokens;

pub const IMAGE_TOKENS: u64 = 1500;
const LONGEST_TOKEN: usize = 12;

#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub likely: u64,
    /// What the thriftiest tokenizer would need. An endpoint that counts less has dropped input.
    pub least: u64,
}

impl Size {
    pub fn of_text(text: &str) -> Self {
        let words = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
        let in_words: usize = words.map(|word| word.len().div_ceil(LONGEST_TOKEN)).sum();
        let ideographs = text.chars().filter(|c| ('\u{4e00}'..='\u{9fff}').contains(c)).count();
        Self { likely: estimate_tokens(text), least: (in_words + ideographs / 2) as u64 }
    }

    /// Providers rewrite a schema in their own ways, so only the description is sure to be read.
    pub fn of_tool(tool: &ToolSpec) -> Self {
        let likely = estimate_tokens(&tool.parameters.to_string());
        Self::of_text(&tool.description) + Self { likely, least: 0 }
    }

    pub fn of_message(message: &Message) -> Self {
        let with_images = |text: &str, images: usize| {
            Self::of_text(text) + Self { likely: IMAGE_TOKENS * images as u64, least: 0 }
        };
        match message {
            Message::User(user) => with_images(&user.text, user.images.len()),
            Message::Tool(result) => with_images(&result.content, result.images.len()),
            Message::Assistant(reply) => {
                let calls = reply.calls.iter().map(|call| Self::of_text(&call.arguments));
                calls.fold(Self::of_text(&reply.text), Add::add)
            }
        }
    }

    /// Whether an endpoint that says it read `counted` tokens cannot have read all of this.
    pub fn was_cut_to(self, counted: u64) -> bool {
        // No window is this small, so such a count is a placeholder or leaves out cached tokens.
        const SMALLEST_WINDOW: u64 = 1000;
        (SMALLEST_WINDOW..self.least * 4 / 5).contains(&counted)
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self { likely: self.likely + more.likely, least: self.least + more.least }
    }
}
