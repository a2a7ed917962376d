mod asking;
mod commands;
#[cfg(target_os = "linux")]
mod git;
#[cfg(target_os = "linux")]
pub mod machine;
mod modes;
#[cfg(target_os = "linux")]
mod sandbox;
mod secrets;
mod trust;

use serde_json::{Value, json};

use crate::support::{Finished, Provider, Reply, World};

type Call = (&'static str, Value);

fn bash(command: &str) -> Call {
    ("bash", json!({"command": command}))
}

fn outside(command: &str) -> Call {
    ("bash", json!({"command": command, "outside_sandbox": true}))
}

fn write(path: &str, content: &str) -> Call {
    ("write_file", json!({"file_path": path, "content": content}))
}

fn read(path: &str) -> Call {
    ("read_file", json!({"file_path": path}))
}

/// A run in which the model made some calls, one to a reply.
struct Run {
    results: Vec<String>,
    denied: Vec<Value>,
    stderr: String,
}

impl Run {
    #[track_caller]
    fn of(world: &World, flags: &[&str], calls: &[Call]) -> Self {
        Self::by(|provider| world.agent(provider), flags, calls)
    }

    #[track_caller]
    fn by(
        agent: impl Fn(&Provider) -> std::process::Command,
        flags: &[&str],
        calls: &[Call],
    ) -> Self {
        let provider = calling(calls);
        let mut agent = agent(&provider);
        let finished = Finished::of(agent.args(flags).args(["run", "-f", "json", "go"]));
        let finished = finished.expect_code(0);
        let denied = finished.json()["denied"].as_array().cloned().unwrap_or_default();
        Self { results: provider.tool_results(), denied, stderr: finished.stderr }
    }

    fn refused(&self) -> Vec<&str> {
        self.denied.iter().map(|denial| denial["subject"].as_str().unwrap()).collect()
    }
}

fn calling(calls: &[Call]) -> Provider {
    let replies = calls.iter().map(|(name, arguments)| Reply::call(name, arguments.clone()));
    Provider::replying(replies.chain([Reply::text("done")]))
}

/// Prepares a world with a shell script, outside any sandbox.
#[track_caller]
fn set_up(world: &World, script: &str) -> String {
    let settings = "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n\
                    [protocol \"file\"]\nallow = always\n[safe]\ndirectory = *\n";
    world.write("~/.gitconfig", settings);
    Finished::of(world.program("bash").args(["-ec", script])).expect_code(0).stdout
}
