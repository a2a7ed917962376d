//! The scan that a turn's commands are measured against.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use super::Snapshots;
use super::lookout::{Leads, Lookout};
use super::scan::Scan;
use super::tree::Tree;

const LATEST: &str = "latest.tree";
const TOO_LARGE: &str = "this folder holds too many files to snapshot";
/// How long a folder that was found too large is not counted again.
const TOO_LARGE_FOR: Duration = Duration::from_secs(3600);

pub struct Baseline {
    pub tree: Arc<Tree>,
    _lease: File,
}

impl Snapshots {
    /// Whether to scan before it is known to be needed. A question asked in a folder of downloads
    /// is no reason to copy them.
    pub(super) fn expects_commands(&self) -> bool {
        self.folder.join(LATEST).exists() || self.root().join(".git").exists()
    }

    pub(super) fn baseline(&self, lookout: &Lookout, called_off: &AtomicBool) -> Result<Baseline> {
        ensure!(!self.places.home.starts_with(self.root()), "a home folder is not snapshotted");
        let (latest, marker) = (self.folder.join(LATEST), self.folder.join("too-large"));
        let marked = marker.metadata().and_then(|marker| marker.modified());
        ensure!(!marked.is_ok_and(|at| at.elapsed().is_ok_and(|t| t < TOO_LARGE_FOR)), TOO_LARGE);
        // The lease keeps this project from being trimmed.
        self.trim();
        let lease = self.lease()?;
        self.recover()?;
        let earlier = Tree::load(&latest).unwrap_or_default();
        let scan = Scan::new(self, lookout, &earlier, Some(called_off));
        let listed = scan.list(&Leads::all_of(self.root()));
        if scan.is_overrun() {
            self.store(&marker, b"")?;
            bail!(TOO_LARGE);
        }
        let tree = scan.read(listed);
        ensure!(!scan.is_called_off(), "the turn ended");
        ensure!(tree.folders.contains_key(self.root()), "the project's folder cannot be listed");
        if tree.folders == earlier.folders && tree.git_index == earlier.git_index {
            // Its age decides what is dropped first.
            let file = File::options().write(true).open(&latest);
            file.and_then(|file| file.set_modified(SystemTime::now())).context(self.unusable())?;
        } else {
            self.store(&latest, &tree.encode())?;
            self.trim();
        }
        Ok(Baseline { tree: Arc::new(tree), _lease: lease })
    }
}
