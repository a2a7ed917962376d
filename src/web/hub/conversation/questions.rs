//! The one question that a conversation may be waiting on. Any of its clients can answer.

use std::time::Duration;

use tokio::time::Instant;

use super::{Conversation, Job, State};
use crate::protocol::{Answer, Command, Question};
use crate::web::hub::log::{Closure, Happening};

/// In place of an id, for the question that a conversation was suspended on.
pub(super) const SUSPENDED: u64 = 0;
const TIMED_OUT: &str = "Nobody answered in time.";

pub(super) struct Waiting {
    id: u64,
    request_id: String,
    is_approval: bool,
    pub(super) deadline: Instant,
}

impl Conversation {
    pub(super) fn open_question(&self, state: &mut State, id: u64, question: &Question) {
        let is_approval = matches!(question, Question::Approval(_));
        // A host that knows only protocol 7 would leave the turn hanging.
        if !is_approval && !state.takes_questions && id != SUSPENDED {
            return self.handle.send(Command::Answer { id, answer: Answer::Nobody });
        }
        let request_id = format!("{}#t{}#a{id}", self.id, state.turn_number);
        let deadline = Instant::now() + self.approval_timeout;
        state.close_question(Closure::Cancelled);
        state.question = Some(Waiting { id, request_id, is_approval, deadline });
    }

    pub(super) fn time_out(&self, state: &mut State) {
        let is_approval = state.question.as_ref().is_some_and(|question| question.is_approval);
        let answer = if is_approval { Answer::No(TIMED_OUT.into()) } else { Answer::Nobody };
        // A suspended conversation keeps its question for the next time that it is opened.
        if let Some(id) = state.close_question(Closure::Timeout).filter(|id| *id != SUSPENDED) {
            self.handle.send(Command::Answer { id, answer });
        }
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

    pub fn is_waiting(&self) -> bool {
        self.state.lock().question.is_some()
    }

    /// The request's id and the time that is left, if this question still waits.
    pub fn waiting(&self, id: u64) -> Option<(String, Duration)> {
        let state = self.state.lock();
        let question = state.question.as_ref().filter(|question| question.id == id)?;
        Some((question.request_id.clone(), question.deadline - Instant::now()))
    }
}

impl State {
    /// Returns its id, if one was waiting.
    pub(super) fn close_question(&mut self, closure: Closure) -> Option<u64> {
        let Waiting { id, request_id, .. } = self.question.take()?;
        self.log.push(&Happening::QuestionClosed { request_id, closure });
        Some(id)
    }
}
