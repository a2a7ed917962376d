//! The receipts of a conversation's turns, each in its place among the messages.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::protocol::{Message, Receipt};
use crate::session::Handle;

const MAX_KEPT: usize = 100;

#[derive(Clone, Default)]
pub struct Receipts(VecDeque<Placed>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Placed {
    /// How many messages come before it.
    pub after: usize,
    pub turn: u32,
    pub receipt: Receipt,
    /// A digest of the message before it, which a rewind or a compaction takes away.
    follows: String,
}

impl Receipts {
    /// Those that `keep` has stored with the conversation.
    pub(super) fn kept_by(handle: &Handle) -> Self {
        let (messages, latest) = (handle.messages(), handle.turn_number());
        let turns = latest.saturating_sub(MAX_KEPT as u32 - 1)..=latest;
        let kept = turns.filter_map(|turn| handle.kept::<Placed>(&key(turn)));
        Self(kept.filter(|placed| placed.stands_in(&messages)).collect())
    }

    pub(super) async fn keep(&self, handle: &Handle) -> Result<()> {
        // A suspended turn has a receipt for each part, and the last counts.
        let by_turn = BTreeMap::from_iter(self.iter().map(|placed| (placed.turn, placed)));
        for (turn, placed) in by_turn {
            if handle.kept::<Placed>(&key(turn)).as_ref() != Some(placed) {
                handle.keep(&key(turn), placed).await?;
            }
        }
        Ok(())
    }

    /// A job has ended and left these messages.
    pub(super) fn note(&mut self, messages: &[Arc<Message>], turn: u32, receipt: Option<Receipt>) {
        self.0.retain(|placed| placed.stands_in(messages));
        let Some((receipt, last)) = receipt.zip(messages.last()) else { return };
        if self.0.len() == MAX_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Placed { after: messages.len(), turn, receipt, follows: digest(last) });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Placed> {
        self.0.iter()
    }
}

impl Placed {
    fn stands_in(&self, messages: &[Arc<Message>]) -> bool {
        let before = messages.get(..self.after).and_then(<[_]>::last);
        before.is_some_and(|message| digest(message) == self.follows)
    }
}

fn key(turn: u32) -> String {
    format!("receipt_v1/{turn}")
}

fn digest(message: &Message) -> String {
    format!("{:.16}", blake3::hash(&serde_json::to_vec(message).unwrap_or_default()).to_hex())
}
