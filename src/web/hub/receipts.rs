//! The receipts of an open conversation's turns, which its journal does not hold.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;

use crate::protocol::{Message, Receipt};

const MAX_KEPT: usize = 100;

#[derive(Clone, Default, Serialize)]
pub struct Receipts(VecDeque<Placed>);

#[derive(Clone, Serialize)]
struct Placed {
    /// How many messages come before it.
    after: usize,
    turn: u32,
    receipt: Receipt,
    #[serde(skip)]
    follows: Arc<Message>,
}

impl Receipts {
    /// A job has ended and left these messages.
    pub(super) fn note(&mut self, messages: &[Arc<Message>], turn: u32, receipt: Option<Receipt>) {
        // A rewind or a compaction takes away the message that a receipt follows.
        self.0.retain(|placed| messages.get(placed.after - 1) == Some(&placed.follows));
        let Some((receipt, follows)) = receipt.zip(messages.last().cloned()) else { return };
        if self.0.len() == MAX_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Placed { after: messages.len(), turn, receipt, follows });
    }
}
