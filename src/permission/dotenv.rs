//! A project's `.env` files: programs may load them, but the model sees them only by leave.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Zones;
use super::git::work_tree_around;
use crate::config::{is_secret_name, read_text};
use crate::text::{Secrets, is_among};

const USUAL_NAMES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.production"];
/// These stand in many other files too.
const COMMON_VALUES: &str = "development production localhost 127.0.0.1 disabled postgres";
/// Shorter values are ports and switches.
const SHORTEST_SECRET: usize = 8;
const NO_PACKAGES: [&str; 2] = [".git", "node_modules"];
const MAX_FOLDERS: usize = 2000;

pub fn is_env_file(path: &Path) -> bool {
    const TEMPLATES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "schema"];
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let Some((start, rest)) = name.split_at_checked(".env".len()) else { return false };
    start.eq_ignore_ascii_case(b".env")
        && matches!(rest.first(), None | Some(b'.'))
        && !TEMPLATES.iter().any(|ending| rest.ends_with(ending.as_bytes()))
        && !path.is_dir()
}

/// Catches what reading a command cannot foresee, such as `grep -r KEY .`, in the output of one
/// that ran in `cwd`. Returns whether there was anything to mask.
pub fn mask_env_values(
    text: &mut String,
    cwd: &Path,
    zones: &Zones,
    may_see: impl Fn(&Path) -> bool,
) -> bool {
    let mut any = false;
    for file in possible_sources(text, cwd, zones) {
        let Ok(Some(content)) = read_text(&file) else { continue };
        let lines = content.lines().filter(|_| !may_see(&file));
        for (name, written) in lines.filter_map(|line| line.split_once('=')) {
            let name = name.trim_start().trim_start_matches("export ");
            // As the file has it, and as `env` would print it.
            let unquoted = written.trim().trim_matches(['"', '\'']);
            if is_among(unquoted, COMMON_VALUES) && !is_secret_name(name) {
                continue;
            }
            for value in [written.trim_end(), unquoted] {
                let assignment = format!("{name}={value}");
                if unquoted.len() >= SHORTEST_SECRET && text.contains(&assignment) {
                    *text = text.replace(&assignment, &format!("{name}={}", Secrets::MASK));
                    any = true;
                }
            }
        }
    }
    any
}

fn possible_sources(text: &str, cwd: &Path, zones: &Zones) -> BTreeSet<PathBuf> {
    let assignments = || text.split_whitespace().filter_map(|word| word.split_once('='));
    if !text.contains('=') {
        return BTreeSet::new();
    }
    let root = &zones.places().project_root;
    let mut folders = vec![root.clone(), cwd.into()];
    // Listing folders takes time, which most outputs are not worth.
    if assignments().any(|(before, value)| is_setting(before) && value.len() >= SHORTEST_SECRET) {
        let top = work_tree_around(root, zones).filter(|top| top != root);
        folders.extend(top.into_iter().chain([&**root]).flat_map(with_subfolders));
    }
    let usual = folders.iter().flat_map(|folder| USUAL_NAMES.map(|name| folder.join(name)));
    let words = text.split([' ', ':', '\n']).filter(|word| word.contains(".env"));
    let named = BTreeSet::from_iter(words.map(|word| cwd.join(word)));
    usual.chain(named.into_iter().filter(|path| is_env_file(path)).take(MAX_FOLDERS)).collect()
}

/// Whether the text ends in a name like `DATABASE_URL` or `api_key`.
fn is_setting(before: &str) -> bool {
    let name = before.rsplit([':', '/']).next().unwrap_or_default();
    name.ends_with(|c: char| c.is_ascii_uppercase()) || is_secret_name(name)
}

/// As deep as a monorepo's `apps/web`.
fn with_subfolders(top: &Path) -> Vec<PathBuf> {
    let children = |folder: &PathBuf| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders
            .map(|entry| entry.path())
            .filter(|path| !NO_PACKAGES.iter().any(|n| path.ends_with(n)))
    };
    let mut folders = vec![top.to_owned()];
    let first = Vec::from_iter(children(&folders[0]).take(MAX_FOLDERS));
    folders.extend(first.iter().cloned().chain(first.iter().flat_map(children)).take(MAX_FOLDERS));
    folders
}
