//! Making changes to files that may have changed since. Undo and redo are both this, in opposite
//! directions. Nothing is removed or overwritten unless its bytes have been kept.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::fate::Fate;
use super::objects::{Contents, metadata_at};
use super::state::{Change, Id, Seen, State};
use super::{Snapshots, caution};
use crate::os::metadata;
use crate::text;

const CHANGED_SINCE: &str = "it has changed since";
const OWNER_MAY_ALL: u32 = 0o700;

struct Restorer<'a> {
    snapshots: &'a Snapshots,
    contents: Contents<'a>,
    /// The modes of folders that must stay open until the work in them is done.
    closing_modes: BTreeMap<PathBuf, u32>,
}

impl Snapshots {
    /// Takes each path from its `before` to its `after`. Those that were there already get no fate.
    /// The paths in `made` have been taken there once, and a second merge could repeat the change.
    pub(super) fn apply(
        &self,
        changes: &[Change],
        made: &HashSet<&Path>,
    ) -> BTreeMap<PathBuf, Fate> {
        let mut contents = self.contents();
        let mut fates = caution::too_risky(changes, &mut contents);
        let mut restorer = Restorer { snapshots: self, contents, closing_modes: BTreeMap::new() };
        let is_due = |change: &&Change| {
            !fates.contains_key(&change.path)
                && (!made.contains(&*change.path)
                    || self.look_at(&change.path, None).state == change.before)
        };
        let changes: Vec<_> = changes.iter().filter(is_due).collect();
        for change in changes.iter().rev().filter(|change| needs_clearing(change)) {
            note(&mut fates, &change.path, restorer.clear(change));
        }
        for change in changes.iter().filter(|change| change.after != State::Absent) {
            if !matches!(fates.get(&change.path), Some(Fate::LeftAlone { .. })) {
                note(&mut fates, &change.path, restorer.put(change));
            }
        }
        for (folder, mode) in restorer.closing_modes.iter().rev() {
            let closed = metadata::set_mode(folder, *mode).context("its mode cannot be set");
            note(&mut fates, folder, closed.map(|()| None));
        }
        fates
    }
}

fn note(fates: &mut BTreeMap<PathBuf, Fate>, path: &Path, result: Result<Option<Fate>>) {
    let left_alone = |why| Some(Fate::LeftAlone { why: format!("{why:#}"), for_good: false });
    let fate = result.unwrap_or_else(left_alone);
    fates.extend(fate.map(|fate| (path.to_owned(), fate)));
}

/// Whether what is there must go before anything else can take its place.
fn needs_clearing(Change { before, after, .. }: &Change) -> bool {
    *after == State::Absent || (before.exists() && before.is_folder() != after.is_folder())
}

impl Restorer<'_> {
    fn clear(&mut self, Change { path, before, after }: &Change) -> Result<Option<Fate>> {
        let found = self.look(path);
        let is_replaced = after.exists() && found.state.is_folder() == after.is_folder();
        if found.state == State::Absent || is_replaced {
            return Ok(None);
        }
        if !matches!(after, State::Absent | State::Folder { .. }) {
            self.content_of(*after)?;
        }
        ensure!(*before != State::Skipped, "snapshots skip this folder");
        if found.state.is_folder() && before.is_folder() {
            match fs::remove_dir(path) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
                    bail!("other files are in it")
                }
                other => other?,
            }
            self.closing_modes.remove(path);
        } else {
            ensure!(found.state == *before, CHANGED_SINCE);
            ensure_kept(path, &found)?;
            fs::remove_file(path)?;
        }
        Ok(Some(Fate::Removed))
    }

    fn put(&mut self, change: &Change) -> Result<Option<Fate>> {
        let Change { path, before, after } = change;
        let found = self.look(path);
        let should_be_vacant =
            needs_clearing(change) || (before.id().is_none() && !before.is_folder());
        match (found.state, *after) {
            (state, _) if state == *after => return Ok(None),
            (State::Absent, State::Elsewhere) | (State::Folder { .. }, State::Skipped) => {
                return Ok(None);
            }
            (State::Folder { .. }, State::Folder { .. }) if found.state != *before => {
                return Ok(None);
            }
            (State::Folder { .. }, State::Folder { mode }) => self.set_folder_mode(path, mode)?,
            (State::Absent, _) if !should_be_vacant => bail!("it has been deleted since"),
            (State::Absent, State::Folder { mode }) => {
                make_way(path)?;
                fs::create_dir(path)?;
                metadata::give_to_owner_of(&folder_of(path).metadata()?, path);
                self.set_folder_mode(path, mode)?;
            }
            (state, _) if state == State::Absent || state == *before => {
                write(path, &found, *after, &self.content_of(*after)?)?;
            }
            _ => return self.merge(change, &found),
        }
        Ok(Some(Fate::Restored))
    }

    fn merge(&mut self, change: &Change, found: &Seen) -> Result<Option<Fate>> {
        let wanted = self.content_of(change.after)?;
        let (State::File { mode: base_mode, .. }, State::File { mode: wanted_mode, .. }) =
            (change.before, change.after)
        else {
            bail!(CHANGED_SINCE)
        };
        let State::File { mode: found_mode, .. } = found.state else { bail!(CHANGED_SINCE) };
        let (base, present) = (self.content_of(change.before)?, self.content_of(found.state)?);
        let merged = merge(&base, &present, &wanted).context("later changes to it overlap")?;
        let mode = if found_mode == base_mode { wanted_mode } else { found_mode };
        let state = State::File { mode, id: Id::of(&merged) };
        if state == found.state {
            return Ok(None);
        }
        // A merge that the opposite one would not take back exactly is not clean.
        let reversed = merge(&wanted, &merged, &base);
        ensure!(merged == present || reversed == Some(present), "later changes to it overlap");
        write(&change.path, found, state, &merged)?;
        Ok(Some(Fate::Merged))
    }

    fn content_of(&mut self, state: State) -> Result<Vec<u8>> {
        match (state, state.id()) {
            (_, Some(id)) => self.contents.get(id).context("its snapshot is gone"),
            (State::Elsewhere, _) => bail!("it was moved here from outside the snapshot"),
            (State::Skipped, _) => bail!("snapshots skip this folder"),
            _ => bail!("it has no snapshot, being too large or unreadable, or for lack of room"),
        }
    }

    /// First opens the project's folders that lead to `path`, should a command have closed them.
    fn look(&mut self, path: &Path) -> Seen {
        let above = path.ancestors().skip(1);
        let above: Vec<_> = above.take_while(|at| at.starts_with(self.snapshots.root())).collect();
        for folder in above.into_iter().rev() {
            let Some(found) = folder.symlink_metadata().ok().filter(|at| at.is_dir()) else {
                break;
            };
            if metadata::mode(&found) & OWNER_MAY_ALL != OWNER_MAY_ALL {
                // If it stays closed, the change itself fails and says so.
                let _ = self.set_folder_mode(folder, metadata::mode(&found));
            }
        }
        match self.closing_modes.get(path) {
            Some(&mode) => State::Folder { mode }.into(),
            None => self.snapshots.look_at(path, None),
        }
    }

    fn set_folder_mode(&mut self, folder: &Path, mode: u32) -> Result<()> {
        metadata::set_mode(folder, mode | OWNER_MAY_ALL)?;
        self.closing_modes.insert(folder.into(), mode);
        Ok(())
    }
}

/// The last check before `found` is removed or overwritten.
fn ensure_kept(path: &Path, found: &Seen) -> Result<()> {
    ensure!(found.state.id().is_some(), "no copy of it can be kept, so it could not be redone");
    let stamp = metadata_at(path)?.map(|present| metadata::stamp(&present));
    ensure!(stamp == Some(found.stamp), CHANGED_SINCE);
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn make_way(path: &Path) -> Result<()> {
    ensure!(!path.ancestors().skip(1).any(Path::is_symlink), "its folder is now a symlink");
    Ok(fs::create_dir_all(folder_of(path))?)
}

/// Puts a file or link in the place of `found` in one step.
fn write(path: &Path, found: &Seen, state: State, content: &[u8]) -> Result<()> {
    if let State::File { mode, id } = state
        && matches!(found.state, State::File { id: same, .. } if same == id)
    {
        return Ok(metadata::set_mode(path, mode)?);
    }
    make_way(path)?;
    let (folder, builder) = (folder_of(path), tempfile::Builder::new());
    let owner = path.symlink_metadata().or_else(|_| folder.metadata())?;
    let draft = if let State::File { mode, .. } = state {
        let mut draft = builder.tempfile_in(folder)?;
        draft.write_all(content)?;
        if found.state.exists() {
            draft.as_file().sync_data()?;
        }
        metadata::copy_extended_attributes(path, draft.path());
        metadata::give_to_owner_of(&owner, draft.path());
        metadata::set_mode(draft.path(), mode)?;
        draft.into_temp_path()
    } else {
        let target = PathBuf::from(metadata::name_from_bytes(content));
        builder.make_in(folder, |draft| metadata::create_link(&target, draft))?.into_temp_path()
    };
    if found.state.exists() {
        ensure_kept(path, found)?;
        Ok(draft.persist(path)?)
    } else {
        Ok(draft.persist_noclobber(path)?)
    }
}

/// `present` with the change from `base` to `wanted`, if the two do not overlap.
fn merge(base: &[u8], present: &[u8], wanted: &[u8]) -> Option<Vec<u8>> {
    if present == base || present == wanted {
        return Some(wanted.into());
    }
    if wanted == base {
        return Some(present.into());
    }
    // In binary files and in UTF-16, a newline byte need not end a line.
    if [base, present, wanted].iter().any(|bytes| bytes.contains(&0)) {
        return None;
    }
    text::merge_lines(base, present, wanted)
}
