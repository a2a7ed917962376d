//! Where a fork's earlier turns were taken.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Conversation;
use crate::protocol::Entry;

#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub id: String,
    pub last_turn: u32,
}

impl Origin {
    /// Under which a fork keeps a list of them, oldest first.
    pub const KEY: &str = "origins";

    /// What a fork of `original` starts with.
    pub fn entry_after(original: &Conversation) -> Entry {
        let (mut origins, mut last_turn) = (Vec::<Self>::new(), 0);
        for entry in &original.entries {
            match entry {
                Entry::Turn { number, .. } => last_turn = *number,
                Entry::State { key, value } if key == Self::KEY => {
                    origins = Vec::deserialize(value).unwrap_or_default();
                }
                _ => {}
            }
        }
        if origins.last().is_none_or(|earlier| earlier.last_turn < last_turn) {
            origins.push(Self { id: original.header.id.clone(), last_turn });
        }
        Entry::State { key: Self::KEY.into(), value: json!(origins) }
    }
}
