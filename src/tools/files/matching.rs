//! Finding where an edit applies. All text here has `\n` line ends.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Result, bail, ensure};
use memchr::memmem;
use similar::DiffTag;

use super::change::check_size;
use super::indentation::Reindenter;
use super::source::Replacement;
use crate::text;

const MAX_LINES_SHOWN: usize = 30;
const MAX_PLACES: usize = 100_000;
/// No text has this byte.
const LINE_START: &[u8] = b"\xff";

/// Exact matches if there are any, else whole lines that differ only in the space around them.
pub fn find_replacements(file: &str, old: &str, new: &str, all: bool) -> Result<Vec<Replacement>> {
    let starts = occurrences(file.as_bytes(), old.as_bytes(), all);
    if starts.is_empty() {
        return find_loosely(file, old, new, all);
    }
    ensure!(all || starts.len() == 1, ambiguity(starts.iter().map(|at| line_number(file, *at))));
    check_extent(starts.len(), new)?;
    Ok(starts.into_iter().map(|start| (start..start + old.len(), new.to_owned())).collect())
}

/// Every separate occurrence; or, for a match that must be unique, the first few even if they
/// overlap.
fn occurrences(haystack: &[u8], needle: &[u8], all: bool) -> Vec<usize> {
    let finder = memmem::Finder::new(needle);
    if all {
        return finder.find_iter(haystack).take(MAX_PLACES + 1).collect();
    }
    let from = |start: usize| Some(start + finder.find(haystack.get(start..)?)?);
    std::iter::successors(from(0), |at| from(at + 1)).take(10).collect()
}

/// Checked before the new text is copied for each place.
fn check_extent(places: usize, new: &str) -> Result<()> {
    ensure!(places <= MAX_PLACES, "old_string matches in over {MAX_PLACES} places. Use bash.");
    check_size(places.saturating_mul(new.len()))
}

fn line_number(text: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
}

fn ambiguity(lines: impl Iterator<Item = usize>) -> String {
    format!(
        "old_string matches more than once, at lines {}. Add the lines around it to make it \
         unique, or set replace_all.",
        lines.map(|line| line.to_string()).collect::<Vec<_>>().join(", ")
    )
}

fn find_loosely(file: &str, old: &str, new: &str, all: bool) -> Result<Vec<Replacement>> {
    let lines: Vec<_> = file.split('\n').collect();
    let old_lines: Vec<_> = old.strip_suffix('\n').unwrap_or(old).split('\n').collect();
    // Marking both ends of every line lets one substring search match whole lines.
    let bare = |lines: &[&str]| {
        let parts = lines.iter().flat_map(|line| [LINE_START, line.trim().as_bytes(), b"\n"]);
        parts.flatten().copied().collect::<Vec<_>>()
    };
    let bare_file = bare(&lines);
    let bare_ends: Vec<_> = memchr::memchr_iter(b'\n', &bare_file).collect();
    let found = if old.trim().is_empty() {
        Vec::new()
    } else {
        occurrences(&bare_file, &bare(&old_lines), all)
    };
    let rows: Vec<_> = found.iter().map(|at| bare_ends.partition_point(|end| end < at)).collect();
    ensure!(!rows.is_empty(), not_found(&lines, &old_lines));
    ensure!(all || rows.len() == 1, ambiguity(rows.iter().map(|row| row + 1)));
    check_extent(rows.len(), new)?;

    let ends: Vec<_> = memchr::memchr_iter(b'\n', file.as_bytes()).chain([file.len()]).collect();
    let unit = super::indentation::unit_of(&lines);
    let replace = |row: usize| {
        let matched = &lines[row..row + old_lines.len()];
        let start = ends[row] - matched[0].len();
        let last = ends[row + matched.len() - 1];
        let end = if old.ends_with('\n') { file.len().min(last + 1) } else { last };
        let new_lines: Vec<_> = new.split('\n').collect();
        let Some(reindenter) = Reindenter::new(&old_lines, matched, &new_lines, &unit) else {
            bail!(not_found(&lines, &old_lines));
        };
        let mut text = restyle(&old_lines, matched, &new_lines, &reindenter);
        if old.ends_with('\n') && end == last && text.ends_with('\n') {
            text.pop();
        }
        Ok((start..end, text))
    };
    rows.into_iter().map(replace).collect()
}

/// The new lines in the file's style. Those that the edit leaves alone are the file's own.
fn restyle(old: &[&str], matched: &[&str], new: &[&str], reindenter: &Reindenter) -> String {
    let mut lines = Vec::new();
    for op in text::line_edits(old, new, text::THOROUGH) {
        match op.as_tag_tuple() {
            (DiffTag::Equal, rows, _) => lines.extend(matched[rows].iter().map(|l| l.to_string())),
            (_, _, rows) => lines.extend(rows.map(|row| reindenter.apply(new[row], row == 0))),
        }
    }
    lines.join("\n")
}

fn not_found(lines: &[&str], old: &[&str]) -> String {
    let Some(first) = nearest_row(lines, old) else {
        return "old_string is not in the file, nor anything like it. Read the file again.".into();
    };
    let mut message = "old_string is not in the file. The nearest lines are:\n".to_owned();
    let count = (old.len() + 2).min(MAX_LINES_SHOWN);
    for (row, line) in lines.iter().enumerate().skip(first.saturating_sub(1)).take(count) {
        let _ = writeln!(message, "{}\t{}", row + 1, text::head(line, 300));
    }
    message + "Copy old_string from them exactly, without the line numbers."
}

/// Where most of the lines agree, or else where the longest line has its likeness.
fn nearest_row(lines: &[&str], old: &[&str]) -> Option<usize> {
    let telling = old.iter().map(|line| line.trim()).enumerate().filter(|(_, line)| line.len() > 3);
    let places: HashMap<_, _> = telling.clone().map(|(row, line)| (line, row)).collect();
    let mut votes = vec![0; lines.len()];
    for (row, line) in lines.iter().enumerate() {
        if let Some(place) = places.get(line.trim()) {
            votes[row.saturating_sub(*place)] += line.trim().len();
        }
    }
    let winner = votes.iter().enumerate().rev().max_by_key(|(_, votes)| **votes);
    winner.filter(|(_, votes)| **votes > 0).map(|(row, _)| row).or_else(|| {
        let (place, longest) = telling.max_by_key(|(_, line)| line.len())?;
        let likeness =
            |line: &&str| strsim::sorensen_dice(text::head(longest, 200), text::head(line, 200));
        let scores = lines.iter().take(100_000).map(likeness).enumerate();
        let (row, score) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (score > 0.4).then(|| row.saturating_sub(place))
    })
}
