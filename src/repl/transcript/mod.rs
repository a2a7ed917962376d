//! The conversation as rows: those that are settled, and a view of what is still going on.

mod calls;
mod progress;
mod replay;

use std::collections::VecDeque;
use std::time::Instant;

use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use self::calls::{Finished, Running};
use self::progress::{Delegate, checklist, is_open};
use super::diff;
use super::layout::{Row, fold, hang, keep_last, prefixed, wrap};
use super::markdown::{self, Markdown};
use crate::protocol::{Answer, Approval, Event, Level, Outcome, StopReason, Subagent, Todo};

/// The outputs of older calls are let go.
const KEPT_OUTPUT_BYTES: usize = 32 << 20;

/// A blank row parts rows of different kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Reasoning,
    Call,
    Notice,
    /// Stands apart even from its like.
    Block,
}

#[derive(Default)]
pub struct Transcript {
    pub columns: usize,
    pub is_verbose: bool,
    /// Settled, and not yet handed to the terminal.
    pub rows: Vec<Row>,
    /// Oldest first.
    pub calls: VecDeque<Finished>,
    pub last_answer: String,
    last_kind: Option<Kind>,
    stream: Option<(Kind, Markdown)>,
    /// Whether any of the current reply is in the scrollback.
    has_settled_reply: bool,
    running: Vec<Running>,
    delegates: Vec<Delegate>,
    todos: Vec<Todo>,
    kept_bytes: usize,
}

impl Transcript {
    pub fn new(columns: usize, is_verbose: bool) -> Self {
        Self { columns, is_verbose, ..Self::default() }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Text(text) => self.stream(Kind::Text, &text),
            Event::Reasoning(text) => self.stream(Kind::Reasoning, &text),
            Event::Retry { .. } => {
                self.stream = None;
                if std::mem::take(&mut self.has_settled_reply) {
                    self.warn("The reply above broke off. It starts again below.");
                }
            }
            Event::Usage { .. } => self.end_reply(),
            Event::ToolCall { id, name, subject, .. } => {
                self.end_reply();
                self.running.push(Running::new(id, name, subject));
            }
            Event::ToolOutput { id, text } => {
                let call = self.running.iter_mut().find(|call| call.id == id);
                call.into_iter().for_each(|call| call.add_output(&text));
            }
            Event::ToolResult { result, diff, exit_code } => {
                let Some(at) = self.running.iter().position(|call| call.id == result.call_id)
                else {
                    return;
                };
                let call = self.running.remove(at);
                let both = call.shown_diff.as_ref().zip(diff.as_ref());
                let was_shown = both.is_some_and(|(shown, made)| shown.hunks == made.hunks);
                self.finish_call(call.finish(result, diff, exit_code), !was_shown);
            }
            Event::Notice { level: Level::Info, text } => self.inform(&text),
            Event::Notice { level: Level::Warning, text } => self.warn(&text),
            Event::Report(text) => self.report(&text),
            Event::Todos(todos) => self.todos = todos,
            Event::Subagent { subagent, event } => self.follow_delegate(subagent, *event),
            Event::Done(outcome) => self.finish_job(*outcome),
            Event::Question { .. }
            | Event::Steered(_)
            | Event::Status(_)
            | Event::Actions(_)
            | Event::Background(_)
            | Event::Foreseen(_) => {}
        }
    }

    pub fn user(&mut self, text: &str) {
        self.block(hang("❯ ".cyan().bold(), text.bold(), self.columns));
    }

    pub fn inform(&mut self, text: &str) {
        self.add(Kind::Notice, wrap(text.dim(), self.columns));
    }

    pub fn warn(&mut self, text: &str) {
        self.add(Kind::Notice, hang("! ".yellow().bold(), Span::raw(text), self.columns));
    }

    pub fn error(&mut self, text: &str) {
        self.add(Kind::Notice, hang("✗ ".red().bold(), text.red(), self.columns));
    }

    pub fn report(&mut self, text: &str) {
        self.block(markdown::render(text, self.columns));
    }

    pub fn block(&mut self, rows: Vec<Row>) {
        self.add(Kind::Block, rows);
    }

    /// Shows all that is to be approved, however long, and returns how many rows that took.
    pub fn approval(&mut self, approval: &Approval, asker: Option<&Subagent>) -> usize {
        let mut title = Row::from(approval.tool.clone().bold());
        title.extend(asker.map(|asker| format!(" from {}", asker.kind).into()));
        title.push_span(format!(" · {}", approval.reason).dim());
        let mut rows = hang("? ".yellow().bold(), title, self.columns);
        let subject = fold(Span::raw(&approval.subject), self.columns.saturating_sub(4));
        if approval.diff.is_none() || !approval.reason.ends_with(&format!(" {}", approval.subject))
        {
            rows.extend(prefixed(&["  │ ".yellow()], &["  │ ".yellow()], subject));
        }
        rows.extend(approval.diff.iter().flat_map(|diff| diff::rows(diff, self.columns)));
        if let Some(call) = self.running.iter_mut().rfind(|call| call.name == approval.tool) {
            call.shown_diff.clone_from(&approval.diff);
        }
        let height = rows.len();
        self.block(rows);
        height
    }

    pub fn answered(&mut self, answer: &Answer) {
        if let Answer::Picked(lists) = answer {
            self.user(&lists.iter().map(|list| list.join(", ")).collect::<Vec<_>>().join("\n"));
        }
        // The time that the user took is not the calls'.
        self.running.iter_mut().for_each(|call| call.started = Instant::now());
    }

    /// What is going on, in at most `height` rows.
    pub fn live(&self, height: usize) -> Vec<Row> {
        let (kind, mut rows) = match &self.stream {
            Some((kind, markdown)) => {
                (*kind, dressed(*kind, markdown.preview(self.text_columns(*kind), height)))
            }
            None => (Kind::Call, self.running.iter().flat_map(|c| c.rows(self.columns)).collect()),
        };
        rows.extend(self.delegates.iter().map(|delegate| delegate.row(self.columns)));
        if !rows.is_empty() && self.needs_gap(kind) {
            rows.insert(0, Row::default());
        }
        keep_last(&mut rows, height);
        rows
    }

    pub fn checklist(&self, height: usize) -> Vec<Row> {
        checklist(&self.todos, self.columns, height)
    }

    pub fn activity(&self) -> &str {
        let current = self.todos.iter().find(|todo| is_open(todo));
        match (&self.stream, current) {
            (_, Some(todo)) if !todo.active_form.is_empty() => &todo.active_form,
            (Some((Kind::Text, _)), _) => "Writing",
            (Some(_), _) => "Thinking",
            (None, _) if self.running.is_empty() => "Working",
            (None, _) => "Running",
        }
    }

    fn stream(&mut self, kind: Kind, text: &str) {
        if self.stream.as_ref().is_some_and(|(current, _)| *current != kind) {
            self.end_stream();
        }
        let columns = self.text_columns(kind);
        let (_, markdown) = self.stream.get_or_insert_with(|| (kind, Markdown::default()));
        let rows = markdown.push(text, columns);
        self.has_settled_reply |= !rows.is_empty();
        self.add(kind, dressed(kind, rows));
    }

    fn end_stream(&mut self) {
        if let Some((kind, markdown)) = self.stream.take() {
            self.add(kind, dressed(kind, markdown.finish(self.text_columns(kind))));
            self.last_kind =
                self.last_kind.map(|last| if last == kind { Kind::Block } else { last });
        }
    }

    pub fn end_reply(&mut self) {
        self.end_stream();
        self.has_settled_reply = false;
    }

    fn text_columns(&self, kind: Kind) -> usize {
        self.columns.saturating_sub(if kind == Kind::Reasoning { 2 } else { 0 })
    }

    fn finish_call(&mut self, call: Finished, has_excerpt: bool) {
        let mut rows = vec![call.headline(self.columns)];
        if has_excerpt {
            rows.extend(call.excerpt(self.columns, self.is_verbose));
        }
        self.add(Kind::Call, rows);
        if self.running.is_empty() {
            self.delegates.clear();
        }
        self.kept_bytes += call.bytes();
        self.calls.push_back(call);
        while self.kept_bytes > KEPT_OUTPUT_BYTES
            && let Some(oldest) = self.calls.pop_front()
        {
            self.kept_bytes -= oldest.bytes();
        }
    }

    fn follow_delegate(&mut self, who: Subagent, event: Event) {
        match event {
            Event::Notice { level: Level::Warning, text } => {
                self.warn(&format!("{}: {text}", who.kind));
            }
            Event::Done(_) => self.delegates.retain(|delegate| delegate.who != who),
            event => {
                let known = self.delegates.iter().position(|delegate| delegate.who == who);
                let at = known.unwrap_or(self.delegates.len());
                self.delegates.extend(known.is_none().then(|| Delegate::new(who)));
                self.delegates[at].follow(&event);
            }
        }
    }

    fn finish_job(&mut self, outcome: Outcome) {
        self.end_reply();
        self.running.clear();
        self.delegates.clear();
        let todos = std::mem::take(&mut self.todos);
        self.block(checklist(&todos, self.columns, usize::MAX));
        match (outcome.stop_reason, &outcome.error) {
            (StopReason::Interrupted, _) => self.warn("Interrupted."),
            (_, Some(error)) => self.error(error),
            (_, None) => {}
        }
        for line in outcome.receipt.iter().flat_map(|receipt| receipt.lines()) {
            self.inform(&line);
        }
        if !outcome.answer.is_empty() {
            self.last_answer = outcome.answer;
        }
    }

    fn needs_gap(&self, kind: Kind) -> bool {
        self.last_kind.is_some_and(|last| last != kind || kind == Kind::Block)
    }

    fn add(&mut self, kind: Kind, rows: Vec<Row>) {
        if !rows.is_empty() {
            self.rows.extend(self.needs_gap(kind).then(Row::default));
            self.rows.extend(rows);
            self.last_kind = Some(kind);
        }
    }
}

fn dressed(kind: Kind, mut rows: Vec<Row>) -> Vec<Row> {
    if kind != Kind::Reasoning {
        return rows;
    }
    let spans = rows.iter_mut().flat_map(|row| &mut row.spans);
    spans.for_each(|span| span.style = Style::new().dim().italic());
    prefixed(&["┊ ".dim()], &["┊ ".dim()], rows)
}
