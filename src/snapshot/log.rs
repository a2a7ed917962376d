//! The lines of a running turn's log. They are stored, so nothing in them may be renamed.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::state::{Change, Id, Seen};
use super::timeline::Mark;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Prompt(String),
    Time(Mark),
    Path(Account),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    /// From what undo would restore to what was last seen. The two are equal if the path is not
    /// the agent's to undo.
    pub change: Change,
    /// It is looked at by itself, so that it is covered even where no scan reaches.
    pub is_followed: bool,
    pub is_being_written: bool,
    #[serde(skip)]
    pub seen: Option<Seen>,
}

/// Up to the first line that a crash tore.
pub fn read_lines(log: &Path) -> Vec<Line> {
    let bytes = fs::read(log).unwrap_or_default();
    serde_json::Deserializer::from_slice(&bytes).into_iter().map_while(Result::ok).collect()
}

/// The contents that a log refers to.
pub fn ids_in(log: &Path) -> Vec<Id> {
    let accounts = read_lines(log).into_iter().filter_map(|line| match line {
        Line::Path(account) => Some(account),
        _ => None,
    });
    accounts.flat_map(|account| account.change.ids()).collect()
}
