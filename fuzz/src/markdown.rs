//! Markdown looks the same however it is split, loses no words, and never moves the cursor.

use agent::repl::markdown::Markdown;
use agent::text::inert;

use crate::{piece_size, pieces};

/// A longer line is settled as it comes, so where it wraps may depend on the pieces.
const SHORT_LINE_BYTES: usize = 250;
/// Stands for words, since it is no part of any markup.
const WORD: char = '字';

pub fn check(data: &[u8]) {
    let [columns, rest @ ..] = data else { return };
    let (columns, text) = (1 + usize::from(*columns), String::from_utf8_lossy(rest));
    let [whole, split] = [usize::MAX, piece_size(data)].map(|size| shown(&text, size, columns));
    if text.lines().all(|line| line.len() < SHORT_LINE_BYTES) {
        assert_eq!(whole, split);
    }
    // A link's title and a fence's attributes are not shown.
    if !["](", "```", "~~~"].iter().any(|markup| text.contains(markup)) {
        let count = |text: &str| text.matches(WORD).count();
        assert!(count(&split.concat()) >= count(&text), "words were lost from {split:?}");
    }
}

fn shown(text: &str, size: usize, columns: usize) -> Vec<String> {
    let (mut markdown, mut rows) = (Markdown::default(), Vec::new());
    for (index, piece) in pieces(text, size).iter().enumerate() {
        rows.extend(markdown.push(piece, columns));
        // Frames are painted by the clock, and far less often than pieces come.
        if index % 16 == 0 {
            assert!(markdown.preview(columns, 10).len() <= 10);
        }
    }
    rows.extend(markdown.finish(columns));
    // The painter makes each row inert, which leaves line feeds and tabs.
    let rows: Vec<_> = rows.iter().map(|row| inert(&row.to_string()).into_owned()).collect();
    assert!(!rows.concat().contains(|c: char| c.is_control() && c != '\t'), "in {rows:?}");
    rows
}
