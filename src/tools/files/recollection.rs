//! What the model has read follows its history. It is kept over a suspension, or the change that was
//! approved would be refused as one to an unread file, and lost with the results that showed it.

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;

use super::{Files, Reader, Seen};
use crate::agent::{Agent, Rail, Turn};
use crate::protocol::{Outcome, StopReason, UserMessage};

const KEY: &str = "seen_files";

/// A path as it is shown, so that it holds in another checkout, its content's hash and its lines.
type Kept = Vec<(String, String, usize)>;

#[async_trait]
impl Rail for Files {
    async fn before_turn(&self, turn: &Turn, prompt: Option<&mut UserMessage>) -> Result<()> {
        let kept = turn.agent.history().kept::<Kept>(KEY).filter(|_| prompt.is_none());
        for (path, hash, lines) in kept.unwrap_or_default() {
            if let Ok(content) = hash.parse() {
                self.note_seen(
                    &Reader(None),
                    &self.places.resolve(&path),
                    Seen::new(content, lines),
                );
            }
        }
        Ok(())
    }

    fn on_results_lost(&self, agent: &Agent, lost: &HashSet<String>) {
        let own = Reader::that_is(agent);
        for (_, seen) in self.seen.lock().iter_mut().filter(|((reader, _), _)| *reader == own) {
            if seen.shown_by.iter().any(|id| lost.contains(id)) {
                // An edit quotes what it replaces, so it needs no more than the hash.
                *seen = Seen::new(seen.content, 0);
            }
        }
    }

    async fn after_turn(&self, turn: &Turn, outcome: &mut Outcome) {
        if outcome.stop_reason != StopReason::Waiting {
            return;
        }
        let kept: Kept = (self.seen.lock().iter())
            .filter(|((reader, _), _)| *reader == Reader(None))
            .map(|((_, path), seen)| (self.places.show(path), seen.content.to_string(), seen.lines))
            .collect();
        // Without it, the model is told to read the file again.
        let _ = turn.agent.keep(KEY, kept).await;
    }
}
