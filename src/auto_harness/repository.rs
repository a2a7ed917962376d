//! The user's repository. Git runs unconfined here, so it is never pointed at a worktree that the
//! model has had: all that it gets from one is objects. It gains those and new branches, no more.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Host;
use super::git::Git;
use super::remote;
use super::settings::{GitSettings, Settings};
use crate::os::files::{create_private_folder, real_path};
use crate::protocol::{ChangeKind, FileChange};

pub const BRANCH_FOLDER: &str = "auto-harness";

pub struct Repository {
    /// Of the user's checkout.
    pub top: PathBuf,
    /// Where the project is below `top`: empty, or ending in a slash.
    pub folder: String,
    /// The one that all its checkouts share.
    pub git_folder: PathBuf,
    pub git: Git,
}

impl Repository {
    /// `local_repo`, else the one around the working directory, else a clone of `repo_url`.
    pub async fn find(settings: &Settings, host: &Host) -> Result<Self> {
        let git = Git::new(&host.config)?;
        if let Some(folder) = &settings.local_repo {
            let unusable = || format!("cannot use local_repo from {}", settings.file.display());
            ensure!(folder.is_dir(), "{}: {} is no folder", unusable(), folder.display());
            return Self::around(&git, folder).await.with_context(unusable);
        }
        match (Self::around(&git, &host.config.places.project_root).await, &settings.repo_url) {
            (Err(_), Some(url)) => {
                Self::around(&git, &clone(&git, url, settings, host).await?).await
            }
            (found, _) => found.context("auto-harness must be started in a git repository"),
        }
    }

    async fn around(git: &Git, folder: &Path) -> Result<Self> {
        let question = ["rev-parse", "--show-toplevel", "--git-common-dir", "--show-prefix"];
        let answer = git.at(folder).run(&question).await?;
        let mut lines = answer.lines();
        let mut path = || real_path(&folder.join(lines.next().unwrap_or_default()));
        let (top, git_folder) = (path(), path());
        let folder = lines.next().unwrap_or_default().into();
        Ok(Self { git: git.at(&top), top, folder, git_folder })
    }

    /// The same from each of its checkouts.
    pub fn name(&self) -> String {
        let main = self.git_folder.parent().filter(|_| self.git_folder.ends_with(".git"));
        main.unwrap_or(&self.git_folder).display().to_string()
    }

    pub async fn commit_at(&self, name: &str) -> Option<String> {
        self.git.find(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).await
    }

    pub async fn changes(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
        let list = async |form| {
            self.git.run(&["diff-tree", "-r", "-z", "--no-renames", form, from, to]).await
        };
        let (kinds, counts) = (list("--name-status").await?, list("--numstat").await?);
        let change = |(kind, counts): (&str, &str)| {
            let mut fields = counts.splitn(3, '\t');
            // A binary file has dashes for counts.
            let mut count = || fields.next().and_then(|count| count.parse().ok()).unwrap_or(0);
            let (added, removed) = (count(), count());
            let kind = match kind {
                "A" => ChangeKind::Added,
                "D" => ChangeKind::Deleted,
                _ => ChangeKind::Changed,
            };
            FileChange { path: fields.next().unwrap_or_default().into(), kind, added, removed }
        };
        Ok(kinds.split('\0').step_by(2).zip(counts.split_terminator('\0')).map(change).collect())
    }

    pub async fn diff(&self, from: &str, to: &str) -> Result<String> {
        self.git.run(&["diff-tree", "-r", "--patch", from, to]).await
    }

    /// Makes a commit that no branch has yet.
    pub async fn commit(
        &self,
        tree: &str,
        parent: &str,
        message: &str,
        settings: &GitSettings,
    ) -> Result<String> {
        let mut git = self.git.clone();
        let identity = [
            ("NAME", "user.name", &settings.user_name, "auto-harness"),
            ("EMAIL", "user.email", &settings.user_email, "auto-harness@localhost"),
        ];
        for (variable, key, chosen, fallback) in identity {
            if let Some(chosen) = chosen {
                git = git.with_variable(&format!("GIT_AUTHOR_{variable}"), chosen);
                git = git.with_variable(&format!("GIT_COMMITTER_{variable}"), chosen);
            } else if git.find(&["config", key]).await.is_none() {
                git = git.with_setting(key, fallback);
            }
        }
        let commit = git.feed(&["commit-tree", tree, "-p", parent], message.as_bytes()).await?;
        Ok(String::from_utf8(commit)?.trim().into())
    }

    /// A name that no branch has, here or among the refs `elsewhere`.
    pub async fn free_branch(&self, slug: &str, elsewhere: &str) -> Result<String> {
        let here = self.git.run(&["for-each-ref", "--format=%(refname)"]).await?;
        let is_taken = |name: &str| {
            let (whole, folder) = (format!("/{name}"), format!("/{name}/"));
            here.lines()
                .chain(elsewhere.lines())
                .any(|it| it.ends_with(&whole) || it.contains(&folder))
        };
        let first = format!("{BRANCH_FOLDER}/{slug}");
        let mut names = [first.clone()].into_iter().chain((2..).map(|n| format!("{first}-{n}")));
        names.find(|name| !is_taken(name)).context("no name is free")
    }

    pub async fn is_free_for(&self, branch: &str, commit: &str) -> bool {
        self.commit_at(&format!("refs/heads/{branch}")).await.is_none_or(|there| there == commit)
    }

    /// Never moves one that is there.
    pub async fn create_branch(&self, name: &str, commit: &str) -> Result<()> {
        let name = format!("refs/heads/{name}");
        if self.commit_at(&name).await.as_deref() != Some(commit) {
            self.git.run(&["update-ref", "-m", "auto-harness", &name, commit, ""]).await?;
        }
        Ok(())
    }
}

async fn clone(git: &Git, url: &str, settings: &Settings, host: &Host) -> Result<PathBuf> {
    let (clones, name) = (settings.folder.join("repo"), blake3::hash(url.as_bytes()).to_hex());
    let folder = clones.join(&name[..12]);
    if !folder.exists() {
        create_private_folder(&clones)?;
        let draft = tempfile::tempdir_in(&clones)?;
        let git = remote::logged_in(git.at(draft.path()), url, settings);
        host.unless_cancelled(git.run(&["clone", "--quiet", "--", url, "."])).await?;
        std::fs::rename(draft.path(), &folder)?;
    }
    Ok(folder)
}
