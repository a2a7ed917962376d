//! From a task's tree to a commit, a branch, a push and a pull request. Each step is saved before
//! the next can be seen from outside, so none is done twice.

use anyhow::{Context, Result};

use super::forge::{Forge, PullRequest};
use super::remote::Remote;
use super::report;
use super::repository::Repository;
use super::run::Run;
use super::settings::Settings;
use crate::protocol::StopReason;

/// Where a run publishes.
pub struct Outlet {
    pub remote: Remote,
    pub forge: Option<Forge>,
}

impl Outlet {
    pub async fn named(name: &str, repository: &Repository, settings: &Settings) -> Result<Self> {
        let upstream = Remote::upstream(repository, settings).await.map(|upstream| upstream.url);
        // One `config.yaml` serves every repository, and only this one's work belongs in that fork.
        let fork = || {
            let (owner, name) =
                settings.git.fork_owner.as_ref().zip(settings.git.upstream_repo.as_ref())?;
            let is_its_fork =
                upstream.as_ref()?.trim_end_matches(".git").ends_with(&format!("/{name}"));
            let url = format!("https://gitcode.com/{owner}/{name}.git");
            is_its_fork.then(|| Remote::at(url, repository, settings))
        };
        let remote = Remote::named(name, repository, settings).await.or_else(fork);
        let remote = remote.with_context(|| {
            let file = settings.file.display();
            format!(
                "git.remote in {file} names no remote of this repository; add it, or use --no-push"
            )
        })?;
        Ok(Self { forge: Forge::of(&remote.url, upstream.as_deref(), settings)?, remote })
    }
}

impl Run {
    /// Work that failed gets a branch too, for a person to take up.
    pub async fn commit(&mut self, index: usize) -> Result<()> {
        let Some(tree) = self.task(index).tree.clone() else { return Ok(()) };
        let files = self.repository.changes(&self.state.base.commit, &tree).await?;
        if files.is_empty() || self.task(index).has_branch {
            return Ok(());
        }
        self.announce("commit");
        self.task(index).receipt.files = files;
        let task = &self.state.tasks()[index];
        let (branch, commit) = match task.branch.clone().zip(task.commit.clone()) {
            Some((branch, commit)) if self.repository.is_free_for(&branch, &commit).await => {
                (branch, commit)
            }
            _ => self.name_and_commit(index, &tree).await?,
        };
        let task = self.task(index);
        (task.branch, task.commit) = (Some(branch.clone()), Some(commit.clone()));
        self.save()?;
        self.repository.create_branch(&branch, &commit).await?;
        self.task(index).has_branch = true;
        self.save()
    }

    async fn name_and_commit(&self, index: usize, tree: &str) -> Result<(String, String)> {
        let (task, repository) = (&self.state.tasks()[index], &self.repository);
        let mut elsewhere = String::new();
        if let Some(outlet) =
            self.outlet.as_ref().filter(|_| task.verdict == Some(StopReason::Done))
        {
            // If the remote does not answer, the push will say so.
            let listed = self.host.unless_cancelled(outlet.remote.own_branches()).await;
            elsewhere = listed.unwrap_or_default();
        }
        let message = self
            .host
            .config
            .secrets()?
            .mask(&report::commit_message(&self.state, index))
            .into_owned();
        let commit = repository.commit(tree, &self.state.base.commit, &message, &self.settings.git);
        Ok((repository.free_branch(&task.task.slug(), &elsewhere).await?, commit.await?))
    }

    pub async fn publish(&mut self, index: usize) -> Result<()> {
        let (outlet, host) = (self.outlet.clone(), self.host.clone());
        let task = self.task(index);
        let passed = task.branch.clone().zip(task.commit.clone());
        let passed = passed.filter(|_| task.verdict == Some(StopReason::Done));
        let Some((outlet, (branch, commit))) = outlet.zip(passed) else { return Ok(()) };
        self.announce("publish");
        if !self.task(index).is_pushed {
            host.unless_cancelled(outlet.remote.push(&commit, &branch)).await?;
            self.task(index).is_pushed = true;
        }
        let Some(forge) = &outlet.forge else { return Ok(()) };
        let has_asked = std::mem::replace(&mut self.task(index).has_asked_forge, true);
        self.save()?;
        let secrets = host.config.secrets()?;
        let pull = PullRequest {
            title: secrets.mask(&self.state.tasks()[index].task.title()).into(),
            body: secrets.mask(&report::pull_request(&self.state, index)).into(),
            branch: &branch,
            commit: &commit,
            base: &self.state.base.branch,
        };
        let opening = async {
            match if has_asked { forge.find(&pull).await? } else { None } {
                Some(link) => Ok(link),
                None => forge.open(&pull).await,
            }
        };
        let link = host.unless_cancelled(opening).await?;
        self.task(index).pull_request = Some(link);
        Ok(())
    }
}
