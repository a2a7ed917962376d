//! A repository's remotes: finding the base on one, and pushing to one.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Host;
use super::git::Git;
use super::repository::{BRANCH_FOLDER, Repository};
use super::settings::Settings;

const LONGEST_LISTING: Duration = Duration::from_secs(30);
const LONGEST_TRANSFER: Duration = Duration::from_secs(600);
const USUAL_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// OpenJiuWen writes this into every `config.yaml`, but only its own repository has the branch.
const TEMPLATE_BRANCH: &str = "develop-auto-harness";

/// What every task of a run starts from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Base {
    pub branch: String,
    pub commit: String,
}

pub struct Remote {
    /// A URL, if the repository has no name for it.
    pub name: String,
    /// As the user wrote it.
    pub url: String,
    uses_lfs: bool,
    git: Git,
}

impl Remote {
    pub async fn named(name: &str, repository: &Repository, settings: &Settings) -> Option<Self> {
        let url = repository.git.find(&["config", "--get", &format!("remote.{name}.url")]).await?;
        Some(Self { name: name.into(), ..Self::at(url, repository, settings) })
    }

    pub fn at(url: String, repository: &Repository, settings: &Settings) -> Self {
        let git = logged_in(repository.git.clone(), &url, settings);
        let uses_lfs =
            repository.git_folder.join("lfs/objects").exists() && which::which("git-lfs").is_ok();
        Self { name: url.clone(), url, uses_lfs, git }
    }

    /// The one that the base comes from.
    pub async fn upstream(repository: &Repository, settings: &Settings) -> Option<Self> {
        let names = repository.git.find(&["remote"]).await?;
        let wanted = ["origin"].into_iter().chain(settings.git.remote.as_deref());
        let mut wanted = wanted.chain(names.lines());
        let name = wanted.find(|wanted| names.lines().any(|name| name == *wanted))?;
        Self::named(name, repository, settings).await
    }

    async fn call(&self, arguments: &[&str], limit: Duration) -> Result<String> {
        let answer = tokio::time::timeout(limit, self.git.run(arguments)).await;
        answer.ok().with_context(|| format!("{} took over {} s", self.name, limit.as_secs()))?
    }

    /// A line for each of auto-harness's branches there.
    pub async fn own_branches(&self) -> Result<String> {
        let pattern = format!("refs/heads/{BRANCH_FOLDER}/*");
        self.call(&["ls-remote", "--", &self.name, &pattern], LONGEST_LISTING).await
    }

    /// The empty lease lets it create the branch, but never move one.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<()> {
        if self.uses_lfs {
            // As the hook that is turned off would.
            self.call(&["lfs", "push", &self.name, commit], LONGEST_TRANSFER).await?;
        }
        let lease = format!("--force-with-lease=refs/heads/{branch}:");
        let what = format!("{commit}:refs/heads/{branch}");
        let push = ["push", "--quiet", "--no-follow-tags", &lease, "--", &self.name, &what];
        self.call(&push, LONGEST_TRANSFER).await.map(drop)
    }

    async fn default_branch(&self) -> Result<Option<String>> {
        let question = ["ls-remote", "--symref", "--", &self.name, "HEAD"];
        let listed = self.call(&question, LONGEST_LISTING).await?;
        let head = listed.lines().find_map(|line| line.strip_prefix("ref: refs/heads/"));
        Ok(head.and_then(|head| head.strip_suffix("\tHEAD")).map(Into::into))
    }

    /// The branch's newest commit, if it is there. No ref of the user's moves.
    async fn fetch(&self, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let listed = self.call(&["ls-remote", "--", &self.name, &name], LONGEST_LISTING).await?;
        let Some(commit) = listed.lines().find_map(|line| line.strip_suffix(&name)) else {
            return Ok(None);
        };
        let commit = commit.trim_end();
        if self.git.run(&["cat-file", "-e", commit]).await.is_err() {
            let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap="];
            self.call(&[&fetch[..], &["--", &self.name, &name]].concat(), LONGEST_TRANSFER).await?;
        }
        Ok(Some(commit.into()))
    }
}

/// With the token of the forge that `url` is on, if any, in a header for that origin alone.
pub fn logged_in(git: Git, url: &str, settings: &Settings) -> Git {
    let Ok(url) = Url::parse(url) else { return git };
    let fork_owner = settings.git.fork_owner.as_deref();
    let Some(login) = settings.accounts.iter().find_map(|it| it.git_login(&url, fork_owner)) else {
        return git;
    };
    let scope = format!("http.{}/", url.origin().ascii_serialization());
    let header = format!("Authorization: Basic {}", BASE64_STANDARD.encode(login));
    // The empty value drops a header that is set already, as in CI. Git would take ours along to
    // wherever it was redirected.
    git.with_setting(&format!("{scope}.extraHeader"), "")
        .with_setting(&format!("{scope}.extraHeader"), &header)
        .with_setting(&format!("{scope}.followRedirects"), "false")
}

/// Looks for a branch on the upstream remote, for as long as that answers, and in the repository.
struct Search<'a> {
    repository: &'a Repository,
    remote: Option<Remote>,
    is_online: bool,
    host: &'a Host,
}

impl Base {
    /// Commits that are only in the user's own branch count, unless a push would publish them.
    pub async fn find(
        repository: &Repository,
        pushes: bool,
        settings: &Settings,
        host: &Host,
    ) -> Result<Self> {
        let remote = Remote::upstream(repository, settings).await;
        let mut search = Search { repository, remote, is_online: true, host };
        if let Some(branch) = &settings.git.base_branch {
            if let Some(base) = search.base_on(branch, pushes).await {
                return Ok(base);
            }
            let (file, problem) = (settings.file.display(), format!("there is no branch {branch}"));
            ensure!(
                branch == TEMPLATE_BRANCH,
                "{problem}; change or remove git.base_branch in {file}"
            );
            host.warn(format!("{file}: ignoring git.base_branch, as {problem}"));
        }
        for branch in search.likely_defaults().await {
            if let Some(base) = search.base_on(&branch, pushes).await {
                return Ok(base);
            }
        }
        anyhow::bail!("this repository has no branch with a commit; commit something first")
    }
}

impl Search<'_> {
    fn unless_offline(&mut self, answer: Result<Option<String>>) -> Option<String> {
        answer.unwrap_or_else(|error| {
            self.host.warn(format!("going by what was fetched earlier: {error:#}"));
            self.is_online = false;
            None
        })
    }

    async fn likely_defaults(&mut self) -> Vec<String> {
        let (git, mut names) = (&self.repository.git, Vec::new());
        if let Some(remote) = &self.remote {
            let folder = format!("refs/remotes/{}/", remote.name);
            let known = git.find(&["symbolic-ref", "--quiet", &format!("{folder}HEAD")]).await;
            let answer = if self.is_online { remote.default_branch().await } else { Ok(None) };
            names.extend(self.unless_offline(answer));
            names.extend(known.and_then(|name| Some(name.strip_prefix(&folder)?.into())));
        }
        names.extend(USUAL_BRANCHES.map(String::from));
        names.extend(git.find(&["branch", "--show-current"]).await);
        names
    }

    async fn base_on(&mut self, branch: &str, pushes: bool) -> Option<Base> {
        let ours = self.repository.commit_at(&format!("refs/heads/{branch}")).await;
        let commit = match (ours, self.upstream_commit(branch).await) {
            (Some(ours), Some(theirs)) => self.choose(branch, ours, theirs, pushes).await,
            (ours, theirs) => ours.or(theirs)?,
        };
        Some(Base { branch: branch.into(), commit })
    }

    async fn upstream_commit(&mut self, branch: &str) -> Option<String> {
        let remote = self.remote.as_ref()?;
        let known = format!("refs/remotes/{}/{branch}", remote.name);
        let answer = if self.is_online { remote.fetch(branch).await } else { Ok(None) };
        match self.unless_offline(answer) {
            None if !self.is_online => self.repository.commit_at(&known).await,
            fetched => fetched,
        }
    }

    async fn choose(&self, branch: &str, ours: String, theirs: String, pushes: bool) -> String {
        let shared = self.repository.git.find(&["merge-base", &ours, &theirs]).await;
        if !pushes && shared.as_ref() == Some(&theirs) {
            return ours;
        }
        if shared != Some(ours) {
            self.host.warn(format!("the commits on {branch} that are not pushed are left out"));
        }
        theirs
    }
}
