//! One task's tries: implement, judge, and go back with what is wrong. In the second phase a
//! reviewer adds advice. Only the gates can end it well.

use anyhow::{Result, bail, ensure};

use super::prompts;
use super::report;
use super::run::Run;
use super::stage::Role;
use super::state::{Progress, Scope};
use super::worktree::Worktree;
use crate::protocol::{ChangeKind, CommandRun, FileChange, Stop, StopReason, UserMessage};
use crate::rails::verify::{self, Check};
use crate::session::Session;
use crate::text;

/// How many paths a message names.
const MAX_NAMED: usize = 10;

/// After so many tries in a row that change nothing, the implementer is stuck. That is how a gate
/// looks that cannot pass here, and more of the same would only cost money.
const IDLE_UNTIL_REVIEW: u32 = 3;
const IDLE_UNTIL_GIVING_UP: u32 = 5;

/// Why a try does not pass.
struct Fault {
    summary: String,
    /// For the implementer.
    objections: Vec<String>,
}

#[derive(PartialEq, Eq)]
enum Next {
    Retry,
    Review,
    GiveUp,
}

impl Progress {
    fn next_step(&self, [alone, reviewed]: [u32; 2]) -> Next {
        let (is_in_phase_2, has_reviews_left) = (self.tries > alone, self.reviews < reviewed);
        if self.idle_tries >= IDLE_UNTIL_GIVING_UP || is_in_phase_2 && !has_reviews_left {
            Next::GiveUp
        } else if has_reviews_left && (is_in_phase_2 || self.idle_tries >= IDLE_UNTIL_REVIEW) {
            Next::Review
        } else {
            Next::Retry
        }
    }

    /// Keeps the work of a try that was cut short.
    pub async fn salvage(&mut self, worktree: &Worktree) -> Result<()> {
        if worktree.is_ready() && !self.awaits_gates {
            self.tree = Some(worktree.snapshot().await?.tree);
            // Those were of an earlier tree.
            self.receipt.checks.clear();
        }
        Ok(())
    }
}

/// What a task's tries share.
struct Bench {
    index: usize,
    worktree: Worktree,
    /// What went wrong with fetching the dependencies.
    troubles: Vec<String>,
    implementer: Option<Session>,
    /// The latest try has work in other repositories, which clearing up for the gates would destroy.
    has_strays: bool,
}

impl Bench {
    /// Its background jobs end with it.
    async fn dismiss_implementer(&mut self) {
        if let Some(session) = self.implementer.take() {
            session.close().await;
        }
    }
}

impl Run {
    /// Gives the task its verdict, or fails and leaves it to be resumed.
    pub async fn build(&mut self, index: usize) -> Result<()> {
        let worktree = self.worktree(Some(index));
        let mut bench =
            Bench { index, worktree, troubles: Vec::new(), implementer: None, has_strays: false };
        let result = self.keep_trying(&mut bench).await;
        bench.dismiss_implementer().await;
        if let Err(error) = self.task(index).salvage(&bench.worktree).await {
            self.warn(format!("cannot keep the latest work: {error:#}"));
        }
        let concluded = self.conclude(index, result);
        concluded.and(self.save()).and(bench.worktree.remove().await)
    }

    fn conclude(&mut self, index: usize, result: Result<()>) -> Result<()> {
        use StopReason::{Done, MaxCost, MaxTime, VerifyFailed};
        let (verdict, error) = match result.map_err(anyhow::Error::downcast::<Stop>) {
            Ok(()) => (Done, None),
            Err(Ok(Stop { reason: reason @ (MaxCost | MaxTime | VerifyFailed), message })) => {
                (reason, Some(message))
            }
            Err(Ok(stop)) => bail!(stop),
            Err(Err(error)) => return Err(error),
        };
        let task = self.task(index);
        (task.verdict, task.error) = (Some(verdict), error);
        Ok(())
    }

    async fn keep_trying(&mut self, bench: &mut Bench) -> Result<()> {
        let index = bench.index;
        bench.troubles = self.prepare(&bench.worktree).await?;
        let start = self.task(index).tree.clone().unwrap_or_else(|| self.state.base.commit.clone());
        bench.worktree.restore(&start).await?;
        bench.worktree.note_installed().await?;
        loop {
            if !self.task(index).awaits_gates {
                self.implement(bench).await?;
            }
            let Some(Fault { summary, mut objections }) = self.judge(bench).await? else {
                return self.take_in_gates_changes(bench).await;
            };
            let next = self.state.tasks()[index].next_step(self.settings.retries);
            if next == Next::Review {
                objections.extend(self.review(bench, &objections).await?);
                self.task(index).reviews += 1;
            }
            let task = self.task(index);
            task.objections = objections;
            ensure!(next != Next::GiveUp, failure(format!("{summary}, after try {}", task.tries)));
            task.awaits_gates = false;
            self.save()?;
        }
    }

    async fn implement(&mut self, bench: &mut Bench) -> Result<()> {
        self.announce("implement");
        let (mut session, prompt) = match bench.implementer.take() {
            Some(session) => {
                (session, UserMessage::from_program(prompts::retry(self.task(bench.index))))
            }
            None => self.summon_implementer(bench).await?,
        };
        let outcome = self.converse(&mut session, prompt).await;
        bench.implementer = Some(session);
        let outcome = outcome?;
        // They could change the files between the snapshot and the gates.
        if outcome.receipt.is_some_and(|receipt| !receipt.jobs.is_empty()) {
            bench.dismiss_implementer().await;
        }
        let snapshot = bench.worktree.snapshot().await?;
        let task = self.task(bench.index);
        task.objections = Vec::from_iter(outcome.error.as_deref().map(prompts::unfinished));
        bench.has_strays = !snapshot.strays.is_empty();
        if bench.has_strays {
            task.objections.push(prompts::strays(&text::some_of(&snapshot.strays, MAX_NAMED)));
        }
        task.idle_tries =
            if task.tree.as_ref() == Some(&snapshot.tree) { task.idle_tries + 1 } else { 0 };
        (task.tree, task.account) = (Some(snapshot.tree), outcome.answer);
        (task.tries, task.awaits_gates) = (task.tries + 1, true);
        task.receipt.checks.clear();
        self.save()
    }

    /// The conversation that the task has had so far, if that can be opened, and what to say in it.
    async fn summon_implementer(&mut self, bench: &Bench) -> Result<(Session, UserMessage)> {
        let (index, steps) = (bench.index, self.settings.steps.implement);
        if let conversation @ Some(_) = self.task(index).conversation.clone()
            && let Ok(session) =
                self.open(&bench.worktree, Role { conversation, ..Role::of(steps) }).await
        {
            return Ok((session, UserMessage::from_program(prompts::go_on(self.task(index)))));
        }
        let lessons = self.recall(&self.state.tasks()[index].task.in_full())?;
        let prompt =
            prompts::implement(&self.state, index, &bench.troubles, &lessons, &self.settings);
        let session = self.open(&bench.worktree, Role::of(steps)).await?;
        self.task(index).conversation = Some(session.id.clone());
        self.save()?;
        Ok((session, UserMessage::from_person(prompt)))
    }

    /// None if the latest try passes.
    async fn judge(&mut self, bench: &Bench) -> Result<Option<Fault>> {
        let tree = self.task(bench.index).tree.clone().unwrap_or_default();
        let changes = self.repository.changes(&self.state.base.commit, &tree).await?;
        let found = match self.touched_immutable(&changes)? {
            None if self.state.scope != Scope::Implement && !bench.has_strays => {
                self.red_gates(bench).await?
            }
            found => found,
        };
        let earlier = self.task(bench.index).objections.clone();
        Ok(match found {
            Some(found) => {
                Some(Fault { objections: [earlier, found.objections].concat(), ..found })
            }
            None if !earlier.is_empty() => {
                Some(Fault { summary: "the work is unfinished".into(), objections: earlier })
            }
            None if changes.is_empty() => bail!(failure("nothing was changed".into())),
            None => None,
        })
    }

    /// A gate may bring a tracked file up to date, such as a lock file. That joins work that has
    /// passed, if it passes too.
    async fn take_in_gates_changes(&mut self, bench: &Bench) -> Result<()> {
        if self.task(bench.index).receipt.checks.is_empty() {
            return Ok(());
        }
        let tree = bench.worktree.snapshot().await?.tree;
        let passed = self.task(bench.index).tree.clone().unwrap_or_default();
        let updates = self.repository.changes(&passed, &tree).await?;
        // What replaces a deleted file, such as a bundle with a new name, would not be committed.
        if updates.is_empty() || updates.iter().any(|it| matches!(it.kind, ChangeKind::Deleted)) {
            return Ok(());
        }
        let changes = self.repository.changes(&self.state.base.commit, &tree).await?;
        if changes.is_empty() || self.touched_immutable(&changes)?.is_some() {
            return Ok(());
        }
        bench.worktree.remove_uncommitted().await?;
        let (runs, failed) = self.run_gates(&bench.worktree).await?;
        if failed.is_empty() {
            let task = self.task(bench.index);
            (task.tree, task.receipt.checks) = (Some(tree), runs);
        }
        Ok(())
    }

    fn touched_immutable(&self, changes: &[FileChange]) -> Result<Option<Fault>> {
        let untouchable = self.state.standards.untouchable()?;
        let paths = changes.iter().map(|change| change.path.clone());
        let touched: Vec<_> = paths.filter(|path| untouchable.is_match(path)).collect();
        let names = text::some_of(&touched, MAX_NAMED);
        Ok((!touched.is_empty()).then(|| Fault {
            summary: format!("immutable files are changed: {names}"),
            objections: vec![prompts::touched(&names, &self.state.base.commit)],
        }))
    }

    async fn red_gates(&mut self, bench: &Bench) -> Result<Option<Fault>> {
        let removed = bench.worktree.remove_uncommitted().await?;
        let (runs, failed) = self.run_gates(&bench.worktree).await?;
        self.task(bench.index).receipt.checks = runs;
        bench.worktree.note_by_products().await?;
        if let Some(unrun) = failed.iter().find(|check| check.run.exit_code.is_none()) {
            let gist = report::gist(&unrun.transcript());
            bail!(failure(format!("a gate did not run to its end: {gist}")));
        }
        let mut objections = vec![verify::objection(&failed)];
        if !removed.is_empty() {
            objections.push(prompts::removed(&text::some_of(&removed, MAX_NAMED)));
        }
        let names: Vec<_> = failed.iter().map(|it| text::one_line(&it.run.command, 60)).collect();
        let summary = format!("`{}` fails", names.join("` and `"));
        Ok((!failed.is_empty()).then_some(Fault { summary, objections }))
    }

    /// How each gate ended, and the required ones that failed.
    pub async fn run_gates(
        &mut self,
        worktree: &Worktree,
    ) -> Result<(Vec<CommandRun>, Vec<Check>)> {
        self.announce("verify");
        let gates = self.state.standards.gates.clone();
        let commands = gates.iter().map(|gate| gate.command.clone()).collect();
        let checks = self.run_commands(worktree, Role::default(), commands).await?;
        let runs = checks.iter().map(|check| check.run.clone()).collect();
        let failed =
            checks.into_iter().zip(gates).filter(|(it, gate)| gate.required && !it.has_passed());
        Ok((runs, failed.map(|(check, _)| check).collect()))
    }

    async fn review(&mut self, bench: &Bench, objections: &[String]) -> Result<Option<String>> {
        self.announce("review");
        let task = &self.state.tasks()[bench.index];
        let (base, tree) = (&self.state.base.commit, task.tree.as_deref().unwrap_or_default());
        let prompt =
            prompts::review(&task.task, &self.repository.diff(base, tree).await?, objections);
        let advice = self.ask(&bench.worktree, Role::of(self.settings.steps.review), prompt).await;
        match advice {
            Err(error) if error.downcast_ref().is_some_and(is_out_of_steps) => Ok(None),
            advice => Ok(Some(prompts::advice(&advice?))),
        }
    }
}

fn is_out_of_steps(stop: &Stop) -> bool {
    matches!(stop.reason, StopReason::MaxIterations | StopReason::MaxTokens | StopReason::Loop)
}

fn failure(message: String) -> Stop {
    Stop::new(StopReason::VerifyFailed, message)
}
