//! Keeping the snapshots of all projects together under the cap.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::record::Record;
use super::state::Id;
use super::tree::Tree;
use super::{Snapshots, log};
use crate::os::{self, files::private_options};

const BLOCK: u64 = 4096;
const TALLY: &str = "tally";

pub fn on_disk(bytes: u64) -> u64 {
    bytes.div_ceil(BLOCK).max(1) * BLOCK
}

/// One project's snapshots, which nothing else is using.
struct Idle {
    _lock: File,
    /// The objects that nothing that stays has claimed yet, with their sizes.
    unclaimed: HashMap<PathBuf, u64>,
    folder: PathBuf,
}

/// A record, a tree or a log.
struct Holder {
    project: usize,
    path: PathBuf,
    size: u64,
    modified: SystemTime,
}

impl Snapshots {
    /// It grows by a byte for each block stored. So processes add to it without a lock, and one
    /// `stat` tells whether there is any need to count properly.
    fn tally(&self) -> io::Result<File> {
        private_options().create(true).append(true).open(self.folder.with_file_name(TALLY))
    }

    pub(super) fn count_growth(&self, bytes: u64) -> io::Result<()> {
        self.tally()?.write_all(&vec![0; (on_disk(bytes) / BLOCK) as usize])
    }

    /// What cannot be removed now is tried again after the next turn.
    pub(super) fn trim(&self) {
        let Ok(tally) = self.tally() else { return };
        let blocks = || tally.metadata().map_or(0, |tally| tally.len());
        let before = blocks();
        if before * BLOCK > self.cap && os::lock::try_take(&tally).is_ok() {
            let used = self.drop_oldest(self.cap / 10 * 9);
            let length = used / BLOCK + blocks().saturating_sub(before);
            // Windows cannot shorten a file that was opened for appending.
            let reopened = File::options().write(true).open(self.folder.with_file_name(TALLY));
            let _ = reopened.and_then(|tally| tally.set_len(length));
        }
    }

    /// Returns the bytes that stay.
    fn drop_oldest(&self, limit: u64) -> u64 {
        let (mut used, mut projects, mut holders) = (0, Vec::new(), Vec::new());
        for (folder, ..) in entries(self.folder.parent().unwrap_or(&self.folder)) {
            let Ok(lock) = File::open(folder.join("lock")) else { continue };
            let is_in_use = lock.try_lock().is_err();
            let objects = entries(&folder.join("objects")).map(|(path, size, _)| (path, size));
            let files = entries(&folder).filter(|(path, ..)| holds_objects(path));
            if is_in_use {
                used += objects.map(|(_, size)| size).chain(files.map(|f| f.1)).sum::<u64>();
                continue;
            }
            let project = projects.len();
            // What a process that ended was still writing.
            let drafts = entries(&folder).filter(|(path, ..)| is_draft(path));
            let objects = objects.chain(drafts.map(|(path, size, _)| (path, size)));
            holders.extend(files.map(|(path, size, modified)| Holder {
                project,
                path,
                size,
                modified,
            }));
            projects.push(Idle { _lock: lock, unclaimed: objects.collect(), folder });
        }
        holders.sort_by_key(|holder| std::cmp::Reverse(holder.modified));
        let (mut has_record, mut is_full) = (false, false);
        for holder in holders {
            let is_record = holder.path.extension().is_some_and(|end| end == "json");
            // The latest record stays whatever its size, and none outlives a later one.
            let room = if is_record && !has_record { u64::MAX } else { limit.saturating_sub(used) };
            let claimed =
                (!is_full).then(|| projects[holder.project].claim(&holder, room)).flatten();
            has_record |= is_record;
            is_full |= is_record && claimed.is_none();
            match claimed {
                Some(bytes) => used += bytes,
                None if fs::remove_file(&holder.path).is_ok() => {}
                None => used += projects[holder.project].claim(&holder, u64::MAX).unwrap_or(0),
            }
        }
        let unclaimed = projects.iter().flat_map(|project| &project.unclaimed);
        used + unclaimed
            .filter(|(path, _)| fs::remove_file(path).is_err())
            .map(|o| o.1)
            .sum::<u64>()
    }
}

impl Idle {
    /// The bytes that keeping `holder` adds, unless they are more than `room`.
    fn claim(&mut self, holder: &Holder, room: u64) -> Option<u64> {
        let objects = ids_in(&holder.path).into_iter();
        let objects: HashSet<_> =
            objects.map(|id| self.folder.join(format!("objects/{id}"))).collect();
        let bytes =
            holder.size + objects.iter().filter_map(|at| self.unclaimed.get(at)).sum::<u64>();
        (bytes <= room).then(|| {
            objects.iter().for_each(|object| _ = self.unclaimed.remove(object));
            bytes
        })
    }
}

fn holds_objects(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "json" || end == "tree" || end == "log")
}

fn is_draft(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"))
}

fn ids_in(file: &Path) -> Vec<Id> {
    match file.extension().and_then(|end| end.to_str()) {
        Some("tree") => {
            Tree::load(file).unwrap_or_default().all().filter_map(|seen| seen.state.id()).collect()
        }
        Some("log") => log::ids_in(file),
        _ => Record::load(file).iter().flat_map(|r| &r.changes).flat_map(|c| c.ids()).collect(),
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, u64, SystemTime)> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((entry.path(), on_disk(metadata.len()), metadata.modified().ok()?))
    })
}
