//! Commands that print matches from every file in a folder.

use std::path::PathBuf;

use super::command::Command;
use super::git;
use super::readers::{find_flag, grep_has};
use super::word::Word;
use crate::text::is_among;

const LONG_WITH_VALUE: &str = "--include --exclude --exclude-dir --glob --iglob --type --type-not \
    --regexp --file --max-count --max-depth --context --after-context --before-context";
const WIDENING: [&str; 5] =
    ["--no-ignore", "--no-ignore-vcs", "--unrestricted", "--no-index", "--no-exclude-standard"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Search {
    pub folder: PathBuf,
    pub skips_ignored: bool,
}

impl Command {
    pub fn searches(&self) -> Vec<Search> {
        let (arguments, letters_with_value, is_grep) = match self.program() {
            "grep" | "egrep" | "fgrep" if grep_has(self, "rRd") => {
                (self.arguments(), "efmdABC", true)
            }
            "rg" | "ag" | "ack" => (self.arguments(), "efmdABCgtTjMEr", false),
            _ => match git::split(self) {
                Some((_, [name, rest @ ..])) if name.value == "grep" => (rest, "efmABC", false),
                _ => return Vec::new(),
            },
        };
        let values = Vec::from_iter(arguments.iter().map(|word| word.value.as_str()));
        if values.iter().any(|value| is_among(value, "--version --help --files --type-list")) {
            return Vec::new();
        }
        let has_pattern_flag = find_flag(&values, "ef", &["--regexp", "--file"]).is_some();
        let targets =
            positional(arguments, letters_with_value).skip(usize::from(!has_pattern_flag));
        let words = self.words.iter().take(1).chain(targets).cloned().collect();
        let mut named = Self { words, ..self.clone() }.operands();
        named.retain(|path| path.exists());
        let reads_pipe = self.is_piped && self.program() == "rg";
        named.extend(self.cwd.clone().filter(|_| named.is_empty() && !reads_pipe));
        let skips_ignored = !is_grep && find_flag(&values, "u", &WIDENING).is_none();
        let folders = named.into_iter().filter(|path| path.is_dir());
        folders.map(|folder| Search { folder, skips_ignored }).collect()
    }
}

fn positional<'a>(
    words: &'a [Word],
    letters_with_value: &'a str,
) -> impl Iterator<Item = &'a Word> {
    let mut is_value = false;
    words.iter().filter(move |Word { value, .. }| {
        let is_short = value.starts_with('-') && !value.starts_with("--");
        let last_only = value.find(|letter| letters_with_value.contains(letter))
            == Some(value.len().saturating_sub(1));
        let takes_value = !is_value && (is_short && last_only || is_among(value, LONG_WITH_VALUE));
        !std::mem::replace(&mut is_value, takes_value) && !value.starts_with('-')
    })
}
