//! An open session that any number of clients follow and drive.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::log::{Closure, Cursor, Happening, JobKind, Log, Opening};
use super::{Past, Viewer};
use crate::config::{Config, Endpoint};
use crate::protocol::{
    Answer, BackgroundTask, Command, Event, Message, Outcome, Receipt, StopReason, Todo,
    UserMessage,
};
use crate::session::{Handle, Loan, Session};

/// How long an idle conversation stays open with no client. That covers reloading the page, and
/// then leaves it to other processes.
pub const LINGER: Duration = Duration::from_secs(1);
/// The same for a remote session, which tries this long to reconnect.
const REMOTE_LINGER: Duration = Duration::from_secs(60);
const MAX_QUEUED: usize = 16;
/// In place of an id, for the question that a conversation was suspended on.
const SUSPENDED: u64 = 0;
const TIMED_OUT: &str = "Nobody answered in time.";

/// Who opened a conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The page, or another client of the public frames.
    Host,
    Remote,
}

/// Where a conversation's model comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Model {
    Configured,
    Chosen,
    /// It was named for one turn, and is not to be used again.
    Borrowed,
}

pub struct Job {
    pub command: Command,
    pub kind: JobKind,
    /// For this job alone.
    pub endpoint: Option<Endpoint>,
}

pub struct Conversation {
    pub id: String,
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
    turn_number: u32,
    /// Where the latest job begins in the log.
    latest_start: Option<u64>,
    used_at: Instant,
    remote_commands: u64,
    model: Model,
}

struct Running {
    opening: Opening,
    began: Instant,
    earlier: Arc<Vec<Arc<Message>>>,
    loan: Option<Loan>,
    /// Steering that has not reached the model yet.
    steers: Vec<UserMessage>,
}

struct Waiting {
    id: u64,
    request_id: String,
    deadline: Instant,
}

impl Job {
    pub fn new(command: Command) -> Self {
        let is_action = matches!(command, Command::Action { .. });
        Self {
            command,
            kind: if is_action { JobKind::Action } else { JobKind::Turn },
            endpoint: None,
        }
    }

    fn images(&self) -> usize {
        if let Command::Prompt(prompt) = &self.command { prompt.images.len() } else { 0 }
    }

    fn text(&self) -> String {
        match &self.command {
            Command::Prompt(prompt) => prompt.text.clone(),
            Command::Action { name, arguments } => format!("/{name} {arguments}").trim_end().into(),
            _ => String::new(),
        }
    }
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
            turn_number: handle.turn_number(),
            latest_start: None,
            used_at: Instant::now(),
            remote_commands: 0,
            model: Model::Configured,
        };
        let conversation = Self {
            id: session.id.clone(),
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

    /// Follows the session until it is closed or abandoned. `forget` runs once it has let go of its
    /// journal.
    pub(super) async fn tend(&self, mut session: Session, forget: impl FnOnce()) {
        let mut events = Vec::new();
        while !self.is_closing() || self.is_running() {
            let due = self.next_due();
            tokio::select! {
                count = session.events.recv_many(&mut events, 256) => {
                    if count == 0 {
                        break;
                    }
                    self.change(|state| events.drain(..).for_each(|event| self.observe(state, event)));
                }
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => self.expire(),
                () = self.stirred.notified() => {}
            }
        }
        self.closing.cancel();
        session.close().await;
        forget();
        self.change(|_| self.closed.cancel());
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
            false => {
                // A suspended conversation keeps its question for the next time that it is opened.
                if let Some(id) =
                    state.close_question(Closure::Timeout).filter(|id| *id != SUSPENDED)
                {
                    self.handle.send(Command::Answer { id, answer: Answer::No(TIMED_OUT.into()) });
                }
            }
        });
    }

    fn observe(&self, state: &mut State, mut event: Event) {
        match &mut event {
            Event::Done(outcome) => return self.end_job(state, std::mem::take(outcome)),
            Event::Question { id, .. } => {
                let request_id = format!("{}#t{}#a{id}", self.id, state.turn_number);
                let deadline = Instant::now() + self.approval_timeout;
                state.close_question(Closure::Cancelled);
                state.question = Some(Waiting { id: *id, request_id, deadline });
            }
            Event::Steered(text) => {
                if let Some(Running { steers, .. }) = &mut state.running
                    && let Some(at) = steers.iter().position(|steer| steer.text == *text)
                {
                    steers.remove(at);
                }
            }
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

    fn begin_job(&self, state: &mut State) {
        let Some(job) = state.queue.pop_front() else { return };
        state.close_question(Closure::Cancelled);
        // The job before stays, since a remote session may have to read its end again.
        let before = state.latest_start.replace(state.log.end());
        state.log.trim(before.unwrap_or_default());
        state.turn_number += 1;
        let (turn_id, earlier) =
            (format!("{}#t{}", self.id, state.turn_number), self.handle.messages());
        let opening = Opening {
            turn_id,
            kind: job.kind,
            text: job.text(),
            images: job.images(),
            messages: earlier.len(),
        };
        state.log.push(&Happening::Began(opening.clone()));
        let loan = job.endpoint.map(|endpoint| self.handle.use_endpoint(endpoint));
        state.running =
            Some(Running { opening, began: Instant::now(), earlier, loan, steers: Vec::new() });
        self.handle.send(job.command);
    }

    fn end_job(&self, state: &mut State, outcome: Box<Outcome>) {
        let Some(Running { began, loan, steers, .. }) = state.running.take() else { return };
        state.close_question(Closure::Cancelled);
        if outcome.stop_reason == StopReason::Done {
            for late in steers.into_iter().rev() {
                state.queue.push_front(Job::new(Command::Prompt(late)));
            }
        }
        if let Some(loan) = loan {
            self.handle.end_loan(loan);
            state.log.push(&Happening::Event(Event::Status(self.handle.status())));
        }
        (state.receipt, state.used_at) = (outcome.receipt.clone(), Instant::now());
        let (duration_ms, messages) =
            (began.elapsed().as_millis() as u64, self.handle.messages().len());
        state.log.push(&Happening::Ended {
            outcome,
            duration_ms,
            messages,
            turn: self.handle.turn_number(),
        });
        self.begin_job(state);
    }

    pub fn submit(&self, job: Job) -> Result<()> {
        self.change(|state| self.enqueue(state, job))
    }

    fn enqueue(&self, state: &mut State, job: Job) -> Result<()> {
        ensure!(!self.is_closing(), "the conversation is closing");
        ensure!(
            state.queue.len() < MAX_QUEUED,
            "{MAX_QUEUED} messages wait already; let the turn end"
        );
        state.queue.push_back(job);
        if state.running.is_none() {
            self.begin_job(state);
        }
        Ok(())
    }

    /// Gives the message back if no turn can take it.
    pub fn steer(&self, message: UserMessage) -> Option<UserMessage> {
        match &mut self.state.lock().running {
            Some(running) if running.steers.len() < MAX_QUEUED => {
                running.steers.push(message.clone());
                self.handle.send(Command::Steer(message));
                None
            }
            _ => Some(message),
        }
    }

    /// Whether anything was running.
    pub fn abort(&self) -> bool {
        self.change(|state| {
            state.queue.clear();
            state.close_question(Closure::Cancelled);
            self.handle.send(Command::Abort);
            state.running.as_mut().map(|running| running.steers.clear()).is_some()
        })
    }

    /// False if that request is not waiting.
    pub fn answer(&self, request_id: &str, answer: Answer) -> bool {
        let closure = match answer {
            Answer::Yes | Answer::Always => Closure::Approved,
            Answer::No(_) | Answer::Nobody => Closure::Denied,
            Answer::Picked(_) | Answer::Text(_) => Closure::Answered,
        };
        self.change(|state| {
            let is_it = state.question.as_ref().is_some_and(|q| q.request_id == request_id);
            match is_it.then(|| state.close_question(closure)).flatten() {
                Some(SUSPENDED) => self.enqueue(state, Job::new(Command::Resume(answer))).is_ok(),
                Some(id) => {
                    self.handle.send(Command::Answer { id, answer });
                    true
                }
                None => false,
            }
        })
    }

    /// A remote session's command.
    pub fn obey(&self, command: Command) -> Result<()> {
        self.state.lock().remote_commands += 1;
        match command {
            Command::Prompt(_) | Command::Action { .. } | Command::Resume(_) => {
                self.submit(Job::new(command))?
            }
            Command::Answer { id, answer } => {
                self.waiting(id).map(|(request_id, _)| self.answer(&request_id, answer));
            }
            Command::Abort => drop(self.abort()),
            Command::Steer(_) | Command::SetMode(_) => self.handle.send(command),
        }
        Ok(())
    }

    pub fn remote_commands(&self) -> u64 {
        self.state.lock().remote_commands
    }

    /// The request's id and the time that is left, if this question still waits.
    pub fn waiting(&self, id: u64) -> Option<(String, Duration)> {
        let state = self.state.lock();
        let question = state.question.as_ref().filter(|question| question.id == id)?;
        Some((question.request_id.clone(), question.deadline - Instant::now()))
    }

    /// None if it has only ever been lent one.
    pub fn endpoint(&self) -> Option<Endpoint> {
        (self.state.lock().model != Model::Borrowed).then(|| self.handle.endpoint())
    }

    pub fn set_model(&self, model: Model, endpoint: Option<Endpoint>) {
        self.change(|state| {
            state.model = model;
            if let Some(endpoint) = endpoint {
                self.handle.use_endpoint(endpoint);
                state.log.push(&Happening::Event(Event::Status(self.handle.status())));
            }
        });
    }

    pub(super) fn follows_settings(&self) -> bool {
        let state = self.state.lock();
        self.origin == Origin::Host && state.model != Model::Chosen && state.running.is_none()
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

    /// Returns its id, if one was waiting.
    fn close_question(&mut self, closure: Closure) -> Option<u64> {
        let Waiting { id, request_id, .. } = self.question.take()?;
        self.log.push(&Happening::QuestionClosed { request_id, closure });
        Some(id)
    }
}
