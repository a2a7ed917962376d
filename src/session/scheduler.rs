//! Running scheduled jobs, each as an ordinary saved conversation with nobody to ask.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Attendance, Options, Session};
use crate::agent::{Agent, Rail, Turn};
use crate::config::Config;
use crate::protocol::{Command, Event, Level, Outcome, UserMessage};
use crate::schedule::{Claim, Job, Run, Timetable};
use crate::text;

/// Timers stand still while a laptop sleeps, and other processes change the jobs.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// Runs the claimed job to its end, or until `stop`, and records how it went.
pub async fn run_job(config: &Config, claim: Claim, stop: &CancellationToken) -> Result<Run> {
    let (started_at, mut session_id) = (Timestamp::now(), None);
    let outcome = converse(config, &claim.job, stop, &mut session_id).await;
    let outcome = outcome.unwrap_or_else(|error| Outcome::failed(&error));
    let mut summary = text::one_line(outcome.error.as_ref().unwrap_or(&outcome.answer), 200);
    if !outcome.denied.is_empty() {
        summary += &format!(" ({} refused)", text::counted(outcome.denied.len(), "call"));
    }
    let run = Run { started_at, session_id, stop_reason: outcome.stop_reason, summary };
    Timetable::new(&config.places).finish(claim, run.clone())?;
    Ok(run)
}

fn converse<'a>(
    config: &'a Config,
    job: &'a Job,
    stop: &'a CancellationToken,
    session_id: &'a mut Option<String>,
) -> BoxFuture<'a, Result<Outcome>> {
    Box::pin(async move {
        let config = Arc::new(job.creator.config(config)?);
        let mut session = Session::open(config, Options::new(Attendance::Absent)).await?;
        *session_id = Some(session.id.clone());
        session.send(Command::from_input(UserMessage::from_person(&job.prompt), &session.actions));
        let done = async {
            loop {
                if let Event::Done(outcome) = session.events.recv().await? {
                    return Some(*outcome);
                }
            }
        };
        let outcome = stop.run_until_cancelled(done).await.flatten();
        session.close().await;
        outcome.context(crate::protocol::Stop::interrupted())
    })
}

/// Takes news of jobs.
type Report = Arc<dyn Fn(Level, String) + Send + Sync>;

/// Fires jobs while an interactive session or a server is open. With no jobs it never wakes.
#[derive(Clone)]
pub struct Scheduler {
    config: Arc<Config>,
    changed: Arc<Notify>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Scheduler {
    pub fn new(config: Arc<Config>) -> Self {
        Self {
            config,
            changed: Arc::default(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    pub fn start(&self, report: impl Fn(Level, String) + Send + Sync + 'static) {
        let (this, report): (_, Report) = (self.clone(), Arc::new(report));
        self.tasks
            .spawn(async move { this.stop.run_until_cancelled(this.keep_time(&report)).await });
    }

    /// The jobs may have changed.
    pub fn look_again(&self) {
        self.changed.notify_one();
    }

    /// Interrupts the jobs that run, and waits for them.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// A fault is told once. The file may be mended, so it does not end the watch.
    async fn keep_time(&self, report: &Report) {
        let mut told = None;
        loop {
            let sleep = self.fire_due(report);
            let fault = sleep.as_ref().err().map(|e| format!("scheduled jobs cannot run: {e:#}"));
            fault.iter().filter(|_| fault != told).for_each(|f| report(Level::Warning, f.clone()));
            told = fault;
            let sleep = sleep.unwrap_or(LONGEST_SLEEP);
            let _ = tokio::time::timeout(sleep, self.changed.notified()).await;
        }
    }

    /// Returns how long to sleep.
    fn fire_due(&self, report: &Report) -> Result<Duration> {
        let timetable = Timetable::new(&self.config.places);
        for claim in timetable.claim_due(Timestamp::now())? {
            let (this, report) = (self.clone(), report.clone());
            self.tasks.spawn(async move {
                let name = claim.job.name.clone();
                match run_job(&this.config, claim, &this.stop).await {
                    Ok(run) => report(Level::Info, format!("Job \"{name}\": {run}")),
                    Err(error) => report(Level::Warning, format!("job \"{name}\": {error:#}")),
                }
            });
        }
        let until =
            |due: Timestamp| due.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        Ok(timetable.next_due()?.map_or(Duration::MAX, |due| LONGEST_SLEEP.min(until(due))))
    }
}

#[async_trait]
impl Rail for Scheduler {
    fn on_open(&self, agent: &Arc<Agent>) {
        let link = agent.link.clone();
        self.start(move |level, text| link.emit(Event::Notice { level, text }));
    }

    async fn after_turn(&self, _: &Turn, _: &mut Outcome) {
        self.look_again();
    }

    async fn on_close(&self) {
        self.stop().await;
    }
}
