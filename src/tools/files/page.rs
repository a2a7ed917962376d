//! A bounded range of numbered lines, from a text of any size.

use std::fmt::Write;
use std::io::{self, BufRead, Read};

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

use crate::text;

const MAX_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 4000;
const MAX_BYTES: usize = 64 << 10;

pub struct Page {
    pub text: String,
    pub skipped: usize,
    /// How many lines were shown before the first that was cut.
    pub shown_whole: usize,
    /// Whether those reach the end.
    pub is_to_the_end: bool,
}

pub fn numbered_page(
    mut lines: impl BufRead,
    offset: Option<usize>,
    limit: Option<usize>,
    cancel: &CancellationToken,
) -> Result<Page> {
    let first = offset.unwrap_or(1).max(1);
    let skipped = skip_lines(&mut lines, first - 1, cancel)?;
    let limit = limit.filter(|limit| *limit > 0).unwrap_or(MAX_LINES).min(MAX_LINES);
    let mut text = String::new();
    let (shown, first_cut) = number_lines(&mut lines, skipped + 1, limit, &mut text)?;
    let has_more = !lines.fill_buf()?.is_empty();
    ensure!(shown > 0 || first == 1, "offset {first} is past the end: there are {skipped} lines.");
    if shown == 0 {
        text.push_str("[The file is empty.]");
    } else if has_more {
        write!(text, "[More follows. Go on with offset={}.]", skipped + 1 + shown)?;
    }
    let is_to_the_end = !has_more && first_cut.is_none();
    Ok(Page { text, skipped, shown_whole: first_cut.unwrap_or(shown), is_to_the_end })
}

/// Returns how many lines there were to skip.
fn skip_lines(
    lines: &mut impl BufRead,
    count: usize,
    cancel: &CancellationToken,
) -> io::Result<usize> {
    let (mut skipped, mut in_line) = (0, false);
    while skipped < count && !cancel.is_cancelled() {
        let buffer = lines.fill_buf()?;
        if buffer.is_empty() {
            return Ok(skipped + usize::from(in_line));
        }
        let ends = || memchr::memchr_iter(b'\n', buffer);
        let (found, wanted) = (ends().count(), count - skipped);
        let last = if found < wanted { None } else { ends().nth(wanted - 1) };
        let used = last.map_or(buffer.len(), |end| end + 1);
        in_line = !buffer.ends_with(b"\n");
        skipped += found.min(wanted);
        lines.consume(used);
    }
    Ok(skipped)
}

/// Returns how many lines it added to `page`, and which of them was the first to be cut.
fn number_lines(
    lines: &mut impl BufRead,
    first: usize,
    limit: usize,
    page: &mut String,
) -> Result<(usize, Option<usize>)> {
    let (mut bytes, mut first_cut) = (Vec::new(), None);
    for shown in 0..limit {
        bytes.clear();
        let mut line = lines.by_ref().take(MAX_LINE_BYTES as u64 + 4);
        if page.len() >= MAX_BYTES || line.read_until(b'\n', &mut bytes)? == 0 {
            return Ok((shown, first_cut));
        }
        let unread = if bytes.ends_with(b"\n") { 0 } else { lines.skip_until(b'\n')? };
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_end_matches(['\n', '\r']);
        let kept = text::head(line, MAX_LINE_BYTES);
        write!(page, "{}\t{kept}", first + shown)?;
        if kept.len() < line.len() {
            first_cut.get_or_insert(shown);
            let rest = line.len() - kept.len() + unread;
            write!(page, "[… {rest} more bytes in this line; see them with bash]")?;
        }
        page.push('\n');
    }
    Ok((limit, first_cut))
}
