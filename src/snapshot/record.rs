//! The account of a finished turn.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Snapshots;
use super::ledger::Ledger;
use super::state::Change;
use crate::os::metadata::Moment;

/// What the name of a turn's files says, so that choosing among turns opens none of them. A turn
/// that was suspended and resumed has one for each part.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub began: Moment,
    pub turn: u32,
    pub conversation: String,
}

impl Name {
    fn parse(stem: &str) -> Option<Self> {
        let mut parts = stem.splitn(3, '-');
        let (began, turn) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { began, turn, conversation: parts.next()?.into() })
    }

    pub fn is_same_turn(&self, other: &Self) -> bool {
        self.turn == other.turn && self.conversation == other.conversation
    }
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Its start, in a line.
    pub prompt: String,
    /// In path order, so a folder comes before what is in it.
    pub changes: Vec<Change>,
    /// The ignored folders, in which the turn's commands may have changed more.
    pub skipped: Vec<String>,
    /// Turns that were undone together share this.
    pub undone: Option<Moment>,
    /// For each change, whether it stands undone. Empty until an undo has been tried.
    #[serde(default)]
    pub taken_back: Vec<bool>,
}

impl Record {
    /// The changes that have not been undone, and could be.
    pub fn standing(&self) -> impl Iterator<Item = &Change> {
        let stands = move |(at, change): &(usize, &Change)| {
            self.undone.is_none()
                || self.taken_back.get(*at) == Some(&false) && change.is_possible()
        };
        self.changes.iter().enumerate().filter(stands).map(|(_, change)| change)
    }

    pub fn load(file: &Path) -> Result<Self> {
        let damaged = || format!("{} is damaged; remove it to go on", file.display());
        serde_json::from_slice(&fs::read(file).with_context(damaged)?).with_context(damaged)
    }
}

impl Snapshots {
    pub(super) fn file(&self, name: &Name, extension: &str) -> PathBuf {
        let Name { began, turn, conversation } = name;
        self.folder.join(format!("{began}-{turn}-{conversation}.{extension}"))
    }

    /// Of one conversation, or of all. Newest first.
    pub(super) fn names(&self, extension: &str, conversation: Option<&str>) -> Vec<Name> {
        let name = |file: fs::DirEntry| {
            Name::parse(file.file_name().to_str()?.strip_suffix(extension)?.strip_suffix('.')?)
        };
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut names: Vec<_> = files.filter_map(name).collect();
        names.retain(|name| conversation.is_none_or(|id| id == name.conversation));
        names.sort_by(|a, b| b.cmp(a));
        names
    }

    pub(super) fn load(&self, name: &Name) -> Result<Record> {
        Record::load(&self.file(name, "json"))
    }

    pub(super) fn save(&self, name: &Name, record: &Record) -> Result<()> {
        self.store(&self.file(name, "json"), &serde_json::to_vec(record)?)
    }

    /// Finishes the accounts of turns whose process died.
    pub(super) fn recover(&self) -> Result<()> {
        for name in self.names("log", None) {
            if let Some(mut ledger) = Ledger::of_dead_turn(self, name)? {
                ledger.finish()?;
            }
        }
        Ok(())
    }
}
