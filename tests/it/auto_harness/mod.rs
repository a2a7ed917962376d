//! Auto-harness, on a small project whose real test is red until `add` is fixed.

mod budgets;
mod committed;
mod files;
mod fix_loop;
mod isolation;
mod limits;
mod pipeline;
mod publishing;
mod python;
mod resuming;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::*;

const DATA: &str = "~/.openjiuwen/workspace/auto_harness";
const TOKEN: &str = "forge-token-0123456789";
const FIX: &str = "echo 'def add(a, b): return a + b' > calc.py";
const BOTCH: &str = "echo 'def add(a, b): return a * b' > calc.py";
const BRANCH: &str = "auto-harness/fix-add";
const FIX_ADD: &[&str] = &["--task", "Fix add"];

struct Project(World);

impl Deref for Project {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Project {
    fn new() -> Self {
        Self::within(World::new())
    }

    fn within(world: World) -> Self {
        let project = Self(world);
        project.write("calc.py", "def add(a, b): return a - b\n");
        project.write("check.py", "import calc\nassert calc.add(2, 3) == 5, 'add is wrong'\n");
        project.write("Makefile", "test:\n\tpython3 -B check.py\n");
        project.write("~/gates.yaml", "ci_gates:\n- {name: unit, command: python3 -B check.py}\n");
        project.write("~/.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n");
        project.sh("git init -qb main && git add -A && git commit -qm Begin");
        project.configure("");
        project
    }

    /// Adds `more` to a `config.yaml` that names the gate file. It may go on with that section.
    fn configure(&self, more: &str) {
        let config = format!("ci_gate:\n  config_path: ~/gates.yaml\n{more}\n");
        self.write(&format!("{DATA}/config.yaml"), config);
    }

    fn add_origin(&self) {
        self.sh("git clone -q --bare . ../origin.git && git remote add origin $PWD/../origin.git");
        self.sh("git fetch -q origin");
    }

    /// Publishes to a bare repository, and to `forge` as the forge of this name.
    fn publish_to(&self, name: &str, forge: &Provider) {
        self.add_origin();
        self.configure(&format!(
            "git: {{remote: origin, upstream_owner: acme, upstream_repo: calc}}\n\
             {name}: {{api_base: '{}', access_token: {TOKEN}}}",
            forge.url
        ));
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        Finished::of(self.program("bash").args(["-c", script])).expect_code(0).stdout.trim().into()
    }

    fn start(&self, model: &Provider, arguments: &[&str]) -> Running {
        Running::of(self.agent(model).arg("auto-harness").args(arguments))
    }

    /// No worktree may be left, however it ends.
    #[track_caller]
    fn harness(&self, model: &Provider, arguments: &[&str]) -> Finished {
        let finished = self.start(model, arguments).finish();
        assert_eq!(self.worktrees(), Vec::<PathBuf>::new(), "{finished:?}");
        finished
    }

    fn worktrees(&self) -> Vec<PathBuf> {
        let entries = self.path(&format!("{DATA}/worktrees")).read_dir().into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    fn branches(&self) -> String {
        self.sh("git for-each-ref --format='%(refname:short)' refs/heads | xargs")
    }

    fn files_changed_on(&self, branch: &str) -> String {
        self.sh(&format!("git diff --name-only main {branch} | xargs"))
    }
}

fn stage_of(request: &Request) -> &'static str {
    let prompt = &request.contents("user")[0];
    let stages = ["Assess", "Plan", "Review", "Record"];
    stages.into_iter().find(|stage| prompt.starts_with(stage)).unwrap_or("Implement")
}

fn requests_of(model: &Provider, stage: &str) -> Vec<Request> {
    model.requests().into_iter().filter(|request| stage_of(request) == stage).collect()
}

fn last_told(model: &Provider) -> String {
    requests_of(model, "Implement").last().unwrap().contents("user").pop().unwrap()
}

/// For every stage but the implementer's.
fn usual_reply(request: &Request) -> Option<Reply> {
    let plan = json!({"tasks": [{"topic": "Fix add", "description": "It subtracts."}]});
    let lessons = json!({"lessons": [{"topic": "Tests", "summary": "check.py tests add."}]});
    Some(match stage_of(request) {
        "Assess" => Reply::text("Finding: add subtracts."),
        "Plan" => Reply::text(&plan.to_string()),
        "Review" => Reply::text("verdict: pass. Or try a plus sign."),
        "Record" => Reply::text(&lessons.to_string()),
        _ => return None,
    })
}

/// An implementer that gives these replies, and then only says that it is done.
fn replying(replies: impl IntoIterator<Item = Reply>) -> Provider {
    let replies = Mutex::new(Vec::from_iter(replies).into_iter());
    let next = move || replies.lock().unwrap().next().unwrap_or_else(|| Reply::text("Done."));
    Provider::answering(move |request| usual_reply(request).unwrap_or_else(&next))
}

/// An implementer that runs one of these commands in each try.
fn trying(commands: &[&str]) -> Provider {
    replying(commands.iter().flat_map(|command| [Reply::bash(command), Reply::text("All fixed.")]))
}

fn forge() -> Provider {
    Provider::answering(|_| Reply::json(201, json!({"html_url": "https://forge.example/pull/7"})))
}
