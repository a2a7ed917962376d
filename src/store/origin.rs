//! Where a fork came from.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Conversation;
use crate::protocol::Entry;

#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub id: String,
    /// The turns up to this one were taken there.
    pub last_turn: u32,
}

impl Origin {
    /// Under which a fork keeps it.
    pub const KEY: &str = "origin";

    pub fn of(original: &Conversation) -> Self {
        let last_turn = original.entries.iter().rev().find_map(|entry| match entry {
            Entry::Turn { number, .. } => Some(*number),
            _ => None,
        });
        Self { id: original.header.id.clone(), last_turn: last_turn.unwrap_or(0) }
    }
}

impl From<Origin> for Entry {
    fn from(origin: Origin) -> Self {
        Self::State { key: Origin::KEY.into(), value: json!(origin) }
    }
}
