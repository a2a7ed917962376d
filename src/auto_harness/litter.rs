//! What tools keep in a worktree for themselves. It is not committed, whether or not git ignores it,
//! and not removed, as it is slow to make again or needs the network.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub struct Litter<'a> {
    pub top: &'a Path,
    /// From the top. What is new in one of these is work, whatever the folder is called.
    pub tracked_folders: HashSet<PathBuf>,
}

impl Litter<'_> {
    pub fn covers(&self, name: &Path) -> bool {
        name.ancestors().any(|path| self.is_a_tools(path))
    }

    fn is_a_tools(&self, path: &Path) -> bool {
        let has = |signs: &[&str]| {
            !self.tracked_folders.contains(path)
                && signs.iter().any(|sign| self.top.join(path).join(sign).exists())
        };
        match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
            "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".venv" => true,
            "node_modules" => has(&["../package.json"]),
            "target" => has(&["CACHEDIR.TAG", "../Cargo.toml", "../pom.xml", "../build.sbt"]),
            // Cargo's part of a `target` that the project uses too.
            "debug" | "release" | "doc" => has(&[".cargo-lock", "../.rustc_info.json"]),
            ".rustc_info.json" | ".rustdoc_fingerprint.json" | "CACHEDIR.TAG" => true,
            name => name.ends_with(".egg-info"),
        }
    }
}
