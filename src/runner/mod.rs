//! The headless front end: one job, printed as text, JSON or a stream of JSON lines.

mod input;
mod json;
mod stream;
mod text;

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};

pub use input::read_prompt;

use crate::os::signals::StopSignals;
use crate::protocol::{Command, Event, Level, Outcome, Status, StopReason};
use crate::session::Session;

#[derive(Debug, strum::Display)]
enum Fault {
    #[strum(to_string = "cannot write the output")]
    CannotWrite,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    StreamJson,
}

/// What is known of a run besides its outcome.
#[derive(Default)]
struct Facts {
    session_id: Option<String>,
    invocation: String,
    status: Status,
    warnings: Vec<String>,
    /// What slash commands have said.
    reports: Vec<String>,
    events: usize,
}

impl Facts {
    fn note(&mut self, event: &Event) {
        match event {
            Event::Notice { level: Level::Warning, text } => self.warnings.push(text.clone()),
            Event::Report(text) => self.reports.push(text.clone()),
            Event::Subagent { event, .. } => self.note(event),
            _ => {}
        }
    }
}

pub struct Runner {
    format: Format,
    facts: Facts,
    stdout: BufWriter<io::Stdout>,
    text: text::TextOutput,
    stream: stream::StreamOutput,
}

impl Runner {
    /// `verbose` shows reasoning and commands' output among the progress.
    pub fn new(format: Format, verbose: bool) -> Self {
        Self {
            format,
            facts: Facts::default(),
            stdout: BufWriter::with_capacity(64 << 10, io::stdout()),
            text: text::TextOutput::new(format == Format::Text, verbose),
            stream: stream::StreamOutput::default(),
        }
    }

    pub fn warn(&mut self, text: String) -> io::Result<()> {
        self.show(&Event::Notice { level: Level::Warning, text })
    }

    pub fn inform(&mut self, text: String) -> io::Result<()> {
        self.show(&Event::Notice { level: Level::Info, text })
    }

    /// For work that is no single session's job.
    pub fn relay(&mut self, event: &Event) -> io::Result<()> {
        self.show(event).and_then(|()| self.stdout.flush())
    }

    /// Runs one job to its end, and closes the session.
    pub async fn drive(&mut self, mut session: Session, job: Command) -> Result<Outcome> {
        self.facts.session_id = Some(session.id.clone());
        self.facts.invocation.clone_from(&session.invocation);
        self.facts.status = session.status.clone();
        let outcome = self.follow(&mut session, job).await;
        session.close().await;
        outcome
    }

    async fn follow(&mut self, session: &mut Session, job: Command) -> Result<Outcome> {
        let mut signals = StopSignals::listen()?;
        session.send(job);
        let mut events = Vec::new();
        loop {
            tokio::select! {
                count = session.events.recv_many(&mut events, 1024) => {
                    (count > 0).then_some(()).context("the session ended unexpectedly")?;
                }
                () = signals.next() => session.send(Command::Abort),
            }
            for event in events.drain(..) {
                match event {
                    Event::Done(outcome) => return Ok(*outcome),
                    Event::Status(status) => self.facts.status = status,
                    event => self.show(&event).context(Fault::CannotWrite)?,
                }
            }
            self.stdout.flush().context(Fault::CannotWrite)?;
        }
    }

    fn show(&mut self, event: &Event) -> io::Result<()> {
        self.facts.events += 1;
        self.facts.note(event);
        if self.format == Format::StreamJson {
            self.stream.show(event, &mut self.stdout)?;
        }
        self.text.show(event, &mut self.stdout)
    }

    /// Prints how the run ended, also when it failed before it began.
    pub fn finish(mut self, result: Result<Outcome>) -> StopReason {
        let is_told = result.as_ref().is_err_and(|error| error.is::<Fault>());
        let outcome = result.unwrap_or_else(|error| Outcome::failed(&error));
        let (facts, stdout) = (&self.facts, &mut self.stdout);
        let written = self.text.finish(&outcome, facts, stdout).and_then(|()| match self.format {
            Format::Text => Ok(()),
            Format::Json => json::write(&outcome, facts, stdout),
            Format::StreamJson => stream::write_answer(&outcome, facts, stdout),
        });
        match written.and_then(|()| stdout.flush()) {
            // A reader that has had enough, like `head`, is no failure.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                if !is_told {
                    let _ = writeln!(io::stderr(), "error: {}: {error}", Fault::CannotWrite);
                }
                StopReason::Error
            }
            _ => outcome.stop_reason,
        }
    }
}
