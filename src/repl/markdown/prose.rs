//! One line of prose: a heading, a list item, a quote or plain text.

use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use super::inline;
use crate::repl::layout::{Row, prefixed, wrap};

/// Characters of no width never fill a row, which is laid out again with each piece.
const MAX_ROW_BYTES: usize = 8 << 10;

#[derive(Clone, Default)]
pub struct Prose {
    /// What stands before the next row, and before each one after it.
    first: Vec<Span<'static>>,
    rest: Vec<Span<'static>>,
    style: Style,
    /// The row that more text may still fill.
    unfinished: Row,
    pub is_item: bool,
}

impl Prose {
    /// Reads the marks at the start of `line`, and returns the text after them.
    pub fn begin(line: &str, columns: usize) -> (Self, &str) {
        let (mut prose, mut text) = (Self::default(), line);
        loop {
            let body = text.trim_start_matches([' ', '\t']);
            let indent = text[..text.len() - body.len()].replace('\t', "    ").len();
            let room = (columns / 2).saturating_sub(prose.indent());
            prose.mark(" ".repeat(indent.min(room)).into(), true);
            text = body;
            match text.strip_prefix('>').filter(|_| room > 2) {
                Some(quoted) => text = quoted.strip_prefix(' ').unwrap_or(quoted),
                None => break,
            }
            prose.mark("▎ ".dim(), true);
        }
        let (mark, after) = text.split_once(' ').unwrap_or(("", text));
        let number = mark.strip_suffix(['.', ')']).filter(|digits| digits.parse::<u32>().is_ok());
        match mark {
            "#" => prose.style = Style::new().bold().underlined().magenta(),
            "##" => prose.style = Style::new().bold().magenta(),
            "###" | "####" | "#####" | "######" => prose.style = Style::new().bold(),
            "-" | "*" | "+" => prose.mark("• ".into(), false),
            _ if number.is_some() => prose.mark(format!("{mark} ").into(), false),
            _ => return (prose, text),
        }
        prose.is_item = !mark.starts_with('#');
        (prose, after.trim_start())
    }

    /// The rows that `text` completes.
    pub fn push(&mut self, text: &str, columns: usize) -> Vec<Row> {
        let mut line = std::mem::take(&mut self.unfinished);
        line.extend(inline::spans(text, self.style));
        let mut rows = wrap(line, columns.saturating_sub(self.indent()));
        let bytes = |row: &Row| row.iter().map(|span| span.content.len() + 1).sum::<usize>();
        self.unfinished = rows.pop_if(|row| bytes(row) < MAX_ROW_BYTES).unwrap_or_default();
        let rows = prefixed(&self.first, &self.rest, rows);
        if !rows.is_empty() {
            self.first.clone_from(&self.rest);
        }
        rows
    }

    pub fn finish(mut self, text: &str, columns: usize) -> Vec<Row> {
        let mut rows = self.push(text, columns);
        rows.push(self.first.into_iter().chain(self.unfinished).collect());
        rows
    }

    fn mark(&mut self, mark: Span<'static>, repeats: bool) {
        self.rest.push(if repeats { mark.clone() } else { " ".repeat(mark.width()).into() });
        self.first.push(mark);
    }

    fn indent(&self) -> usize {
        self.rest.iter().map(Span::width).sum()
    }
}

pub fn is_rule(line: &str) -> bool {
    let marks = || line.chars().filter(|c| *c != ' ');
    ['-', '*', '_', '='].iter().any(|mark| marks().all(|c| c == *mark)) && marks().count() >= 3
}
