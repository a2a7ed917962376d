//! Putting back the hooks and settings that a command changed. A mount cannot protect a path that
//! is not there yet, and without namespaces there are no mounts at all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Repositories, Zones, git};
use crate::config::git_folder_named;
use crate::os::files::{create_private_folder, real_path, write_atomically};
use crate::os::metadata::create_link;
use crate::os::sandbox::{self, Access, Policy, Route};

pub const PUT_BACK: &str = "was put back";
/// A larger file is known by its size alone.
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(PartialEq)]
enum Item {
    File(Vec<u8>, Permissions),
    Link(PathBuf),
    Folder,
    Other(u64),
}

type Items = BTreeMap<PathBuf, Item>;

pub struct Watch {
    policy: Policy,
    before: Items,
}

impl Watch {
    pub fn start(zones: &Zones, repositories: &Repositories, policy: Policy, route: Route) -> Self {
        let mut watch = Self { policy, before: Items::new() };
        // What the sandbox itself protects can only be changed by the user, so it is left alone.
        watch.policy.retain(|path, access| {
            access != Access::Fenced || route != Route::Landlock && path.exists()
        });
        watch.before = watch.scan(zones, repositories);
        watch
    }

    /// Extends the watch to repositories that a command has just linked into the project. What
    /// they held before `session_start` is the user's; the rest may have been planted.
    pub fn widen(
        &mut self,
        zones: &Zones,
        from: &Repositories,
        to: &Repositories,
        session_start: SystemTime,
    ) {
        let watched = self.scan(zones, from);
        let is_users = |path: &Path| sandbox::changed_at(path).is_some_and(|at| at < session_start);
        let mut added = self.scan(zones, to);
        added.retain(|path, _| !watched.contains_key(path) && is_users(path));
        self.before.extend(added);
    }

    /// Takes the present state as the right one.
    pub fn accept(&mut self, zones: &Zones, repositories: &Repositories) {
        self.before = self.scan(zones, repositories);
    }

    /// Returns what to tell the model and the user, if anything had to be put back.
    pub fn put_back(&self, zones: &Zones, repositories: &Repositories) -> Option<String> {
        let after = self.scan(zones, repositories);
        let paths: BTreeSet<_> = self.before.keys().chain(after.keys()).collect();
        let is_setting = |path: &Path| zones.settings().any(|root| path.starts_with(root));
        let must_undo = |path: &&PathBuf| match (self.before.get(*path), after.get(*path)) {
            (old, new) if old == new => false,
            (old, new) => is_setting(path) || !is_harmless_to_git(path, old, new),
        };
        let changed: Vec<_> = paths.into_iter().filter(must_undo).collect();
        if changed.is_empty() {
            return None;
        }
        let copies = zones.places().data.join("put-back");
        let copies = copies.join(jiff::Timestamp::now().as_millisecond().to_string());
        // Content goes before its folder, and comes back after it.
        let added = changed.iter().rev().filter(|path| after.contains_key(**path));
        let mut results: Vec<_> = added.map(|path| (path, set_aside(path, &copies))).collect();
        let lost = changed.iter().filter_map(|path| Some((path, self.before.get(*path)?)));
        results.extend(lost.map(|(path, item)| (path, restore(path, item))));
        let show = |path: &Path| zones.places().show(path);
        let names: Vec<_> = changed.iter().take(10).map(|path| show(path)).collect();
        let mut report = format!(
            "A sandboxed command may not change hooks or settings, so this {PUT_BACK}: {}.",
            names.join(", ")
        );
        if copies.exists() {
            report += &format!(" The changed version is in {}.", copies.display());
        }
        for (path, result) in results {
            if let Err(cause) = result {
                report += &format!(" That failed for {} ({cause}); check it by hand.", show(path));
            }
        }
        Some(report)
    }

    fn scan(&self, zones: &Zones, repositories: &Repositories) -> Items {
        let is_exposed = |path: &Path| self.policy.access(path) == Access::Write;
        let mut items = Items::new();
        for link in repositories.links().filter(|link| is_exposed(link)) {
            items.extend(Item::at(&link).map(|item| (link, item)));
        }
        let mut unseen: Vec<_> =
            zones.settings().chain(repositories.controls(is_exposed)).collect();
        while let Some(path) = unseen.pop() {
            let is_sample = path.extension().is_some_and(|extension| extension == "sample");
            let Some(item) = (is_exposed(&path) && !is_sample).then(|| Item::at(&path)).flatten()
            else {
                continue;
            };
            if item == Item::Folder {
                let entries = path.read_dir().or_else(|_| {
                    sandbox::reclaim(&path);
                    path.read_dir()
                });
                unseen.extend(entries.into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            items.insert(path, item);
        }
        items
    }
}

impl Item {
    fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        let item = if metadata.is_dir() {
            Ok(Self::Folder)
        } else if metadata.is_symlink() {
            path.read_link().map(Self::Link)
        } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
            fs::read(path).map(|bytes| Self::File(bytes, metadata.permissions()))
        } else {
            Ok(Self::Other(metadata.len()))
        };
        Some(item.unwrap_or(Self::Other(metadata.len())))
    }
}

fn is_harmless_to_git(path: &Path, old: Option<&Item>, new: Option<&Item>) -> bool {
    let is_hook = path.parent().is_some_and(|folder| folder.ends_with("hooks"));
    let text = |bytes| String::from_utf8_lossy(bytes);
    match (old, new) {
        (None, Some(Item::Folder)) => true,
        // Gone with its repository or work tree, or a rebase that has ended.
        (_, None) => path.ends_with(".git") || path.ends_with("git-rebase-todo") || is_orphan(path),
        _ if is_hook => false,
        (None, Some(Item::File(new, _))) if path.ends_with(".git") => {
            leads_to_submodule(path, &text(new))
        }
        (None, Some(Item::File(new, _))) => git::is_harmless_change(path, "", &text(new)),
        (Some(Item::File(old, _)), Some(Item::File(new, _))) => {
            git::is_harmless_change(path, &text(old), &text(new))
        }
        _ => false,
    }
}

/// Whether the git folder that held `path` is gone too.
fn is_orphan(path: &Path) -> bool {
    let folder = path.ancestors().skip(1).find(|folder| !folder.ends_with("hooks"));
    folder.is_none_or(|folder| !folder.exists())
}

/// Whether a new `.git` file names a folder that is itself watched.
fn leads_to_submodule(link: &Path, text: &str) -> bool {
    let target = git_folder_named(link, text).map(|folder| real_path(&folder));
    let is_modules = |folder: &Path| {
        folder.ends_with("modules")
            && folder.with_file_name("HEAD").is_file()
            && folder.ancestors().any(|above| above.ends_with(".git"))
    };
    target.is_some_and(|target| target.ancestors().any(is_modules))
}

/// This runs outside the sandbox, so it must not be led elsewhere by a link that a command made.
fn open_parent(path: &Path) -> io::Result<()> {
    let parent = path.parent().unwrap_or(path);
    if real_path(parent) != parent {
        return Err(io::Error::other("its folder has become a link"));
    }
    sandbox::reclaim(parent);
    Ok(())
}

/// The change may have been the user's own, made meanwhile, so a copy is kept.
fn set_aside(path: &Path, copies: &Path) -> io::Result<()> {
    open_parent(path)?;
    let metadata = path.symlink_metadata()?;
    if metadata.is_dir() {
        return fs::remove_dir_all(path);
    }
    if metadata.is_file() {
        let copy = copies.join(PathBuf::from_iter(path.components().skip(1)));
        let folder = copy.parent().unwrap_or(copies);
        let _ = create_private_folder(folder).and_then(|()| fs::copy(path, &copy));
    }
    fs::remove_file(path)
}

fn restore(path: &Path, item: &Item) -> io::Result<()> {
    open_parent(path)?;
    match item {
        Item::File(bytes, permissions) => {
            write_atomically(path, bytes)?;
            fs::set_permissions(path, permissions.clone())
        }
        Item::Link(target) => create_link(target, path),
        Item::Folder => fs::create_dir_all(path),
        Item::Other(_) => Err(io::Error::other("it was too large to keep")),
    }
}
