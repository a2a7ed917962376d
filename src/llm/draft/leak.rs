//! Calls that a server failed to parse and passed on as text.
//!
//! A model stops after it calls, so a real call is the end of the reply. Markup in a code block, in
//! a quotation, within a sentence or with prose after it is an example, and never runs.

use super::markup::{self, OPENERS};
use crate::llm::Request;
use crate::protocol::{Message, ToolCall};
use crate::text;

const EXAMPLE_WORDS: [&str; 10] = [
    "example",
    "an example",
    "e.g.",
    "like this",
    "as follows",
    "syntax",
    "例如",
    "示例",
    "比如",
    "如下",
];
/// These name what the model works on.
const NO_EXAMPLES: [&str; 2] = ["syntax error", "the example file"];

/// The text of a reply. What may be a call is held back until the reply ends.
#[derive(Default)]
pub struct Answer {
    text: String,
    shown: usize,
    is_holding: bool,
    fences: Fences,
}

impl Answer {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What may be shown now.
    pub fn push(&mut self, piece: String) -> String {
        let was_all_shown = self.shown == self.text.len();
        self.text.push_str(&piece);
        if was_all_shown && !piece.contains('<') {
            self.shown = self.text.len();
            return piece;
        }
        let from = self.shown;
        if !self.is_holding {
            self.shown = self.find_opener().unwrap_or(self.text.len());
        }
        self.text[from..self.shown].into()
    }

    fn find_opener(&mut self) -> Option<usize> {
        for (distance, _) in self.text[self.shown..].match_indices('<') {
            let at = self.shown + distance;
            let (before, rest) = self.text.split_at(at);
            let is_whole = OPENERS.iter().any(|opener| rest.starts_with(opener));
            if (is_whole || OPENERS.iter().any(|opener| opener.starts_with(rest)))
                && may_precede_call(before)
                && !self.fences.are_open_after(before)
            {
                self.is_holding = is_whole;
                return Some(at);
            }
        }
        None
    }

    /// None if a whole call is left as text, because it may only be an example.
    pub fn take_leaked_calls(&mut self, request: &Request) -> Option<Vec<ToolCall>> {
        let (before, held) = self.text.split_at(self.shown);
        let is_offered = |call: &ToolCall| request.tools.iter().any(|tool| tool.name == call.name);
        let calls = markup::calls(held).unwrap_or_default();
        if calls.is_empty() || !calls.iter().all(is_offered) || is_echo(held.trim(), request) {
            return Some(Vec::new());
        }
        if announces_example(before) {
            return None;
        }
        self.text.truncate(before.trim_end().len());
        self.shown = self.text.len();
        Some(calls)
    }

    /// The whole text, and the end of it that has not been shown.
    pub fn finish(self) -> (String, String) {
        let unshown = self.text[self.shown..].into();
        (self.text, unshown)
    }
}

/// The start of a line that is neither indented as code nor quoted, or the end of a sentence.
fn may_precede_call(before: &str) -> bool {
    let bare = text::tail(before, 16).trim_end_matches(' ');
    let is_indented = before.ends_with("    ");
    !is_indented && (bare.is_empty() || bare.ends_with(['\n', '.', '!', '。', '！']))
}

fn announces_example(before: &str) -> bool {
    let line = before.trim_end().lines().next_back().unwrap_or_default().to_lowercase();
    let is_quoted = !before.ends_with('\n') && line.starts_with('>');
    let line = NO_EXAMPLES.iter().fold(line, |line, name| line.replace(name, ""));
    let words = || line.split(|c: char| c.is_whitespace() || c == ',' || c == ':');
    let has = |cue: &&str| {
        // `examples/` in a path announces nothing.
        if cue.bytes().all(|byte| byte.is_ascii_lowercase()) {
            words().any(|word| word == *cue)
        } else {
            line.contains(cue)
        }
    };
    is_quoted || EXAMPLE_WORDS.iter().any(has)
}

/// Whether the model only repeats what it was just shown.
fn is_echo(markup: &str, request: &Request) -> bool {
    let mut latest = request.messages.iter().rev().map_while(|message| match &**message {
        Message::User(user) => Some(user.text.as_str()),
        Message::Tool(result) => Some(result.content.as_str()),
        Message::Assistant(_) => None,
    });
    // A file is shown with line numbers, so the lines are looked for one by one.
    latest.any(|shown| {
        let mut lines = markup.lines().map(str::trim);
        lines.try_fold(shown, |rest, line| Some(rest.split_once(line)?.1)).is_some()
    })
}

/// Follows Markdown code fences, reading each line once.
#[derive(Default)]
struct Fences {
    read: usize,
    searched: usize,
    /// The character and length of the fence that is open.
    open: Option<(char, usize)>,
}

impl Fences {
    fn are_open_after(&mut self, text: &str) -> bool {
        let end = text[self.searched..].rfind('\n').map_or(self.read, |at| self.searched + at + 1);
        for line in text[self.read..end].lines().map(str::trim) {
            let Some(mark) = line.chars().next().filter(|c| matches!(c, '`' | '~')) else {
                continue;
            };
            let rest = line.trim_start_matches(mark);
            let length = line.len() - rest.len();
            match self.open {
                None if length >= 3 && !rest.contains('`') => self.open = Some((mark, length)),
                Some((open, least)) if open == mark && length >= least && rest.is_empty() => {
                    self.open = None;
                }
                _ => {}
            }
        }
        (self.read, self.searched) = (end, text.len());
        self.open.is_some()
    }
}
