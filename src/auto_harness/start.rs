//! Beginning a run, or taking one up again. What can fail for a wrong setting fails here, before
//! any money is spent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::arguments::RunFlags;
use super::budget::Purse;
use super::gates::Standards;
use super::publish::Outlet;
use super::remote::Base;
use super::repository::{BRANCH_FOLDER, Repository};
use super::run::{Run, WORKTREES, duration, worktree_of};
use super::settings::Settings;
use super::state::{self, Claim, Scope, State, Terms};
use super::task::Task;
use super::toolchain::Toolchain;
use super::worktree::{Worktree, remove_folder};
use super::{Host, usage};
use crate::config::Endpoint;
use crate::llm::Client;
use crate::net::Http;
use crate::protocol::Mode;

const LONGEST_WAIT_FOR_PRICES: Duration = Duration::from_secs(10);

struct Start<'a> {
    flags: &'a RunFlags,
    settings: Settings,
    repository: Repository,
    endpoint: Endpoint,
    host: Host,
}

pub async fn open(flags: &RunFlags, settings: Settings, host: &Host) -> Result<Run> {
    let mut config = host.config.moved_to(host.config.places.clone(), Default::default());
    config.tokens.extend(settings.accounts.iter().flat_map(|it| it.all_tokens.clone()));
    let host = Host { config: Arc::new(config), ..host.clone() };
    let repository = Repository::find(&settings, &host).await?;
    ensure!(
        repository.git.has_sandbox() || host.config.settings.get("mode")? == Some(Mode::Full),
        "no sandbox can be enforced here; to let the model's commands run unconfined and \
         unattended, pass --mode full"
    );
    let mut endpoint = host.endpoint.clone().map_or_else(|| host.config.endpoint(), Ok)?;
    endpoint.timeout = settings.budget.model_seconds.map_or(endpoint.timeout, duration);
    let start = Start { flags, settings, repository, endpoint, host };
    let mut earlier = state::newest_first(&start.settings.folder, &start.host);
    earlier.retain(|run| run.repository == start.repository.name());
    start.tidy_up(&earlier).await;
    match &flags.resume {
        Some(prefix) => start.resume(prefix, &earlier).await,
        None => start.begin(&earlier).await,
    }
}

impl Start<'_> {
    /// A run that was killed has left its worktree.
    async fn tidy_up(&self, earlier: &[State]) {
        let left = self.settings.folder.join(WORKTREES).read_dir().into_iter().flatten().flatten();
        let left: Vec<_> = left.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        for run in earlier.iter().filter(|run| left.iter().any(|name| name.starts_with(&run.id))) {
            if let Err(error) = self.tidy_after(&run.id).await {
                self.host.warn(format!("run {}: {error:#}", run.id));
            }
        }
    }

    /// Saves the work in the run's worktree and removes that, unless the run is still going.
    async fn tidy_after(&self, id: &str) -> Result<()> {
        let Self { settings, repository, host, .. } = self;
        let Some(claim) = Claim::take(&settings.folder, id)? else { return Ok(()) };
        let mut state = claim.read()?;
        let at_work = state.tasks().iter().position(|task| task.verdict.is_none());
        for task in [None].into_iter().chain((0..state.tasks().len()).map(Some)) {
            let worktree = worktree_of(&state, task, &claim, repository, settings, host);
            if let Some(index) = task.filter(|_| task == at_work) {
                state.task(index).salvage(&worktree).await?;
                claim.save(&state)?;
            }
            worktree.remove().await?;
        }
        Ok(())
    }

    async fn resume(self, prefix: &str, earlier: &[State]) -> Result<Run> {
        let mut unfinished = earlier.iter().filter(|run| !run.is_finished);
        let missing =
            "this repository has no such unfinished run; see `agent auto-harness history`";
        let id =
            &unfinished.find(|run| run.id.starts_with(prefix)).ok_or_else(|| usage(missing))?.id;
        let claim = Claim::take(&self.settings.folder, id)?;
        let claim = claim.with_context(|| format!("run {id} is going on in another process"))?;
        let mut state = claim.read()?;
        state.terms = self.terms(std::mem::take(&mut state.terms))?;
        let outlet = self.outlet(&state).await?;
        self.into_run(state, claim, outlet).await
    }

    async fn begin(self, earlier: &[State]) -> Result<Run> {
        let Self { settings, repository, host, .. } = &self;
        let mut state = State::new();
        (state.repository, state.folder) = (repository.name(), repository.folder.clone());
        (state.scope, state.goal) = (self.flags.scope(), self.flags.goal.clone());
        match self.given_tasks()? {
            tasks if tasks.is_empty() => take_over(&mut state, earlier)?,
            tasks => state.plan(tasks),
        }
        let pushes = state.scope == Scope::Whole && settings.git.remote.is_some();
        state.terms = self.terms(Terms { pushes, ..Terms::default() })?;
        let outlet = self.outlet(&state).await?;
        ensure!(
            repository.commit_at(&format!("refs/heads/{BRANCH_FOLDER}")).await.is_none(),
            "git cannot make {BRANCH_FOLDER}/… beside the branch {BRANCH_FOLDER}; rename that"
        );
        state.base = match state.scope {
            Scope::Verify => self.checkout_as_it_is().await?,
            _ => {
                host.unless_cancelled(Base::find(repository, state.terms.pushes, settings, host))
                    .await?
            }
        };
        let (toolchain, usual) =
            Toolchain::of(repository, &state.base.commit, settings, &host.config).await?;
        state.standards = Standards::read(usual, &repository.top, settings, host)?;
        state.toolchain = toolchain;
        let claim = Claim::take(&settings.folder, &state.id)?.context("the run's id is taken")?;
        self.into_run(state, claim, outlet).await
    }

    fn given_tasks(&self) -> Result<Vec<Task>> {
        let flags = self.flags;
        let is_blank = flags.goal.iter().chain(&flags.task).any(|text| text.trim().is_empty());
        ensure!(!is_blank, usage("the goal or task is empty"));
        let mut tasks: Vec<_> = flags.task.iter().map(|typed| Task::from_typed(typed)).collect();
        if let Some(file) = &flags.task_file {
            tasks.extend(Task::read_all(&self.host.config.places.resolve(file), &self.host)?);
        }
        let takes_tasks = matches!(flags.scope(), Scope::Whole | Scope::DryRun | Scope::Implement);
        ensure!(
            takes_tasks || tasks.is_empty(),
            usage("of the stages, only implement takes tasks")
        );
        Ok(tasks)
    }

    /// What the flags say, over what was `kept`.
    fn terms(&self, kept: Terms) -> Result<Terms> {
        let (flags, given) = (self.flags, &self.host.config.settings);
        let mut deny = given.strings("deny")?;
        deny.retain(|rule| !kept.deny.contains(rule));
        Ok(Terms {
            pushes: kept.pushes && !flags.no_push,
            budget: flags.budget.or(kept.budget),
            max_time: given.get("maxTime")?.or(kept.max_time),
            max_cost: given.get("maxCost")?.or(kept.max_cost),
            deny: [kept.deny, deny].concat(),
        })
    }

    async fn outlet(&self, state: &State) -> Result<Option<Outlet>> {
        let Some(name) = self.settings.git.remote.as_ref().filter(|_| state.terms.pushes) else {
            return Ok(None);
        };
        Outlet::named(name, &self.repository, &self.settings).await.map(Some)
    }

    /// With its uncommitted changes, as a commit that no branch has.
    async fn checkout_as_it_is(&self) -> Result<Base> {
        let Self { settings, repository, host, .. } = self;
        let head = repository.commit_at("HEAD").await.context("there is no commit to verify")?;
        let scratch = settings.folder.join(format!("scratch-{:08x}", fastrand::u32(..)));
        let snapshot =
            Worktree::at(&repository.top, &scratch, &head, repository, host).snapshot().await;
        remove_folder(&scratch)?;
        let commit = repository.commit(&snapshot?.tree, &head, "Verify", &settings.git).await?;
        Ok(Base { branch: "your checkout".into(), commit })
    }

    async fn into_run(self, state: State, claim: Claim, outlet: Option<Outlet>) -> Result<Run> {
        let Self { settings, repository, endpoint, host, .. } = self;
        // Else the first requests would be counted at the assumed prices.
        let prices = Client::new(endpoint.clone(), Http::default()).learn();
        host.cancel
            .run_until_cancelled(tokio::time::timeout(LONGEST_WAIT_FOR_PRICES, prices))
            .await;
        let dollars = settings.budget.dollars.min(state.terms.max_cost.unwrap_or(f64::MAX));
        Ok(Run {
            purse: Arc::new(Purse::new(dollars, state.spent)),
            outlet: outlet.map(Arc::new),
            current: None,
            denied: Vec::new(),
            warned: Default::default(),
            counted_to: Instant::now(),
            host,
            endpoint,
            settings,
            repository,
            state,
            claim,
        })
    }
}

/// A stage that runs alone starts from what the one before it left, for the same goal.
fn take_over(state: &mut State, earlier: &[State]) -> Result<()> {
    let mut runs = earlier.iter().filter(|run| state.goal.is_none() || run.goal == state.goal);
    if state.scope == Scope::Implement {
        let is_plan = |run: &&State| matches!(run.scope, Scope::Plan | Scope::DryRun);
        let plan = runs.find(is_plan).map(State::tasks).unwrap_or_default();
        ensure!(!plan.is_empty(), usage("there is no plan; give --task, or run --stage plan"));
        state.plan(plan.iter().map(|planned| planned.task.clone()).collect());
    } else if state.scope == Scope::Plan
        && let Some(run) = runs.find(|run| run.assessment.is_some())
    {
        (state.goal, state.assessment) = (run.goal.clone(), run.assessment.clone());
    }
    Ok(())
}
