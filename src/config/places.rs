use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::os::metadata::{Moment, existed_at};
use crate::os::paths::{native, with_slashes};

const ROOT_MARKERS: [&str; 5] = [".git", "pyproject.toml", "package.json", "Cargo.toml", "go.mod"];

/// Whether this file or folder makes the one that it is in a project.
pub fn is_project_marker(path: &Path) -> bool {
    ROOT_MARKERS.iter().any(|name| path.ends_with(name))
}

/// When the oldest of those in `folder` was made.
pub fn project_since(folder: &Path) -> Option<Moment> {
    let found = ROOT_MARKERS.iter().filter_map(|name| folder.join(name).metadata().ok());
    found.map(|marker| existed_at(&marker)).min()
}

/// The folders that a session works with. Nothing else asks the process for its directory.
#[derive(Debug, Clone)]
pub struct Places {
    pub home: PathBuf,
    /// `~/.openjiuwen`.
    pub data: PathBuf,
    /// Where the agent keeps what it makes for itself.
    pub workspace: PathBuf,
    /// Where tools work, with symlinks resolved.
    pub cwd: PathBuf,
    /// The nearest folder from `cwd` upward that looks like a project, else `cwd`.
    pub project_root: PathBuf,
}

impl Places {
    pub fn of_this_process() -> Result<Self> {
        let cwd = std::env::current_dir()
            .context("the working directory is gone or unreadable; `cd` to one that exists")?;
        Self::new(dirs::home_dir().context("there is no home folder; set HOME")?, &cwd)
    }

    pub fn new(home: PathBuf, cwd: &Path) -> Result<Self> {
        let cwd = dunce::canonicalize(cwd).with_context(|| format!("cannot work in {cwd:?}"))?;
        let home = dunce::canonicalize(&home).unwrap_or(home);
        let is_root = |folder: &&Path| ROOT_MARKERS.iter().any(|name| folder.join(name).exists());
        // A home folder kept in git does not make everything below it one project.
        let mut folders = cwd.ancestors().take_while(|folder| *folder != home);
        let project_root = folders.find(is_root).unwrap_or(&cwd).to_owned();
        let data = home.join(".openjiuwen");
        Ok(Self { workspace: data.join("workspace"), data, home, cwd, project_root })
    }

    pub fn settings_file(&self) -> PathBuf {
        self.data.join("settings.json")
    }

    /// A path as a user or model wrote it, made absolute. `..` and symlinks are left to the system.
    pub fn resolve(&self, written: &str) -> PathBuf {
        let path = match Path::new(written).strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.cwd.join(&*native(written)),
        };
        path.components().filter(|part| *part != Component::CurDir).collect()
    }

    /// The short way to write `path`, which `resolve` reverses.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.cwd) {
            Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
            Ok(rest) if rest.starts_with("~") => format!("./{}", rest.display()),
            Ok(rest) => with_slashes(&rest.to_string_lossy()).into(),
            Err(_) => path.display().to_string(),
        }
    }
}
