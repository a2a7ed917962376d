//! Borrowing from the project's repository, which may be a stranger's. Only two commands are run,
//! and neither writes, converts content or starts a program that the repository names.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::state::Id;
use crate::config::{git_folder_of, work_tree_of};
use crate::os::metadata;

fn git(root: &Path) -> Option<Command> {
    // Variables such as GIT_DIR would point it at another repository.
    let kept = ["PATH", "HOME", "XDG_CONFIG_HOME", "SYSTEMROOT"];
    let program = which::which_global("git").ok().filter(|path| !path.starts_with(root))?;
    let mut git = Command::new(program);
    git.env_clear().envs(kept.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    // A partial clone would fetch a missing object, with whatever program it is set to use.
    git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", ""), ("GIT_OPTIONAL_LOCKS", "0")]);
    git.args(["--no-replace-objects", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
    git.current_dir(root).stdin(Stdio::null()).stderr(Stdio::null());
    Some(git)
}

/// Differs whenever what the repository tracks may have changed.
pub fn index_stamp(root: &Path) -> u64 {
    let Some(folder) = work_tree_of(root).map(git_folder_of) else { return 0 };
    folder.join("index").metadata().map_or(0, |index| metadata::stamp(&index))
}

/// What git's index lists below a folder. Empty if git is missing or refuses.
#[derive(Default)]
pub struct Tracked {
    pub files: HashMap<PathBuf, Id>,
    pub folders: HashSet<PathBuf>,
}

impl Tracked {
    pub fn below(root: &Path) -> Self {
        let list = |mut git: Command| git.args(["ls-files", "--stage", "-z"]).output().ok();
        let listing = work_tree_of(root).and_then(|_| git(root)).and_then(list);
        let mut tracked = Self::default();
        for line in listing.iter().flat_map(|listing| listing.stdout.split(|byte| *byte == 0)) {
            let Some(tab) = memchr::memchr(b'\t', line) else { continue };
            let path = root.join(metadata::name_from_bytes(&line[tab + 1..]));
            let is_submodule = line.starts_with(b"160000");
            for folder in path.ancestors().skip(usize::from(!is_submodule)) {
                if tracked.folders.contains(folder) {
                    break;
                }
                tracked.folders.insert(folder.into());
            }
            if let Some(id) = line.split(|byte| *byte == b' ').nth(1).and_then(Id::parse) {
                tracked.files.insert(path, id);
            }
        }
        tracked
    }
}

/// One `git cat-file` that serves any number of objects.
pub struct Blobs {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn of(root: &Path) -> Option<Self> {
        let mut git = work_tree_of(root).and_then(|_| git(root))?;
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = git.spawn().ok()?;
        Some(Self { output: BufReader::new(child.stdout.take()?), child })
    }

    pub fn read(&mut self, id: Id) -> Option<Vec<u8>> {
        self.child.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.output.read_line(&mut header).ok()?;
        let size: u64 = header.split_whitespace().nth(2)?.parse().ok()?;
        if size > super::MAX_FILE_BYTES {
            self.child.stdin = None;
            return None;
        }
        let mut bytes = Vec::new();
        self.output.by_ref().take(size + 1).read_to_end(&mut bytes).ok()?;
        bytes.pop();
        Some(bytes)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
