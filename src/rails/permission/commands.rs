//! Running a command on its terms: in which sandbox, and what is checked afterwards.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::SystemTime;

use anyhow::Result;
use parking_lot::Mutex;

use crate::agent::{Agent, Call, Effect, NextTool, Output, Rail};
use crate::os::files::real_path;
use crate::os::process::Launcher;
use crate::os::sandbox::{Access, Policy, Route};
use crate::permission::shell::Script;
use crate::permission::{
    EnvFiles, Judge, Repositories, Request, Terms, Watch, Zones, guarded_paths, likely_cause,
    obstacle_to_git, stale_settings,
};
use crate::protocol::Mode;
use crate::tools::shell::Jobs;

/// The shell's code for a file that it may not run, which is never the sandbox's doing.
const NOT_EXECUTABLE: i32 = 126;

pub struct Commands {
    pub network: bool,
    zones: Arc<Zones>,
    launcher: Launcher,
    jobs: Arc<Jobs>,
    started: SystemTime,
    repositories: Mutex<Arc<Repositories>>,
    /// Where nothing fences git's hooks, a background job must be watched for as long as it runs.
    lingering: Mutex<Option<(Watch, Arc<Repositories>)>>,
    warned_of_no_sandbox: Once,
    env_files: Mutex<EnvFiles>,
}

pub struct Run {
    script: Script,
    cwd: PathBuf,
    pub terms: Terms,
}

impl Commands {
    pub fn new(zones: Arc<Zones>, launcher: Launcher, jobs: Arc<Jobs>, network: bool) -> Self {
        let (repositories, lingering) = Default::default();
        Self {
            network,
            zones,
            launcher,
            jobs,
            started: SystemTime::now(),
            repositories,
            lingering,
            warned_of_no_sandbox: Once::new(),
            env_files: Mutex::default(),
        }
    }

    pub fn route(&self) -> Route {
        self.launcher.route()
    }

    /// None unless `effect` runs a command.
    pub fn plan(&self, judge: &Judge<'_>, call: &Call<'_>, effect: &Effect) -> Option<Run> {
        let Effect::Run { command, cwd, unconfined } = effect else { return None };
        let mut script = Script::parse(command, cwd, &self.zones.places().home);
        // The grammar is bash's.
        script.is_opaque |=
            matches!(call.arguments["shell_type"].as_str(), Some("powershell" | "cmd"));
        let route = if judge.mode == Mode::Full { Route::None } else { self.route() };
        let request = Request {
            tool: &call.name,
            text: command,
            script: &script,
            unconfined: *unconfined,
            route,
        };
        let mut terms = judge.run(&request);
        if call.grant.approved {
            terms.is_confined = route != Route::None;
            terms.revealed.clear();
        }
        Some(Run { script, cwd: cwd.clone(), terms })
    }

    pub async fn run(
        &self,
        run: Run,
        judge: &Judge<'_>,
        call: &mut Call<'_>,
        next: NextTool<'_>,
    ) -> Result<Output> {
        let agent = &call.turn.agent;
        if judge.mode != Mode::Full && self.route() == Route::None {
            let warning = "no sandbox can be enforced here, so allowed commands run unconfined";
            self.warned_of_no_sandbox.call_once(|| agent.warn(warning));
        }
        let mut output = if !run.terms.is_confined {
            self.beside_jobs(call, next).await?
        } else if judge.mode == Mode::Plan {
            call.grant.sandbox = Some(self.adjust(self.zones.reading_policy(), &run));
            next.run(call).await?
        } else {
            self.run_watched(&run, call, next).await?
        };
        let is_failure =
            output.exit_code.is_some_and(|code| code != 0) || run.script.may_hide_failure();
        if run.terms.is_confined && is_failure && output.exit_code != Some(NOT_EXECUTABLE) {
            let cause = likely_cause(&output.content, self.route(), self.network);
            output.content.extend(cause.map(|note| format!("\n{note}")));
        }
        if !run.script.only_reads() {
            self.forget_env_files();
        }
        self.mask(&mut output, judge, &run.cwd, &run.terms.revealed);
        Ok(output)
    }

    /// Some may have been made since they were looked for.
    pub fn forget_env_files(&self) {
        *self.env_files.lock() = EnvFiles::default();
    }

    /// Hides the lines of `.env` files that the model has no leave to see.
    pub fn mask(&self, output: &mut Output, judge: &Judge<'_>, cwd: &Path, revealed: &[PathBuf]) {
        let may_see = |file: &Path| {
            let real = real_path(file);
            revealed.contains(&real) || judge.may_see(&real)
        };
        if judge.mode != Mode::Full
            && self.env_files.lock().mask(&mut output.content, cwd, &self.zones, may_see)
        {
            output.content += "\n[Values from .env are masked; read_file asks the user for them.]";
        }
    }

    async fn run_watched(
        &self,
        run: &Run,
        call: &mut Call<'_>,
        next: NextTool<'_>,
    ) -> Result<Output> {
        let (zones, agent, route) = (&*self.zones, &call.turn.agent, self.route());
        let repositories = call.turn.unless_cancelled(self.repositories()).await?;
        self.check_on_jobs(agent);
        let policy = repositories.policy(zones, &run.script);
        let policy = self.adjust(policy, run);
        let guarded = guarded_paths(&policy, zones);
        let obstacle = obstacle_to_git(&run.script, &guarded, zones, &self.launcher);
        if let Some(obstacle) = call.turn.unless_cancelled(obstacle).await? {
            return Ok(Output::error(obstacle));
        }
        let mut watch = Watch::start(zones, &repositories, policy.clone(), route);
        call.grant.sandbox = Some(policy);
        let mut result = next.run(call).await;
        let (earlier, repositories) = (repositories, self.repositories().await);
        if !Arc::ptr_eq(&earlier, &repositories) {
            watch.widen(zones, &earlier, &repositories, self.started);
        }
        if let Some(report) = watch.put_back(zones, &repositories) {
            if let Ok(output) = &mut result {
                output.content += &format!("\n[{report}]");
            }
            agent.warn(report);
        }
        if let Ok(output) = &mut result
            && run.script.is_plain_git()
            && !run.script.only_reads()
        {
            output
                .content
                .extend(stale_settings(&output.content, &guarded).map(|it| format!("\n{it}")));
        }
        if route == Route::Landlock && !self.jobs.running().is_empty() {
            watch.accept(zones, &repositories);
            *self.lingering.lock() = Some((watch, repositories));
        }
        result
    }

    async fn repositories(&self) -> Arc<Repositories> {
        let known = self.repositories.lock().clone();
        if known.is_current() {
            return known;
        }
        let found = Arc::new(Repositories::find(&self.zones, &self.launcher, &known).await);
        *self.repositories.lock() = found.clone();
        found
    }

    fn adjust(&self, mut policy: Policy, run: &Run) -> Policy {
        policy.network = self.network;
        for path in &run.terms.revealed {
            // A name with a wildcard or a typo in it reveals nothing.
            if policy.access(path) == Access::Hidden && path.exists() {
                policy.set(path, Access::Read);
            }
        }
        policy
    }

    /// Runs a call that has leave to change hooks or settings, so that it is not taken for a job.
    pub async fn beside_jobs(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        self.check_on_jobs(&call.turn.agent);
        let result = next.run(call).await;
        if let Some((watch, repositories)) = &mut *self.lingering.lock() {
            watch.accept(&self.zones, repositories);
        }
        result
    }

    pub fn check_on_jobs(&self, agent: &Agent) {
        if let Some(report) = self.put_back_after_jobs() {
            agent.warn(report);
        }
    }

    /// A job may do its worst as it is being stopped, so they are stopped first.
    pub async fn close(&self) {
        if self.lingering.lock().is_some() {
            self.jobs.on_close().await;
            self.put_back_after_jobs();
        }
    }

    fn put_back_after_jobs(&self) -> Option<String> {
        let mut lingering = self.lingering.lock();
        let (watch, repositories) = lingering.as_ref()?;
        let are_gone = self.jobs.running().is_empty();
        let report = watch.put_back(&self.zones, repositories);
        lingering.take_if(|_| are_gone);
        report
    }
}
