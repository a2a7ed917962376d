//! `cron`, through which a model manages scheduled jobs.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{Call, Effect, Output, TypedTool};
use crate::config::Config;
use crate::protocol::UserMessage;
use crate::schedule::{Creator, Job, Schedule, Timetable};

pub struct Cron(pub Arc<Config>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Args {
    action: Action,
    /// For add, and the fields to change for update
    #[serde(default, alias = "patch")]
    job: Fields,
    job_id: Option<String>,
    #[serde(default)]
    include_disabled: bool,
    /// For wake: a note to this conversation
    text: Option<String>,
    /// Has no effect: a note is read at the next step either way.
    #[serde(rename = "mode")]
    #[schemars(extend("unlisted" = true))]
    _mode: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Status,
    List,
    Add,
    Update,
    Remove,
    Run,
    Runs,
    Wake,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Fields {
    name: Option<String>,
    /// Give one of at, everyMs and expr
    schedule: Option<When>,
    payload: Option<Payload>,
    enabled: Option<bool>,
    delete_after_run: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct When {
    /// Like 2030-01-31T09:00. The status action gives the time now
    at: Option<String>,
    every_ms: Option<i64>,
    /// Five cron fields
    expr: Option<String>,
    /// Like Asia/Shanghai
    tz: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Payload {
    /// The whole task. It runs in a new conversation, with nobody to ask
    #[serde(alias = "text")]
    message: String,
}

impl When {
    fn schedule(&self) -> Result<Schedule> {
        match (&self.at, self.every_ms, &self.expr) {
            (Some(at), None, None) => Schedule::at(at, self.tz.as_deref()),
            (None, Some(every), None) => Ok(Schedule::Every(SignedDuration::from_millis(every))),
            (None, None, Some(expr)) => {
                Ok(Schedule::Cron { expression: expr.clone(), zone: self.tz.clone() })
            }
            _ => bail!("give schedule exactly one of at, everyMs and expr."),
        }
    }
}

#[async_trait]
impl TypedTool for Cron {
    type Args = Args;
    const NAME: &str = "cron";

    fn description(&self) -> String {
        "Schedule a task for later or to repeat, and manage scheduled jobs.".into()
    }

    /// All that the user needs in order to approve it.
    fn subject(&self, args: Args) -> String {
        let old = self.job(&args).ok();
        let schedule = args.job.schedule.and_then(|when| when.schedule().ok());
        let schedule = schedule.or(old.as_ref().map(|job| job.schedule.clone()));
        let prompt = args.job.payload.map(|payload| payload.message).or(old.map(|job| job.prompt));
        let action = Some(format!("{:?}", args.action).to_lowercase());
        let parts = [action, args.job_id, schedule.map(|schedule| format!("{schedule}:")), prompt];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        match args.action {
            Action::Add | Action::Update | Action::Run => {
                vec![Effect::Commit("it sets a job to run unattended, in this mode".into())]
            }
            Action::Remove => vec![Effect::Commit("it removes a scheduled job".into())],
            Action::Status | Action::List | Action::Runs | Action::Wake => Vec::new(),
        }
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let (timetable, now) = (Timetable::new(&self.0.places), Timestamp::now());
        let link = &call.turn.agent.link;
        Ok(Output::text(match args.action {
            Action::Status => {
                let now = now
                    .to_zoned_datetime(jiff::tz::TimeZone::system())
                    .strftime("%A %Y-%m-%dT%H:%M%:z %Q")
                    .to_string();
                format!("It is {now}. Jobs: {}.", timetable.jobs()?.len())
            }
            Action::List => {
                lines(timetable.jobs()?.iter().filter(|job| job.enabled || args.include_disabled))
            }
            Action::Runs => lines(self.job(&args)?.runs.iter()),
            Action::Remove => format!("Removed {}", timetable.remove(&self.job(&args)?.id)?),
            Action::Wake => {
                link.post(UserMessage::from_program(args.text.context("wake needs text.")?));
                "The note follows.".into()
            }
            Action::Add | Action::Update | Action::Run => {
                let job = self.changed_job(args, Creator::of(&self.0, link.mode())?, now)?;
                timetable.save(job.clone())?;
                format!(
                    "{job}\nJobs run while `agent chat` or `agent web` is open, or from `agent cron tick`."
                )
            }
        }))
    }
}

impl Cron {
    fn job(&self, args: &Args) -> Result<Job> {
        Timetable::new(&self.0.places).job(args.job_id.as_deref().context("give jobId.")?)
    }

    /// Whoever changes a job or sets it off becomes its creator, so nobody borrows wider rights.
    fn changed_job(&self, args: Args, creator: Creator, now: Timestamp) -> Result<Job> {
        let fields = &args.job;
        let schedule = fields.schedule.as_ref().map(When::schedule).transpose()?;
        let prompt = fields.payload.as_ref().map(|payload| payload.message.clone());
        let mut job = if let Action::Add = args.action {
            let (prompt, schedule) =
                prompt.zip(schedule).context("give job.schedule and job.payload.message.")?;
            Job::new(prompt, schedule, creator, now)?
        } else {
            let mut job = self.job(&args)?;
            if job.creator.cwd != creator.cwd {
                bail!(
                    "that job belongs to {}. It can be changed only from there.",
                    job.creator.cwd.display()
                );
            }
            if let Some(schedule) = schedule {
                (job.next_run, job.schedule) = (Some(schedule.first(now)?), schedule);
            }
            Job { prompt: prompt.unwrap_or(job.prompt), creator, ..job }
        };
        job.name = fields.name.clone().unwrap_or(job.name);
        job.enabled = fields.enabled.unwrap_or(job.enabled);
        job.delete_after_run = fields.delete_after_run.unwrap_or(job.delete_after_run);
        if let Action::Run = args.action {
            anyhow::ensure!(job.enabled, "that job is disabled. Enable it first.");
            job.next_run = Some(now);
        }
        Ok(job)
    }
}

fn lines(items: impl Iterator<Item = impl ToString>) -> String {
    let lines = items.map(|item| item.to_string()).collect::<Vec<_>>().join("\n");
    if lines.is_empty() { "None.".into() } else { lines }
}
