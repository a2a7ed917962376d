//! Git's command line.

use std::path::Path;

use super::command::Command;
use super::readers::{Nature, find_flag, turned_by};
use super::word::Word;
use crate::text::is_among;

const READING: &str = "status log diff show blame grep shortlog describe rev-parse rev-list \
    ls-files ls-tree cat-file merge-base show-ref for-each-ref name-rev check-ignore diff-tree \
    count-objects";
const TURNING_FLAGS: [&str; 4] = ["--output", "--ext-diff", "--open-files-in-pager", "--help"];
const LISTING_FLAGS: &str = "-a -r -v -vv -l --all --remotes --verbose --list --show-current";
/// After one of these, other words say what to list, and create nothing.
const LISTING_FILTERS: &str = "--list -l --merged --no-merged --contains --points-at";
const HARMLESS_SETTINGS: &str = "user.name user.email color.ui core.quotepath core.autocrlf \
    commit.gpgsign init.defaultbranch advice.detachedhead protocol.file.allow";
/// Subcommands, and flags of others, that run a program named on the command line.
const RUNNERS: &str = "filter-branch difftool mergetool";
const RUNNING_FLAGS: [&str; 5] =
    ["--exec", "--upload-pack", "--receive-pack", "--template", "--config"];

/// Git's own options, and the subcommand with its arguments.
pub fn split(command: &Command) -> Option<(&[Word], &[Word])> {
    let arguments = Some(command.arguments()).filter(|_| command.program() == "git")?;
    let mut end = 0;
    while let Some(option) = arguments.get(end).filter(|word| word.value.starts_with('-')) {
        let takes_value = is_among(&option.value, "-C -c --git-dir --work-tree --namespace");
        end += 1 + usize::from(takes_value);
    }
    arguments.split_at_checked(end)
}

/// The subcommand and its arguments, unless an option before them changes what git would run.
fn ordinary(command: &Command) -> Result<Vec<&str>, &str> {
    let (options, rest) = split(command).filter(|_| command.is_as_named()).ok_or("git")?;
    let mut options = options.iter();
    while let Some(option) = options.next() {
        let is_harmless = match option.value.as_str() {
            "-C" => options.next().is_some_and(Word::is_literal),
            "-c" => options.next().is_some_and(|setting| {
                let key = setting.value.split('=').next().unwrap_or_default().to_lowercase();
                setting.is_literal() && is_among(&key, HARMLESS_SETTINGS)
            }),
            other => is_among(other, "--no-pager -P --no-optional-locks --literal-pathspecs"),
        };
        if !is_harmless {
            return Err(&option.value);
        }
    }
    Ok(rest.iter().map(|word| word.value.as_str()).collect())
}

pub fn nature(command: &Command) -> Nature {
    let words = match ordinary(command) {
        Ok(words) => words,
        Err(option) => return Nature::Turned(option.into()),
    };
    let only_reads = match &words[..] {
        ["branch" | "tag" | "remote", flags @ ..]
            if flags.iter().all(|f| is_among(f, LISTING_FLAGS)) =>
        {
            words[0] != "tag" || !flags.contains(&"-a")
        }
        ["stash", "list" | "show", ..] | ["worktree", "list", ..] | ["remote", "get-url", ..] => {
            true
        }
        ["reflog"] | ["reflog", "show", ..] | ["config", "--list" | "-l"] => true,
        ["config", "--get", key] => !key.starts_with('-'),
        ["config", key] => key.contains('.') && !key.starts_with('-'),
        ["reflog", count] => count.strip_prefix('-').is_some_and(|n| n.parse::<u32>().is_ok()),
        ["branch" | "tag", filter, values @ ..] if is_among(filter, LISTING_FILTERS) => {
            values.iter().all(|value| !value.starts_with('-'))
        }
        [subcommand, ..] => is_among(subcommand, READING),
        [] => false,
    };
    if !only_reads {
        return Nature::Acts;
    }
    turned_by(find_flag(&words, if words[0] == "grep" { "O" } else { "" }, &TURNING_FLAGS))
}

/// Whether it is git at its own work, and not git as a way to run something else.
pub fn is_plain(command: &Command) -> bool {
    let Ok(words) = ordinary(command) else { return false };
    let letters = match words[..] {
        [] | ["bisect", "run", ..] => return false,
        ["submodule", ..] if words.contains(&"foreach") => return false,
        [subcommand, ..] if is_among(subcommand, RUNNERS) => return false,
        ["rebase", ..] => "x",
        ["clone", ..] => "uc",
        _ => "",
    };
    find_flag(&words, letters, &RUNNING_FLAGS).is_none()
        && !matches!(nature(command), Nature::Turned(_))
}

pub fn is_forced_push(command: &Command) -> bool {
    let words = subcommand(command);
    words.first() == Some(&"push")
        && (find_flag(&words, "f", &["--force-with-lease", "--mirror"]).is_some()
            || words.iter().any(|word| word.starts_with('+')))
}

/// Whether it deletes what git ignores or has stashed. Undo covers neither.
pub fn deletes_beyond_undo(command: &Command) -> bool {
    match &subcommand(command)[..] {
        words @ ["clean", ..] => {
            // What follows `-e` is a pattern.
            let short = words.iter().filter(|word| !word.starts_with("--"));
            let flags: Vec<_> = short.filter_map(|word| word.split('e').next()).collect();
            find_flag(&flags, "xX", &[]).is_some()
                && find_flag(&flags, "n", &[]).is_none()
                && !words.contains(&"--dry-run")
        }
        words => words == ["stash", "clear"],
    }
}

/// Whether it discards changes in the whole work tree, or at a path for which `is_outside` holds.
pub fn discards_outside(command: &Command, is_outside: impl Fn(&Path) -> bool) -> bool {
    let words = subcommand(command);
    let is_forced = || find_flag(&words, "f", &["--force", "--discard-changes"]).is_some();
    let leads_out = |word: &Word| {
        word.value.starts_with(":/")
            || word.path(command.cwd.as_deref()).is_some_and(|path| is_outside(&path))
    };
    match words.first().copied().unwrap_or_default() {
        "reset" => words.contains(&"--hard"),
        "checkout" | "switch" if is_forced() => true,
        "checkout" | "restore" | "clean" | "rm" => command.arguments().iter().any(leads_out),
        _ => false,
    }
}

pub fn is_one_of(command: &Command, subcommands: &str) -> bool {
    subcommand(command).first().is_some_and(|name| is_among(name, subcommands))
}

/// With its arguments. Empty unless the command is git.
pub(super) fn subcommand(command: &Command) -> Vec<&str> {
    let rest = split(command).map(|(_, rest)| rest).unwrap_or_default();
    rest.iter().map(|word| word.value.as_str()).collect()
}
