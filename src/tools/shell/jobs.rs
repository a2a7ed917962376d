//! The commands that outlast their call, and the tool that manages them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::capture::Capture;
use super::job::{Job, Progress};
use crate::agent::{Agent, Call, Effect, Link, Output, Rail, TypedTool};
use crate::config::Places;
use crate::os::process::{Launch, Launcher};
use crate::protocol::{BackgroundTask, Event, TaskKind};
use crate::text::{self, Secrets};

const MAX_RUNNING: usize = TaskKind::Bash.limit();
const MAX_REMEMBERED: usize = 100;
const MAX_WAIT_SECONDS: u64 = 3600;

pub struct Jobs {
    pub launcher: Launcher,
    output_folder: PathBuf,
    pub(super) secrets: Secrets,
    background: Mutex<BTreeMap<u32, Arc<Job>>>,
    link: OnceLock<Arc<Link>>,
}

impl Jobs {
    pub fn new(launcher: Launcher, places: &Places, secrets: Secrets) -> Self {
        let output_folder = Capture::folder(places);
        Self {
            launcher,
            output_folder,
            secrets,
            background: Mutex::default(),
            link: OnceLock::new(),
        }
    }

    /// The commands that are still running in the background.
    pub fn running(&self) -> Vec<String> {
        let jobs = self.background.lock();
        jobs.values()
            .filter(|job| !job.progress().all_gone)
            .map(|job| job.command.clone())
            .collect()
    }

    pub(super) async fn start(&self, command: &str, launch: Launch, budget: usize) -> Result<Job> {
        ensure!(
            self.running().len() < MAX_RUNNING,
            "{MAX_RUNNING} background jobs are running. Stop some with the jobs tool first."
        );
        let child = self.launcher.spawn(launch).await?;
        Ok(Job::watch(command.into(), child, Capture::new(self.output_folder.clone(), budget)))
    }

    /// Returns the job's id.
    pub(super) fn adopt(&self, job: Job) -> u32 {
        let mut jobs = self.background.lock();
        let id = jobs.last_key_value().map_or(1, |(last, _)| last + 1);
        jobs.retain(|old, job| ((id - old) as usize) < MAX_REMEMBERED || !job.progress().all_gone);
        self.announce(id, &job);
        jobs.insert(id, Arc::new(job));
        id
    }

    fn announce(&self, id: u32, job: &Job) {
        let Some(link) = self.link.get().cloned() else { return };
        let task = BackgroundTask::started(format!("bg-{id}"), TaskKind::Bash, &job.command);
        link.emit(Event::Background(task.clone()));
        let ending = job.ending(task);
        tokio::spawn(async move { link.emit(Event::Background(ending.await)) });
    }

    fn get(&self, id: Option<u32>) -> Result<Arc<Job>> {
        let job = id.and_then(|id| self.background.lock().get(&id).cloned());
        job.with_context(|| format!("give the id of a job.\n{}", self.list()))
    }

    fn list(&self) -> String {
        let jobs = self.background.lock();
        let line = |(id, job): (&u32, &Arc<Job>)| {
            format!("{id}: {} [{}]\n", text::one_line(&job.command, 200), state(job))
        };
        if jobs.is_empty() { "There are no jobs.".into() } else { jobs.iter().map(line).collect() }
    }
}

fn state(job: &Job) -> String {
    match job.progress() {
        Progress { exit: Some(Ok(code)), all_gone: true } => format!("ended, exit code {code}"),
        Progress { exit: Some(Err(cause)), .. } => cause,
        _ => "running".into(),
    }
}

#[async_trait]
impl Rail for Jobs {
    fn on_open(&self, agent: &Arc<Agent>) {
        self.link.get_or_init(|| agent.link.clone());
    }

    async fn on_close(&self) {
        let jobs = std::mem::take(&mut *self.background.lock());
        futures_util::future::join_all(jobs.values().map(|job| job.stop())).await;
    }
}

pub struct JobsTool(pub Arc<Jobs>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    action: Action,
    id: Option<u32>,
    /// For read: seconds to wait for the job to end
    #[serde(default)]
    wait: u64,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Read,
    Stop,
}

#[async_trait]
impl TypedTool for JobsTool {
    type Args = Args;
    const NAME: &str = "jobs";

    fn description(&self) -> String {
        "List background shell jobs, read a job's new output, or stop one.".into()
    }

    fn subject(&self, args: Args) -> String {
        let id = args.id.map(|id| format!(" {id}")).unwrap_or_default();
        format!("{:?}{id}", args.action).to_lowercase()
    }

    fn effects(&self, _: Args) -> Vec<Effect> {
        Vec::new()
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        if let Action::List = args.action {
            return Ok(Output::text(self.0.list()));
        }
        let job = self.0.get(args.id)?;
        if let Action::Stop = args.action {
            job.stop().await;
        } else {
            let wait = Duration::from_secs(args.wait.min(MAX_WAIT_SECONDS));
            let _ =
                call.turn.unless_cancelled(tokio::time::timeout(wait, job.wait_for_all())).await?;
        }
        let output = job.output.lock().take();
        Ok(Output::text(
            format!("{}\n[{}]", output.trim_end(), state(&job)).trim_start_matches('\n'),
        ))
    }
}
