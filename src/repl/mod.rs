//! The conversation on a terminal. One loop takes keys and the session's events, and draws.
//!
//! What is finished is printed once into the terminal's own scrollback. Only the last few rows, from
//! the unfinished line down to the status line, are ever redrawn.

mod chooser;
mod commands;
mod conversations;
mod diff;
mod input;
mod jobs;
mod keys;
mod layout;
pub mod markdown;
mod modal;
mod outside;
mod question;
mod status;
mod terminal;
mod transcript;
mod view;
mod welcome;
pub mod wizard;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep_until};

pub use self::terminal::Terminal;

use self::input::Composer;
use self::jobs::{Job, Steer};
use self::keys::Interrupts;
use self::question::{Asker, Asking};
use self::status::Location;
use self::transcript::Transcript;
use crate::config::{Config, Overrides};
use crate::protocol::{BackgroundTask, Event, Question, Subagent};
use crate::session::{Options, Session};

/// Events are drawn no more often than this. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(16);
/// How long events may keep a key waiting.
const EVENT_SLICE: Duration = Duration::from_micros(500);

pub struct Repl {
    terminal: Terminal,
    session: Session,
    config: Arc<Config>,
    /// What the settings are loaded with again for the next session.
    overrides: Overrides,
    status: crate::protocol::Status,
    location: Location,
    transcript: Transcript,
    composer: Composer,
    job: Option<Job>,
    steers: Vec<Steer>,
    /// Commands and subagents that outlast their call, and end with the session.
    background: Vec<BackgroundTask>,
    /// What was sent during a turn and waits for its end.
    queue: VecDeque<String>,
    question: Option<Asking>,
    unasked: VecDeque<(Asker, Question, Option<Subagent>)>,
    interrupts: Interrupts,
    last_key: Instant,
    /// Whether the conversation has anything in it to come back to.
    is_saved: bool,
    is_leaving: bool,
}

impl Repl {
    pub async fn open(
        terminal: Terminal,
        config: Arc<Config>,
        overrides: Overrides,
        options: Options,
        is_verbose: bool,
    ) -> Result<Self> {
        let session = Session::reach(config.clone(), options).await?;
        Ok(Self {
            status: session.status.clone(),
            location: Location::of(&session, &config.places),
            transcript: Transcript::new(terminal.columns, is_verbose),
            composer: Composer::new(config.places.clone(), commands::table(&session.actions)),
            terminal,
            session,
            config,
            overrides,
            job: None,
            steers: Vec::new(),
            background: Vec::new(),
            queue: VecDeque::new(),
            question: None,
            unasked: VecDeque::new(),
            interrupts: Interrupts::default(),
            last_key: Instant::now(),
            is_saved: false,
            is_leaving: false,
        })
    }

    pub async fn run(mut self) -> Result<()> {
        self.welcome();
        self.catch_up();
        let result = self.converse().await;
        self.transcript.end_reply();
        self.name_stopped_work();
        if self.is_saved {
            let Session { invocation, id, .. } = &self.session;
            self.transcript.inform(&format!("To go on later: {invocation} -r {id}"));
        }
        self.flush();
        drop(self.terminal);
        self.session.close().await;
        result
    }

    async fn converse(&mut self) -> Result<()> {
        // With nothing due, the loop sleeps until a key or an event comes.
        let (mut due, mut painted) = (Some(Instant::now()), Instant::now());
        while !self.is_leaving {
            if due.is_some_and(|due| due <= Instant::now()) && !self.terminal.has_input() {
                due = self.next_change();
                self.flush();
                self.terminal.paint(self.view())?;
                painted = Instant::now();
                if self.job.is_none() {
                    markdown::release_grammars();
                }
            }
            let wanted = tokio::select! {
                biased;
                input = self.terminal.next() => {
                    self.transcript.columns = self.terminal.columns;
                    self.on_input(input).await?;
                    Instant::now()
                }
                () = self.composer.follow_search() => Instant::now(),
                event = self.session.events.recv() => {
                    self.on_events(event.context("the session ended unexpectedly")?);
                    if self.job.is_some() { painted + FRAME } else { Instant::now() }
                }
                () = sleep_until(due.unwrap_or(painted)), if due.is_some() => Instant::now(),
            };
            due = Some(due.map_or(wanted, |due| due.min(wanted)));
            if let Some(answer) = self.question.as_mut().and_then(Asking::tick) {
                self.answer(answer);
            }
            self.show_next_question();
            self.run_queue().await;
        }
        Ok(())
    }

    fn on_events(&mut self, first: Event) {
        let began = Instant::now();
        self.transcript.columns = self.terminal.columns;
        self.on_event(first);
        while began.elapsed() < EVENT_SLICE
            && let Ok(event) = self.session.events.try_recv()
        {
            self.on_event(event);
        }
    }

    /// When the view changes by itself.
    fn next_change(&self) -> Option<Instant> {
        let spinner = self.job.as_ref().map(|_| Instant::now() + view::SPINNER_STEP);
        let change = self.question.as_ref().map_or(spinner, Asking::next_change);
        change.into_iter().chain(self.interrupts.expiry()).min()
    }

    fn flush(&mut self) {
        self.terminal.print(self.transcript.rows.drain(..));
    }

    fn report_failure(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.transcript.error(&format!("{error:#}"));
        }
    }
}
