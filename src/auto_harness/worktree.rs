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
use serde_json::json;

use super::Host;
use super::git::Git;
use super::litter::Litter;
use super::repository::Repository;
use crate::config::Places;
use crate::os::files::{create_private_folder, real_path, write_private};
use crate::os::metadata::name_from_bytes;
use crate::os::sandbox::{Access, Policy, changed_at, reclaim};
use crate::permission::Zones;

#[derive(Clone)]
pub struct Worktree {
    pub top: PathBuf,
    /// Our index, the objects not yet handed over, and the lists of by-products.
    scratch: PathBuf,
    base: String,
    /// In the user's repository.
    home: Git,
    checkout: PathBuf,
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
            checkout: of.top.clone(),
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
        let (own, own_folder) = (self.home.at(&self.top), self.top.join(".git"));
        let format = self.home.run(&["rev-parse", "--show-object-format"]).await?;
        own.run(&["init", "--quiet", "--template=", "--object-format", &format]).await?;
        self.borrow_objects(&own_folder)?;
        // The sandbox can fence off only a folder that is there.
        fs::create_dir(own_folder.join("hooks"))?;
        if self.git_folder.join("shallow").exists() {
            fs::copy(self.git_folder.join("shallow"), own_folder.join("shallow"))?;
        }
        // Many builds take their version from the tags.
        let tags = ["for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags"];
        let head = format!("option no-deref\nupdate HEAD {}\n", self.base);
        let refs = [self.home.feed(&tags, &[]).await?, head.into()].concat();
        own.feed(&["update-ref", "--stdin"], &refs).await?;
        create_private_folder(&self.scratch)?;
        self.with_our_index().run(&["read-tree", "--reset", "-u", &self.base]).await?;
        fs::copy(self.scratch.join("index"), own_folder.join("index"))?;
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
        self.borrow_objects(&self.scratch)?;
        let flags = [("addDirs".into(), serde_json::Value::Null)].into_iter().collect();
        let config = Arc::new(self.host.config.moved_to(self.places(""), flags));
        let mut policy = Zones::new(config, &mut Vec::new())?.reading_policy();
        self.shield_checkout(&mut policy);
        policy.set(&self.top, access);
        // Git LFS keeps a file's content there, under its hash.
        policy.set(self.git_folder.join("lfs"), Access::Write);
        policy.set(&self.scratch, Access::Write);
        let git = self.with_our_index().confined(policy);
        Ok(git.with_variable("GIT_OBJECT_DIRECTORY", self.scratch.join("objects")))
    }

    /// The user's checkout may lie in a temporary folder, where any command can write.
    pub fn shield_checkout(&self, policy: &mut Policy) {
        for folder in [&self.checkout, &self.git_folder] {
            if policy.access(folder) == Access::Write {
                policy.set(folder, Access::Read);
            }
        }
    }

    /// Makes the files those of `tree`. Any that git does not track stay.
    pub async fn restore(&self, tree: &str) -> Result<()> {
        self.confined(Access::Write)?.run(&["read-tree", "--reset", "-u", tree]).await.map(drop)
    }

    /// What the install has made is not committed, but is there for the gates, as in any clone.
    pub async fn note_installed(&self) -> Result<()> {
        self.note_by_products().await?;
        Ok(fs::copy(self.by_products(), self.installed()).map(drop)?)
    }

    /// What has appeared since the last snapshot, such as a lock file or a coverage report, was
    /// made by an install or a gate. It stays out of later ones, unless the model changes it.
    pub async fn note_by_products(&self) -> Result<()> {
        let names = self.untracked(&self.confined(Access::Read)?, &[]).await?;
        Ok(write_private(&self.by_products(), &names)?)
    }

    fn unchanged_by_products(&self) -> Vec<u8> {
        let noted = changed_at(&self.by_products());
        let list = fs::read(self.by_products()).unwrap_or_default();
        let is_unchanged = |name: &&[u8]| {
            is_repository(name) || changed_at(&self.top.join(path_of(name))) <= noted
        };
        names_in(&list).filter(is_unchanged).flatten().copied().collect()
    }

    /// Removes what is neither in the last snapshot nor installed: what git ignores, and what
    /// earlier gates have made. Gates that passed thanks to such a file would fail on the commit.
    pub async fn remove_uncommitted(&self) -> Result<Vec<String>> {
        let untracked = self.untracked(&self.confined(Access::Read)?, &[]).await?;
        let mut removed = Vec::new();
        for name in without(&untracked, &fs::read(self.installed())?) {
            let (path, shown) = (self.top.join(path_of(name)), path_of(name).display().to_string());
            let result =
                if is_repository(name) { remove_folder(&path) } else { fs::remove_file(path) };
            removed.extend(result.ok().map(|()| shown));
        }
        Ok(removed)
    }

    fn by_products(&self) -> PathBuf {
        self.scratch.join("by-products")
    }

    fn installed(&self) -> PathBuf {
        self.scratch.join("installed")
    }

    /// Makes a folder for `PYTHONPATH` that turns imports from the checkout to the worktree.
    pub fn write_import_hook(&self) -> Result<PathBuf> {
        let folder = self.scratch.join("python");
        let folders = json!([self.checkout.to_string_lossy(), self.top.to_string_lossy()]);
        let hook = include_str!("sitecustomize.py")
            .replace(r#"["CHECKOUT", "WORKTREE"]"#, &folders.to_string());
        write_private(&folder.join("sitecustomize.py"), hook.as_bytes())?;
        Ok(folder)
    }

    /// Whether it was set up to the end, so that what differs in it is the model's work.
    pub fn is_ready(&self) -> bool {
        self.by_products().exists() && self.top.exists()
    }

    /// The tree is in the user's repository by the time this returns.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        // What a git that was killed leaves.
        let _ = fs::remove_file(self.scratch.join("index.lock"));
        let git = self.confined(Access::Read)?;
        git.run(&["read-tree", "--reset", &self.base]).await?;
        git.run(&["add", "--update"]).await?;
        let untracked = self.untracked(&git, &["--exclude-standard"]).await?;
        let new = without(&untracked, &self.unchanged_by_products()).into_iter();
        let (strays, new): (Vec<_>, Vec<_>) = new.partition(|name| is_repository(name));
        git.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], &new.concat()).await?;
        let tree = git.run(&["write-tree"]).await?;
        self.hand_over(&git, &tree).await?;
        let mut strays = String::from_utf8_lossy(&strays.concat()).into_owned();
        // What `add` could not take in is a submodule with changes.
        strays +=
            &git.run(&["diff-files", "--name-only", "-z", "--ignore-submodules=untracked"]).await?;
        let strays = strays.split_terminator('\0').filter(|name| self.top.join(name).is_dir());
        Ok(Snapshot { tree, strays: strays.map(Into::into).collect() })
    }

    /// Without the litter.
    async fn untracked(&self, git: &Git, options: &[&str]) -> Result<Vec<u8>> {
        let folders =
            git.feed(&["ls-tree", "-r", "-d", "--name-only", "-z", &self.base], &[]).await?;
        let litter =
            Litter { top: &self.top, tracked_folders: names_in(&folders).map(path_of).collect() };
        let list = git.feed(&[&["ls-files", "--others", "-z"], options].concat(), &[]).await?;
        Ok(names_in(&list)
            .filter(|name| !litter.covers(&path_of(name)))
            .flatten()
            .copied()
            .collect())
    }

    async fn hand_over(&self, confined: &Git, tree: &str) -> Result<()> {
        let wanted = format!("{tree}\n^{}^{{tree}}\n", self.base);
        let pack = ["pack-objects", "-q", "--revs", "--stdout"];
        let pack = confined.feed(&pack, wanted.as_bytes()).await?;
        self.home.feed(&["unpack-objects", "-q", "--strict"], &pack).await.map(drop)
    }

    pub async fn remove(&self) -> Result<()> {
        // The scratch folder goes first, so that what is left half removed does not look ready.
        let folders = [self.scratch.clone(), self.top.clone()];
        let removing = move || folders.iter().try_for_each(|folder| remove_folder(folder));
        let removed = tokio::task::spawn_blocking(removing).await?;
        removed.with_context(|| format!("cannot remove {}", self.top.display()))
    }
}

/// Each with the NUL that ends it.
fn names_in(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split_inclusive(|byte| *byte == 0)
}

fn path_of(name: &[u8]) -> PathBuf {
    name_from_bytes(name.strip_suffix(b"\0").unwrap_or(name)).into()
}

/// Git lists one as a folder, and not what is in it.
fn is_repository(name: &[u8]) -> bool {
    name.ends_with(b"/\0")
}

fn without<'a>(list: &'a [u8], others: &[u8]) -> Vec<&'a [u8]> {
    let others: HashSet<_> = names_in(others).collect();
    names_in(list).filter(|name| !others.contains(name)).collect()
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
