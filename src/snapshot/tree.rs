//! The whole project as one scan saw it.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::state::{Id, Seen, State};
use crate::os::metadata::{Moment, name_from_bytes};

/// Sorted by name.
pub type Listing = Vec<(OsString, Seen)>;

#[derive(Clone, Default)]
pub struct Tree {
    pub began: Moment,
    pub git_index: u64,
    pub folders: HashMap<PathBuf, Arc<Listing>>,
}

pub fn find<'a>(listing: &'a [(OsString, Seen)], name: &OsStr) -> Option<&'a Seen> {
    Some(&listing[position(listing, name)?].1)
}

/// The names of the folders that are looked into.
pub fn subfolders(listing: &[(OsString, Seen)]) -> impl Iterator<Item = &OsString> {
    let covered = listing.iter().filter(|(_, seen)| matches!(seen.state, State::Folder { .. }));
    covered.map(|(name, _)| name)
}

fn position(listing: &[(OsString, Seen)], name: &OsStr) -> Option<usize> {
    listing.binary_search_by(|(other, _)| other.as_os_str().cmp(name)).ok()
}

impl Tree {
    /// None if the scan did not cover `path`.
    pub fn state(&self, path: &Path) -> Option<State> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        match self.folders.get(folder) {
            Some(listing) => Some(find(listing, name).map_or(State::Absent, |seen| seen.state)),
            None => (!self.state(folder)?.is_folder()).then_some(State::Absent),
        }
    }

    pub fn seen_mut(&mut self, path: &Path) -> Option<&mut Seen> {
        let listing = Arc::make_mut(self.folders.get_mut(path.parent()?)?);
        position(listing, path.file_name()?).map(|at| &mut listing[at].1)
    }

    pub fn all(&self) -> impl Iterator<Item = &Seen> {
        self.folders.values().flat_map(|listing| listing.iter()).map(|(_, seen)| seen)
    }

    pub fn count(&self) -> usize {
        self.folders.values().map(|listing| listing.len()).sum()
    }

    pub fn skipped(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().flat_map(|(folder, listing)| {
            let skipped = listing.iter().filter(|(_, seen)| seen.state == State::Skipped);
            skipped.map(|(name, _)| folder.join(name))
        })
    }

    /// Drops `folder` and all below it, and returns the folders that were dropped.
    pub fn remove(&mut self, folder: PathBuf) -> Vec<PathBuf> {
        let (mut pending, mut removed) = (vec![folder], Vec::new());
        while let Some(folder) = pending.pop() {
            if let Some(listing) = self.folders.remove(&folder) {
                pending.extend(subfolders(&listing).map(|name| folder.join(name)));
                removed.push(folder);
            }
        }
        removed
    }

    /// The entries of `folder` at which the two trees differ.
    pub fn unlike(&self, other: &Self, folder: &Path) -> Vec<PathBuf> {
        let [ours, theirs] =
            [self, other].map(|tree| tree.folders.get(folder).map_or(&[][..], |it| it.as_slice()));
        if ours == theirs {
            return Vec::new();
        }
        let state_in = |listing, name| find(listing, name).map(|seen| seen.state);
        let changed = ours.iter().filter(|(name, seen)| state_in(theirs, name) != Some(seen.state));
        let added = theirs.iter().filter(|(name, _)| state_in(ours, name).is_none());
        changed.chain(added).map(|(name, _)| folder.join(name)).collect()
    }

    /// Little-endian fields, then a checksum. JSON would cost more than the scan that it saves.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = [self.began.to_le_bytes(), self.git_index.to_le_bytes()].concat();
        for (folder, listing) in &self.folders {
            put_name(&mut out, folder.as_os_str());
            out.extend((listing.len() as u32).to_le_bytes());
            for (name, seen) in listing.iter() {
                put_name(&mut out, name);
                put_seen(&mut out, seen);
            }
        }
        out.extend(blake3::hash(&out).as_bytes());
        out
    }

    /// None if the file is missing or damaged.
    pub fn load(file: &Path) -> Option<Self> {
        let bytes = std::fs::read(file).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        let mut fields = (blake3::hash(body).as_bytes() == checksum).then_some(Fields(body))?;
        let (began, git_index) = (Moment::from_le_bytes(fields.next()?), fields.long()?);
        let mut folders = HashMap::new();
        while !fields.0.is_empty() {
            let folder = fields.name()?.into();
            let listing = (0..fields.short()?).map(|_| Some((fields.name()?, fields.seen()?)));
            folders.insert(folder, Arc::new(listing.collect::<Option<_>>()?));
        }
        Some(Self { began, git_index, folders })
    }
}

fn put_name(out: &mut Vec<u8>, name: &OsStr) {
    out.extend((name.len() as u32).to_le_bytes());
    out.extend(name.as_encoded_bytes());
}

fn put_seen(out: &mut Vec<u8>, seen: &Seen) {
    let (kind, number) = match seen.state {
        State::File { mode, .. } => (b'f', mode.into()),
        State::Link { .. } => (b'l', 0),
        State::Folder { mode } => (b'd', mode.into()),
        State::Uncopied { stamp } => (b'u', stamp),
        State::Skipped => (b's', 0),
        State::Absent | State::Elsewhere => (b'-', 0),
    };
    out.extend([kind, seen.is_settled.into(), seen.is_in_git.into()]);
    out.extend([number, seen.stamp, seen.size, seen.inode].map(u64::to_le_bytes).as_flattened());
    out.extend(seen.state.id().map_or([0; 20], |id| id.0));
}

struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn next<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn short(&mut self) -> Option<u32> {
        self.next().map(u32::from_le_bytes)
    }

    fn long(&mut self) -> Option<u64> {
        self.next().map(u64::from_le_bytes)
    }

    fn name(&mut self) -> Option<OsString> {
        let length = self.short()? as usize;
        self.0.split_off(..length).map(name_from_bytes)
    }

    fn seen(&mut self) -> Option<Seen> {
        let [kind, settled, in_git] = self.next()?;
        let [number, stamp, size, inode] = [self.long()?, self.long()?, self.long()?, self.long()?];
        let (id, mode) = (Id(self.next()?), number as u32);
        let state = match kind {
            b'f' => State::File { mode, id },
            b'l' => State::Link { id },
            b'd' => State::Folder { mode },
            b'u' => State::Uncopied { stamp: number },
            b's' => State::Skipped,
            _ => return None,
        };
        Some(Seen { state, stamp, is_settled: settled != 0, size, inode, is_in_git: in_git != 0 })
    }
}
