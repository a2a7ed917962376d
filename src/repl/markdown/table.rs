//! Tables. The first rows are held back to choose the columns' widths; the rest stream.

use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use super::inline;
use super::literal::around_code;
use crate::repl::layout::{Row, hang, pad, wrap};

const MEASURED_ROWS: usize = 60;
/// A list of records repeats the header for each row.
const MAX_HEADER_BYTES: usize = 4 << 10;
/// Below this, a table reads better as a list of records.
const NARROWEST_COLUMN: usize = 10;
const DIVIDER: &str = " │ ";
const DIVIDER_COLUMNS: usize = 3;

#[derive(Clone, Copy)]
enum Alignment {
    Left,
    Center,
    Right,
}

pub struct Table {
    alignments: Vec<Alignment>,
    header: Vec<Row>,
    held: Vec<Vec<Row>>,
    /// The widest cell of each column among the measured rows.
    widest: Vec<usize>,
    rows_seen: usize,
}

impl Table {
    /// None unless `rule` is the `|---|---|` line that belongs under `header`.
    pub fn begun_by(header: &str, rule: &str) -> Option<Self> {
        if header.len() > MAX_HEADER_BYTES {
            return None;
        }
        let alignments =
            split(rule).iter().map(|cell| alignment(cell)).collect::<Option<Vec<_>>>()?;
        let header = cells(&split(header), Style::new().bold());
        let widest = header.iter().map(Row::width).collect();
        (header.len() == alignments.len()).then_some(Self {
            alignments,
            header,
            held: Vec::new(),
            widest,
            rows_seen: 0,
        })
    }

    pub fn push(&mut self, line: &str, columns: usize) -> Vec<Row> {
        let mut texts = split_into(self.alignments.len(), line);
        // A bar inside a cell must not cost the text after it.
        let excess = texts.split_off(texts.len().min(self.header.len() - 1));
        texts.push(excess.join(" | "));
        texts.resize(self.header.len(), String::new());
        let cells = cells(&texts, Style::new());
        self.rows_seen += 1;
        if self.rows_seen > MEASURED_ROWS {
            return self.lay_out(&cells, self.widths(columns).as_deref(), columns);
        }
        for (widest, cell) in self.widest.iter_mut().zip(&cells) {
            *widest = cell.width().max(*widest);
        }
        self.held.push(cells);
        if self.rows_seen < MEASURED_ROWS {
            return Vec::new();
        }
        let rows = self.held_rows(usize::MAX, columns);
        self.held.clear();
        rows
    }

    /// The header and the `last` rows of those that are still held back.
    pub fn held_rows(&self, last: usize, columns: usize) -> Vec<Row> {
        if self.held.is_empty() && self.rows_seen > 0 {
            return Vec::new();
        }
        let (widths, mut rows) = (self.widths(columns), Vec::new());
        if let Some(widths) = &widths {
            rows = self.lay_out(&self.header, Some(widths), columns);
            let dashes: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
            rows.push(dashes.join("─┼─").dim().into());
        } else if self.held.is_empty() {
            rows = self.header.iter().flat_map(|name| wrap(name.clone(), columns)).collect();
        }
        let held = &self.held[self.held.len().saturating_sub(last)..];
        rows.extend(held.iter().flat_map(|cells| self.lay_out(cells, widths.as_deref(), columns)));
        rows
    }

    /// Narrow columns get all they want, and wide ones share the rest.
    fn widths(&self, columns: usize) -> Option<Vec<usize>> {
        let room = columns.checked_sub(DIVIDER_COLUMNS * (self.widest.len() - 1))?;
        let capped = |cap: usize| self.widest.iter().map(move |widest| (*widest).clamp(2, cap));
        let cap =
            (NARROWEST_COLUMN..=room).rev().find(|cap| capped(*cap).sum::<usize>() <= room)?;
        Some(capped(cap).collect())
    }

    fn lay_out(&self, cells: &[Row], widths: Option<&[usize]>, columns: usize) -> Vec<Row> {
        let Some(widths) = widths else { return self.record(cells, columns) };
        let mut wrapped: Vec<_> =
            cells.iter().zip(widths).map(|(cell, w)| wrap(cell.clone(), *w).into_iter()).collect();
        let height = wrapped.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
        let row = |_| {
            let mut row = Row::default();
            for (index, (parts, width)) in wrapped.iter_mut().zip(widths).enumerate() {
                let part =
                    aligned(parts.next().unwrap_or_default(), *width, self.alignments[index]);
                row.extend((index > 0).then(|| DIVIDER.dim()));
                row.extend(if index + 1 < widths.len() { pad(part, *width) } else { part });
            }
            row
        };
        (0..height).map(row).collect()
    }

    fn record(&self, cells: &[Row], columns: usize) -> Vec<Row> {
        let fields = self.header.iter().zip(cells).enumerate().map(|(index, (name, value))| {
            let spans = name.iter().cloned().chain([": ".into()]).chain(value.iter().cloned());
            hang(if index == 0 { "• " } else { "  " }.into(), Row::from_iter(spans), columns)
        });
        fields.flatten().collect()
    }
}

fn aligned(mut part: Row, width: usize, alignment: Alignment) -> Row {
    let spare = width.saturating_sub(part.width());
    let before = match alignment {
        Alignment::Left => 0,
        Alignment::Center => spare / 2,
        Alignment::Right => spare,
    };
    part.spans.insert(0, Span::raw(" ".repeat(before)));
    part
}

fn cells(texts: &[String], style: Style) -> Vec<Row> {
    texts.iter().map(|text| inline::spans(text, style).into()).collect()
}

/// A bar inside code does not end a cell, if that is what gives the row too many.
fn split_into(count: usize, line: &str) -> Vec<String> {
    let shield = |(part, is_code): (&str, bool)| match is_code {
        true => part.replace("\\|", "|").replace('|', "\\|"),
        false => part.into(),
    };
    match split(line) {
        cells if cells.len() <= count => cells,
        _ => split(&String::from_iter(around_code(line).into_iter().map(shield))),
    }
}

fn split(line: &str) -> Vec<String> {
    let line = line.trim().replace("\\|", "\0");
    let inner = line.strip_prefix('|').unwrap_or(&line);
    let inner = inner.strip_suffix('|').unwrap_or(inner);
    inner.split('|').map(|cell| cell.trim().replace('\0', "|")).collect()
}

fn alignment(rule: &str) -> Option<Alignment> {
    let dashes = rule.trim_matches(':');
    let alignment = match (rule.starts_with(':'), rule.ends_with(':')) {
        (true, true) => Alignment::Center,
        (false, true) => Alignment::Right,
        _ => Alignment::Left,
    };
    (!dashes.is_empty() && dashes.bytes().all(|byte| byte == b'-')).then_some(alignment)
}
