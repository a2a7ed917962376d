//! Input past every limit, and a machine in a bad state.
#![cfg(unix)]

mod calls;
mod counts;
mod cron;
mod definitions;
mod files;
mod hooks;
mod json;
mod machine;
mod markdown;
mod mcp;
mod memory;
mod pages;
mod permissions;
mod replies;
mod server;
mod services;
mod terminal;
mod turn;

use std::process::Command;

use serde_json::Value;

use crate::support::{Finished, Provider, Reply, World, assert_has};

/// Several times what any of these runs needs, and far less than a missing limit takes.
const MEMORY_CAP: &str = "ulimit -d 400000";

/// The binary, started by a shell that has run `setup`.
fn binary_after(setup: &str, world: &World, provider: &Provider) -> Command {
    let (agent, mut shell) = (world.agent(provider), world.program("bash"));
    shell.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.args(["-c", &format!("{setup}; exec \"$0\" \"$@\"")]).arg(agent.get_program());
    shell
}

/// `agent run`, started by a shell that has run `setup`.
fn agent_after(setup: &str, world: &World, provider: &Provider) -> Command {
    let mut agent = binary_after(setup, world, provider);
    agent.arg("run");
    agent
}

/// The binary, under the memory cap.
pub fn capped(world: &World, provider: &Provider) -> Command {
    let mut agent = binary_after(MEMORY_CAP, world, provider);
    // Else the refused call would be summarised away.
    agent.env("OPENJIUWEN_CONTEXT_WINDOW", "100000000");
    agent
}

#[track_caller]
fn run_capped(world: &World, provider: &Provider, arguments: &[&str]) -> Finished {
    Finished::of(capped(world, provider).arg("run").args(arguments))
}

/// A model that makes these calls in one reply, and is then done.
fn calling(calls: &[(&str, Value)]) -> Provider {
    Provider::replying([Reply::calls(calls), Reply::text("done")])
}

/// What the model is told of each call, in a run that `adjust` adds flags or variables to.
#[track_caller]
fn results_with(
    world: &World,
    calls: &[(&str, Value)],
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Vec<String> {
    let provider = calling(calls);
    Finished::of(adjust(capped(world, &provider).args(["run", "go"]))).expect_code(0);
    provider.tool_results()
}

#[track_caller]
fn results(world: &World, calls: &[(&str, Value)]) -> Vec<String> {
    results_with(world, calls, |run| run.args(["--mode", "full"]))
}

/// Each case is a tool, its arguments and a part of what the model must be told.
#[track_caller]
fn expect_told(world: &World, cases: &[(&str, Value, &str)]) {
    let calls: Vec<_> = cases.iter().map(|(tool, input, _)| (*tool, input.clone())).collect();
    let results = results(world, &calls);
    assert_eq!(results.len(), cases.len());
    results.iter().zip(cases).for_each(|(result, (.., part))| assert_has(result, part));
}

/// A body that goes on for ever after `start`.
pub fn endless(start: &str) -> Reply {
    let parts = [start.into()].into_iter().chain(std::iter::repeat(vec![b'a'; 1 << 20]));
    Reply { headers: Vec::new(), ..Reply::stream(parts) }
}

/// A file of 4 GiB that takes no room on the disk.
pub fn write_huge(world: &World, name: &str) {
    let file = std::fs::File::options().write(true).open(world.write(name, "")).unwrap();
    file.set_len(1 << 32).unwrap();
}

/// Puts this many empty files in a new folder. Links are the cheapest to make.
fn fill(world: &World, folder: &str, count: usize) {
    let first = world.write(&format!("{folder}/0"), "");
    for number in 1..count {
        std::fs::hard_link(&first, first.with_file_name(number.to_string())).unwrap();
    }
}
