//! What a person reads: the answer on stdout, and progress, warnings and errors on stderr.

use std::io::{self, IsTerminal, Write};

use super::Facts;
use crate::protocol::{Event, Level, Outcome, Question, StopReason};
use crate::text::{inert, one_line};

const COLUMNS: usize = 160;

pub struct TextOutput {
    /// With a JSON format, only warnings and errors are shown.
    is_chosen: bool,
    is_verbose: bool,
    /// On a terminal the answer streams. In a pipe, only the last reply is known to be the answer.
    streams: bool,
    stdout_in_line: bool,
    stderr_in_line: bool,
}

impl TextOutput {
    pub fn new(is_chosen: bool, is_verbose: bool) -> Self {
        let streams = is_chosen && io::stdout().is_terminal();
        Self { is_chosen, is_verbose, streams, stdout_in_line: false, stderr_in_line: false }
    }

    pub fn show(&mut self, event: &Event, out: &mut impl Write) -> io::Result<()> {
        match event {
            Event::Text(text) if self.streams => {
                self.end_stderr_line();
                self.stdout_in_line = !text.ends_with('\n');
                out.write_all(inert(text).as_bytes())
            }
            Event::Report(text) if self.is_chosen => writeln!(out, "{}", inert(text.trim_end())),
            Event::Reasoning(text) | Event::ToolOutput { text, .. } if self.is_verbose => {
                self.end_stdout_line(out)?;
                self.stderr_in_line = !text.ends_with('\n');
                to_stderr(text);
                Ok(())
            }
            _ => self.progress(event).map_or(Ok(()), |line| self.say(&line, out)),
        }
    }

    fn progress(&self, event: &Event) -> Option<String> {
        Some(match event {
            Event::Notice { level: Level::Warning, text } => format!("warning: {text}"),
            Event::Retry { attempt, wait_ms, reason } => {
                format!("{reason}; retry {attempt} in {:.1} s", *wait_ms as f64 / 1000.0)
            }
            Event::Subagent { subagent, event } => {
                format!("  [{}] {}", subagent.kind, self.progress(event)?)
            }
            _ if !self.is_chosen => return None,
            Event::Notice { text, .. } => text.clone(),
            Event::ToolCall { name, subject, .. } => {
                one_line(&format!("• {name} {subject}"), COLUMNS)
            }
            Event::ToolResult { exit_code: Some(code @ 1..), .. } => format!("  exit code {code}"),
            Event::ToolResult { result, .. } if result.is_error => {
                format!("  {}", one_line(&result.content, COLUMNS))
            }
            _ => return None,
        })
    }

    pub(super) fn finish(
        &mut self,
        outcome: &Outcome,
        facts: &Facts,
        out: &mut impl Write,
    ) -> io::Result<()> {
        // What a model said on its way to a failure is not an answer.
        let is_answer = matches!(
            outcome.stop_reason,
            StopReason::Done | StopReason::MaxTokens | StopReason::VerifyFailed
        );
        let mut written = Ok(());
        if self.is_chosen && !self.streams && is_answer && !outcome.answer.is_empty() {
            written = writeln!(out, "{}", inert(outcome.answer.trim_end()));
        }
        let receipt = outcome.receipt.as_ref().filter(|_| self.is_chosen);
        let mut lines = receipt.map(|receipt| receipt.lines()).unwrap_or_default();
        match (&outcome.pending, &outcome.error) {
            (Some(question), _) => lines.push(how_to_answer(question, facts)),
            (None, Some(error)) => lines.push(format!("error: {error}")),
            (None, None) => {}
        }
        written = written.and(self.end_stdout_line(out));
        self.end_stderr_line();
        lines.iter().for_each(|line| to_stderr(&format!("{line}\n")));
        written
    }

    fn say(&mut self, line: &str, out: &mut impl Write) -> io::Result<()> {
        self.end_stdout_line(out)?;
        self.end_stderr_line();
        to_stderr(&format!("{line}\n"));
        Ok(())
    }

    fn end_stdout_line(&mut self, out: &mut impl Write) -> io::Result<()> {
        if std::mem::take(&mut self.stdout_in_line) {
            writeln!(out)?;
        }
        out.flush()
    }

    fn end_stderr_line(&mut self) {
        if std::mem::take(&mut self.stderr_in_line) {
            to_stderr("\n");
        }
    }
}

fn how_to_answer(question: &Question, facts: &Facts) -> String {
    let id = facts.session_id.as_deref().unwrap_or_default();
    let resume = format!("{} resume {id}", facts.invocation);
    match question {
        Question::Approval(approval) => format!(
            "Waiting for approval ({}):\n  {} {}\n{}Go on with: {resume} --approve (or --deny)",
            approval.reason,
            approval.tool,
            approval.subject,
            approval.diff.as_ref().map_or("", |diff| &diff.hunks),
        ),
        Question::Confirm(text) => format!("{text}\nGo on with: {resume} --approve (or --deny)"),
        Question::Choices(choices) => {
            let lines = choices.iter().map(|choice| {
                let labels: Vec<_> = choice.options.iter().map(|option| &*option.label).collect();
                format!("{} [{}]\n", choice.question, labels.join(" | "))
            });
            format!("{}Go on with: {resume} --answer TEXT", lines.collect::<String>())
        }
    }
}

/// Progress that nobody can see is no reason to stop working.
fn to_stderr(text: &str) {
    let _ = io::stderr().write_all(inert(text).as_bytes());
}
