//! The few commands that ask even in `auto`. This is a courtesy and no boundary: a script can do
//! the same unseen, within what the sandbox allows.

use std::path::{Path, PathBuf};

use super::command::Command;
use super::git;
use super::readers::find_flag;
use super::word::{Certainty, Word};
use crate::os::files::real_path;
use crate::permission::Zones;
use crate::permission::git::work_tree_around;
use crate::text::is_among;

/// What harm `command` would do, to follow its text in a sentence.
pub fn destruction(command: &Command, zones: &Zones) -> Option<&'static str> {
    let arguments = command.arguments();
    let values: Vec<_> = arguments.iter().map(|word| word.value.as_str()).collect();
    let is_vital =
        |word: &Word| emptied_by(word, command).is_some_and(|path| is_vital(&path, zones));
    let is_drive = |value: &&str| value.len() == 2 && value.ends_with(':');
    match command.program() {
        "rm" if find_flag(&values, "rR", &["--recursive"]).is_some() => {
            arguments.iter().any(is_vital).then_some("deletes the project, its history or more")
        }
        "find" if values.contains(&"-delete") => {
            let is_narrowed = |value: &&str| {
                value.starts_with('-') && !is_among(value, "-delete -depth -mindepth -type -print")
            };
            let starts_at_top = values[0].starts_with('-') || is_vital(&arguments[0]);
            (starts_at_top && !values.iter().any(is_narrowed))
                .then_some("deletes the whole project")
        }
        "dd" => {
            let mut outputs = values.iter().filter_map(|value| value.strip_prefix("of="));
            outputs.any(is_device).then_some("writes to a device")
        }
        "format" => values.iter().any(is_drive).then_some("formats a disk"),
        name if name.starts_with("mkfs") || is_among(name, "mke2fs mkswap wipefs blkdiscard") => {
            Some("formats a disk")
        }
        "git" if git::is_forced_push(command) => Some("overwrites history on the remote"),
        "git" if git::deletes_beyond_undo(command) => Some("deletes what undo cannot bring back"),
        "git" if discards_beyond_project(command, zones) => {
            Some("discards changes outside the project, where undo does not reach")
        }
        _ => None,
    }
}

/// Git may write to the whole of a repository in which the project is one package.
fn discards_beyond_project(command: &Command, zones: &Zones) -> bool {
    let root = &zones.places().project_root;
    let Some(top) = work_tree_around(root, zones).filter(|top| top != root) else { return false };
    git::discards_outside(command, |path| {
        let path = real_path(path);
        path.starts_with(top) && !path.starts_with(root)
    })
}

/// What would be gone, or empty, once `word` is deleted.
fn emptied_by(word: &Word, command: &Command) -> Option<PathBuf> {
    let path = word.path(command.cwd.as_deref()).filter(|_| !word.value.is_empty())?;
    let is_everything = |name: &std::ffi::OsStr| name == "*" || name == "**" || name == ".*";
    if word.certainty == Certainty::Glob && path.file_name().is_some_and(is_everything) {
        return path.parent().map(real_path);
    }
    // Deleting a link leaves what it leads to.
    (!path.is_symlink() || word.value.ends_with('/')).then(|| real_path(&path))
}

fn is_vital(path: &Path, zones: &Zones) -> bool {
    let places = zones.places();
    let mut vital = zones.roots.iter().chain([&places.project_root, &places.home]);
    vital.any(|folder| folder.join(".git").starts_with(path))
}

fn is_device(path: &str) -> bool {
    let path = real_path(path.as_ref());
    let harmless = ["/dev/null", "/dev/zero", "/dev/shm", "/dev/fd", "/dev/pts"];
    path.starts_with("/dev") && !harmless.iter().any(|place| path.starts_with(place))
}
