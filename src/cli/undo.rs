//! `agent undo`, `agent redo` and `agent diff`, which need no model.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};

use super::Globals;
use crate::protocol::StopReason;
use crate::session::{Attendance, Start};
use crate::snapshot::{Restoration, Snapshots, Turns};
use crate::{store, text};

#[derive(clap::Args)]
pub struct Undo {
    /// A turn's number, or "all" for the whole conversation
    #[arg(default_value = "last")]
    turn: Turns,
}

impl Undo {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let (snapshots, conversation) = open(globals).await?;
        let undone = snapshots.undo(conversation.as_deref(), self.turn, None)?;
        ensure!(!undone.lines.is_empty(), "there is nothing to undo: no such changes are kept");
        list(&undone)
    }
}

#[derive(clap::Args)]
pub struct Redo {}

impl Redo {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let (snapshots, conversation) = open(globals).await?;
        let redone = snapshots.redo(conversation.as_deref())?;
        ensure!(!redone.lines.is_empty(), "there is nothing to redo: no turn has been undone");
        list(&redone)
    }
}

#[derive(clap::Args)]
pub struct Diff {
    /// A turn's number, or "all" for the whole conversation
    #[arg(default_value = "last")]
    turn: Turns,
}

impl Diff {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let (snapshots, conversation) = open(globals).await?;
        let diff = snapshots.diff(conversation.as_deref(), self.turn)?;
        if diff.is_empty() {
            writeln!(io::stderr(), "There are no changes to show.")?;
        }
        // A patch must keep its carriage returns.
        let shown = if io::stdout().is_terminal() { text::inert(&diff) } else { (&diff).into() };
        io::stdout().write_all(shown.as_bytes())?;
        Ok(StopReason::Done)
    }
}

/// The project's snapshots, and the conversation that `--continue` or `--resume` names.
async fn open(globals: &Globals) -> Result<(Snapshots, Option<String>)> {
    let config = globals.flags.load()?;
    let store = store::configured(&config)?;
    let conversation = match globals.continuation.options(Attendance::Absent).start {
        Start::New => None,
        Start::Latest => Some(store.latest_in(&config.places.project_root).await?),
        Start::Resume(prefix) => Some(store.find(&prefix).await?),
    };
    Ok((Snapshots::of(&config, store.database_file())?, conversation))
}

fn list(restoration: &Restoration) -> Result<StopReason> {
    writeln!(io::stdout(), "{}", text::inert(&restoration.lines.join("\n")))?;
    ensure!(!restoration.has_failed(), "no file could be put back");
    Ok(StopReason::Done)
}
