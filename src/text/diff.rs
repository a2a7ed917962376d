use std::time::Duration;

use similar::udiff::UnifiedHunkHeader;
use similar::{DiffTag, group_diff_ops};

use super::line_edits;

const CONTEXT_LINES: usize = 3;

#[derive(Default)]
pub struct LineDiff {
    /// Unified-diff hunks, with no file header.
    pub hunks: String,
    pub added: usize,
    pub removed: usize,
}

pub fn diff_lines(old: &str, new: &str) -> LineDiff {
    // As for git, a carriage return alone ends no line.
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut diff = LineDiff::default();
    for hunk in group_diff_ops(line_edits(&old, &new, Duration::from_millis(300)), CONTEXT_LINES) {
        diff.hunks += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for (tag, old_rows, new_rows) in hunk.iter().map(|edit| edit.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                diff.show(' ', &old[old_rows]);
            } else {
                diff.removed += old_rows.len();
                diff.added += new_rows.len();
                diff.show('-', &old[old_rows]);
                diff.show('+', &new[new_rows]);
            }
        }
    }
    diff
}

impl LineDiff {
    fn show(&mut self, mark: char, lines: &[&str]) {
        for line in lines {
            self.hunks.push(mark);
            self.hunks += line;
            if !line.ends_with('\n') {
                self.hunks += "\n\\ No newline at end of file\n";
            }
        }
    }
}
