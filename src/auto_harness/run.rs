//! A run that is under way: its state, its clocks and its progress lines.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Host;
use super::budget::Purse;
use super::publish::Outlet;
use super::repository::Repository;
use super::settings::Settings;
use super::state::{Claim, Progress, State};
use super::worktree::Worktree;
use crate::config::Endpoint;
use crate::protocol::{Denial, Stop, StopReason};
use crate::text;

pub const WORKTREES: &str = "worktrees";
/// Timers cannot be set for just any time.
const LONGEST_WAIT_SECONDS: f64 = 365.0 * 86_400.0;

pub struct Run {
    pub host: Host,
    pub endpoint: Endpoint,
    pub settings: Settings,
    pub repository: Repository,
    pub outlet: Option<Arc<Outlet>>,
    pub state: State,
    pub claim: Claim,
    pub purse: Arc<Purse>,
    /// The task that time and tokens are charged to.
    pub current: Option<usize>,
    pub denied: Vec<Denial>,
    /// Each stage's session would repeat them.
    pub warned: HashSet<String>,
    /// Up to when the state's times are counted.
    pub counted_to: Instant,
}

impl Run {
    pub fn task(&mut self, index: usize) -> &mut Progress {
        self.state.task(index)
    }

    fn count(&mut self) {
        let seconds =
            std::mem::replace(&mut self.counted_to, Instant::now()).elapsed().as_secs_f64();
        let earlier = std::mem::replace(&mut self.state.spent, self.purse.spent());
        let used = self.state.spent.usage.since(earlier.usage);
        self.state.seconds += seconds;
        if let Some(index) = self.current {
            let task = self.task(index);
            task.seconds += seconds;
            task.receipt.usage += used;
            task.receipt.duration_ms = (task.seconds * 1000.0) as u64;
        }
    }

    pub fn save(&mut self) -> Result<()> {
        self.count();
        self.claim.save(&self.state)
    }

    pub fn turn_to(&mut self, task: Option<usize>) {
        self.count();
        self.current = task;
    }

    /// How long until the nearer time limit, and what to stop with then.
    pub fn time_left(&mut self) -> (Duration, Stop) {
        self.count();
        let (terms, budget) = (&self.state.terms, &self.settings.budget);
        let usual = budget.seconds.min(terms.max_time.unwrap_or(f64::MAX));
        let mut nearest = ("run", terms.budget.unwrap_or(usual), self.state.seconds);
        if let Some(task) = self.current.map(|index| &self.state.tasks()[index])
            && budget.task_seconds - task.seconds < nearest.1 - nearest.2
        {
            nearest = ("task", budget.task_seconds, task.seconds);
        }
        let (whose, limit, used) = nearest;
        let left = duration(limit - used);
        (left, Stop::new(StopReason::MaxTime, format!("the {whose}'s {limit} s are used up")))
    }

    /// Whether anything more may be started.
    pub fn check_limits(&mut self) -> Result<()> {
        ensure!(!self.host.cancel.is_cancelled(), Stop::interrupted());
        let (left, stop) = self.time_left();
        ensure!(!left.is_zero(), stop);
        self.purse.check()
    }

    /// Resolves when the user or the clock says that the work must stop.
    pub fn stopped(&mut self) -> impl Future<Output = Stop> + use<> {
        let ((left, late), cancel) = (self.time_left(), self.host.cancel.clone());
        async move {
            tokio::time::timeout(left, cancel.cancelled())
                .await
                .map_or(late, |()| Stop::interrupted())
        }
    }

    pub fn announce(&mut self, stage: &str) {
        self.count();
        let mut parts = Vec::new();
        if let Some(index) = self.current {
            let (tasks, limit) = (self.state.tasks(), self.settings.max_tries());
            let task = &tasks[index];
            let topic = text::one_line(&task.task.topic, 50);
            let is_over = task.awaits_gates || task.verdict.is_some();
            parts.push(format!("task {}/{}: {topic}", index + 1, tasks.len()));
            parts.push(format!("try {}/{limit}", task.tries + u32::from(!is_over)));
        }
        parts.push(super::report::spending(&self.state));
        self.host.inform(format!("[{stage}] {}", parts.join(" · ")));
    }

    pub fn warn(&mut self, text: String) {
        if self.warned.insert(text.clone()) {
            self.host.warn(text);
        }
    }

    /// Of the task at this index, or of the stages that come before the tasks.
    pub fn worktree(&self, task: Option<usize>) -> Worktree {
        worktree_of(&self.state, task, &self.claim, &self.repository, &self.settings, &self.host)
    }
}

pub fn duration(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT_SECONDS))
}

pub fn worktree_of(
    state: &State,
    task: Option<usize>,
    claim: &Claim,
    repository: &Repository,
    settings: &Settings,
    host: &Host,
) -> Worktree {
    let number = task.map_or(0, |index| index + 1);
    let top = settings.folder.join(WORKTREES).join(format!("{}-{number}", state.id));
    let scratch = claim.folder.join(format!("scratch-{number}"));
    Worktree::at(&top, &scratch, &state.base.commit, repository, host)
}
