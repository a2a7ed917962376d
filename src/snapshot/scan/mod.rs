//! Listing the project, and then reading the files that an earlier scan cannot vouch for.

mod parallel;
mod reading;

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use self::parallel::in_parallel;
use self::reading::Unread;
use super::Snapshots;
use super::git::{self, Tracked};
use super::ignored::Rules;
use super::lookout::{Leads, Lookout};
use super::state::{Seen, State, has_content};
use super::tree::{Listing, Tree, find, subfolders};
use crate::os::metadata::{self, Moment};

const MAX_ENTRIES: usize = 100_000;
const MAX_ENTRIES_IN_REPOSITORY: usize = 500_000;
/// Below the project's folder. A folder copied into itself goes on for thousands.
const MAX_DEPTH: usize = 100;
/// So few entries are listed in a small part of the time that a shell takes to start.
const WATCH_ABOVE_ENTRIES: usize = 128;

pub struct Scan<'a> {
    snapshots: &'a Snapshots,
    lookout: &'a Lookout,
    earlier: &'a Tree,
    /// Only the scan that begins a turn can be called off. Later ones cover the same folders as it
    /// did, whatever the ignore rules say by then, so that no file seems to appear or vanish.
    first_of_turn: Option<&'a AtomicBool>,
    began: Moment,
    git_index: u64,
    tracked: OnceLock<Tracked>,
    max_entries: usize,
    entries: AtomicUsize,
}

/// One folder's share of the work.
struct Visit {
    listing: Arc<Listing>,
    /// Those that are to be visited.
    subfolders: Vec<Stop>,
    unread: Vec<Unread>,
}

/// A folder on the scan's way.
struct Stop {
    folder: PathBuf,
    rules: Arc<Rules>,
    /// Whether all in and below it is listed, with or without a lead.
    is_thorough: bool,
}

/// A tree whose new and changed files are still to be read.
pub struct Listed {
    tree: Tree,
    unread: Vec<Unread>,
    /// The only folders whose entries may be unlike the earlier scan's.
    pub touched: Vec<PathBuf>,
}

impl<'a> Scan<'a> {
    pub fn new(
        snapshots: &'a Snapshots,
        lookout: &'a Lookout,
        earlier: &'a Tree,
        first_of_turn: Option<&'a AtomicBool>,
    ) -> Self {
        let git_index =
            first_of_turn.map_or(earlier.git_index, |_| git::index_stamp(snapshots.root()));
        Self {
            snapshots,
            lookout,
            earlier,
            first_of_turn,
            began: metadata::now(),
            git_index,
            tracked: OnceLock::new(),
            max_entries: if git_index == 0 { MAX_ENTRIES } else { MAX_ENTRIES_IN_REPOSITORY },
            entries: AtomicUsize::new(0),
        }
    }

    pub fn is_overrun(&self) -> bool {
        self.entries.load(Relaxed) > self.max_entries
    }

    pub fn is_called_off(&self) -> bool {
        self.first_of_turn.is_some_and(|called_off| called_off.load(Relaxed) || self.is_overrun())
    }

    /// Where there is no lead, the earlier scan stands.
    pub fn list(&self, leads: &Leads) -> Listed {
        let known = if self.first_of_turn.is_none() { self.earlier } else { &Tree::default() };
        let tree = Tree { began: self.began, git_index: self.git_index, ..known.clone() };
        let mut listed = Listed { tree, unread: Vec::new(), touched: Vec::new() };
        let (root, expected) = (self.snapshots.root(), self.earlier.count());
        let is_thorough = leads.are_all_over(root);
        let mut level = vec![Stop { folder: root.into(), rules: Rules::around(root), is_thorough }];
        while !level.is_empty() && !self.is_called_off() {
            if expected.max(self.entries.load(Relaxed)) > WATCH_ABOVE_ENTRIES {
                self.lookout.start();
            }
            let visits = in_parallel(&level, |stop| self.visit(stop, leads));
            for (stop, visit) in std::mem::take(&mut level).into_iter().zip(visits) {
                level.extend(listed.add(stop.folder, visit));
            }
        }
        listed
    }

    /// None if the folder is to count as skipped.
    fn visit(&self, stop: &Stop, leads: &Leads) -> Option<Visit> {
        let Stop { folder, rules, is_thorough } = stop;
        let covered_so_far =
            self.earlier.folders.get(folder).filter(|_| self.first_of_turn.is_none());
        if self.is_called_off() || (self.is_overrun() && covered_so_far.is_none()) {
            return None;
        }
        let is_doubted = *is_thorough || leads.are_in(folder);
        let (listing, unread, rules) = match is_doubted.then(|| self.entries_of(folder)) {
            Some(Ok(entries)) => {
                let rules = rules.inside(folder, &entries);
                let (listing, unread) = self.compare(folder, entries, &rules);
                (Arc::new(listing), unread, rules)
            }
            // That a folder can no longer be listed does not mean that it is empty.
            _ => (covered_so_far?.clone(), Vec::new(), rules.inside(folder, covered_so_far?)),
        };
        let stop_at = |name| {
            let folder = folder.join(name);
            let is_thorough = *is_thorough
                || leads.are_all_over(&folder)
                || !self.earlier.folders.contains_key(&folder);
            (is_thorough || leads.are_below(&folder)).then(|| Stop {
                folder,
                rules: rules.clone(),
                is_thorough,
            })
        };
        Some(Visit {
            subfolders: subfolders(&listing).filter_map(stop_at).collect(),
            listing,
            unread,
        })
    }

    fn compare(
        &self,
        folder: &Path,
        entries: Vec<(OsString, Metadata)>,
        rules: &Rules,
    ) -> (Listing, Vec<Unread>) {
        let earlier = self.earlier.folders.get(folder);
        let (mut listing, mut unread) = (Vec::with_capacity(entries.len()), Vec::new());
        for (name, metadata) in entries {
            let earlier = earlier.and_then(|listing| find(listing, &name)).copied();
            let (mut seen, earlier) =
                (Seen::unread(&metadata, self.began), earlier.unwrap_or_default());
            if metadata.is_dir() {
                seen = self.judge_folder(&folder.join(&name), seen, earlier, rules);
            } else if earlier.still_holds(&seen) && self.is_still_kept(folder, &name, &earlier) {
                seen = earlier;
            } else if has_content(&metadata) {
                unread.extend(self.to_read(folder.join(&name), &seen, earlier, rules));
            }
            listing.push((name, seen));
        }
        (listing, unread)
    }

    fn entries_of(&self, folder: &Path) -> io::Result<Vec<(OsString, Metadata)>> {
        self.lookout.watch(folder);
        let mut entries = Vec::new();
        let listing = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(entries),
            other => other?,
        };
        for entry in listing.take(self.max_entries + 1) {
            match entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?))) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                other => entries.push(other?),
            }
        }
        self.entries.fetch_add(entries.len(), Relaxed);
        if entries.len() > self.max_entries {
            return Err(ErrorKind::FileTooLarge.into());
        }
        if entries.iter().any(|(_, metadata)| metadata::is_hard_linked(metadata)) {
            self.lookout.doubt(folder);
        }
        entries.retain(|(name, _)| !self.snapshots.is_of_database(folder, name));
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn judge_folder(&self, path: &Path, seen: Seen, earlier: Seen, rules: &Rules) -> Seen {
        let covered_if = |yes, is_in_git| match yes {
            true => Seen { is_in_git, ..seen },
            false => State::Skipped.into(),
        };
        if self.first_of_turn.is_none() && earlier.state.is_folder() {
            return covered_if(earlier.state != State::Skipped, earlier.is_in_git);
        }
        let depth = path.components().count() - self.snapshots.root().components().count();
        if depth > MAX_DEPTH || self.snapshots.is_never_covered(path) {
            return State::Skipped.into();
        }
        if !rules.ignore(path, true) {
            return seen;
        }
        let is_tracked =
            (earlier.state.is_folder() && earlier.is_in_git && self.git_is_unchanged())
                || self.tracked().folders.contains(path);
        covered_if(is_tracked, true)
    }

    /// Git may prune what its index no longer lists.
    fn is_still_kept(&self, folder: &Path, name: &OsStr, earlier: &Seen) -> bool {
        !earlier.is_in_git
            || self.git_is_unchanged()
            || self.tracked().files.get(&folder.join(name)).copied() == earlier.state.id()
    }

    fn git_is_unchanged(&self) -> bool {
        self.git_index == self.earlier.git_index
    }

    fn tracked(&self) -> &Tracked {
        self.tracked.get_or_init(|| Tracked::below(self.snapshots.root()))
    }
}

impl Listed {
    /// Returns where to go next.
    fn add(&mut self, folder: PathBuf, visit: Option<Visit>) -> Vec<Stop> {
        let Some(Visit { listing, subfolders: next, unread }) = visit else {
            self.tree.seen_mut(&folder).into_iter().for_each(|seen| seen.state = State::Skipped);
            return Vec::new();
        };
        let earlier = self.tree.folders.insert(folder.clone(), listing.clone()).unwrap_or_default();
        let is_gone = |name: &&OsString| {
            !find(&listing, name).is_some_and(|seen| matches!(seen.state, State::Folder { .. }))
        };
        for name in subfolders(&earlier).filter(is_gone) {
            self.touched.extend(self.tree.remove(folder.join(name)));
        }
        self.touched.push(folder);
        self.unread.extend(unread);
        next
    }
}
