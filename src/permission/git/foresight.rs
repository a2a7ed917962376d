//! Git commands that the sandbox would stop without a word, or halfway. The work tree would then
//! differ from what git takes it for, and the next commit would undo somebody's change.

use std::path::PathBuf;

use super::output_of;
use crate::os::process::Launcher;
use crate::os::sandbox::{Access, Policy};
use crate::permission::Zones;
use crate::permission::shell::Script;

/// What to tell the model instead of running `script` under `policy`.
pub async fn obstacle_to_git(
    script: &Script,
    policy: &Policy,
    zones: &Zones,
    launcher: &Launcher,
) -> Option<String> {
    for part in &script.commands {
        let Some((cwd, revisions)) = part.moves_work_tree() else { continue };
        if !script.is_plain_git() && part.is_stash() && zones.is_in_project(cwd) {
            return Some(
                "Not run: .git is writable only to a call made of git commands alone, so git stash \
                 would do nothing here. Give it a call of its own."
                    .into(),
            );
        }
        let fenced = policy.rules().filter(|(_, access)| *access == Access::Fenced);
        let fenced = fenced.map(|(path, _)| path.to_owned()).chain(zones.settings());
        let is_tracked_here = |path: &PathBuf| {
            path.starts_with(&zones.places().project_root) && !path.iter().any(|it| it == ".git")
        };
        let paths = fenced.filter(is_tracked_here).map(|path| path.to_string_lossy().into_owned());
        let mut arguments =
            Vec::from(["diff", "--name-only", "-z", "--no-ext-diff"].map(String::from));
        arguments.extend(revisions.into_iter().chain(["--".into()]).chain(paths));
        let changed = output_of(arguments, cwd, zones, launcher).await;
        // Errors and warnings are in it too, but end in no NUL.
        if let Some((start, _)) = String::from_utf8_lossy(&changed).split_once('\0') {
            let first = start.lines().next_back().unwrap_or_default();
            return Some(format!(
                "Not run: `{}` would change {first}, which is read-only in the sandbox, and so would \
                 stop halfway. Repeat the call with \"outside_sandbox\": true, which asks the user.",
                part.text()
            ));
        }
    }
    None
}
