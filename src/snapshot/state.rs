//! What can be at a path. These types are stored, so nothing in them may be renamed.

use std::fmt;
use std::fs::Metadata;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::os::metadata::{self, Moment};

/// The name that git would give these exact bytes. We compute it ourselves, so an object of that
/// name in a repository holds them, whatever its line-ending and filter settings are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub [u8; 20]);

impl Id {
    pub fn of(bytes: &[u8]) -> Self {
        let header = format!("blob {}\0", bytes.len());
        Self(Sha1::new().chain_update(header).chain_update(bytes).finalize().into())
    }

    pub fn parse(hex: &[u8]) -> Option<Self> {
        let (pairs, []) = hex.as_chunks() else { return None };
        let pairs: &[[u8; 2]; 20] = pairs.try_into().ok()?;
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let mut id = [0; 20];
        for (byte, [high, low]) in id.iter_mut().zip(pairs) {
            *byte = (digit(*high)? << 4 | digit(*low)?) as u8;
        }
        Some(Self(id))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Self::parse(hex.as_bytes()).ok_or("expected 40 hexadecimal digits")
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Seen not to exist. A lack of knowledge is never this.
    #[default]
    Absent,
    File {
        mode: u32,
        id: Id,
    },
    /// Its content is the target.
    Link {
        id: Id,
    },
    Folder {
        mode: u32,
    },
    /// A folder that is not looked into.
    Skipped,
    /// A file of which there is no copy: too large, unreadable or not a regular file.
    Uncopied {
        stamp: u64,
    },
    /// The file was somewhere that snapshots do not cover, and has been moved here.
    Elsewhere,
}

impl State {
    pub fn id(self) -> Option<Id> {
        match self {
            Self::File { id, .. } | Self::Link { id } => Some(id),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. } | Self::Skipped)
    }

    pub fn exists(self) -> bool {
        !matches!(self, Self::Absent | Self::Elsewhere)
    }

    /// The state that `bytes` were read from.
    pub fn holding(bytes: &[u8], metadata: &Metadata) -> Self {
        match Id::of(bytes) {
            id if metadata.is_symlink() => Self::Link { id },
            id => Self::File { mode: metadata::mode(metadata), id },
        }
    }
}

/// A state, and what it takes to tell without reading the file that it still holds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Seen {
    pub state: State,
    pub stamp: u64,
    /// Whether a further change was sure to alter the stamp. One in the same tick is not.
    pub is_settled: bool,
    pub size: u64,
    pub inode: u64,
    /// For a file, git holds the only copy. For an ignored folder, git tracks files in it.
    pub is_in_git: bool,
}

impl Seen {
    /// Of a file that has not been read yet. `metadata` was taken no earlier than `asked`.
    pub fn unread(metadata: &Metadata, asked: Moment) -> Self {
        let (stamp, inode) = (metadata::stamp(metadata), metadata::inode(metadata));
        if metadata.is_dir() {
            return Self::from(State::Folder { mode: metadata::mode(metadata) });
        }
        if !has_content(metadata) {
            // Its times change with use, which is no change to the project.
            return Self::from(State::Uncopied { stamp: inode });
        }
        let is_settled = metadata::at_the_latest(metadata::changed_at(metadata)) < asked;
        let state = State::Uncopied { stamp };
        Self { state, stamp, is_settled, size: metadata.len(), inode, is_in_git: false }
    }

    /// Whether this has the content of the file that was just seen as `unread`.
    pub fn still_holds(&self, unread: &Self) -> bool {
        self.is_settled && self.stamp == unread.stamp && self.state.id().is_some()
    }
}

impl From<State> for Seen {
    fn from(state: State) -> Self {
        Self { state, ..Self::default() }
    }
}

pub fn has_content(metadata: &Metadata) -> bool {
    metadata.is_file() || metadata.is_symlink()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: State,
    pub after: State,
}

impl Change {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after, after: self.before }
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        self.before.id().into_iter().chain(self.after.id())
    }

    /// Whether snapshots know enough of both its states to make it.
    pub fn is_possible(&self) -> bool {
        let is_known =
            |it| !matches!(it, State::Uncopied { .. } | State::Skipped | State::Elsewhere);
        is_known(self.before) && is_known(self.after)
    }

    pub fn is_of_folder(&self) -> bool {
        if self.after.exists() { self.after.is_folder() } else { self.before.is_folder() }
    }
}

/// A path as a string, or as a list of bytes if it is not UTF-8.
mod any_path {
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(serializer),
            None => path.as_os_str().as_encoded_bytes().serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::Text(text) => text.into(),
            Written::Bytes(bytes) => crate::os::metadata::name_from_bytes(&bytes).into(),
        })
    }
}
