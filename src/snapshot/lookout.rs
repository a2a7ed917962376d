//! Knowing where a project may have changed since the last scan, so that the next lists only that.
//! Whatever the system cannot vouch for is listed each time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Once;

use parking_lot::{Mutex, RwLock};

use crate::os::watcher::{Watch, Watcher};

pub struct Lookout {
    started: Once,
    watcher: RwLock<Option<Watcher>>,
    watched: Mutex<HashMap<Watch, PathBuf>>,
    /// The folders, of those listed by the last scan, in which a change might go unheard.
    doubted: Mutex<Vec<PathBuf>>,
}

/// Where something may have changed.
#[derive(Default)]
pub struct Leads {
    paths: HashSet<PathBuf>,
    /// Any of their entries.
    folders: HashSet<PathBuf>,
    /// Anything at any depth, as when one folder has taken another's place.
    trees: HashSet<PathBuf>,
    /// The folders that hold any of the above.
    to_list: HashSet<PathBuf>,
    /// Those, and the folders above them.
    to_pass: HashSet<PathBuf>,
}

impl Lookout {
    pub fn new() -> Self {
        let (watcher, watched, doubted) = Default::default();
        Self { started: Once::new(), watcher, watched, doubted }
    }

    pub fn start(&self) {
        self.started.call_once(|| *self.watcher.write() = Watcher::open());
    }

    /// For good.
    pub fn stop(&self) {
        self.started.call_once(|| ());
        self.watcher.write().take();
    }

    /// Comes before `folder` is listed, so that no change falls between the two.
    pub fn watch(&self, folder: &Path) {
        let added = self.watcher.read().as_ref().map_or(Ok(None), |watcher| watcher.add(folder));
        match added {
            Ok(Some(watch)) => {
                // A folder that is mounted in two places has one watch.
                let other = self.watched.lock().insert(watch, folder.into());
                self.doubted.lock().extend(other.filter(|other| other != folder));
            }
            Ok(None) => self.doubt(folder),
            // The user's other programs need watches too.
            Err(_) => self.stop(),
        }
    }

    /// Has the next scan list `folder`.
    pub fn doubt(&self, folder: &Path) {
        self.doubted.lock().push(folder.into());
    }

    /// Since the last call. The scan that follows must take up every lead.
    pub fn leads(&self, root: &Path) -> Leads {
        let doubted = std::mem::take(&mut *self.doubted.lock());
        let Some(changes) = self.watcher.read().as_ref().and_then(Watcher::changes) else {
            return Leads::all_of(root);
        };
        let (mut leads, watched) = (Leads::default(), self.watched.lock());
        for change in changes {
            let Some(folder) = watched.get(&change.watch) else { continue };
            leads.list(folder);
            let set = if change.is_of_folder { &mut leads.trees } else { &mut leads.paths };
            set.insert(folder.join(change.name));
        }
        doubted.iter().for_each(|folder| leads.list(folder));
        leads.folders.extend(doubted);
        leads
    }
}

impl Leads {
    pub fn all_of(root: &Path) -> Self {
        let mut leads = Self { trees: HashSet::from([root.into()]), ..Self::default() };
        leads.list(root);
        leads
    }

    fn list(&mut self, folder: &Path) {
        if !self.to_list.contains(folder) {
            self.to_list.insert(folder.into());
            self.to_pass.extend(folder.ancestors().map(PathBuf::from));
        }
    }

    pub fn are_none(&self) -> bool {
        self.to_list.is_empty()
    }

    pub fn include(&self, path: &Path) -> bool {
        self.paths.contains(path)
            || path.parent().is_some_and(|folder| self.folders.contains(folder))
            || path.ancestors().any(|above| self.trees.contains(above))
    }

    /// Whether some entry of `folder` may have changed.
    pub fn are_in(&self, folder: &Path) -> bool {
        self.to_list.contains(folder)
    }

    pub fn are_below(&self, folder: &Path) -> bool {
        self.to_pass.contains(folder)
    }

    pub fn are_all_over(&self, folder: &Path) -> bool {
        self.trees.contains(folder)
    }
}
