//! Picking from a list that typing narrows, or typing an answer instead.

use std::collections::BTreeSet;

use crossterm::event::KeyCode;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::input::field;
use super::layout::{Row, clip, fold, hang, pad, prefixed, wrap};
use super::terminal::{Input, Live, character, control};
use crate::protocol::Action;
use crate::text;

const LIST_ROWS: usize = 10;
const PREVIEW_ROWS: usize = 10;
/// What a row has besides its label and detail, at most.
const MARK_COLUMNS: usize = 11;

#[derive(Clone, Default)]
pub struct Item {
    pub label: String,
    pub detail: String,
    pub preview: String,
}

impl Item {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), preview: String::new() }
    }

    pub fn of_command(command: &Action) -> Self {
        Self::new(format!("/{} {}", command.name, command.arguments).trim_end(), &command.summary)
    }
}

pub enum Chosen {
    /// By their places in the list.
    Items(Vec<usize>),
    Text(String),
    Nothing,
}

#[derive(Default)]
pub struct Chooser {
    pub title: String,
    pub items: Vec<Item>,
    /// What is typed may be the answer, and not only a search.
    pub takes_text: bool,
    pub takes_many: bool,
    pub hides_text: bool,
    typed: String,
    /// The place among the matches, after which comes the typed text.
    cursor: usize,
    marked: BTreeSet<usize>,
}

impl Chooser {
    pub fn new(title: impl Into<String>, items: Vec<Item>) -> Self {
        Self { title: title.into(), items, ..Self::default() }
    }

    pub fn or_text(self) -> Self {
        Self { takes_text: true, ..self }
    }

    pub fn feed(&mut self, input: Input) -> Option<Chosen> {
        let key = match input {
            Input::Key(key) => key,
            Input::Paste(text) => return self.retype(self.typed.clone() + text.trim()),
            Input::Resize => return None,
            Input::Stop => return Some(Chosen::Nothing),
        };
        match (key.code, control(&key)) {
            (KeyCode::Esc, _) | (_, Some('c' | 'd')) => return Some(Chosen::Nothing),
            (KeyCode::Enter, _) | (_, Some('j')) => return self.chosen(),
            (KeyCode::Up, _) | (_, Some('p')) => self.move_by(-1),
            (KeyCode::Down, _) | (_, Some('n' | 'r')) => self.move_by(1),
            (KeyCode::PageUp, _) => self.move_by(-(LIST_ROWS as isize)),
            (KeyCode::PageDown, _) => self.move_by(LIST_ROWS as isize),
            (KeyCode::Char(' '), _) if self.takes_many && self.typed.is_empty() => self.toggle(),
            (KeyCode::Tab, _) if self.takes_many => self.toggle(),
            (KeyCode::Backspace, _) | (_, Some('h')) => {
                self.typed.pop();
                self.cursor = 0;
            }
            (_, Some('u' | 'w')) => return self.retype(String::new()),
            _ => return self.retype(format!("{}{}", self.typed, character(&key)?)),
        }
        None
    }

    /// The place in the list of the item under the cursor.
    pub fn current(&self) -> Option<usize> {
        self.matches().get(self.cursor).copied()
    }

    pub fn view(&self, columns: usize, height: usize) -> Live {
        let rows = hang("? ".yellow().bold(), self.title.as_str().bold(), columns);
        let mut live = Live { rows, caret: (0, 0) };
        let dots = "•".repeat(self.typed.chars().count().min(24));
        live.extend(field(if self.hides_text { &dots } else { &self.typed }, "", columns));
        let room = height.saturating_sub(live.rows.len() + 2);
        live.rows.extend(self.list(columns, room.clamp(1, LIST_ROWS)));
        let room = height.saturating_sub(live.rows.len() + 2).min(PREVIEW_ROWS);
        live.rows.extend(self.about_current(columns).into_iter().take(room));
        live.rows.extend(wrap(self.keys().dim(), columns));
        live
    }

    fn keys(&self) -> &'static str {
        match self {
            _ if self.items.is_empty() => "Enter confirms · Esc cancels",
            Self { takes_many: true, .. } => "Space marks · Enter confirms · Esc",
            Self { takes_text: true, .. } => "↑↓ Enter picks · or type your own · Esc",
            _ => "↑↓ Enter picks · typing searches · Esc",
        }
    }

    fn list(&self, columns: usize, height: usize) -> Vec<Row> {
        let shown = |at: usize| {
            let (item, is_marked) = (&self.items[at], self.marked.contains(&at));
            let mark = if !self.takes_many {
                ""
            } else if is_marked {
                "[x] "
            } else {
                "[ ] "
            };
            let number = if self.is_numbered() { format!("{}. ", at + 1) } else { String::new() };
            Item::new(format!("{mark}{number}{}", text::head(&item.label, 1024)), &item.detail)
        };
        let mut items: Vec<_> = self.matches().into_iter().map(shown).collect();
        items.extend(
            (self.offers_text() && !self.items.is_empty()).then(|| Item::new("What I typed", "")),
        );
        if items.is_empty() && !self.items.is_empty() {
            return vec!["  nothing matches".dim().into()];
        }
        list_rows(&items.iter().collect::<Vec<_>>(), self.cursor, columns, height)
    }

    /// The preview, after the detail if that may have been cut.
    fn about_current(&self, columns: usize) -> Vec<Row> {
        let Some(item) = self.current().map(|at| &self.items[at]) else { return Vec::new() };
        let room = columns.saturating_sub(4);
        let labels = self.items.iter().map(|item| text::width(&item.label)).max().unwrap_or(0);
        let is_long =
            self.takes_text && labels + text::width(&item.detail) + MARK_COLUMNS > columns;
        let mut rows = if is_long && !item.detail.is_empty() {
            wrap(Span::raw(&item.detail), room)
        } else {
            Vec::new()
        };
        rows.extend(item.preview.lines().take(PREVIEW_ROWS).flat_map(|l| fold(Span::raw(l), room)));
        prefixed(&["  │ ".dim()], &["  │ ".dim()], rows)
    }

    fn is_numbered(&self) -> bool {
        let is_number = |item: &Item| item.label.parse::<f64>().is_ok();
        self.takes_text && self.items.len() < 10 && !self.items.iter().any(is_number)
    }

    fn offers_text(&self) -> bool {
        self.takes_text && !self.typed.trim().is_empty()
    }

    /// Every word must appear. An item that is named exactly, or by its number, comes first.
    fn matches(&self) -> Vec<usize> {
        let typed = self.typed.trim().to_lowercase();
        let is_named = |at: &usize| {
            self.items[*at].label.to_lowercase() == typed
                || (self.is_numbered() && typed.parse() == Ok(at + 1))
        };
        let has_words = |at: &usize| {
            let Item { label, detail, .. } = &self.items[*at];
            let text = format!("{label} {detail}").to_lowercase();
            typed.split_whitespace().all(|word| text.contains(word))
        };
        if typed.is_empty() {
            return (0..self.items.len()).collect();
        }
        let (mut named, rest): (Vec<_>, Vec<_>) = (0..self.items.len()).partition(is_named);
        named.extend(rest.into_iter().filter(has_words));
        named
    }

    fn retype(&mut self, typed: String) -> Option<Chosen> {
        (self.typed, self.cursor) = (typed, 0);
        None
    }

    fn move_by(&mut self, step: isize) {
        let count = self.matches().len() + usize::from(self.offers_text());
        self.cursor = self.cursor.saturating_add_signed(step).min(count.saturating_sub(1));
    }

    fn toggle(&mut self) {
        if let Some(at) = self.current().filter(|at| !self.marked.remove(at)) {
            self.marked.insert(at);
        }
    }

    fn chosen(&self) -> Option<Chosen> {
        match self.current() {
            None => (self.offers_text() || (self.takes_text && self.items.is_empty()))
                .then(|| Chosen::Text(self.typed.trim().into())),
            Some(at) if self.marked.is_empty() => Some(Chosen::Items(vec![at])),
            Some(_) => Some(Chosen::Items(self.marked.iter().copied().collect())),
        }
    }
}

/// A window of `height` rows on `items`, with the details in a column.
pub fn list_rows(items: &[&Item], selected: usize, columns: usize, height: usize) -> Vec<Row> {
    let shown = if items.len() > height { height.saturating_sub(1).max(1) } else { items.len() };
    let first = (selected + 1).saturating_sub(shown).min(items.len() - shown);
    let window = &items[first..first + shown];
    let widest =
        |width: fn(&Item) -> usize| window.iter().map(|item| width(item)).max().unwrap_or(0);
    let (labels, details) = (widest(|i| text::width(&i.label)), widest(|i| text::width(&i.detail)));
    let for_details = if details == 0 { 0 } else { (details + 2).min(columns * 2 / 5) };
    let labels = labels.min(columns.saturating_sub(2 + for_details));
    let row = |(at, item): (usize, &&Item)| {
        let label = item.label.as_str();
        let spans = if first + at == selected {
            ["› ".cyan(), label.cyan().bold()]
        } else {
            ["  ".into(), label.into()]
        };
        let mut row = clip(Vec::from(spans), labels + 2);
        if !item.detail.is_empty() {
            row = pad(row, labels + 4);
            row.push_span(item.detail.clone().dim());
        }
        clip(row, columns)
    };
    let mut rows: Vec<_> = window.iter().enumerate().map(row).collect();
    if shown < items.len() {
        rows.push(format!("  {} of {}", selected + 1, items.len()).dim().into());
    }
    rows
}
