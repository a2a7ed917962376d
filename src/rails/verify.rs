//! `--verify`: the work is done only when the user's own checks pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use serde_json::json;

use super::receipt::Receipts;
use crate::agent::{Grant, Rail, Turn};
use crate::protocol::{CommandRun, Mode, Stop, StopReason, ToolCall, UserMessage};

const TIMEOUT_SECONDS: u64 = 3600;
const MAX_OUTPUT_CHARS: usize = 8000;

/// One run of a command that the user has chosen to judge the work.
pub struct Check {
    pub run: CommandRun,
    pub output: String,
    call_id: String,
}

impl Check {
    /// As a call, it is sandboxed, shown and undone like any other.
    pub async fn run(turn: &Turn, command: &str) -> Result<Self> {
        let arguments = json!({
            "command": command, "timeout": TIMEOUT_SECONDS, "max_output_chars": MAX_OUTPUT_CHARS,
        });
        let call = ToolCall::new("bash", arguments.to_string());
        let output = turn.call(&call, Grant { approved: true, ..Grant::default() }).await?;
        let run = CommandRun { command: command.into(), exit_code: output.exit_code };
        Ok(Self { run, output: output.content, call_id: call.id })
    }

    pub fn has_passed(&self) -> bool {
        self.run.exit_code == Some(0)
    }

    pub fn transcript(&self) -> String {
        format!("$ {}\n{}", self.run.command, self.output)
    }
}

/// What sends the model back to work.
pub fn objection(failed: &[Check]) -> String {
    let reports: Vec<_> = failed.iter().map(Check::transcript).collect();
    format!(
        "The work is not done: the user's checks fail. Fix the cause, and do not weaken a check. \
         They run again when you finish.\n\n{}",
        reports.join("\n\n")
    )
}

pub struct Verify {
    checks: Vec<String>,
    /// How many times in one turn the model is sent back to work.
    retries: u32,
    failures: AtomicU32,
    receipts: Arc<Receipts>,
}

impl Verify {
    pub fn new(checks: Vec<String>, retries: u32, receipts: Arc<Receipts>) -> Self {
        Self { checks, retries, failures: AtomicU32::new(0), receipts }
    }
}

#[async_trait]
impl Rail for Verify {
    async fn before_turn(&self, _: &Turn, _: Option<&mut UserMessage>) -> Result<()> {
        self.failures.store(0, Ordering::Relaxed);
        Ok(())
    }

    async fn before_finish(&self, turn: &Turn, _: &str) -> Result<Option<UserMessage>> {
        if turn.agent.link.mode() == Mode::Plan {
            turn.agent.warn("the checks were not run, since plan mode could not fix a failure");
            return Ok(None);
        }
        let mut failed = Vec::new();
        for command in &self.checks {
            let check = Check::run(turn, command).await?;
            self.receipts.note_check(&check.call_id, check.run.clone());
            ensure!(!turn.cancel.is_cancelled(), Stop::interrupted());
            failed.extend(Some(check).filter(|check| !check.has_passed()));
        }
        if failed.is_empty() {
            return Ok(None);
        }
        if self.failures.fetch_add(1, Ordering::Relaxed) >= self.retries {
            let names: Vec<_> = failed.iter().map(|it| format!("`{}`", it.run.command)).collect();
            let message = format!("verification failed: {} did not pass", names.join(" and "));
            bail!(Stop::new(StopReason::VerifyFailed, message));
        }
        Ok(Some(UserMessage::from_program(objection(&failed))))
    }
}
