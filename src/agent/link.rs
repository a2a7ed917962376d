//! The line between the agents of a session and whoever drives it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};

use crate::protocol::{Answer, Author, Event, Mode, Question, Subagent, UserMessage};

/// The key under which a suspended conversation keeps its question.
pub const PENDING_QUESTION: &str = "pending_question";

/// What becomes of a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attendance {
    /// A person answers it.
    Present,
    /// It gets `Answer::Nobody`.
    Absent,
    /// The turn stops, to be resumed with the answer.
    Suspend,
}

pub struct Link {
    pub attendance: Attendance,
    events: mpsc::UnboundedSender<Event>,
    mode: Mutex<Mode>,
    inbox: Mutex<Vec<UserMessage>>,
    posted: Notify,
    /// One question at a time, however many calls and subagents run at once.
    pub(super) asking: tokio::sync::Mutex<()>,
    questions_asked: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl Link {
    pub fn new(attendance: Attendance, mode: Mode, events: mpsc::UnboundedSender<Event>) -> Self {
        Self {
            attendance,
            events,
            mode: Mutex::new(mode),
            inbox: Mutex::default(),
            posted: Notify::new(),
            asking: tokio::sync::Mutex::default(),
            questions_asked: AtomicU64::default(),
            waiting: Mutex::default(),
        }
    }

    pub fn emit(&self, event: Event) {
        // With no front end left, the session is about to close anyway.
        let _ = self.events.send(event);
    }

    pub fn mode(&self) -> Mode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
    }

    /// Leaves a message that the session's own agent reads before its next request.
    pub fn post(&self, message: UserMessage) {
        self.inbox.lock().push(message);
        self.posted.notify_waiters();
    }

    /// Returns once the user's steering waits to be read.
    pub async fn steered(&self) {
        loop {
            let posted = self.posted.notified();
            if self.inbox.lock().iter().any(|message| message.author == Author::Person) {
                return;
            }
            posted.await;
        }
    }

    /// Drops steering that came too late. What the program posted waits for the next turn.
    pub fn drop_steering(&self) {
        self.inbox.lock().retain(|message| message.author == Author::Program);
    }

    pub(super) fn take_inbox(&self) -> Vec<UserMessage> {
        std::mem::take(&mut self.inbox.lock())
    }

    /// An id that is unknown or already answered is ignored.
    pub fn answer(&self, id: u64, answer: Answer) {
        if let Some(asker) = self.waiting.lock().remove(&id) {
            let _ = asker.send(answer);
        }
    }

    pub(super) async fn ask(&self, question: Question, asker: Option<Subagent>) -> Answer {
        let id = self.questions_asked.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().insert(id, sender);
        self.emit(Event::Question { id, question, asker });
        answer.await.unwrap_or(Answer::Nobody)
    }
}
