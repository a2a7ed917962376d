//! What is kept of a run, in `runs/ID/state.json`: enough to go on after a kill at any moment.
//!
//! Files of every earlier version must open, so a field may be added, but not renamed or removed.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Host;
use super::gates::Standards;
use super::remote::Base;
use super::task::Task;
use super::toolchain::Toolchain;
use crate::os::files::{create_private_folder, private_options, write_atomically};
use crate::protocol::{Receipt, StopReason, Usage};

const VERSION: u64 = 1;
const FILE: &str = "state.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    version: u64,
    pub id: String,
    pub started_at: Timestamp,
    pub repository: String,
    /// Where the project is in the repository.
    pub folder: String,
    pub goal: Option<String>,
    pub scope: Scope,
    pub base: Base,
    pub standards: Standards,
    pub toolchain: Toolchain,
    pub terms: Terms,

    pub spent: Spent,
    pub seconds: f64,
    pub assessment: Option<String>,
    /// None until it is planned.
    pub tasks: Option<Vec<Progress>>,
    pub has_learnt: bool,
    pub is_finished: bool,
}

/// How much of the pipeline is to run.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Whole,
    Assess,
    Plan,
    DryRun,
    Implement,
    Verify,
}

impl Scope {
    pub fn makes_branches(self) -> bool {
        matches!(self, Self::Whole | Self::Implement)
    }
}

/// The limits that flags set, so that whoever resumes the run lifts none by leaving a flag out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub pushes: bool,
    pub budget: Option<f64>,
    pub max_time: Option<f64>,
    pub max_cost: Option<f64>,
    pub deny: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub usage: Usage,
    /// What counts against the limit, with a guess wherever the price is unknown.
    pub dollars: f64,
}

/// How far a task has come.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub task: Task,
    pub seconds: f64,
    pub conversation: Option<String>,
    pub tries: u32,
    /// How many of the latest have changed nothing.
    pub idle_tries: u32,
    pub reviews: u32,
    /// The work so far, as a git tree in the user's repository.
    pub tree: Option<String>,
    /// `tree` is what a try ended with, and has not been judged yet.
    pub awaits_gates: bool,
    /// Why the latest try does not count.
    pub objections: Vec<String>,
    /// The implementer's last words.
    pub account: String,
    /// Its checks are the latest run of the gates, in their order.
    pub receipt: Receipt,
    /// Set once the work is over: `Done`, or why it failed.
    pub verdict: Option<StopReason>,
    pub error: Option<String>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub has_branch: bool,
    pub is_pushed: bool,
    /// A request for a pull request has been sent, whatever became of it.
    pub has_asked_forge: bool,
    pub pull_request: Option<String>,
    pub is_finished: bool,
}

impl State {
    pub fn new() -> Self {
        let started_at = Timestamp::now();
        let id = format!("{}-{:04x}", started_at.strftime("%Y%m%d-%H%M%S"), fastrand::u16(..));
        Self { version: VERSION, id, started_at, ..Self::default() }
    }

    pub fn tasks(&self) -> &[Progress] {
        self.tasks.as_deref().unwrap_or_default()
    }

    pub fn task(&mut self, index: usize) -> &mut Progress {
        &mut self.tasks.get_or_insert_default()[index]
    }

    pub fn plan(&mut self, tasks: Vec<Task>) {
        let waiting = tasks.into_iter().map(|task| Progress { task, ..Progress::default() });
        self.tasks = Some(waiting.collect());
    }
}

/// The right to work on a run. The system frees it however its process ends.
pub struct Claim {
    pub folder: PathBuf,
    _lock: File,
}

impl Claim {
    /// None while another process has it.
    pub fn take(data: &Path, id: &str) -> Result<Option<Self>> {
        let folder = data.join("runs").join(id);
        let lock = create_private_folder(&folder)
            .and_then(|()| private_options().create(true).append(true).open(folder.join("lock")))
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => Ok(Some(locked.map(|()| Self { folder, _lock: lock })?)),
        }
    }

    pub fn read(&self) -> Result<State> {
        read(&self.folder.join(FILE))
    }

    pub fn save(&self, state: &State) -> Result<()> {
        self.write(FILE, &serde_json::to_string_pretty(state)?).map(drop)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let file = self.folder.join(name);
        let written = write_atomically(&file, text.as_bytes());
        written.with_context(|| format!("cannot write {}", file.display()))?;
        Ok(file)
    }
}

fn read(file: &Path) -> Result<State> {
    let parse = || {
        let value: Value = serde_json::from_slice(&std::fs::read(file)?)?;
        ensure!(value["version"].as_u64() <= Some(VERSION), "it is from a newer release");
        Ok(State::deserialize(&value)?)
    };
    parse().with_context(|| format!("cannot use {}", file.display()))
}

/// The runs in `data`, of every repository.
pub fn newest_first(data: &Path, host: &Host) -> Vec<State> {
    let folders = data.join("runs").read_dir().into_iter().flatten().flatten();
    let files = folders.map(|folder| folder.path().join(FILE)).filter(|file| file.exists());
    let read =
        |file: PathBuf| read(&file).inspect_err(|error| host.warn(format!("{error:#}"))).ok();
    let mut runs: Vec<_> = files.filter_map(read).collect();
    runs.sort_unstable_by_key(|run| std::cmp::Reverse(run.started_at));
    runs
}
