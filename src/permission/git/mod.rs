//! The places in a repository from which git takes things to execute.

mod config;
mod foresight;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::io::AsyncReadExt;
use tokio::time::timeout;

pub(super) use self::config::is_harmless_change;
use self::config::settings;
pub use self::foresight::{guarded_paths, obstacle_to_git};
use super::Zones;
use crate::config::{git_folder_of, read_text};
use crate::os::files::real_path;
use crate::os::process::{Launch, Launcher};
use crate::os::sandbox::{Access, Policy, changed_at};
use crate::permission::shell::Script;

/// What counts in a git folder. `commondir` can point git at another folder's hooks and config.
const CONTROLS: [&str; 4] = ["config", "config.worktree", "hooks", "commondir"];
/// An unfinished rebase may hold `exec` lines, which whoever continues it would run.
const REBASE_STEPS: &str = "rebase-merge/git-rebase-todo";
const DEEPEST_NESTING: usize = 16;
const LONGEST_LISTING: Duration = Duration::from_secs(10);

pub struct Repository {
    work_tree: PathBuf,
    index: PathBuf,
    /// The git folder that all its work trees share, if it is there.
    common: Option<PathBuf>,
}

pub fn work_tree_around<'a>(folder: &'a Path, zones: &Zones) -> Option<&'a Path> {
    // A command may have made a `.git` in a temporary folder, to widen what git may write.
    let counts = |top: &&Path| *top == folder || !zones.is_temporary(top);
    let folders = folder.ancestors().take_while(|top| !zones.is_too_wide(top) && counts(top));
    folders.into_iter().find(|top| top.join(".git").symlink_metadata().is_ok())
}

impl Repository {
    pub(super) fn around(folder: &Path, zones: &Zones) -> Option<Self> {
        work_tree_around(folder, zones).map(Self::at)
    }

    fn at(work_tree: &Path) -> Self {
        let own = real_path(&git_folder_of(work_tree));
        let above = own.parent().filter(|parent| parent.ends_with("worktrees"));
        let common = above.and_then(Path::parent).unwrap_or(&own).to_owned();
        // A stranger's `.git` file may name any folder, and git is let write there.
        let is_genuine = own.join("HEAD").is_file() && common.join("objects").is_dir();
        Self {
            work_tree: work_tree.into(),
            index: own.join("index"),
            common: is_genuine.then_some(common),
        }
    }

    /// Its `.git`, the git folder, and the hooks and configuration that it keeps elsewhere.
    pub(super) fn everything(&self) -> Vec<PathBuf> {
        let own = [self.work_tree.join(".git")].into_iter().chain(self.common.clone());
        own.chain(self.controls_elsewhere()).collect()
    }

    fn controls_elsewhere(&self) -> Vec<PathBuf> {
        let mut places = Vec::new();
        let Some(common) = &self.common else { return places };
        let config = read_text(&common.join("config")).ok().flatten().unwrap_or_default();
        for (key, value) in settings(&config) {
            let base = match key.as_str() {
                "core.hookspath" => &self.work_tree,
                "include.path" | "includeif.path" => common,
                _ => continue,
            };
            let place = real_path(&base.join(value.trim_matches('"')));
            places.extend(Some(place).filter(|place| !self.work_tree.starts_with(place)));
        }
        places
    }
}

/// The repositories in and around the project, with their submodules.
#[derive(Default)]
pub struct Repositories {
    around_roots: Vec<Repository>,
    /// One for each of `work_trees`.
    all: Vec<Repository>,
    /// Where a `.git` would count, if one appeared.
    work_trees: BTreeSet<PathBuf>,
    /// When each index last changed, as of the search.
    indexes: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Repositories {
    /// A submodule that `earlier` knew of stays known, so that dropping it for a while hides nothing.
    pub async fn find(zones: &Zones, launcher: &Launcher, earlier: &Self) -> Self {
        let around = zones.roots.iter().filter_map(|root| Repository::around(root, zones));
        let mut found = Self { around_roots: around.collect(), ..Self::default() };
        let tops = found.around_roots.iter().map(|repository| &repository.work_tree);
        let mut unseen: Vec<_> =
            tops.chain(&zones.roots).chain(&earlier.work_trees).cloned().collect();
        while let Some(work_tree) = unseen.pop() {
            if !found.work_trees.insert(work_tree.clone()) {
                continue;
            }
            let repository = Repository::at(&work_tree);
            found.indexes.push((repository.index.clone(), changed_at(&repository.index)));
            if repository.common.is_some() {
                unseen.extend(submodules(&work_tree, zones, launcher).await);
            }
            found.all.push(repository);
        }
        found
    }

    /// Whether a search would find the same again.
    pub fn is_current(&self) -> bool {
        let is_unchanged = |(index, then): &(PathBuf, _)| changed_at(index) == *then;
        let was_missed =
            |r: &Repository| r.common.is_none() && r.index.with_file_name("HEAD").exists();
        !self.all.is_empty()
            && self.indexes.iter().all(is_unchanged)
            && !self.all.iter().any(was_missed)
    }

    /// The policy for a command that may change the project.
    pub fn policy(&self, zones: &Zones, script: &Script) -> Policy {
        let mut policy = zones.working_policy(&script.programs());
        if !script.is_plain_git() {
            let places = self.all.iter().flat_map(Repository::everything);
            places.filter(|place| place.exists()).for_each(|place| policy.fence(real_path(&place)));
            return policy;
        }
        for repository in &self.around_roots {
            for folder in repository.common.iter().chain([&repository.work_tree]) {
                if policy.access(folder) == Access::Read && !zones.is_too_wide(folder) {
                    policy.set(folder, Access::Write);
                }
            }
        }
        // The rest is only watched: removing a work tree must be able to remove it.
        let names = if script.sets_up_branches() { &["hooks"][..] } else { &["config", "hooks"] };
        let folders = self.git_folders();
        let fixed = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        let links = self.links().filter(|link| link.is_file());
        let elsewhere = self.all.iter().flat_map(Repository::controls_elsewhere);
        let elsewhere = elsewhere.filter(|place| place.exists());
        fixed.chain(links).chain(elsewhere).for_each(|place| policy.fence(real_path(&place)));
        policy
    }

    pub(super) fn links(&self) -> impl Iterator<Item = PathBuf> {
        self.work_trees.iter().map(|work_tree| work_tree.join(".git"))
    }

    /// The files and folders that count in the git folders for which `is_exposed` holds.
    pub(super) fn controls(&self, is_exposed: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let mut folders = BTreeSet::new();
        self.tops().filter(|top| is_exposed(top)).for_each(|top| collect(&top, 0, &mut folders));
        let names = || CONTROLS.iter().chain([&REBASE_STEPS]);
        folders.iter().flat_map(|folder| names().map(|name| folder.join(name))).collect()
    }

    fn tops(&self) -> impl Iterator<Item = PathBuf> {
        let known = self.all.iter().filter_map(|repository| repository.common.clone());
        let is_folder = |link: &PathBuf| link.symlink_metadata().is_ok_and(|m| m.is_dir());
        known.chain(self.links().filter(is_folder)).collect::<BTreeSet<_>>().into_iter()
    }

    fn git_folders(&self) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        self.tops().for_each(|top| collect(&top, 0, &mut folders));
        folders
    }
}

/// A git folder, and those of its work trees and submodules.
fn collect(git_folder: &Path, depth: usize, found: &mut BTreeSet<PathBuf>) {
    found.insert(git_folder.into());
    let mut unseen = vec![git_folder.join("worktrees"), git_folder.join("modules")];
    while let Some(folder) = unseen.pop() {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            // A submodule's name may have slashes in it.
            match entry.path() {
                path if !path.join("HEAD").exists() => unseen.push(path),
                path if depth < DEEPEST_NESTING => collect(&path, depth + 1, found),
                _ => {}
            }
        }
    }
}

/// Git looks into these at each `status`, whether or not `.gitmodules` lists them.
async fn submodules(work_tree: &Path, zones: &Zones, launcher: &Launcher) -> Vec<PathBuf> {
    let arguments = ["--git-dir=.git", "ls-files", "--stage", "-z"].map(String::from);
    let listing = output_of(arguments.into(), work_tree, zones, launcher).await;
    let links = listing.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"160000 "));
    let path = |entry| Some(work_tree.join(str::from_utf8(entry).ok()?.split_once('\t')?.1));
    links.filter_map(path).filter(|path| real_path(path) == *path).collect()
}

async fn output_of(
    arguments: Vec<String>,
    cwd: &Path,
    zones: &Zones,
    launcher: &Launcher,
) -> Vec<u8> {
    let mut launch = Launch::new("git", cwd);
    launch.arguments =
        ["-c", "core.fsmonitor="].map(String::from).into_iter().chain(arguments).collect();
    launch.sandbox = Some(zones.reading_policy());
    let mut output = Vec::new();
    if let Ok(mut child) = launcher.spawn(launch).await {
        // An index that has been replaced by a named pipe would keep git waiting for ever.
        let _ = timeout(LONGEST_LISTING, child.stdout.read_to_end(&mut output)).await;
    }
    output
}
