//! From a goal to a checked pull request.

use std::sync::Arc;

use crate::agent::Rail;
use crate::config::Config;

struct SlashCommand;

impl Rail for SlashCommand {}

/// The rail that serves `/auto-harness`.
pub fn slash_command(_: Arc<Config>) -> Arc<dyn Rail> {
    Arc::new(SlashCommand)
}
