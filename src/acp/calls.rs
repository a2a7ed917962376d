//! Tool calls, as the cards that an editor shows.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{diff, prompt};
use crate::config::Config;
use crate::protocol::{Approval, FileDiff, Question, Subagent, ToolCall, ToolResult};
use crate::text::{self, fenced, inert};

const TITLE_COLUMNS: usize = 160;
/// Each update replaces the last, so only the end of a running command's output is sent.
const LIVE_BYTES: usize = 4 << 10;
const KINDS: [(&str, &str); 6] = [
    ("read", "read_file read_memory memory_get skill_tool"),
    ("edit", "edit_file write_file edit_memory write_memory"),
    ("search", "grep glob list_files memory_search search_tools"),
    ("execute", "bash code"),
    ("fetch", "fetch_webpage free_search"),
    ("think", "task todo_create todo_modify todo_list todo_get"),
];
/// Those whose subject is a file.
const FILE_TOOLS: &str = "read_file edit_file write_file";

/// The calls that have no result yet.
pub struct Cards {
    config: Arc<Config>,
    open: Vec<Card>,
}

#[derive(Default)]
struct Card {
    id: String,
    name: String,
    subject: String,
    by: Option<Subagent>,
    output: String,
    /// The change that the card already shows.
    shown: Option<FileDiff>,
    /// A journal keeps no diffs, so a stored edit shows the text that it replaced.
    stored_hunks: Option<String>,
}

impl Cards {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, open: Vec::new() }
    }

    pub fn open(
        &mut self,
        id: &str,
        name: &str,
        subject: &str,
        arguments: Value,
        by: Option<&Subagent>,
    ) -> Value {
        let mut card = heading(id, name, subject, by);
        if text::is_among(name, FILE_TOOLS) && !subject.is_empty() {
            let line = arguments["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
            card["locations"] = self.location(subject, line);
        }
        (card["status"], card["rawInput"]) = ("in_progress".into(), arguments);
        let (id, name, subject) = (id.into(), name.into(), subject.into());
        self.open.push(Card { id, name, subject, by: by.cloned(), ..Card::default() });
        card
    }

    /// A stored call.
    pub fn reopen(&mut self, call: &ToolCall) -> Value {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let subject =
            arguments["file_path"].as_str().map_or_else(|| call.likely_subject(), String::from);
        let edit = arguments["old_string"].as_str().zip(arguments["new_string"].as_str());
        let hunks =
            edit.map(|(old, new)| text::diff_lines(&format!("{old}\n"), &format!("{new}\n")).hunks);
        let card = self.open(&call.id, &call.name, &subject, arguments, None);
        self.open.last_mut().into_iter().for_each(|card| card.stored_hunks.clone_from(&hunks));
        card
    }

    pub fn add_output(&mut self, id: &str, text: &str) -> Option<Value> {
        let card = self.open.iter_mut().find(|card| card.id == id)?;
        card.output = text::tail(&(std::mem::take(&mut card.output) + text), LIVE_BYTES).into();
        Some(json!({"toolCallId": id, "content": [verbatim("", &card.output)]}))
    }

    pub fn close(
        &mut self,
        result: &ToolResult,
        diff: Option<FileDiff>,
        exit_code: Option<i32>,
    ) -> Option<Value> {
        let card = self.open.remove(self.open.iter().position(|card| card.id == result.call_id)?);
        let has_failed = result.is_error || exit_code.is_some_and(|code| code != 0);
        let status = if has_failed { "failed" } else { "completed" };
        let mut update = json!({"toolCallId": card.id, "status": status});
        match (diff, card.stored_hunks.filter(|_| !has_failed)) {
            (Some(diff), _) if card.shown.as_ref().is_some_and(|it| it.hunks == diff.hunks) => {}
            (Some(diff), _) => self.show_change(&mut update, &diff, diff::Disk::HasNew),
            (None, Some(hunks)) => update["content"] = json!([verbatim("diff", &hunks)]),
            (None, None) => {
                let images = result.images.iter().map(prompt::image_block).map(content);
                update["content"] =
                    [verbatim("", &result.content)].into_iter().chain(images).collect();
            }
        }
        Some(update)
    }

    /// Ends the session's own calls that got no result, as in a turn that was killed.
    pub fn abandon(&mut self) -> Vec<Value> {
        let own = self.open.extract_if(.., |card| card.by.is_none());
        own.map(|card| json!({"toolCallId": card.id, "status": "failed"})).collect()
    }

    /// What to show with `question`, if it comes from a call.
    pub fn asking(&mut self, question: &Question, asker: Option<&Subagent>) -> Option<Value> {
        let (tool, subject) = match question {
            Question::Approval(Approval { tool, subject, .. }) => (tool.as_str(), subject.as_str()),
            Question::Choices(_) => ("ask_user", ""),
            Question::Confirm(_) => return None,
        };
        // A question does not name its call, and a hook may have changed the subject since.
        let is_candidate = |card: &Card| card.name == tool && card.by.as_ref() == asker;
        let exact = self.open.iter().position(|it| is_candidate(it) && it.subject == subject);
        let at = exact.or_else(|| self.open.iter().position(is_candidate));
        let Question::Approval(Approval { reason, diff, .. }) = question else {
            return Some(json!({"toolCallId": self.open[at?].id}));
        };
        let id = at.map_or_else(crate::store::new_id, |at| self.open[at].id.clone());
        let mut card = heading(&id, tool, subject, asker);
        // The title may be cut, and what is approved must be seen whole.
        let mut shown = vec![verbatim("", &format!("{reason}\n\n{subject}"))];
        if let Some(diff) = diff {
            self.show_change(&mut card, diff, diff::Disk::HasOld);
            shown = vec![card["content"][0].take(), verbatim("", reason)];
        }
        (card["status"], card["content"]) = ("pending".into(), shown.into());
        at.into_iter().for_each(|at| self.open[at].shown.clone_from(diff));
        Some(card)
    }

    fn show_change(&self, card: &mut Value, change: &FileDiff, disk: diff::Disk) {
        let whole = diff::whole_texts(change, disk, &self.config);
        card["content"] = json!([whole.unwrap_or_else(|| verbatim("diff", &change.hunks))]);
        card["locations"] = self.location(&change.path, diff::first_line(&change.hunks));
    }

    fn location(&self, path: &str, line: Option<u32>) -> Value {
        json!([{"path": self.config.places.resolve(path).to_string_lossy(), "line": line}])
    }
}

fn heading(id: &str, name: &str, subject: &str, by: Option<&Subagent>) -> Value {
    let kind = KINDS.iter().find(|(_, names)| text::is_among(name, names)).map(|(kind, _)| *kind);
    let by = by.map(|subagent| format!("[{}] ", subagent.kind)).unwrap_or_default();
    // Editors show the title of a command as the command.
    let tool = if name == "bash" && !subject.is_empty() { "" } else { name };
    let title = text::one_line(&format!("{by}{tool} {subject}"), TITLE_COLUMNS);
    json!({"toolCallId": id, "name": name, "title": title, "kind": kind.unwrap_or("other")})
}

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn content(block: Value) -> Value {
    json!({"type": "content", "content": block})
}

/// Editors render text as Markdown, and some pass it to a terminal.
pub fn verbatim(language: &str, text: &str) -> Value {
    content(text_block(&fenced(language, &inert(text))))
}
