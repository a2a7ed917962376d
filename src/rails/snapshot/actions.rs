//! `/undo`, `/redo`, `/diff` and `/rewind`.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;

use crate::agent::{Agent, Rail, Turn};
use crate::protocol::{Action, Event, UserMessage};
use crate::snapshot::{Restoration, Snapshots, Turns};
use crate::store::Store;
use crate::text;
use crate::tools::off_thread;

/// A front end shows no more than this. `agent diff` has no limit.
const MAX_REPORT_BYTES: usize = 256 << 10;

pub struct UndoActions {
    pub snapshots: Snapshots,
    pub store: Arc<dyn Store>,
}

impl UndoActions {
    /// Does `work` with this conversation's id, off the event loop.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        agent: &Agent,
        work: impl FnOnce(&Snapshots, Option<&str>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (snapshots, id) = (self.snapshots.clone(), agent.session_id.clone());
        off_thread(move || work(&snapshots, Some(&id))).await
    }
}

#[async_trait]
impl Rail for UndoActions {
    fn actions(&self) -> Vec<Action> {
        vec![
            Action::new("undo", "[turn|all]", "Put files back as they were before the last turn"),
            Action::new("redo", "", "Reverse the last undo"),
            Action::new("rewind", "[turn] [files|conversation|both]", "Go back to an earlier turn"),
            Action::new("diff", "[turn|all]", "Show what the last turn changed"),
        ]
    }

    async fn act(&self, turn: &Turn, name: &str, arguments: &str) -> Result<Option<UserMessage>> {
        let agent = &turn.agent;
        let report = match name {
            "rewind" => self.rewind(turn, arguments).await?,
            "redo" => {
                let redone = self.with(agent, Snapshots::redo).await?;
                listed(&redone).unwrap_or("Nothing has been undone in this conversation.".into())
            }
            "undo" => {
                let turns: Turns = arguments.parse()?;
                let undone = self.with(agent, move |all, id| all.undo(id, turns, id)).await?;
                listed(&undone).unwrap_or("This conversation has no such changes to undo.".into())
            }
            _ => {
                let turns: Turns = arguments.parse()?;
                let diff = self.with(agent, move |all, id| all.diff(id, turns)).await?;
                block("diff", &diff).unwrap_or("There are no changes to show.".into())
            }
        };
        agent.emit(Event::Report(report));
        Ok(None)
    }
}

pub(super) fn listed(restoration: &Restoration) -> Option<String> {
    block("text", &restoration.lines.join("\n"))
}

/// None if there is nothing in it.
fn block(language: &str, content: &str) -> Option<String> {
    let shown = text::head(content, MAX_REPORT_BYTES);
    let rest =
        if shown.len() < content.len() { "\nThe rest is too long to show here." } else { "" };
    (!content.is_empty()).then(|| text::fenced(language, shown) + rest)
}
