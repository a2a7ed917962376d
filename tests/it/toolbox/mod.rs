//! The tools that are loaded on demand.

mod browser;
mod code;
mod cron;
mod media;
mod memory;
mod search;
mod web;

use std::process::Command;

use serde_json::Value;

use crate::support::*;

/// Like `World::results_of`, for a command that `adjust` adds flags or variables to.
#[track_caller]
fn results_with(
    world: &World,
    calls: &[(&str, Value)],
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Vec<String> {
    let replies = calls.iter().map(|(name, arguments)| Reply::call(name, arguments.clone()));
    let provider = Provider::replying(replies.chain([Reply::text("done")]));
    Finished::of(adjust(world.agent(&provider).args(["run", "go"]))).expect_code(0);
    provider.tool_results()
}

pub fn page(content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
    Reply {
        headers: vec![("Content-Type".into(), content_type.into())],
        ..Reply::stream([body.into()])
    }
}

fn origin(server: &Provider) -> &str {
    server.url.trim_end_matches("/v1")
}
