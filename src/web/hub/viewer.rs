//! One client's place in a conversation.

use std::sync::Arc;

use tokio::sync::watch;

use super::log::{Cursor, Happening, Opening};
use super::{Conversation, Receipts};
use crate::protocol::{BackgroundTask, Message, Receipt, Todo};

/// The conversation stays open while it has one of these.
pub struct Viewer {
    pub conversation: Arc<Conversation>,
    pub(super) cursor: Cursor,
    pub(super) grown: watch::Receiver<()>,
}

/// All that a client needs besides what its viewer will read.
pub struct Past {
    /// Up to the running job.
    pub messages: Arc<Vec<Arc<Message>>>,
    pub is_running: bool,
    /// The running job's opening, if it has left the log.
    pub lost_opening: Option<Opening>,
    pub todos: Vec<Todo>,
    pub tasks: Vec<BackgroundTask>,
    /// The last job's.
    pub receipt: Option<Receipt>,
    pub receipts: Receipts,
}

impl Viewer {
    /// Empty once the conversation has closed. None if the viewer has fallen out of the log.
    pub async fn next(&mut self) -> Option<Vec<(u64, Happening)>> {
        loop {
            self.grown.mark_unchanged();
            let batch = self.conversation.read(&self.cursor)?;
            if !batch.is_empty() || self.conversation.is_closed() {
                return Some(batch);
            }
            let _ = self.grown.changed().await;
        }
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.conversation.note_leaving();
    }
}
