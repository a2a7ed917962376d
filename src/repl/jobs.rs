//! From what the user sends to the session's commands, and from its events to what comes next.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::commands::{self, Intent};
use super::question::{Asker, Asking};
use super::status::Location;
use super::{Repl, input};
use crate::protocol::{
    Answer, Command, Event, Mode, Outcome, Question, StopReason, Subagent, UserMessage,
};

/// After this long without a key, the user may be looking elsewhere.
const BELL_AFTER: Duration = Duration::from_secs(5);

pub struct Job {
    pub started: Instant,
    pub retry: Option<Retry>,
    pub is_aborted: bool,
    is_action: bool,
}

pub struct Retry {
    pub attempt: u32,
    pub at: Instant,
    pub reason: String,
}

/// A message sent during a turn, until the model has it.
pub struct Steer {
    pub typed: String,
    sent: String,
    attachments: Vec<String>,
}

impl Repl {
    pub(super) async fn submit(&mut self, typed: String) {
        let remembered = self.composer.history.add(&self.composer.draft.expanded(&typed));
        if let Err(error) = remembered {
            self.transcript.warn(&format!("{error:#}"));
        }
        self.dispatch(typed).await;
    }

    /// Carries out what waited for the turn to end.
    pub(super) async fn run_queue(&mut self) {
        while self.job.is_none()
            && !self.is_leaving
            && let Some(typed) = self.queue.pop_front()
        {
            self.dispatch(typed).await;
        }
    }

    async fn dispatch(&mut self, typed: String) {
        let typed = commands::as_meant(typed);
        let text = self.composer.draft.expanded(&typed);
        // What a label stands for is no command.
        let intent =
            if typed.starts_with(['!', '/']) { self.intent(&text) } else { Intent::Message };
        if self.job.is_some() && intent.waits() {
            return self.queue.push_back(typed);
        }
        if !matches!(intent, Intent::Message) {
            self.transcript.user(&typed);
        }
        let done = match intent {
            Intent::Shell(command) => self.run_shell(command).await,
            Intent::Own(own, arguments) => self.run_own(own, arguments).await,
            Intent::Action(action) => return self.start(action),
            Intent::Unknown(name) => Err(self.no_such_command(name)),
            Intent::Message => {
                self.send(&typed, &text).inspect_err(|_| self.take_back(vec![typed]))
            }
        };
        self.report_failure(done);
    }

    fn send(&mut self, typed: &str, text: &str) -> Result<()> {
        let mut message = UserMessage::from_person(text);
        let attachments =
            input::attach(typed, &mut message, &self.config.places, &self.config.secrets()?)?;
        let steer = Steer { typed: typed.into(), sent: message.text.clone(), attachments };
        if self.job.is_some() {
            self.steers.push(steer);
            self.session.send(Command::Steer(message));
        } else {
            self.echo(&steer);
            self.start(Command::Prompt(message));
        }
        Ok(())
    }

    fn echo(&mut self, message: &Steer) {
        self.transcript.user(&message.typed);
        message.attachments.iter().for_each(|line| self.transcript.inform(line));
    }

    pub(super) fn start(&mut self, command: Command) {
        let is_action = matches!(command, Command::Action { .. });
        if !is_action {
            self.is_saved = true;
            self.drop_questions();
        }
        self.job = Some(Job { started: Instant::now(), retry: None, is_aborted: false, is_action });
        self.session.send(command);
    }

    pub(super) fn abort(&mut self) {
        if let Some(job) = &mut self.job {
            job.is_aborted = true;
            self.session.send(Command::Abort);
        }
        self.drop_questions();
    }

    pub(super) fn drop_questions(&mut self) {
        self.question = None;
        self.unasked.clear();
    }

    pub(super) fn set_mode(&mut self, mode: Mode) {
        self.status.mode = mode;
        self.session.send(Command::SetMode(mode));
    }

    pub(super) fn on_event(&mut self, event: Event) {
        if let Some(job) = &mut self.job {
            job.follow(&event);
        }
        match event {
            Event::Status(status) => self.status = status,
            Event::Actions(actions) => self.composer.commands = commands::table(&actions),
            Event::Background(task) => task.update(&mut self.background),
            Event::Steered(text) => {
                if let Some(at) = self.steers.iter().position(|steer| steer.sent == text) {
                    let steer = self.steers.remove(at);
                    self.echo(&steer);
                }
            }
            Event::Question { id, question, asker } => {
                self.ask(Asker::Session(id), question, asker);
            }
            Event::Done(outcome) => self.finish(*outcome),
            event => self.transcript.show(event),
        }
    }

    pub(super) fn ask(&mut self, asker: Asker, question: Question, subagent: Option<Subagent>) {
        self.unasked.push_back((asker, question, subagent));
        self.show_next_question();
    }

    /// One at a time, so that what stands above the keys is what they answer.
    pub(super) fn show_next_question(&mut self) {
        if self.question.is_some() {
            return;
        }
        let Some((asker, question, subagent)) = self.unasked.pop_front() else { return };
        let is_expected = self.job.as_ref().is_some_and(|job| job.is_action);
        self.question = Some(match question {
            Question::Approval(approval) => {
                let height = self.transcript.approval(&approval, subagent.as_ref());
                Asking::approval(asker, &approval, height + 10 > self.terminal.height)
            }
            Question::Confirm(text) => Asking::confirmation(asker, text),
            Question::Choices(choices) => Asking::choices(asker, choices, is_expected),
        });
        self.call_user();
    }

    pub(super) fn answer(&mut self, answer: Answer) {
        let Some(question) = self.question.take() else { return };
        self.transcript.answered(&answer);
        match (question.asker, answer) {
            (Asker::Session(id), answer) => self.session.send(Command::Answer { id, answer }),
            (Asker::Earlier, answer) => self.start(Command::Resume(answer)),
            (Asker::Plan, Answer::No(_)) => {}
            (Asker::Plan, answer) => {
                self.set_mode(if answer == Answer::Always { Mode::Auto } else { Mode::Ask });
                self.queue.push_front("Carry out the plan.".into());
            }
        }
    }

    fn finish(&mut self, outcome: Outcome) {
        let is_done = outcome.stop_reason == StopReason::Done;
        let is_plan = is_done && self.status.mode == Mode::Plan && !outcome.answer.is_empty();
        self.is_saved |= outcome.usage.requests > 0;
        self.transcript.show(Event::Done(outcome.into()));
        self.job = None;
        self.location = Location::of(&self.session, &self.config.places);
        self.question.take_if(|question| matches!(question.asker, Asker::Session(_)));
        self.unasked.clear();
        for steer in self.steers.drain(..).rev() {
            self.queue.push_front(steer.typed);
        }
        if !is_done {
            let unsent = self.queue.drain(..).collect();
            self.take_back(unsent);
        } else if is_plan && self.queue.is_empty() && self.question.is_none() {
            self.question = Some(Asking::plan());
        }
        self.call_user();
    }

    /// Puts what was not sent back into the draft.
    fn take_back(&mut self, mut unsent: Vec<String>) {
        if !unsent.is_empty() {
            unsent.extend(
                Some(self.composer.draft.text().to_owned()).filter(|text| !text.is_empty()),
            );
            self.composer.set(&unsent.join("\n"));
        }
    }

    fn call_user(&self) {
        if self.last_key.elapsed() >= BELL_AFTER {
            let _ = self.terminal.ring();
        }
    }
}

impl Job {
    fn follow(&mut self, event: &Event) {
        match event {
            Event::Retry { attempt, wait_ms, reason } => {
                let at = Instant::now() + Duration::from_millis(*wait_ms);
                self.retry = Some(Retry { attempt: *attempt, at, reason: reason.clone() });
            }
            // An action that has the model work is a turn like any other from here on.
            Event::Text(_) | Event::Reasoning(_) | Event::ToolCall { .. } => {
                (self.retry, self.is_action) = (None, false);
            }
            _ => {}
        }
    }
}
