//! The map of the file system: what is project, what is secret, and what is the agent's own.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};

use super::caches::{self, Cache};
use super::git;
use crate::config::{Config, Places};
use crate::os::files::real_path;
use crate::os::sandbox::{Access, Policy, temporary_folders};

const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".aws",
    ".azure",
    ".aliyun",
    ".tccli",
    ".gnupg",
    ".kube",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".pgpass",
    ".my.cnf",
    ".pypirc",
    ".vault-token",
    ".password-store",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".cache/huggingface/token",
    ".local/share/keyrings",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".bash_history",
    ".zsh_history",
    ".openjiuwen_history",
    ".mozilla",
    "Library/Keychains",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "$XDG_CONFIG_HOME/gcloud",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/rclone",
    "$XDG_CONFIG_HOME/google-chrome",
    "$XDG_CONFIG_HOME/chromium",
];
/// What a project tells the agent.
pub const PROJECT_SETTINGS: [&str; 2] = [".openjiuwen", ".mcp.json"];
/// The parts of the data folder and of the workspace that are meant for the model.
const PUBLIC_DATA: [&str; 4] = ["OPENJIUWEN.md", "skills", "agents", "commands"];
const PUBLIC_WORKSPACE: [&str; 3] = ["output", "skills", "auto_harness/repo"];
/// Its `config.yaml` may hold a token, and its runs say what has passed the gates.
const HARNESS: &str = "auto_harness";
const NOTES: [&str; 3] = ["memory", "todo", "USER.md"];
/// What a member of a workspace shares with the others, in a folder above its own.
const SHARED_BUILD_OUTPUT: [&str; 4] = ["target", "Cargo.lock", "node_modules", ".venv"];

pub struct Zones {
    config: Arc<Config>,
    /// The writable project: its root and the added folders.
    pub roots: Vec<PathBuf>,
    /// Without `.env` files, which only the model must not see.
    secrets: OnceLock<Policy>,
    caches: OnceLock<Vec<Cache>>,
    scratch: OnceLock<Policy>,
}

impl Zones {
    pub fn new(config: Arc<Config>, warnings: &mut Vec<String>) -> Result<Self> {
        let places = &config.places;
        let mut roots = vec![places.project_root.clone()];
        for written in config.settings.strings("addDirs")? {
            let folder = real_path(&places.resolve(&written));
            ensure!(folder.is_dir(), "{written}, given as --add-dir or \"addDirs\", is no folder");
            if is_too_wide(&folder, places) {
                warnings.push(format!("{written} is too wide to add; name a folder inside it"));
            }
            roots.push(folder);
        }
        roots.retain(|root| !is_too_wide(root, places));
        let (secrets, caches, scratch) = Default::default();
        Ok(Self { config, roots, secrets, caches, scratch })
    }

    pub fn places(&self) -> &Places {
        &self.config.places
    }

    pub(super) fn is_too_wide(&self, folder: &Path) -> bool {
        is_too_wide(folder, self.places())
    }

    pub(super) fn is_temporary(&self, folder: &Path) -> bool {
        self.scratch().rules().any(|rule| rule == (folder, Access::Write))
    }

    /// This and the next four take real paths.
    pub fn is_credential(&self, path: &Path) -> bool {
        let is_private = |name| path.ends_with(name);
        self.secrets().access(path) == Access::Hidden
            || path.starts_with("/proc") && ["environ", "mem"].into_iter().any(is_private)
    }

    pub fn has_credentials_below(&self, folder: &Path) -> bool {
        folder.starts_with("/proc")
            || self.secrets().rules().any(|(path, _)| path.starts_with(folder))
    }

    pub(super) fn is_in_project(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    pub(super) fn is_note(&self, path: &Path) -> bool {
        let workspace = real_path(&self.places().workspace);
        NOTES.iter().any(|name| path.starts_with(workspace.join(name)))
    }

    /// Whether git or the agent would act on what is written here.
    pub(super) fn is_control(&self, path: &Path) -> bool {
        let is_reserved = |name: &std::ffi::OsStr| {
            // Some file systems ignore case, and Windows drops dots and spaces from a name's end.
            let name = name.to_string_lossy().to_lowercase();
            let name = name.trim_end_matches(['.', ' ']);
            name == ".git" || PROJECT_SETTINGS.contains(&name)
        };
        let mut inside = self.roots.iter().filter_map(|root| path.strip_prefix(root).ok());
        let by_git = self.roots.iter().filter_map(|root| git::Repository::around(root, self));
        let by_git = by_git.flat_map(|repository| repository.everything());
        inside.any(|rest| rest.iter().any(is_reserved))
            || self.own_places().chain(by_git).any(|place| path.starts_with(real_path(&place)))
    }

    /// The agent's settings in the project, whether or not they are there.
    pub(super) fn settings(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().flat_map(|root| PROJECT_SETTINGS.map(|name| root.join(name)))
    }

    fn own_places(&self) -> impl Iterator<Item = PathBuf> {
        let workspace = real_path(&self.places().workspace);
        let holds_project = self.roots.iter().any(|root| root.starts_with(&workspace));
        self.settings().chain((!holds_project).then_some(workspace))
    }

    /// For a command that may change nothing but temporary files.
    pub fn reading_policy(&self) -> Policy {
        let mut policy = self.scratch().clone();
        self.roots.iter().for_each(|root| policy.set(root, Access::Read));
        self.hide_secrets(&mut policy);
        policy
    }

    /// For a command that runs `programs`. What git may do is left to the caller.
    pub(super) fn working_policy(&self, programs: &[&str]) -> Policy {
        let mut policy = self.scratch().clone();
        let caches = || caches::all(&self.places().home, &self.config.environment);
        for cache in self.caches.get_or_init(caches) {
            // The program could not make its cache itself, in a folder that is read-only to it.
            if cache.programs.iter().any(|program| programs.contains(program)) {
                let _ = std::fs::create_dir_all(&cache.path);
            }
            policy.set(&cache.path, Access::Write);
        }
        for path in self.roots.iter().cloned().chain(self.shared_build_output()) {
            policy.set(path, Access::Write);
        }
        self.hide_secrets(&mut policy);
        self.own_places().for_each(|place| policy.fence(real_path(&place)));
        policy
    }

    fn shared_build_output(&self) -> Vec<PathBuf> {
        let Some(root) = self.roots.first() else { return Vec::new() };
        let Some(top) = git::work_tree_around(root, self) else { return Vec::new() };
        let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        let shared = above.flat_map(|folder| SHARED_BUILD_OUTPUT.map(|name| folder.join(name)));
        let shared = shared.filter(|path| !root.starts_with(path));
        shared.filter(|path| path.symlink_metadata().is_ok_and(|m| !m.is_symlink())).collect()
    }

    fn hide_secrets(&self, policy: &mut Policy) {
        for (path, access) in self.secrets().rules() {
            if access == Access::Hidden || !self.roots.iter().any(|root| root == path) {
                policy.set(path, access);
            }
        }
    }

    fn scratch(&self) -> &Policy {
        self.scratch.get_or_init(|| {
            let mut policy = Policy::default();
            // A home folder may itself lie in a temporary one.
            policy.set(&self.places().home, Access::Read);
            for folder in temporary_folders().iter().filter(|folder| folder.is_absolute()) {
                let folder = real_path(folder);
                if folder.parent().is_some() && folder != self.places().home {
                    policy.set(folder, Access::Write);
                }
            }
            policy
        })
    }

    fn secrets(&self) -> &Policy {
        self.secrets.get_or_init(|| {
            let Places { home, data, workspace, .. } = self.places();
            let mut policy = Policy::default();
            let public = PUBLIC_WORKSPACE.iter().chain(&NOTES).map(|name| workspace.join(name));
            let (real_data, harness) = (real_path(data), workspace.join(HARNESS));
            let real_harness = real_path(&harness);
            for path in
                public.chain(PUBLIC_DATA.map(|name| data.join(name))).chain(self.roots.clone())
            {
                let path = real_path(&path);
                if path.starts_with(&real_data) || path.starts_with(&real_harness) {
                    policy.set(path, Access::Read);
                }
            }
            let environment = &self.config.environment;
            let others = CREDENTIALS.iter().map(|name| caches::locate(name, home, environment));
            // These files may be links into a folder of dotfiles.
            let files =
                [data.join("settings.json"), data.join("mcp.json"), harness.join("config.yaml")];
            let ours = [real_data, real_harness].into_iter().chain(files);
            // Without a token in it, this file only names a mirror, which installs need.
            let npm = Some(home.join(".npmrc")).filter(|file| {
                std::fs::read_to_string(file)
                    .is_ok_and(|t| t.contains("_auth") || t.contains("_password"))
            });
            for path in others.chain(ours).chain(npm) {
                policy.set(real_path(&path), Access::Hidden);
            }
            policy
        })
    }
}

/// A home folder, `/`, or the likes of `/home`.
fn is_too_wide(folder: &Path, places: &Places) -> bool {
    let is_at_top = folder.parent().is_none_or(|parent| parent.parent().is_none());
    folder == places.home
        || folder.parent().is_none()
        || is_at_top && places.home.starts_with(folder)
}
