//! Arguments, dispatch and exit codes.

mod acp;
mod auto_harness;
mod chat;
mod cron;
mod endpoint;
mod flags;
mod manual;
mod mcp;
mod run;
mod sessions;
mod trust;
mod undo;
mod web;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::error::{ContextKind, ContextValue};
use clap::{Args, Parser, Subcommand};

use crate::protocol::{Outcome, StopReason};
use crate::{os, text};

/// A terminal coding agent for any OpenAI-compatible model.
#[derive(Parser)]
#[command(name = "agent", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    task: Option<Task>,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Args)]
struct Globals {
    #[command(flatten)]
    flags: flags::Flags,
    #[command(flatten)]
    continuation: flags::Continuation,
}

#[derive(Subcommand)]
enum Task {
    /// Talk with the agent (the default on a terminal)
    Chat(chat::Chat),
    /// Do one task and exit
    Run(run::Run),
    /// Answer what a suspended run is waiting for, and go on
    Resume(run::Resume),
    /// List, show, search, export or remove conversations
    Sessions(sessions::Sessions),
    /// Put the project's files back as they were before the last turn
    Undo(undo::Undo),
    /// Reverse the last undo
    Redo(undo::Redo),
    /// Show what a turn or a conversation changed
    Diff(undo::Diff),
    /// Serve a browser page, and an API for other programs
    Web(web::Web),
    /// Talk with an editor over the Agent Client Protocol
    Acp(acp::Acp),
    /// Go from a goal to a checked pull request, unattended
    AutoHarness(auto_harness::AutoHarness),
    /// Choose a provider, key and model
    Setup(chat::Setup),
    /// List the endpoint's models
    Models(endpoint::Models),
    /// Check the settings, the endpoint and the sandbox
    Doctor(endpoint::Doctor),
    /// Review and trust this project's own settings, hooks and servers
    Trust(trust::Trust),
    /// Manage MCP servers
    Mcp(mcp::Mcp),
    /// Manage and run scheduled jobs
    Cron(cron::Cron),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the man page
    Man,
}

pub fn main() -> ExitCode {
    if let Some(code) = os::process::serve_if_launcher() {
        return code;
    }
    os::signals::survive_file_size_limit();
    let mut cli = Cli::try_parse().unwrap_or_else(|error| with_tip(error).exit());
    cli.globals.flags.restore_lists_before_subcommand();
    ExitCode::from(execute(cli).unwrap_or_else(report).exit_code())
}

/// Other agents take a prompt with no subcommand, and most flags take a value after a space.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let Some(word) = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string) else {
        return error;
    };
    let tip = if text::is_among(&word, "off low medium high") {
        format!("to set the level of reasoning, write --thinking={word}")
    } else if error.get(ContextKind::SuggestedSubcommand).is_none() {
        format!("to give it as a task: agent run {}", shell_words::quote(&text::inert(&word)))
    } else {
        return error;
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

fn execute(Cli { task, globals }: Cli) -> Result<StopReason> {
    // One thread starts fastest and is plenty: the loop mostly waits, and disk work has a pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(dispatch(task, &globals));
    runtime.shutdown_background();
    result
}

async fn dispatch(task: Option<Task>, globals: &Globals) -> Result<StopReason> {
    match task {
        None if io::stdin().is_terminal() => chat::Chat::default().execute(globals).await,
        None => run::Run::default().execute(globals).await,
        Some(Task::Chat(task)) => task.execute(globals).await,
        Some(Task::Run(task)) => task.execute(globals).await,
        Some(Task::Resume(task)) => task.execute(globals).await,
        Some(Task::Sessions(task)) => task.execute(globals).await,
        Some(Task::Undo(task)) => task.execute(globals).await,
        Some(Task::Redo(task)) => task.execute(globals).await,
        Some(Task::Diff(task)) => task.execute(globals).await,
        Some(Task::Web(task)) => task.execute(globals).await,
        Some(Task::Acp(task)) => task.execute(globals).await,
        Some(Task::AutoHarness(task)) => task.execute(globals).await,
        Some(Task::Setup(task)) => task.execute(globals).await,
        Some(Task::Models(task)) => task.execute(globals).await,
        Some(Task::Doctor(task)) => task.execute(globals).await,
        Some(Task::Trust(task)) => task.execute(globals).await,
        Some(Task::Cron(task)) => task.execute(globals).await,
        Some(Task::Mcp(task)) => task.execute(globals).await,
        Some(Task::Completions(task)) => task.execute(),
        Some(Task::Man) => manual::print_man_page(),
    }
}

fn report(error: anyhow::Error) -> StopReason {
    // A reader that has had enough, like `head`, is no failure.
    if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) {
        return StopReason::Done;
    }
    let _ = writeln!(io::stderr(), "error: {}", text::inert(&format!("{error:#}")));
    Outcome::failed(&error).stop_reason
}
