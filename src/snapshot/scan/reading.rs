//! Copying the files that a listing found new or changed, or borrowing them from git.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::parallel::in_parallel;
use super::{Listed, Scan};
use crate::snapshot::MAX_FILE_BYTES;
use crate::snapshot::ignored::Rules;
use crate::snapshot::objects::read_content;
use crate::snapshot::state::{Seen, State};
use crate::snapshot::tree::Tree;
use crate::snapshot::trim::on_disk;

const MAX_IGNORED_FILE_BYTES: u64 = 1 << 20;
/// Less than this is copied even if git has it, so that it outlives the repository.
const BORROW_ABOVE_BYTES: u64 = 16 << 20;

pub struct Unread {
    path: PathBuf,
    size: u64,
    earlier: Seen,
    /// An earlier scan found neither room for it nor a copy in git.
    was_passed_over: bool,
}

impl Scan<'_> {
    pub(super) fn to_read(
        &self,
        path: PathBuf,
        seen: &Seen,
        earlier: Seen,
        rules: &Rules,
    ) -> Option<Unread> {
        let (size, was_passed_over) = (seen.size, earlier.state == seen.state);
        // Reading it now would make a file that did not change look changed.
        if size > MAX_FILE_BYTES || (was_passed_over && self.first_of_turn.is_none()) {
            return None;
        }
        let is_wanted = size <= MAX_IGNORED_FILE_BYTES
            || (earlier.state.id().is_some() && self.first_of_turn.is_none())
            || !rules.ignore(&path, false)
            || self.tracked().files.contains_key(&path);
        let was_passed_over = was_passed_over && self.git_is_unchanged();
        is_wanted.then_some(Unread { path, size, earlier, was_passed_over })
    }

    /// Small files come first, so that a cap that cannot hold everything holds the most.
    pub fn read(&self, Listed { mut tree, mut unread, .. }: Listed) -> Tree {
        if unread.is_empty() {
            return tree;
        }
        unread.sort_by_key(|file| file.size);
        let wanted: u64 = unread.iter().map(|file| on_disk(file.size)).sum();
        let copied = tree.all().filter(|seen| seen.state.id().is_some() && !seen.is_in_git);
        // A turn's first scan leaves room for what the turn will change.
        let cap = self.snapshots.cap / 5 * if self.first_of_turn.is_some() { 4 } else { 5 };
        let room = cap.saturating_sub(copied.map(|seen| on_disk(seen.size)).sum());
        let borrows = self.first_of_turn.is_some() && wanted > BORROW_ABOVE_BYTES.min(room);
        let room = AtomicU64::new(room);
        let states = in_parallel(&unread, |file| self.copy_or_borrow(file, borrows, &room));
        for (file, state) in unread.iter().zip(states) {
            if let Some((seen, (state, is_in_git))) = tree.seen_mut(&file.path).zip(state) {
                *seen = Seen { state, is_in_git, ..*seen };
            }
        }
        tree
    }

    /// The file's state, and whether git's is the only copy.
    fn copy_or_borrow(
        &self,
        file: &Unread,
        borrows: bool,
        room: &AtomicU64,
    ) -> Option<(State, bool)> {
        let lent = match file.earlier.state.id() {
            Some(id) if file.earlier.is_in_git && self.git_is_unchanged() => Some(id),
            // Git lists the empty file for one that is only marked to be added.
            _ if !borrows || file.was_passed_over || file.size == 0 => None,
            _ => self.tracked().files.get(&file.path).copied(),
        };
        let needed = on_disk(file.size);
        if self.is_called_off() || (lent.is_none() && room.load(Relaxed) < needed) {
            return None;
        }
        let (bytes, state) = read_content(&file.path).ok()?;
        if state.id() == lent {
            return Some((state, true));
        }
        room.try_update(Relaxed, Relaxed, |room| room.checked_sub(needed)).ok()?;
        self.snapshots.keep(state.id()?, &bytes).ok().map(|()| (state, false))
    }
}
