//! One simple command: a program, its arguments and the variables set before it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::git;
use super::readers::{self, Nature};
use super::word::{Certainty, Word};
use crate::os::files::MAX_PATH_BYTES;
use crate::text::is_among;

/// Variables that change how a program reports, and not what it runs.
const HARMLESS_VARIABLES: &str = "LANG LC_ALL LC_CTYPE LC_COLLATE TZ TERM NO_COLOR FORCE_COLOR CI \
    COLUMNS RUST_BACKTRACE RUST_LOG NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL \
    GIT_COMMITTER_DATE";
const HARMLESS_ASSIGNMENTS: [&str; 3] = ["GIT_EDITOR=true", "GIT_PAGER=cat", "PAGER=cat"];
/// Programs that run the rest of their arguments, after options of their own.
const CARRIERS: &str = "sudo doas env xargs exec command builtin nice ionice nohup setsid stdbuf \
    time timeout watch flock busybox find";
/// How many words into a carrier its command may begin.
const MAX_CARRIER_OPTIONS: usize = 10;
const MAX_GLOB_ENTRIES: usize = 1000;

#[derive(Debug, Clone)]
pub struct Command {
    /// The assignments before it, but for harmless ones.
    pub(super) environment: Vec<String>,
    pub(super) words: Vec<Word>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) is_piped: bool,
}

impl Command {
    pub(super) fn new(
        mut environment: Vec<String>,
        words: Vec<Word>,
        cwd: Option<PathBuf>,
    ) -> Self {
        environment.retain(|assignment| {
            let name = assignment.split('=').next().unwrap_or_default();
            !is_among(name, HARMLESS_VARIABLES) && !HARMLESS_ASSIGNMENTS.contains(&&**assignment)
        });
        Self { environment, words, cwd, is_piped: false }
    }

    /// `timeout 10 cargo test` is `cargo test` for every purpose here.
    pub(super) fn drop_wrappers(&mut self) {
        let mut start = 0;
        loop {
            let literal =
                |offset| self.words.get(start + offset).filter(|w: &&Word| w.is_literal());
            let value = |offset| literal(offset).map(|word| word.value.as_str());
            let length = match value(0) {
                Some("time" | "nice" | "nohup") => 1,
                Some("timeout") if value(1).is_some_and(|v| v.starts_with(char::is_numeric)) => 2,
                _ => break,
            };
            if value(length).is_none_or(|next| next.starts_with('-')) {
                break;
            }
            start += length;
        }
        self.words.drain(..start);
    }

    /// Without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|name| name.value.rsplit('/').next()).unwrap_or_default()
    }

    /// Whether it is the program that its name stands for, set up as usual.
    pub(super) fn is_as_named(&self) -> bool {
        let is_bare = |name: &Word| name.is_literal() && !name.value.contains('/');
        self.environment.is_empty() && self.words.first().is_some_and(is_bare)
    }

    pub(super) fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// What rules are matched against.
    pub fn text(&self) -> String {
        let words = self.words.iter().map(|word| word.text.as_str());
        self.environment.iter().map(String::as_str).chain(words).collect::<Vec<_>>().join(" ")
    }

    /// The forms in which a rule that denies it may be written.
    pub fn spellings(&self) -> Vec<String> {
        let spell = |arguments: &[Word]| {
            let words = [self.program()].into_iter().chain(arguments.iter().map(|w| &*w.value));
            words.collect::<Vec<_>>().join(" ")
        };
        let mut spellings = vec![self.text(), spell(self.arguments())];
        spellings.extend(git::split(self).map(|(_, rest)| spell(rest)));
        spellings
    }

    pub fn nature(&self) -> Nature {
        readers::nature(self)
    }

    pub fn only_reads(&self) -> bool {
        matches!(self.nature(), Nature::Idle | Nature::Reads)
    }

    /// Whether it reads a pipe and names no file.
    pub fn is_filter(&self) -> bool {
        self.is_piped
            && readers::is_filter(self)
            && self.arguments().iter().all(Word::is_literal)
            && !self.operands().iter().any(|path| path.exists())
    }

    /// Whether it prints what is in the files that it is given.
    pub fn shows_files(&self) -> bool {
        readers::shows_files(self)
    }

    /// The paths that its arguments would be, if they are paths.
    pub fn operands(&self) -> Vec<PathBuf> {
        if self.nature() == Nature::Idle {
            return Vec::new();
        }
        let (mut paths, mut seen) = (Vec::new(), HashSet::new());
        for word in self.arguments().iter().filter(|word| seen.insert(&word.value)) {
            let mut word = word.clone();
            if word.value.starts_with('-') {
                let Some((_, value)) = word.value.split_once('=') else { continue };
                word.value = value.into();
            }
            if let Some((_, path)) =
                word.value.split_once(':').filter(|_| git::is_one_of(self, "show cat-file"))
            {
                word.value = path.into();
            }
            let Some(path) = word.path(self.cwd.as_deref()) else { continue };
            let matches =
                if word.certainty == Certainty::Glob { expand(&path) } else { Vec::new() };
            paths.extend(if matches.is_empty() { vec![path] } else { matches });
        }
        paths
    }

    /// Each place in a carrier's arguments at which a command might begin.
    pub(super) fn carried(&self) -> Vec<Self> {
        if !is_among(self.program(), CARRIERS) {
            return Vec::new();
        }
        let may_begin = |index: &usize| match self.program() {
            "find" => self.words[index - 1].value.starts_with("-exec"),
            _ => !self.words[*index].value.starts_with('-'),
        };
        let starts = (1..self.words.len()).filter(may_begin).take(MAX_CARRIER_OPTIONS);
        starts
            .map(|start| Self::new(Vec::new(), self.words[start..].into(), self.cwd.clone()))
            .collect()
    }

    /// The text that it hands to a shell.
    pub(super) fn inline_script(&self) -> Option<String> {
        let mut values = self.arguments().iter().map(|word| word.value.as_str());
        match self.program() {
            "eval" => Some(values.collect::<Vec<_>>().join(" ")),
            "sh" | "bash" | "zsh" | "dash" => {
                values.find(|flag| flag.starts_with('-') && flag.ends_with('c'))?;
                values.next().map(Into::into)
            }
            _ => None,
        }
    }
}

/// The files that a wildcard in the last part of `pattern` stands for.
fn expand(pattern: &Path) -> Vec<PathBuf> {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let folder = pattern.parent().filter(|_| name.len() <= MAX_PATH_BYTES);
    let (Some(folder), Ok(glob)) = (folder, Glob::new(&name)) else { return Vec::new() };
    let glob = glob.compile_matcher();
    let is_match = |entry: &std::ffi::OsString| {
        glob.is_match(entry)
            && (name.starts_with('.') || !entry.as_encoded_bytes().starts_with(b"."))
    };
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_GLOB_ENTRIES);
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).filter(is_match).collect();
    names.sort();
    names.iter().map(|name| folder.join(name)).collect()
}

/// The first words of the commands that a user who allows this one would allow too. None where the
/// arguments are what matters.
pub fn family(command: &Command) -> Option<String> {
    const ANY_ARGUMENTS: &str =
        "pytest tsc eslint prettier ruff mypy black jest vitest mkdir touch";
    const NO_FAMILY: &str = "rm rmdir mv cp ln dd chmod chown kill pkill killall curl wget ssh scp \
        rsync nc eval source . tee awk sed";
    const ONE_MORE_WORD: &str = "run exec -m x dlx compose tool";
    let is_exact = is_among(command.program(), NO_FAMILY) || is_among(command.program(), CARRIERS);
    if is_exact || command.nature() != Nature::Acts {
        return None;
    }
    let second = command.arguments().first().map_or("", |word| word.value.as_str());
    let length = match command.program() {
        program if is_among(program, ANY_ARGUMENTS) => 1,
        _ if is_among(second, ONE_MORE_WORD) => 3,
        _ => 2,
    };
    let words = command.words.get(..length)?;
    let is_name =
        |word: &Word| word.is_literal() && (!word.value.starts_with('-') || word.value == "-m");
    let start = Command { words: words.into(), ..command.clone() };
    words.iter().all(is_name).then(|| start.text())
}
