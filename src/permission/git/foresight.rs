//! Git commands that the sandbox would stop without a word, or halfway. The work tree would then
//! differ from what git takes it for, and the next commit would undo somebody's change.

use std::path::{Path, PathBuf};

use super::{output_of, work_tree_around};
use crate::os::process::Launcher;
use crate::os::sandbox::{Access, Policy};
use crate::permission::Zones;
use crate::permission::shell::Script;

/// What git may track, and yet cannot change under `policy`: settings, and hooks kept in the tree.
pub fn guarded_paths(policy: &Policy, zones: &Zones) -> Vec<PathBuf> {
    let fenced = policy.rules().filter(|(_, access)| *access == Access::Fenced);
    let paths = fenced.map(|(path, _)| path.to_owned()).chain(zones.settings());
    paths.filter(|path| !path.iter().any(|part| part == ".git")).collect()
}

/// What to tell the model instead of running `script`.
pub async fn obstacle_to_git(
    script: &Script,
    guarded: &[PathBuf],
    zones: &Zones,
    launcher: &Launcher,
) -> Option<String> {
    for part in &script.commands {
        let Some(rewrite) = part.rewrite_by_git() else { continue };
        if !script.is_plain_git() && rewrite.is_stash && zones.is_in_project(&rewrite.folder) {
            return Some(
                "Not run: .git is writable only to a call made of git commands alone, so git stash \
                 would do nothing here. Give it a call of its own."
                    .into(),
            );
        }
        let Some(top) = work_tree_around(&rewrite.folder, zones) else { continue };
        let paths = Vec::from_iter(guarded.iter().filter(|path| path.starts_with(top)));
        if paths.is_empty() {
            continue;
        }
        let list = async |query: &[String]| first_listed(query, &paths, top, zones, launcher).await;
        let mut changed = Err(UnknownRevision);
        for query in &rewrite.tracked {
            if changed.is_err() {
                changed = list(query).await;
            }
        }
        if let (Ok(None), Some(query)) = (&changed, &rewrite.untracked) {
            changed = list(query).await;
        }
        if let Ok(Some(path)) = changed {
            return Some(format!(
                "Not run: `{}` would change {path}, which is read-only in the sandbox, and so would \
                 stop halfway. Repeat the call with \"outside_sandbox\": true, which asks the user.",
                part.text()
            ));
        }
    }
    None
}

struct UnknownRevision;

async fn first_listed(
    query: &[String],
    paths: &[&PathBuf],
    top: &Path,
    zones: &Zones,
    launcher: &Launcher,
) -> Result<Option<String>, UnknownRevision> {
    let mut arguments = [query, &["-z".into(), "--".into()]].concat();
    arguments.extend(paths.iter().map(|path| path.to_string_lossy().into_owned()));
    let output = output_of(arguments, top, zones, launcher).await;
    // Errors and warnings are in it too, but end in no NUL.
    match String::from_utf8_lossy(&output).split_once('\0') {
        Some((start, _)) => Ok(start.lines().next_back().map(Into::into)),
        None if output.is_empty() => Ok(None),
        None => Err(UnknownRevision),
    }
}
