//! Text helpers that know nothing of the rest of the program.

mod cut;
mod diff;
mod edits;
mod encoding;
mod inert;
mod json;
mod nearest;
mod secret;
mod terms;
mod tokens;

pub use cut::{head, one_line, tail, to_width, width};
pub use diff::{LineDiff, diff_lines};
pub use edits::{THOROUGH, line_edits, merge_lines};
pub use encoding::{decode_source, is_binary, source_encoding};
pub use inert::inert;
pub use json::{MAX_JSON_VALUES, check_json_size, count_json_values};
pub use nearest::nearest;
pub use secret::{Secret, Secrets};
pub use terms::{document_terms, is_unspaced, query_terms};
pub use tokens::{estimate_tokens, within_tokens};

/// `1 line`, `2 lines`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b and 4 more`, naming at most `limit`.
pub fn some_of(items: &[String], limit: usize) -> String {
    match items.split_at(items.len().min(limit)) {
        (all, []) => all.join(", "),
        (first, rest) => format!("{} and {} more", first.join(", "), rest.len()),
    }
}

/// `list` is names with spaces between them.
pub fn is_among(name: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A Markdown code block. The fence is longer than any inside, so the content cannot end it.
pub fn fenced(language: &str, content: &str) -> String {
    let longest_run = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", content.trim_end())
}
