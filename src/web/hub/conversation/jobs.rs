//! A conversation's jobs, which run one at a time whichever client sent them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::time::Instant;

use super::{Conversation, State};
use crate::config::Endpoint;
use crate::protocol::{Command, Event, Message, Outcome, StopReason, UserMessage};
use crate::session::Loan;
use crate::web::hub::log::{Closure, Happening, JobKind, Opening};

const MAX_QUEUED: usize = 16;

pub struct Job {
    pub command: Command,
    pub kind: JobKind,
    /// For this job alone.
    pub endpoint: Option<Endpoint>,
}

pub(super) struct Running {
    pub(super) opening: Opening,
    began: Instant,
    pub(super) earlier: Arc<Vec<Arc<Message>>>,
    pub(super) loan: Option<Loan>,
    /// Steering that has not reached the model yet.
    steers: Vec<UserMessage>,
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
            Command::Action { name, arguments, .. } => {
                format!("/{name} {arguments}").trim_end().into()
            }
            _ => String::new(),
        }
    }
}

impl Running {
    pub(super) fn note_steered(&mut self, text: &str) {
        if let Some(at) = self.steers.iter().position(|steer| steer.text == text) {
            self.steers.remove(at);
        }
    }
}

impl Conversation {
    pub fn submit(&self, job: Job) -> Result<()> {
        self.change(|state| self.enqueue(state, job))
    }

    pub(super) fn enqueue(&self, state: &mut State, job: Job) -> Result<()> {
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

    pub(super) fn end_job(&self, state: &mut State, outcome: Box<Outcome>) {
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
        let (messages, turn) = (self.handle.messages(), self.handle.turn_number());
        state.receipts.note(&messages, turn, outcome.receipt.clone());
        let duration_ms = began.elapsed().as_millis() as u64;
        state.log.push(&Happening::Ended { outcome, duration_ms, messages: messages.len(), turn });
        self.begin_job(state);
    }
}
