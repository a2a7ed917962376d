//! `agent cron`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use super::Globals;
use crate::config::Config;
use crate::os::signals::stop_token;
use crate::protocol::{Mode, StopReason};
use crate::schedule::{Claim, Creator, Job, Schedule, Timetable};
use crate::session::run_job;
use crate::text::inert;

#[derive(Args)]
pub struct Cron {
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// List the jobs, each with its last run
    List,
    /// Schedule a prompt to run in this folder, with the permissions given here
    Add(Add),
    /// Remove a job. Its conversations stay
    Remove { id: String },
    /// Run a job now
    Run { id: String },
    /// Run the jobs that are due. Have the system's scheduler call this every minute
    Tick,
}

#[derive(Args)]
struct Add {
    #[command(flatten)]
    when: When,
    /// The time zone of --cron or --at, like Asia/Shanghai [default: the system's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// What to call it in lists
    #[arg(long)]
    name: Option<String>,
    prompt: String,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct When {
    /// Five fields, like "30 9 * * 1-5"
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// An interval, like 30m, 12h or 1d
    #[arg(long, value_name = "INTERVAL", value_parser = interval)]
    every: Option<SignedDuration>,
    /// Once, like 2030-01-31T09:00
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
}

impl Cron {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let config = globals.flags.load()?;
        let timetable = Timetable::new(&config.places);
        match self.task {
            Task::List => {
                for job in timetable.jobs()? {
                    say(&job)?;
                    job.runs
                        .last()
                        .map(|run| say(format!("        last run {run}")))
                        .transpose()?;
                }
            }
            Task::Add(add) => {
                let job = add.job(&config)?;
                timetable.save(job.clone())?;
                say(job)?;
            }
            Task::Remove { id } => say(format!("Removed {}", timetable.remove(&id)?))?,
            Task::Run { id } => {
                let claim = timetable.claim(timetable.job(&id)?)?;
                return run_all(&config, vec![claim.context("that job is running already")?]).await;
            }
            Task::Tick => return run_all(&config, timetable.claim_due(Timestamp::now())?).await,
        }
        Ok(StopReason::Done)
    }
}

impl Add {
    fn job(self, config: &Config) -> Result<Job> {
        let schedule = match self.when {
            When { cron: Some(expression), .. } => Schedule::Cron { expression, zone: self.tz },
            When { every: Some(interval), .. } => Schedule::Every(interval),
            When { at, .. } => Schedule::at(&at.unwrap_or_default(), self.tz.as_deref())?,
        };
        let creator = Creator::of(config, config.settings.get("mode")?.unwrap_or(Mode::Auto))?;
        let job = Job::new(self.prompt, schedule, creator, Timestamp::now())?;
        Ok(Job { name: self.name.unwrap_or(job.name), ..job })
    }
}

/// Ends with the first failure's reason, if there is one.
async fn run_all(config: &Config, claims: Vec<Claim>) -> Result<StopReason> {
    let stop = stop_token()?;
    let runs = claims.into_iter().map(async |claim| {
        let id = claim.job.id.clone();
        let run = run_job(config, claim, &stop).await?;
        say(format!("{id}  {run}")).map(|()| run.stop_reason)
    });
    let reasons =
        futures_util::future::join_all(runs).await.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(reasons.into_iter().find(|reason| *reason != StopReason::Done).unwrap_or_default())
}

fn say(line: impl ToString) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", inert(&line.to_string()))?)
}

fn interval(written: &str) -> Result<SignedDuration, &'static str> {
    let duration = |span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    written.parse().ok().and_then(duration).ok_or("write it like 30m, 12h or 1d")
}
