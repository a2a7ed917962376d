//! Markdown as it streams. Each line is rendered once, when it is complete, so the cost is linear
//! and nothing that was printed has to change. The price: emphasis does not span lines.

mod code;
mod inline;
mod literal;
mod prose;
mod table;

use ratatui::style::Stylize;
use ratatui::text::Span;

pub use self::code::release_grammars;

use self::code::Code;
use self::prose::{Prose, is_rule};
use self::table::Table;
use super::layout::{Row, fold, keep_last};
use crate::text;

/// A line of prose is settled in pieces of about this size, so that its start can be read before
/// its end has come.
const PIECE_BYTES: usize = 256;
/// Past this it is cut even with emphasis open.
const MAX_PIECE_BYTES: usize = 2048;
/// Laying a line out takes a hundred times its size in memory, so a longer one is never held whole,
/// not even as a table's row.
const MAX_LINE_BYTES: usize = 32 << 10;

#[derive(Default)]
enum Block {
    #[default]
    None,
    /// A long line, part of which is settled.
    Prose(Prose),
    /// A line with bars, which the next line may show to be a table's header.
    Header(String),
    Table(Table),
    Code(Box<Code>),
}

#[derive(Default)]
pub struct Markdown {
    /// What has come of the current line and is not yet rendered.
    partial: String,
    block: Block,
    in_list: bool,
    has_begun: bool,
    /// Blank lines are held back, so that there are none at either end and never two.
    owes_blank: bool,
    rows: Vec<Row>,
}

pub fn render(text: &str, columns: usize) -> Vec<Row> {
    let mut markdown = Markdown::default();
    let mut rows = markdown.push(text, columns);
    rows.extend(markdown.finish(columns));
    rows
}

/// The text of the last fenced block.
pub fn last_code_block(text: &str) -> Option<String> {
    let (mut lines, mut last) = (text.lines(), None);
    while let Some(code) = lines.find_map(Code::opened_by) {
        let inside = lines.by_ref().take_while(|line| !code.is_closed_by(line));
        last = Some(inside.map(|line| code.unindented(line)).collect::<Vec<_>>().join("\n"));
    }
    last
}

impl Markdown {
    /// The rows that `text` settles.
    pub fn push(&mut self, text: &str, columns: usize) -> Vec<Row> {
        for piece in text.split_inclusive('\n').flat_map(in_bearable_parts) {
            let pieces_before = self.partial.len() / PIECE_BYTES;
            self.partial.push_str(piece);
            if piece.ends_with('\n') {
                self.end_line(columns);
            } else if self.partial.len() / PIECE_BYTES > pieces_before {
                self.settle_start_of_line(columns);
            }
        }
        std::mem::take(&mut self.rows)
    }

    pub fn finish(mut self, columns: usize) -> Vec<Row> {
        if !self.partial.is_empty() || matches!(self.block, Block::Prose(_)) {
            self.end_line(columns);
        }
        self.close_block(columns);
        self.rows
    }

    /// How the end of what is not settled would look if it ended here.
    pub fn preview(&self, columns: usize, height: usize) -> Vec<Row> {
        let partial = text::tail(&self.partial, MAX_PIECE_BYTES + PIECE_BYTES);
        let is_unclear = partial.trim_matches([' ', '`', '#', '-', '*']).is_empty();
        let mut rows = match &self.block {
            Block::Prose(prose) => prose.clone().finish(partial, columns),
            Block::Header(header) => prose_rows(text::tail(header, MAX_PIECE_BYTES), columns),
            Block::Table(table) => table.held_rows(height, columns),
            _ if is_unclear => Vec::new(),
            Block::Code(code) => fold(Span::raw(code.unindented(partial)), columns),
            Block::None => prose_rows(partial, columns),
        };
        if self.owes_blank && !rows.is_empty() {
            rows.insert(0, Row::default());
        }
        keep_last(&mut rows, height);
        rows
    }

    fn end_line(&mut self, columns: usize) {
        let whole = std::mem::take(&mut self.partial);
        let line = whole.trim_end_matches(['\n', '\r']);
        let rows = match &mut self.block {
            Block::Code(code) if code.is_closed_by(line) => return self.close_block(columns),
            Block::Code(code) => vec![code.row(line)],
            Block::Table(table) if line.contains('|') => table.push(line, columns),
            Block::Header(header) if let Some(table) = Table::begun_by(header, line) => {
                self.block = Block::Table(table);
                return;
            }
            Block::Prose(prose) => {
                let rows = std::mem::take(prose).finish(line, columns);
                self.block = Block::None;
                rows
            }
            _ => {
                self.close_block(columns);
                self.begin_block(line, columns)
            }
        };
        self.emit(rows);
    }

    fn begin_block(&mut self, line: &str, columns: usize) -> Vec<Row> {
        if line.trim().is_empty() {
            self.owes_blank = self.has_begun;
            return Vec::new();
        }
        let (prose, text) = Prose::begin(line, columns);
        self.in_list = prose.is_item || (self.in_list && line.starts_with([' ', '\t']));
        if let Some(code) = Code::opened_by(line) {
            let top = code.top();
            self.block = Block::Code(Box::new(code));
            vec![top]
        } else if !self.in_list && (line.starts_with("    ") || line.starts_with('\t')) {
            vec![Span::raw(line.to_owned()).into()]
        } else if is_rule(line) {
            vec!["─".repeat(columns.min(60)).dim().into()]
        } else if line.contains('|') && !prose.is_item {
            self.block = Block::Header(line.into());
            Vec::new()
        } else {
            prose.finish(text, columns)
        }
    }

    fn close_block(&mut self, columns: usize) {
        let rows = match std::mem::take(&mut self.block) {
            Block::None | Block::Prose(_) => return,
            Block::Header(line) => prose_rows(&line, columns),
            Block::Table(table) => table.held_rows(usize::MAX, columns),
            Block::Code(_) => vec![Code::bottom()],
        };
        self.emit(rows);
    }

    fn settle_start_of_line(&mut self, columns: usize) {
        let is_overlong = self.partial.len() >= MAX_LINE_BYTES;
        if is_overlong && matches!(self.block, Block::Header(_) | Block::Table(_)) {
            self.close_block(columns);
        }
        let is_prose = match self.block {
            Block::None => is_overlong || !self.partial.trim_start().starts_with(['|', '`', '~']),
            Block::Prose(_) => true,
            _ => false,
        };
        let forced = || (self.partial.len() > MAX_PIECE_BYTES).then_some(self.partial.len());
        let cut = is_prose.then(|| inline::last_safe_cut(&self.partial)).flatten();
        let leaves_little = |cut: &usize| self.partial.len() - cut <= MAX_PIECE_BYTES;
        let cut = cut.filter(|cut| *cut > PIECE_BYTES / 2).filter(leaves_little).or_else(forced);
        let Some(cut) = cut.filter(|_| is_prose) else { return };
        let start: String = self.partial.drain(..cut).collect();
        let (mut prose, text) = match std::mem::take(&mut self.block) {
            Block::Prose(prose) => (prose, &*start),
            _ => Prose::begin(&start, columns),
        };
        self.in_list |= prose.is_item;
        self.emit(prose.push(text, columns));
        self.block = Block::Prose(prose);
    }

    fn emit(&mut self, rows: Vec<Row>) {
        if !rows.is_empty() {
            self.rows.extend(std::mem::take(&mut self.owes_blank).then(Row::default));
            self.rows.extend(rows);
            self.has_begun = true;
        }
    }
}

fn in_bearable_parts(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let part;
        (part, line) = line.split_at(line.floor_char_boundary(MAX_LINE_BYTES));
        Some(part).filter(|part| !part.is_empty())
    })
}

fn prose_rows(line: &str, columns: usize) -> Vec<Row> {
    let (prose, text) = Prose::begin(line, columns);
    prose.finish(text, columns)
}
