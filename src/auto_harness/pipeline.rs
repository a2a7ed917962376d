//! The order of the stages. Each step looks at the state to see whether it is still to do, so a run
//! that is resumed takes the same way as a new one.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::document::Fields;
use super::experience::{self, Experience};
use super::remote::Remote;
use super::run::Run;
use super::stage::Role;
use super::state::Scope;
use super::task::Task;
use super::worktree::Worktree;
use super::{prompts, report};
use crate::os::files::create_private_folder;
use crate::protocol::{Outcome, Stop, StopReason};
use crate::text;

const RECALLED: usize = 5;

impl Run {
    pub async fn carry_out(mut self) -> Outcome {
        let spent_before = self.state.spent.usage;
        self.host.inform(report::opening(&self.state, self.outlet.as_deref()));
        let mut findings = String::new();
        let result = self.all_stages(&mut findings).await;
        self.turn_to(None);
        let result = result.and(self.save()).and_then(|()| report::first_failure(&self.state));
        let answer = findings + &report::summary(&self.state, &self.claim.folder);
        let outcome = result.map_or_else(|error| Outcome::failed(&error), |()| Outcome::default());
        let usage = self.state.spent.usage.since(spent_before);
        Outcome { answer, usage, denied: self.denied, ..outcome }
    }

    async fn all_stages(&mut self, findings: &mut String) -> Result<()> {
        self.save()?;
        let scope = self.state.scope;
        if self.state.tasks.is_none() {
            let worktree = self.worktree(None);
            let result = match scope {
                Scope::Verify => self.verify_alone(&worktree, findings).await,
                _ => self.assess_and_plan(&worktree).await,
            };
            result.and(worktree.remove().await)?;
        }
        if scope.makes_branches() {
            self.work_on_tasks().await?;
            self.state.is_finished = self.state.tasks().iter().all(|task| task.is_finished);
        } else {
            self.state.is_finished = true;
        }
        Ok(())
    }

    /// Checks the base out and fetches its dependencies. Returns what went wrong with that.
    pub async fn prepare(&mut self, worktree: &Worktree) -> Result<Vec<String>> {
        self.check_limits()?;
        self.announce("prepare");
        let stopped = self.stopped();
        let mut troubles = tokio::select! {
            checked_out = self.check_out(worktree) => checked_out?,
            stop = stopped => bail!(stop),
        };
        let (role, install) =
            (Role { has_network: true, ..Role::default() }, self.state.toolchain.install.clone());
        let installed = self.run_commands(worktree, role, install).await?;
        troubles.extend(installed.iter().filter(|it| !it.has_passed()).map(|it| it.transcript()));
        for trouble in &troubles {
            self.warn(format!("going on without some dependencies: {}", report::gist(trouble)));
        }
        Ok(troubles)
    }

    async fn check_out(&self, worktree: &Worktree) -> Result<Vec<String>> {
        worktree.create().await?;
        if !worktree.top.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let upstream = Remote::upstream(&self.repository, &self.settings).await;
        let upstream = upstream.map_or_else(|| self.repository.name(), |remote| remote.url);
        let fetched = worktree.fetch_submodules(&upstream).await;
        Ok(fetched.err().map(|error| format!("{error:#}")).into_iter().collect())
    }

    async fn verify_alone(&mut self, worktree: &Worktree, findings: &mut String) -> Result<()> {
        // There is nothing to resume, however it ends.
        self.state.is_finished = true;
        ensure!(!self.state.standards.gates.is_empty(), report::NO_GATES);
        self.prepare(worktree).await?;
        let (runs, failed) = self.run_gates(worktree).await?;
        *findings = report::gates(&self.state.standards.gates, &runs) + "\n\n";
        findings.extend(failed.iter().map(|it| text::fenced("", &it.transcript()) + "\n\n"));
        ensure!(failed.is_empty(), "{} failed", text::counted(failed.len(), "required gate"));
        Ok(())
    }

    async fn assess_and_plan(&mut self, worktree: &Worktree) -> Result<()> {
        if self.state.assessment.is_none() && self.state.scope != Scope::Plan {
            self.prepare(worktree).await?;
            self.announce("assess");
            let prompt = prompts::assess(&self.state, &self.settings);
            let assessment =
                self.ask(worktree, Role::of(self.settings.steps.assess), prompt).await?;
            self.keep_document("assessment.md", &assessment)?;
            self.state.assessment = Some(assessment);
            self.save()?;
        } else {
            worktree.create().await?;
        }
        if self.state.scope == Scope::Assess { Ok(()) } else { self.plan(worktree).await }
    }

    async fn plan(&mut self, worktree: &Worktree) -> Result<()> {
        self.announce("plan");
        let subject = self.state.goal.as_ref().or(self.state.assessment.as_ref());
        let lessons = self.recall(subject.map_or("", String::as_str))?;
        let role =
            Role { schema: Some(prompts::plan_schema()), ..Role::of(self.settings.steps.plan) };
        let answer =
            self.ask(worktree, role, prompts::plan(&self.state, &lessons, &self.settings)).await?;
        let plan: Value = serde_json::from_str(&answer)?;
        let mut tasks = Task::all_in(&Fields::new(&plan, "the plan".as_ref(), &self.host)?)?;
        tasks.truncate(self.settings.budget.tasks);
        self.claim.write("tasks.json", &serde_json::to_string_pretty(&tasks)?)?;
        self.state.plan(tasks);
        self.keep_document("plan.md", &report::plan(&self.state))?;
        self.save()
    }

    fn keep_document(&self, name: &str, text: &str) -> Result<()> {
        self.claim.write(name, text)?;
        self.claim.write(&format!("../latest_{name}"), text).map(drop)
    }

    /// What earlier runs in this repository have learnt that bears on `subject`.
    pub fn recall(&self, subject: &str) -> Result<Vec<Experience>> {
        let mut all = experience::newest_first(&self.settings, &self.host)?;
        all.retain(|it| it.repository.is_empty() || it.repository == self.state.repository);
        Ok(experience::best_for(subject, all).into_iter().take(RECALLED).collect())
    }

    async fn work_on_tasks(&mut self) -> Result<()> {
        let (count, limit) = (self.state.tasks().len(), self.settings.budget.tasks);
        if count > 0 && self.state.scope == Scope::Whole && self.state.standards.gates.is_empty() {
            self.warn(format!("the work will not be checked, as {}", report::NO_GATES));
        }
        let waiting: Vec<_> =
            (0..count).filter(|index| !self.state.tasks()[*index].is_finished).collect();
        for index in waiting.iter().copied().take(limit) {
            if self.task(index).verdict.is_none() {
                self.check_limits()?;
            }
            self.turn_to(Some(index));
            self.work_on(index).await?;
            self.turn_to(None);
        }
        let message = format!("max_tasks_per_session is {limit}, and more tasks are waiting");
        ensure!(waiting.len() <= limit, Stop::new(StopReason::MaxIterations, message));
        self.learn().await
    }

    async fn work_on(&mut self, index: usize) -> Result<()> {
        if self.task(index).verdict.is_none() {
            self.build(index).await?;
        }
        self.commit(index).await?;
        let published = self.publish(index).await;
        let task = self.task(index);
        task.is_finished = published.is_ok();
        if task.verdict == Some(StopReason::Done) {
            task.error = published.as_ref().err().map(|error| format!("{error:#}"));
        }
        self.claim.write(&report::file_name(index), &report::of_task(&self.state, index))?;
        experience::record(&self.settings, &[Experience::of_task(&self.state, index)])?;
        self.save()?;
        ensure!(!self.host.cancel.is_cancelled(), Stop::interrupted());
        Ok(())
    }

    /// Lessons are worth no failure, and no money beyond the limit.
    async fn learn(&mut self) -> Result<()> {
        let is_due = self.state.scope == Scope::Whole && !self.state.has_learnt;
        if !is_due || self.state.tasks().is_empty() || self.check_limits().is_err() {
            return Ok(());
        }
        self.announce("learn");
        // It needs no files, only a folder to be in.
        let empty = self.worktree(None);
        create_private_folder(&empty.top)?;
        let role =
            Role { schema: Some(prompts::lessons_schema()), ..Role::of(self.settings.steps.learn) };
        let answer = self.ask(&empty, role, prompts::learn(&self.state, &self.settings)).await;
        empty.remove().await?;
        ensure!(!self.host.cancel.is_cancelled(), Stop::interrupted());
        match answer.and_then(|answer| Experience::lessons(&self.state, &answer)) {
            Ok(lessons) => experience::record(&self.settings, &lessons)?,
            Err(error) => self.warn(format!("no lessons were recorded: {error:#}")),
        }
        self.state.has_learnt = true;
        Ok(())
    }
}
