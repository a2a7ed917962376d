//! An open session that any number of clients follow and drive.

mod jobs;
mod questions;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub use self::jobs::Job;

use self::jobs::Running;
use self::questions::{SUSPENDED, Waiting};
use super::log::{Cursor, Happening, Log};
use super::saved::keep_pick;
use super::{Hub, Past, Receipts, Viewer};
use crate::config::{Config, Endpoint};
use crate::protocol::{BackgroundTask, Event, Receipt, Todo};
use crate::session::{Handle, Loan, Session};

/// How long an idle conversation stays open with no client. That covers reloading the page, and
/// then leaves it to other processes.
pub const LINGER: Duration = Duration::from_secs(1);
/// The same for a remote session, which tries this long to reconnect.
const REMOTE_LINGER: Duration = Duration::from_secs(60);

/// Who opened a conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The page, or another client of the public frames.
    Host,
    Remote,
}

pub struct Conversation {
    pub id: String,
    /// Tells this opening of the conversation from any other.
    pub instance: u64,
    pub config: Arc<Config>,
    pub handle: Handle,
    pub origin: Origin,
    approval_timeout: Duration,
    state: Mutex<State>,
    grown: watch::Sender<()>,
    /// Something that `tend` waits for may be due sooner.
    stirred: Notify,
    closing: CancellationToken,
    closed: CancellationToken,
}

struct State {
    log: Log,
    running: Option<Running>,
    queue: VecDeque<Job>,
    question: Option<Waiting>,
    todos: Vec<Todo>,
    /// Those that are running.
    tasks: Vec<BackgroundTask>,
    receipt: Option<Receipt>,
    receipts: Receipts,
    turn_number: u32,
    /// Where the latest job begins in the log.
    latest_start: Option<u64>,
    used_at: Instant,
    remote_commands: u64,
    /// It was opened on an endpoint that a client lent it.
    lacks_endpoint: bool,
    /// A client has followed it that can show a question.
    takes_questions: bool,
}

impl Conversation {
    pub(super) fn new(
        session: &Session,
        handle: Handle,
        config: Arc<Config>,
        origin: Origin,
        approval_timeout: Duration,
    ) -> Self {
        let state = State {
            log: Log::default(),
            running: None,
            queue: VecDeque::new(),
            question: None,
            todos: Vec::new(),
            tasks: Vec::new(),
            receipt: None,
            receipts: Receipts::kept_by(&handle),
            turn_number: handle.turn_number(),
            latest_start: None,
            used_at: Instant::now(),
            remote_commands: 0,
            lacks_endpoint: false,
            takes_questions: origin == Origin::Remote,
        };
        let conversation = Self {
            id: session.id.clone(),
            instance: fastrand::u64(..),
            config,
            handle,
            origin,
            approval_timeout,
            state: Mutex::new(state),
            grown: watch::Sender::new(()),
            stirred: Notify::new(),
            closing: CancellationToken::new(),
            closed: CancellationToken::new(),
        };
        // A remote session asks this itself.
        if let Some(question) = session.pending.clone().filter(|_| origin == Origin::Host) {
            let event = Event::Question { id: SUSPENDED, question, asker: None };
            conversation.change(|state| conversation.observe(state, event));
        }
        conversation
    }

    /// Follows the session until it is closed or abandoned.
    pub(super) async fn tend(&self, mut session: Session, hub: &Hub) {
        let mut events = Vec::new();
        while !self.is_closing() || self.is_running() {
            let due = self.next_due();
            tokio::select! {
                count = session.events.recv_many(&mut events, 256) => {
                    if count == 0 {
                        break;
                    }
                    let ends_job = events.iter().any(|event| matches!(event, Event::Done(_)));
                    self.change(|state| events.drain(..).for_each(|event| self.observe(state, event)));
                    if ends_job {
                        self.keep_for_later(hub).await;
                    }
                }
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => self.expire(),
                () = self.stirred.notified() => {}
            }
        }
        self.closing.cancel();
        self.keep_for_later(hub).await;
        session.close().await;
        hub.forget(&self.id);
        self.change(|_| self.closed.cancel());
    }

    /// The conversation is whole without these, and its next turn reports a store that fails.
    async fn keep_for_later(&self, hub: &Hub) {
        let receipts = self.state.lock().receipts.clone();
        let _ = receipts.keep(&self.handle).await;
        if let Some(own) = self.endpoint().filter(|_| self.origin == Origin::Host) {
            // The settings may have changed since it was opened.
            let usual = hub.config_in(&self.config.places.cwd, Default::default());
            let _ = keep_pick(&self.handle, own, usual.and_then(|now| now.endpoint()).ok()).await;
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.grown.send_replace(());
        result
    }

    fn next_due(&self) -> Option<Instant> {
        let state = self.state.lock();
        let linger = if self.origin == Origin::Remote { REMOTE_LINGER } else { LINGER };
        let deadline = state.question.as_ref().map(|question| question.deadline);
        state.is_abandoned().then(|| state.used_at + linger).or(deadline)
    }

    fn expire(&self) {
        if self.next_due().is_none_or(|due| due > Instant::now()) {
            return;
        }
        self.change(|state| match state.is_abandoned() {
            true => self.closing.cancel(),
            false => self.time_out(state),
        });
    }

    fn observe(&self, state: &mut State, mut event: Event) {
        match &mut event {
            Event::Done(outcome) => return self.end_job(state, std::mem::take(outcome)),
            Event::Question { id, question, .. } => self.open_question(state, *id, question),
            Event::Steered(text) => state.running.iter_mut().for_each(|job| job.note_steered(text)),
            Event::Todos(todos) => state.todos.clone_from(todos),
            Event::Background(task) => {
                task.update(&mut state.tasks);
                state.used_at = Instant::now();
            }
            // No client shows them, and they would flood the log.
            Event::ToolResult { result, .. } => result.images.clear(),
            _ => {}
        }
        state.log.push(&Happening::Event(event));
    }

    /// Its own, whatever a running job has been lent.
    pub fn endpoint(&self) -> Option<Endpoint> {
        let state = self.state.lock();
        let loan = state.running.as_ref().and_then(|running| running.loan.as_ref());
        let own = loan.map_or_else(|| self.handle.endpoint(), Loan::own_endpoint);
        (!state.lacks_endpoint).then_some(own)
    }

    pub fn set_endpoint(&self, endpoint: Endpoint) {
        self.change(|state| {
            state.lacks_endpoint = false;
            match state.running.as_mut().and_then(|running| running.loan.as_mut()) {
                Some(loan) => loan.return_to(endpoint),
                None => drop(self.handle.use_endpoint(endpoint)),
            }
            state.log.push(&Happening::Event(Event::Status(self.handle.status())));
        });
    }

    /// The endpoint that it was opened on is not to be used again.
    pub fn disown_endpoint(&self) {
        self.state.lock().lacks_endpoint = true;
    }

    pub fn allow_questions(&self) {
        self.state.lock().takes_questions = true;
    }

    /// The viewer starts at the running job, or else at what comes next.
    pub fn view(self: &Arc<Self>) -> (Viewer, Past) {
        let state = self.state.lock();
        let running = state.running.as_ref();
        let start = match state.latest_start {
            Some(_) if running.is_none() => state.log.end(),
            start => start.unwrap_or_default(),
        };
        let first = state.log.first();
        let past = Past {
            messages: running
                .map_or_else(|| self.handle.messages(), |running| running.earlier.clone()),
            is_running: running.is_some(),
            lost_opening: running.filter(|_| start < first).map(|running| running.opening.clone()),
            todos: state.todos.clone(),
            tasks: state.tasks.clone(),
            receipt: state.receipt.clone(),
            receipts: state.receipts.clone(),
        };
        drop(state);
        (self.view_from(start.max(first)), past)
    }

    pub fn view_from(self: &Arc<Self>, number: u64) -> Viewer {
        let cursor = self.state.lock().log.cursor_at(number);
        Viewer { conversation: self.clone(), cursor, grown: self.grown.subscribe() }
    }

    pub(super) fn read(&self, cursor: &Cursor) -> Option<Vec<(u64, Happening)>> {
        self.state.lock().log.read(cursor)
    }

    pub(super) fn note_leaving(&self) {
        self.state.lock().used_at = Instant::now();
        self.stirred.notify_one();
    }

    pub fn todos(&self) -> Vec<Todo> {
        self.state.lock().todos.clone()
    }

    pub fn used_at(&self) -> Instant {
        self.state.lock().used_at
    }

    pub fn is_running(&self) -> bool {
        self.state.lock().running.is_some()
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.state.lock().is_abandoned()
    }

    pub fn is_closing(&self) -> bool {
        self.closing.is_cancelled()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    /// Interrupts what runs, and waits until the session's processes have ended.
    pub async fn close(&self) {
        self.closing.cancel();
        self.abort();
        self.stirred.notify_one();
        self.closed.cancelled().await;
    }
}

impl State {
    fn is_abandoned(&self) -> bool {
        self.running.is_none() && self.tasks.is_empty() && !self.log.has_readers()
    }
}
