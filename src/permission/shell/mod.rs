//! What a shell command would do, as far as its text tells.

mod command;
mod destructive;
mod git;
mod parse;
mod readers;
mod rewrite;
mod search;
mod syntax;
mod word;

use std::path::PathBuf;

pub use command::{Command, family};
pub use destructive::destruction;
pub use parse::MAX_COMMAND_BYTES;
pub use readers::Nature;
pub use search::Search;

#[derive(Debug, Default)]
pub struct Script {
    /// Every simple command, wherever it stands: in a list, a pipe, a loop or a substitution.
    pub commands: Vec<Command>,
    /// What those may run in turn, as `sudo` and `sh -c` do. These are guesses, good for refusing
    /// a command but never for allowing one.
    pub carried: Vec<Command>,
    /// The files of its redirections.
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    /// It may do more than the fields above say.
    pub is_opaque: bool,
}

impl Script {
    pub fn everything(&self) -> impl Iterator<Item = &Command> {
        self.commands.iter().chain(&self.carried)
    }

    pub fn programs(&self) -> Vec<&str> {
        self.everything().map(Command::program).collect()
    }

    /// Whether it runs git, and nothing else in it could write into a git folder.
    pub fn is_plain_git(&self) -> bool {
        !self.is_opaque
            && self.commands.iter().any(git::is_plain)
            && self.commands.iter().all(|part| git::is_plain(part) || part.only_reads())
    }

    /// Whether it may note a branch's upstream in git's configuration, and sets nothing else there.
    pub fn sets_up_branches(&self) -> bool {
        let acting = || self.commands.iter().filter(|part| !part.only_reads());
        let has = |names| acting().any(|part| git::is_one_of(part, names));
        has("checkout switch branch worktree") && !has("config remote submodule")
    }

    /// Whether a part could fail without the exit code showing it.
    pub fn may_hide_failure(&self) -> bool {
        self.commands.len() > 1 && !self.only_reads()
    }

    pub fn only_reads(&self) -> bool {
        !self.is_opaque && self.writes.is_empty() && self.commands.iter().all(Command::only_reads)
    }
}
