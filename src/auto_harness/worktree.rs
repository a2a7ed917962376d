//! A checkout for the model to work in.
//!
//! Its `.git` is a repository of its own that borrows the user's objects. One made by `git worktree
//! add` would share the user's branches and stash, which the model's git commands could then change.
//! Nothing here reads that `.git` once the model has had it: the work is recorded through an index
//! of our own, by a git in the sandbox, and reaches the user's repository as a pack of objects.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Host;
use super::git::Git;
use super::repository::Repository;
use crate::config::Places;
use crate::os::files::{create_private_folder, real_path, write_private};
use crate::os::sandbox::{Access, reclaim};
use crate::permission::Zones;

/// What tools leave behind, for a project that does not ignore it.
const LITTER: &str = "__pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ *.egg-info/ .venv/ \
    node_modules/ /target/";

pub struct Worktree {
    pub top: PathBuf,
    /// Our index, the objects not yet handed over, and the list of by-products.
    scratch: PathBuf,
    base: String,
    /// In the user's repository.
    home: Git,
    git_folder: PathBuf,
    host: Host,
}

pub struct Snapshot {
    pub tree: String,
    /// Repositories inside the worktree whose changes the tree cannot hold.
    pub strays: Vec<String>,
}

impl Worktree {
    /// Only names it.
    pub fn at(top: &Path, scratch: &Path, base: &str, of: &Repository, host: &Host) -> Self {
        Self {
            top: real_path(top),
            scratch: real_path(scratch),
            base: base.into(),
            home: of.git.clone(),
            git_folder: of.git_folder.clone(),
            host: host.clone(),
        }
    }

    /// The whole checkout is the project, and commands run in `folder` if it has that.
    pub fn places(&self, folder: &str) -> Places {
        let cwd = Some(real_path(&self.top.join(folder)));
        let cwd = cwd.filter(|cwd| cwd.is_dir() && cwd.starts_with(&self.top));
        let (cwd, project_root) = (cwd.unwrap_or_else(|| self.top.clone()), self.top.clone());
        Places { cwd, project_root, ..self.host.config.places.clone() }
    }

    pub async fn create(&self) -> Result<()> {
        self.remove().await?;
        create_private_folder(&self.top)?;
        let (own, source) = (self.home.at(&self.top), self.git_folder.to_string_lossy());
        let clone =
            ["clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--template="];
        own.run(&[&clone[..], &["--", &source, "."]].concat()).await?;
        own.run(&["remote", "remove", "origin"]).await?;
        // A clone of a shallow repository has not borrowed.
        self.borrow_objects(&self.top.join(".git"))?;
        self.borrow_objects(&self.scratch)?;
        own.run(&["update-ref", "--no-deref", "HEAD", &self.base]).await?;
        self.with_our_index().run(&["read-tree", "--reset", "-u", &self.base]).await?;
        fs::copy(self.scratch.join("index"), self.top.join(".git/index"))?;
        Ok(())
    }

    /// Only before the model has had the worktree. Relative addresses start from `upstream`.
    pub async fn fetch_submodules(&self, upstream: &str) -> Result<()> {
        let own = self.home.at(&self.top).with_setting("remote.origin.url", upstream);
        own.run(&["submodule", "--quiet", "update", "--init", "--recursive"]).await.map(drop)
    }

    fn borrow_objects(&self, git_folder: &Path) -> io::Result<()> {
        let lender = self.git_folder.join("objects");
        write_private(
            &git_folder.join("objects/info/alternates"),
            lender.as_os_str().as_encoded_bytes(),
        )
    }

    fn with_our_index(&self) -> Git {
        (self.home.at(&self.top))
            .with_variable("GIT_DIR", &self.git_folder)
            .with_variable("GIT_WORK_TREE", &self.top)
            .with_variable("GIT_INDEX_FILE", self.scratch.join("index"))
    }

    /// The model's `.gitattributes` can pick any of the user's filters, which may run its scripts.
    fn confined(&self, access: Access) -> Result<Git> {
        let flags = [("addDirs".into(), serde_json::Value::Null)].into_iter().collect();
        let config = Arc::new(self.host.config.moved_to(self.places(""), flags));
        let mut policy = Zones::new(config, &mut Vec::new())?.reading_policy();
        policy.set(&self.top, access);
        policy.set(&self.git_folder, Access::Read);
        policy.set(&self.scratch, Access::Write);
        let git = self.with_our_index().confined(policy);
        Ok(git.with_variable("GIT_OBJECT_DIRECTORY", self.scratch.join("objects")))
    }

    /// Makes the files those of `tree`. Any that git does not track stay.
    pub async fn restore(&self, tree: &str) -> Result<()> {
        self.confined(Access::Write)?.run(&["read-tree", "--reset", "-u", tree]).await.map(drop)
    }

    /// What has appeared since the last snapshot, such as a lock file or a coverage report, was
    /// made by an install or a gate. It stays out of later ones.
    pub async fn note_by_products(&self) -> Result<()> {
        let names = untracked(&self.confined(Access::Read)?).await?;
        Ok(write_private(&self.by_products(), &names)?)
    }

    fn by_products(&self) -> PathBuf {
        self.scratch.join("by-products")
    }

    /// Whether it was set up to the end, so that what differs in it is the model's work.
    pub fn is_ready(&self) -> bool {
        self.by_products().exists() && self.top.exists()
    }

    /// The tree is in the user's repository by the time this returns.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.borrow_objects(&self.scratch)?;
        // What a git that was killed leaves.
        let _ = fs::remove_file(self.scratch.join("index.lock"));
        let git = self.confined(Access::Read)?;
        git.run(&["read-tree", "--reset", &self.base]).await?;
        git.run(&["add", "--update"]).await?;
        let (untracked, by_products) =
            (untracked(&git).await?, fs::read(self.by_products()).unwrap_or_default());
        let by_products: HashSet<_> = names(&by_products).collect();
        let new = names(&untracked).filter(|name| !by_products.contains(name));
        let (strays, new): (Vec<_>, Vec<_>) = new.partition(|name| name.ends_with(b"/\0"));
        git.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], &new.concat()).await?;
        let tree = git.run(&["write-tree"]).await?;
        let wanted = format!("{tree}\n^{}^{{tree}}\n", self.base);
        let pack =
            git.feed(&["pack-objects", "-q", "--revs", "--stdout"], wanted.as_bytes()).await?;
        self.home.feed(&["unpack-objects", "-q", "--strict"], &pack).await?;
        let submodules =
            ["diff-files", "--name-only", "-z", "--diff-filter=M", "--ignore-submodules=untracked"];
        let strays =
            String::from_utf8_lossy(&strays.concat()).into_owned() + &git.run(&submodules).await?;
        let strays = strays.split_terminator('\0').filter(|name| self.top.join(name).is_dir());
        Ok(Snapshot { tree, strays: strays.map(Into::into).collect() })
    }

    pub async fn remove(&self) -> Result<()> {
        // The scratch folder goes first, so that what is left half removed does not look ready.
        let folders = [self.scratch.clone(), self.top.clone()];
        let removing = move || folders.iter().try_for_each(|folder| remove_folder(folder));
        let removed = tokio::task::spawn_blocking(removing).await?;
        removed.with_context(|| format!("cannot remove {}", self.top.display()))
    }
}

async fn untracked(git: &Git) -> Result<Vec<u8>> {
    let litter = LITTER.split(' ').flat_map(|pattern| ["--exclude", pattern]);
    let list = ["ls-files", "--others", "--exclude-standard", "-z"].into_iter().chain(litter);
    git.feed(&list.collect::<Vec<_>>(), &[]).await
}

/// Each with the NUL that ends it.
fn names(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split_inclusive(|byte| *byte == 0)
}

pub fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let mut unseen = vec![folder.to_owned()];
            while let Some(folder) = unseen.pop() {
                reclaim(&folder);
                let entries = folder.read_dir()?.flatten();
                let inner = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
                unseen.extend(inner.map(|entry| entry.path()));
            }
            fs::remove_dir_all(folder)
        }
        other => other,
    }
}
