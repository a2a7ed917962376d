//! The message being written. Reedline edits it; we draw it, so that it looks and works the same
//! during a turn as between turns.

use std::ops::Range;

use crossterm::event::{Event, KeyEvent};
use ratatui::style::Stylize;
use ratatui::text::Span;
use reedline::{EditCommand, EditMode, Emacs, Reedline, ReedlineEvent};

use crate::repl::layout::{Row, fold, prefixed};
use crate::repl::terminal::Live;
use crate::text::{self, counted};

const INLINE_PASTE_LINES: usize = 12;
const INLINE_PASTE_BYTES: usize = 2000;
/// More than a screen holds, on either side of the caret.
const DRAWN_BYTES: usize = 16 << 10;

pub struct Draft {
    editor: Reedline,
    keymap: Emacs,
    /// Each long paste, after the label that stands for it.
    pastes: Vec<(String, String)>,
}

impl Draft {
    pub fn new() -> Self {
        Self { editor: Reedline::create(), keymap: Emacs::default(), pastes: Vec::new() }
    }

    pub fn text(&self) -> &str {
        self.editor.current_buffer_contents()
    }

    pub fn before_caret(&self) -> &str {
        &self.text()[..self.editor.current_insertion_point()]
    }

    pub fn after_caret(&self) -> &str {
        &self.text()[self.editor.current_insertion_point()..]
    }

    pub fn edit(&mut self, command: EditCommand) {
        self.editor.run_edit_commands(&[command]);
    }

    pub fn press(&mut self, key: KeyEvent) {
        let event = Event::Key(key).try_into().map(|raw| self.keymap.parse_event(raw));
        match event.ok().and_then(edit_of) {
            Some(EditCommand::Backspace) if let Some(label) = self.label_before_caret() => {
                self.replace(label, "");
            }
            Some(command) => self.edit(command),
            None => {}
        }
    }

    pub fn replace(&mut self, range: Range<usize>, with: &str) {
        self.edit(EditCommand::MoveToPosition { position: range.start, select: false });
        if !range.is_empty() {
            self.edit(EditCommand::MoveToPosition { position: range.end, select: true });
            self.edit(EditCommand::EraseSelection);
        }
        self.edit(EditCommand::InsertString(with.into()));
    }

    pub fn set(&mut self, text: &str) {
        self.edit(EditCommand::Clear);
        // Inserting nothing would be a step to undo.
        if !text.is_empty() {
            self.edit(EditCommand::InsertString(text.into()));
        }
    }

    pub fn paste(&mut self, mut text: String) {
        let lines = text.lines().count();
        // A notebook's cell or a Markdown image is no command, now or when it is recalled.
        let is_like_a_command = text.starts_with('!') || (text.starts_with('/') && lines > 1);
        if is_like_a_command && self.before_caret().is_empty() {
            text.insert(0, ' ');
        }
        if lines <= INLINE_PASTE_LINES && text.len() <= INLINE_PASTE_BYTES {
            return self.edit(EditCommand::InsertString(text));
        }
        let size = if lines > 1 {
            counted(lines, "line")
        } else {
            counted(text.chars().count(), "character")
        };
        let label = format!("[paste {}: {size}]", self.pastes.len() + 1);
        self.edit(EditCommand::InsertString(label.clone()));
        self.pastes.push((label, text));
    }

    pub fn has_label(&self) -> bool {
        self.pastes.iter().any(|(label, _)| self.text().contains(label))
    }

    /// `text` with each paste in place of its label.
    pub fn expanded(&self, mut text: &str) -> String {
        let mut whole = String::new();
        let find = |text: &str, paste| {
            let (label, _): &(String, String) = paste;
            Some((text.find(label)?, paste))
        };
        while let Some((at, (label, paste))) =
            self.pastes.iter().filter_map(|p| find(text, p)).min()
        {
            whole.extend([&text[..at], paste]);
            text = &text[at + label.len()..];
        }
        whole + text
    }

    pub fn view(&self, placeholder: &str, columns: usize, height: usize) -> Live {
        let before = text::tail(self.before_caret(), DRAWN_BYTES);
        let after = text::head(self.after_caret(), DRAWN_BYTES);
        let mut live = field(before, after, columns);
        if self.text().is_empty() {
            live.rows[0].push_span(placeholder.to_owned().dim());
        }
        let first = (live.caret.0 + 1).saturating_sub(height);
        live.rows = live.rows.drain(first..).take(height).collect();
        live.caret.0 -= first;
        live
    }

    fn label_before_caret(&self) -> Option<Range<usize>> {
        let before = self.before_caret();
        let (label, _) = self.pastes.iter().find(|(label, _)| before.ends_with(label))?;
        Some(before.len() - label.len()..before.len())
    }
}

/// Text after a prompt mark, with the caret between `before` and `after`.
pub fn field(before: &str, after: &str, columns: usize) -> Live {
    let room = columns.saturating_sub(2);
    // The caret is where the next character is, which may be on the next row.
    let next = after.chars().next().filter(|c| !c.is_control()).unwrap_or(' ');
    let up_to_next = fold(Span::raw(format!("{before}{next}")), room);
    let end = up_to_next.last().map_or(0, Row::width);
    let caret = (up_to_next.len() - 1, 2 + end.saturating_sub(Span::raw(next.to_string()).width()));
    let mut rows = fold(Span::raw(format!("{before}{after}")), room);
    rows.resize(rows.len().max(caret.0 + 1), Row::default());
    Live { rows: prefixed(&["❯ ".cyan().bold()], &["  ".into()], rows), caret }
}

/// A binding may list menu and hint moves before the edit that it falls back to.
fn edit_of(event: ReedlineEvent) -> Option<EditCommand> {
    match event {
        ReedlineEvent::Edit(commands) => commands.into_iter().next(),
        ReedlineEvent::Left => Some(EditCommand::MoveLeft { select: false }),
        ReedlineEvent::Right => Some(EditCommand::MoveRight { select: false }),
        ReedlineEvent::UntilFound(events) => events.into_iter().find_map(edit_of),
        _ => None,
    }
}
