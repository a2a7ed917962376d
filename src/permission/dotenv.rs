//! A project's `.env` files: programs may load them, but the model sees them only by leave.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Zones;
use super::git::work_tree_around;
use super::survey::paths_below;
use crate::config::{is_secret_name, read_text};
use crate::text::{Secrets, is_among};

/// These stand in many other files too.
const COMMON_VALUES: &str = "development production localhost 127.0.0.1 disabled postgres";
/// Shorter values are ports and switches.
const SHORTEST_SECRET: usize = 8;
/// A later line of a value has no name before it to tell it from other text.
const SHORTEST_NAMELESS: usize = 20;
const MAX_FILES: usize = 200;
const QUOTES: [char; 2] = ['"', '\''];

pub fn is_env_file(path: &Path) -> bool {
    const TEMPLATES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "schema"];
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    is_env_file_or_template(path) && !TEMPLATES.iter().any(|end| name.ends_with(end.as_bytes()))
}

pub(super) fn is_env_file_or_template(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let Some((start, rest)) = name.split_at_checked(".env".len()) else { return false };
    start.eq_ignore_ascii_case(b".env")
        && matches!(rest.first(), None | Some(b'.'))
        && !path.is_dir()
}

/// Those of the project and its repository, which are looked for when first needed.
#[derive(Default)]
pub struct EnvFiles(Option<BTreeSet<PathBuf>>);

impl EnvFiles {
    /// Catches what reading a command cannot foresee, such as `grep -r KEY .`, in the output of one
    /// that ran in `cwd`. Returns whether there was anything to mask.
    pub fn mask(
        &mut self,
        text: &mut String,
        cwd: &Path,
        zones: &Zones,
        may_see: impl Fn(&Path) -> bool,
    ) -> bool {
        if !text.contains('=') && !text.contains(".env") {
            return false;
        }
        let root = zones.places().project_root.as_path();
        let mut files = self.0.get_or_insert_with(|| found_around(root, zones)).clone();
        let words = text.split([' ', ':', '\n']).filter(|word| word.contains(".env"));
        let named = words.map(|word| cwd.join(word)).filter(|path| is_env_file(path));
        files.extend(named.take(MAX_FILES).chain([root, cwd].map(|folder| folder.join(".env"))));
        let contents =
            files.iter().filter(|file| !may_see(file)).filter_map(|it| read_text(it).ok()?);
        let mut any = false;
        for (kept, secret) in contents.flat_map(|content| secrets_in(&content)) {
            let whole = format!("{kept}{secret}");
            if text.contains(&whole) {
                (*text, any) = (text.replace(&whole, &(kept + Secrets::MASK)), true);
            }
        }
        any
    }
}

fn found_around(root: &Path, zones: &Zones) -> BTreeSet<PathBuf> {
    let tops = BTreeSet::from_iter(
        work_tree_around(root, zones)
            .into_iter()
            .chain(zones.roots.iter().map(PathBuf::as_path))
            .chain([root]),
    );
    tops.into_iter()
        .flat_map(paths_below)
        .filter(|path| is_env_file(path))
        .take(MAX_FILES)
        .collect()
}

/// Each with the text before it, such as `NAME=`: as the file has it, and as `env` would print it.
fn secrets_in(content: &str) -> Vec<(String, String)> {
    let written =
        content.lines().filter_map(|line| line.split_once('=')).flat_map(|(name, value)| {
            let name = name.trim_start().trim_start_matches("export ");
            [value.trim_end(), value.trim().trim_matches(QUOTES)]
                .map(|it| (name.to_owned(), it.to_owned()))
        });
    let mut secrets = Vec::new();
    for (name, value) in written.chain(dotenvy::from_read_iter(content.as_bytes()).flatten()) {
        let bare = value.trim().trim_matches(QUOTES);
        if bare.len() < SHORTEST_SECRET
            || !bare.contains(char::is_alphanumeric)
            || is_among(bare, COMMON_VALUES) && !is_secret_name(&name)
        {
            continue;
        }
        let mut lines = value.lines();
        secrets.extend(
            lines
                .next()
                .filter(|first| !first.is_empty())
                .map(|first| (format!("{name}="), first.to_owned())),
        );
        // The body of a private key, without the `-----END` that every key has.
        let rest =
            lines.filter(|line| line.len() >= SHORTEST_NAMELESS && !line.starts_with("-----"));
        secrets.extend(rest.map(|line| (String::new(), line.to_owned())));
    }
    secrets
}
