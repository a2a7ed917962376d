//! Input past every limit, and a machine in a bad state.
#![cfg(unix)]

mod calls;
mod json;
mod machine;
mod markdown;
mod replies;

use std::process::Command;

use crate::support::{Finished, Provider, World};

/// Several times what any of these runs needs, and far less than a missing limit takes.
const MEMORY_CAP: &str = "ulimit -d 400000";

/// `agent run`, started by a shell that has run `setup`.
fn agent_after(setup: &str, world: &World, provider: &Provider) -> Command {
    let (agent, mut shell) = (world.agent(provider), world.program("bash"));
    shell.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.args(["-c", &format!("{setup}; exec \"$0\" run \"$@\"")]).arg(agent.get_program());
    shell
}

#[track_caller]
fn run_capped(world: &World, provider: &Provider, arguments: &[&str]) -> Finished {
    let mut agent = agent_after(MEMORY_CAP, world, provider);
    // Else the refused call would be summarised away.
    Finished::of(agent.env("OPENJIUWEN_CONTEXT_WINDOW", "100000000").args(arguments))
}
