//! What each turn changed in the project, kept so that it can be shown, undone and redone.
//!
//! A [`Recorder`] follows a running turn. It copies a file before a file tool writes it, and
//! compares scans of the project around commands. The result is a record of changes, each from one
//! state of a path to another, which undo applies backward and redo forward. `docs/undo.md` gives
//! the limits and the layout on disk.

mod baseline;
mod caution;
mod fate;
mod former;
mod git;
mod ignored;
mod ledger;
mod log;
mod lookout;
mod notices;
mod objects;
mod record;
mod recorder;
mod restore;
mod review;
mod scan;
mod state;
mod timeline;
mod tree;
mod trim;
mod undo;

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

pub use ledger::HEARTBEAT;
pub use recorder::{Recorder, Summary};
pub use undo::{Restoration, Turns};

use crate::config::{Config, Places};
use crate::os::files::{create_private_folder, private_options, real_path, write_private};

/// The folder of this version of the format.
const FORMAT: &str = "snapshots/v1";
const USUAL_MEGABYTES: u64 = 2048;
const MAX_FILE_BYTES: u64 = 32 << 20;
/// How many paths a message names.
const MAX_NAMED: usize = 5;
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// One project's snapshots. Any number of processes may use them at once.
#[derive(Clone)]
pub struct Snapshots {
    places: Arc<Places>,
    folder: PathBuf,
    /// In bytes, for all projects together.
    cap: u64,
    database: Option<PathBuf>,
    own_folders: OnceLock<Vec<PathBuf>>,
}

impl Snapshots {
    /// Nothing is opened until it is used. `database` is where conversations are kept, if in a file.
    pub fn of(config: &Config, database: Option<&Path>) -> Result<Self> {
        let megabytes = config.settings.at_least("snapshotMegabytes", 1)?;
        Ok(Self {
            places: Arc::new(config.places.clone()),
            folder: folder_for(&config.places, &config.places.project_root),
            cap: megabytes.unwrap_or(USUAL_MEGABYTES).saturating_mul(1 << 20),
            database: database.map(PathBuf::from),
            own_folders: OnceLock::new(),
        })
    }

    fn root(&self) -> &Path {
        &self.places.project_root
    }

    /// A repository's own data, and ours should the user have put it in the project.
    fn is_never_covered(&self, folder: &Path) -> bool {
        let Places { workspace, data, .. } = &*self.places;
        let ours = || {
            // The workspace may be the project's own folder, so its parts are named too.
            let parts = ["", "snapshots", "output", "endpoints"].map(|part| workspace.join(part));
            parts.iter().chain([data]).map(|own| real_path(own)).collect()
        };
        let name = folder.file_name().unwrap_or_default();
        VERSION_CONTROL.iter().any(|known| name == *known)
            || self.own_folders.get_or_init(ours).iter().any(|own| own.as_os_str() == folder)
    }

    /// Undoing the database, or its journal or locks, would lose conversations.
    fn is_of_database(&self, folder: &Path, name: &OsStr) -> bool {
        let Some(own) = self.database.as_deref().and_then(Path::file_name) else { return false };
        let ending = name.as_encoded_bytes().strip_prefix(own.as_encoded_bytes());
        ending.is_some_and(|ending| {
            matches!(ending, b"" | b"-journal" | b"-wal" | b"-shm") || ending.ends_with(b".lock")
        }) && self.database.as_deref().and_then(Path::parent) == Some(folder)
    }

    /// The skipped folders that a user might expect to be covered.
    fn skipped_in(&self, tree: &tree::Tree) -> Vec<String> {
        let skipped = tree.skipped().filter(|folder| !self.is_never_covered(folder));
        let shown = |folder: PathBuf| {
            format!("{}/", folder.strip_prefix(self.root()).unwrap_or(&folder).display())
        };
        skipped.map(shown).collect()
    }

    /// While this is held, nothing of the project's is dropped.
    fn lease(&self) -> Result<File> {
        let lease = create_private_folder(&self.folder.join("objects"))
            .and_then(|()| {
                private_options().create(true).append(true).open(self.folder.join("lock"))
            })
            .and_then(|lease| lease.lock_shared().map(|()| lease));
        lease.with_context(|| self.unusable())
    }

    fn store(&self, file: &Path, bytes: &[u8]) -> Result<()> {
        let replaced = file.metadata().map_or(0, |old| old.len());
        let counted = self.count_growth((bytes.len() as u64).saturating_sub(replaced));
        counted.and_then(|()| write_private(file, bytes)).with_context(|| self.unusable())
    }

    fn unusable(&self) -> String {
        format!("cannot keep snapshots in {}", self.places.workspace.display())
    }
}

fn folder_for(places: &Places, root: &Path) -> PathBuf {
    let project = blake3::hash(root.as_os_str().as_encoded_bytes());
    places.workspace.join(FORMAT).join(&project.to_hex()[..24])
}
