//! Showing changes: line counts for a receipt, and diffs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::objects::Contents;
use super::record::Record;
use super::recorder::Summary;
use super::state::{Change, State};
use super::{MAX_NAMED, Snapshots, Turns};
use crate::protocol::{ChangeKind, FileChange};
use crate::text::{self, LineDiff};

/// A turn that rewrote more than this does not wait for the rest to be counted.
const MAX_COUNTED_BYTES: usize = 64 << 20;

impl Snapshots {
    pub(super) fn summarise(&self, changes: &[Change]) -> Summary {
        let (mut summary, mut contents) = (Summary::default(), self.contents());
        let (mut bytes_left, mut uncounted, mut lost) = (MAX_COUNTED_BYTES, 0, Vec::new());
        for change in worth_naming(changes) {
            let mut file = self.file_change(change);
            if bytes_left == 0 {
                uncounted += 1;
            } else if let [Some(old), Some(new)] = sides(change, &mut contents) {
                bytes_left = bytes_left.saturating_sub(old.len() + new.len());
                // Git may prune what it lent. If this fails, its copy still serves until then.
                let _ = change.before.id().map(|id| self.keep(id, &old));
                (file.added, file.removed) = count_lines(&old, &new);
            } else if change.before.exists() {
                lost.push(file.path.clone());
            }
            summary.files.push(file);
        }
        if !lost.is_empty() {
            summary.notes.push(format!("undo cannot restore {}", text::some_of(&lost, MAX_NAMED)));
        }
        let is_shut = |state| matches!(state, State::Folder { mode } if mode & 0o500 != 0o500);
        let shut = changes.iter().filter(|change| is_shut(change.after));
        let shut: Vec<_> = shut.map(|change| self.show(change)).collect();
        if !shut.is_empty() {
            let shut = text::some_of(&shut, MAX_NAMED);
            summary.notes.push(format!("undo may miss changes inside {shut}, now unreadable"));
        }
        if uncounted > 0 {
            summary
                .notes
                .push(format!("lines not counted in {}", text::counted(uncounted, "file")));
        }
        summary
    }

    fn file_change(&self, change: &Change) -> FileChange {
        let kind = match (change.before.exists(), change.after.exists()) {
            (false, _) => ChangeKind::Added,
            (true, true) => ChangeKind::Changed,
            (true, false) => ChangeKind::Deleted,
        };
        FileChange { path: self.show(change), kind, added: 0, removed: 0 }
    }

    pub(super) fn show(&self, change: &Change) -> String {
        self.places.show(&change.path) + if change.is_of_folder() { "/" } else { "" }
    }

    /// A unified diff of the turns that have not been undone, or of the one asked for by number.
    pub fn diff(&self, conversation: Option<&str>, turns: Turns) -> Result<String> {
        let mut diff = String::new();
        for project in self.with_former(conversation)? {
            if diff.is_empty() || matches!(turns, Turns::Since(_)) {
                diff.insert_str(0, &project.own_diff(conversation, turns)?);
            }
        }
        Ok(diff)
    }

    fn own_diff(&self, conversation: Option<&str>, turns: Turns) -> Result<String> {
        let _lease = self.lease()?;
        self.recover()?;
        let mut by_path: BTreeMap<PathBuf, Vec<Change>> = BTreeMap::new();
        let oldest_first = self.choose(conversation, turns)?.into_iter().rev();
        let shown = |(_, record): (_, Record)| match turns {
            Turns::Only(_) => record.changes,
            _ => record.standing().cloned().collect(),
        };
        for change in oldest_first.flat_map(shown) {
            let steps = by_path.entry(change.path.clone()).or_default();
            // What the user did between two turns stays out of the diff.
            match steps.last_mut().filter(|last| last.after == change.before) {
                Some(last) => last.after = change.after,
                None => steps.push(change),
            }
        }
        let changes = by_path.into_values().flatten();
        let changes: Vec<_> = changes.filter(|change| change.before != change.after).collect();
        let mut contents = self.contents();
        Ok(worth_naming(&changes).map(|change| self.diff_of(change, &mut contents)).collect())
    }

    fn diff_of(&self, change: &Change, contents: &mut Contents) -> String {
        let path = change.path.strip_prefix(self.root()).unwrap_or(&change.path);
        let (old_name, new_name) = (quoted("a/", path), quoted("b/", path));
        let header = format!("diff --git {old_name} {new_name}\n{}", mode_lines(change));
        if change.before.is_folder() || change.after.is_folder() {
            return format!("Folder {} differs\n", quoted("", path));
        }
        let [Some(old), Some(new)] = sides(change, contents) else {
            return header + "There is no snapshot to compare\n";
        };
        if old == new {
            return header;
        }
        let old_name = if change.before.exists() { &old_name } else { "/dev/null" };
        let new_name = if change.after.exists() { &new_name } else { "/dev/null" };
        match diff_text(&old, &new).filter(|diff| !diff.hunks.is_empty()) {
            Some(diff) => format!("{header}--- {old_name}\n+++ {new_name}\n{}", diff.hunks),
            None => format!("{header}Binary files {old_name} and {new_name} differ\n"),
        }
    }

    /// Of the turns of one conversation that have not been undone.
    pub fn changed_paths(&self, conversation: &str) -> Vec<PathBuf> {
        let records = self.choose(Some(conversation), Turns::Since(0)).unwrap_or_default();
        let named = records.iter().flat_map(|(_, record)| worth_naming(&record.changes));
        named.map(|change| change.path.clone()).collect()
    }
}

/// Without the folders that came or went along with what is in them.
pub fn worth_naming(changes: &[Change]) -> impl Iterator<Item = &Change> {
    changes.iter().enumerate().filter_map(|(at, change)| {
        let holds_next = changes.get(at + 1).is_some_and(|c| c.path.starts_with(&change.path));
        let came_or_went = change.before.exists() != change.after.exists();
        (!(change.is_of_folder() && came_or_went && holds_next)).then_some(change)
    })
}

/// The content before and after, where there is a snapshot of it.
fn sides(change: &Change, contents: &mut Contents) -> [Option<Vec<u8>>; 2] {
    [change.before, change.after].map(|state| match state {
        State::Absent | State::Elsewhere | State::Folder { .. } => Some(Vec::new()),
        _ => contents.get(state.id()?),
    })
}

fn diff_text(old: &[u8], new: &[u8]) -> Option<LineDiff> {
    (!text::is_binary(old) && !text::is_binary(new))
        .then(|| text::diff_lines(&text::decode_source(old), &text::decode_source(new)))
}

/// Added and removed.
fn count_lines(old: &[u8], new: &[u8]) -> (usize, usize) {
    if !old.is_empty() && !new.is_empty() {
        return diff_text(old, new).map_or((0, 0), |diff| (diff.added, diff.removed));
    }
    let lines =
        |bytes| if text::is_binary(bytes) { 0 } else { text::decode_source(bytes).lines().count() };
    (lines(new), lines(old))
}

fn mode_lines(change: &Change) -> String {
    let git_mode = |state| match state {
        State::File { mode, .. } => 0o100000 | mode,
        State::Link { .. } => 0o120000,
        _ => 0o100644,
    };
    let (old, new) = (git_mode(change.before), git_mode(change.after));
    match (change.before.exists(), change.after.exists()) {
        (false, _) => format!("new file mode {new:o}\n"),
        (_, false) => format!("deleted file mode {old:o}\n"),
        _ if old != new && change.ids().count() == 2 => {
            format!("old mode {old:o}\nnew mode {new:o}\n")
        }
        _ => String::new(),
    }
}

/// A name that holds a line break must not pass for lines of the diff.
fn quoted(prefix: &str, path: &Path) -> String {
    let name = format!("{prefix}{}", crate::os::paths::with_slashes(&path.to_string_lossy()));
    if name.contains(|c: char| c.is_control() || c == '"') { format!("{name:?}") } else { name }
}
