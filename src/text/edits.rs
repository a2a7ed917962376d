//! How one list of lines becomes another.
//!
//! `similar` compiles its algorithms again for each type that it is given, about 200 kB a time, so
//! every comparison goes through here.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, DiffTag, DiffableStr};

/// For a comparison whose result is written to a file, and not only shown.
pub const THOROUGH: Duration = Duration::from_secs(2);

/// Past the time limit the edits are still right, only no longer the fewest.
pub fn line_edits<T: AsRef<[u8]>>(old: &[T], new: &[T], limit: Duration) -> Vec<DiffOp> {
    let [old, new] = [old, new].map(|lines| lines.iter().map(T::as_ref).collect::<Vec<_>>());
    let mut edits = Compact::new(Replace::new(Capture::new()), &old, &new);
    let deadline = Some(Instant::now() + limit);
    let Ok(()) = myers::diff_deadline(&mut edits, &old, 0..old.len(), &new, 0..new.len(), deadline);
    edits.into_inner().into_inner().into_ops()
}

/// `base` with the changes of both sides, unless two of them touch and differ.
pub fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let base = base.tokenize_lines();
    let mut changes = [changes(&base, ours), changes(&base, theirs)].concat();
    changes.sort_unstable_by_key(|(rows, _)| rows.start);
    changes.dedup();
    if changes.windows(2).any(|pair| pair[0].0.end >= pair[1].0.start) {
        return None;
    }
    let (mut merged, mut row) = (Vec::new(), 0);
    for (rows, replacement) in changes {
        merged.extend(base[row..rows.start].concat());
        merged.extend(replacement);
        row = rows.end;
    }
    merged.extend(base[row..].concat());
    Some(merged)
}

/// The rows of `base` that `side` replaces, and with what.
fn changes(base: &[&[u8]], side: &[u8]) -> Vec<(Range<usize>, Vec<u8>)> {
    let side = side.tokenize_lines();
    let edits = line_edits(base, &side, THOROUGH).into_iter();
    let changed = edits.filter(|edit| edit.tag() != DiffTag::Equal);
    changed.map(|edit| (edit.old_range(), side[edit.new_range()].concat())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use similar::{TextDiff, TextMerge};

    use super::merge_lines;
    use crate::text::diff_lines;

    fn text() -> impl Strategy<Value = String> {
        "([a-c中](\n|\n|\r\n|\r)){0,12}d?"
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_diff_reads_as_the_library_prints_it(old in text(), same in text(), new in text()) {
            let (old, new) = (format!("{old}{same}{new}"), format!("{new}{same}{old}"));
            // The library ends a line at a lone carriage return, which git does not.
            let as_letter = |text: &str| text.replace('\r', "r");
            let expected = TextDiff::from_lines(as_letter(&old), as_letter(&new)).unified_diff().to_string();
            prop_assert_eq!(as_letter(&diff_lines(&old, &new).hunks), expected);
        }

        #[test]
        fn a_merge_is_the_one_that_the_library_makes(parts in [text(), text(), text(), text(), text()]) {
            let [top, middle, end, new_top, new_end] = &parts;
            let [base, ours, theirs] = [(top, end), (new_top, end), (top, new_end)]
                .map(|(top, end)| format!("{top}{middle}{end}"));
            let merge = TextMerge::from_lines(&base, &ours, &theirs);
            let expected = (!merge.is_conflicted()).then(|| merge.to_string().into_bytes());
            prop_assert_eq!(merge_lines(base.as_bytes(), ours.as_bytes(), theirs.as_bytes()), expected);
        }
    }
}
