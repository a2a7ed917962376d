//! What has lately happened in a conversation. Every client reads the one log at its own pace, so a
//! slow one holds nobody up and has no buffer of its own.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use serde::{Deserialize, Serialize};

use crate::protocol::{Event, Outcome};

/// Past this the oldest lines go, read or not.
const MAX_BYTES: usize = 16 << 20;
/// What a line costs besides its text.
const LINE_OVERHEAD: usize = 32;
const BATCH_BYTES: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Began(Opening),
    Event(Event),
    QuestionClosed {
        request_id: String,
        closure: Closure,
    },
    /// `messages` is how many the model's window now holds, and `turn` the number that undo takes.
    Ended {
        outcome: Box<Outcome>,
        duration_ms: u64,
        messages: usize,
        turn: u32,
    },
}

/// How a job began.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub turn_id: String,
    pub kind: JobKind,
    /// What was sent.
    pub text: String,
    pub images: usize,
    pub messages: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobKind {
    Turn,
    Action,
    /// It is acknowledged rather than shown.
    Compaction,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closure {
    Approved,
    Denied,
    Answered,
    Timeout,
    Cancelled,
}

/// The number of the next line that a reader wants.
pub type Cursor = Arc<AtomicU64>;

/// Lines are kept as JSON, which is a fifth of a delta's size as an `Event`.
#[derive(Default)]
pub struct Log {
    first: u64,
    lines: VecDeque<Box<str>>,
    bytes: usize,
    cursors: Vec<Weak<AtomicU64>>,
}

impl Log {
    pub fn first(&self) -> u64 {
        self.first
    }

    pub fn end(&self) -> u64 {
        self.first + self.lines.len() as u64
    }

    pub fn push(&mut self, happening: &Happening) {
        let Ok(line) = serde_json::to_string(happening) else { return };
        self.bytes += line.len() + LINE_OVERHEAD;
        self.lines.push_back(line.as_str().into());
        while self.bytes > MAX_BYTES && self.lines.len() > 1 {
            self.drop_oldest();
        }
    }

    /// Drops the lines before `number` that no reader still wants.
    pub fn trim(&mut self, number: u64) {
        let cursors = self.cursors.iter().filter_map(Weak::upgrade);
        let wanted = cursors.map(|cursor| cursor.load(Ordering::Relaxed)).fold(number, u64::min);
        while self.first < wanted {
            self.drop_oldest();
        }
        self.lines.shrink_to_fit();
    }

    fn drop_oldest(&mut self) {
        self.bytes -= self.lines.pop_front().map_or(0, |line| line.len() + LINE_OVERHEAD);
        self.first += 1;
    }

    pub fn cursor_at(&mut self, number: u64) -> Cursor {
        let cursor = Arc::new(AtomicU64::new(number.min(self.end())));
        self.cursors.retain(|cursor| cursor.strong_count() > 0);
        self.cursors.push(Arc::downgrade(&cursor));
        cursor
    }

    pub fn has_readers(&self) -> bool {
        self.cursors.iter().any(|cursor| cursor.strong_count() > 0)
    }

    /// The next few lines with their numbers. None if they are gone.
    pub fn read(&self, cursor: &Cursor) -> Option<Vec<(u64, Happening)>> {
        let start = cursor.load(Ordering::Relaxed);
        let unread = self.lines.range(start.checked_sub(self.first)? as usize..);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (line, number) in unread.zip(start..) {
            batch.extend(serde_json::from_str(line).map(|happening| (number, happening)));
            cursor.store(number + 1, Ordering::Relaxed);
            bytes += line.len();
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        Some(batch)
    }
}
