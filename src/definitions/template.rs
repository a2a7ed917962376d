//! Filling in the placeholders of a skill or command. It is one pass, so what is filled in is
//! never read as a placeholder itself.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::{Captures, Match, Regex};

use super::Definition;

const MAX_FILLED_BYTES: usize = 32 << 20;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = concat!(
        r"\$(?:ARGUMENTS\[(?<index>[0-9]+)\]|ARGUMENTS|\{(?<name>[A-Z_]+)\}",
        r"|(?<price>[0-9]+\.[0-9]{2})|(?<digit>[0-9]+))"
    );
    Regex::new(forms).expect("the pattern is fixed")
});
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""([^"]*)"|'([^']*)'|(\S+)"#).expect("the pattern is fixed"));

/// Claude Code runs these itself. Here they are left to the model, whose calls are judged.
const RUN_COMMANDS: &str =
    "Where the text above has !`command` or a ```! block, run it with bash and use its output.";

pub struct Values<'a> {
    pub arguments: &'a str,
    pub project: &'a Path,
    pub session_id: &'a str,
}

impl Definition {
    /// A skill's instructions, and where its files are.
    pub fn instructions(&self, values: &Values<'_>) -> Result<String> {
        // In most skills `$1` belongs to a shell script.
        let (text, _) = self.fill(self.text()?.trim(), values, self.argument_hint().is_some())?;
        Ok(match self.folder() {
            Some(folder) => format!("{text}\n\nThis skill's files are in {}", folder.display()),
            None => text,
        })
    }

    /// A command's prompt. If it has no place for some of the arguments, they all follow it.
    pub fn prompt(&self, values: &Values<'_>) -> Result<String> {
        let (text, has_all) = self.fill(&self.body()?, values, true)?;
        ensure!(!text.is_empty(), "{} has no prompt in it", self.path.display());
        Ok(if has_all { text } else { format!("{text}\n\nARGUMENTS: {}", values.arguments) })
    }

    /// Also tells whether each argument was filled in.
    fn fill(&self, template: &str, values: &Values<'_>, numbered: bool) -> Result<(String, bool)> {
        let words: Vec<_> =
            WORD.captures_iter(values.arguments).map(|word| word.extract::<1>().1[0]).collect();
        // Both ways of counting are in use, and a file that counts from 0 has a `$0`.
        let first = usize::from(PLACEHOLDER.find_iter(template).all(|it| it.as_str() != "$0"));
        let (mut unplaced, mut filled) = (BTreeSet::from_iter(0..words.len()), 0);
        let mut text = PLACEHOLDER.replace_all(template, |found: &Captures<'_>| {
            let mut word = |number: Match<'_>, first| {
                let at = number.as_str().parse::<usize>().ok()?.checked_sub(first)?;
                unplaced.remove(&at);
                words.get(at).copied()
            };
            let argument = match (found.name("name"), found.name("index"), found.name("digit")) {
                (Some(name), ..) => {
                    return self.variable(name.as_str(), values).unwrap_or(found[0].into());
                }
                (_, Some(index), _) => Some(word(index, 0).unwrap_or_default()),
                (.., Some(digit)) => word(digit, first).filter(|_| numbered),
                _ if found.name("price").is_some() => None,
                _ => {
                    unplaced.clear();
                    Some(values.arguments)
                }
            };
            filled += argument.map_or(0, str::len);
            argument.filter(|_| filled <= MAX_FILLED_BYTES).unwrap_or(&found[0]).to_owned()
        });
        ensure!(
            filled <= MAX_FILLED_BYTES,
            "the arguments would add over {} MiB to /{}; save them to a file and name that",
            MAX_FILLED_BYTES >> 20,
            self.name
        );
        if [" !`", "\n!`", "```!"].iter().any(|mark| format!("\n{template}").contains(mark)) {
            text = format!("{text}\n\n{RUN_COMMANDS}").into();
        }
        Ok((text.into(), unplaced.is_empty()))
    }

    fn variable(&self, name: &str, values: &Values<'_>) -> Option<String> {
        match name {
            "CLAUDE_SKILL_DIR" => Some(self.path.parent()?.display().to_string()),
            "CLAUDE_PROJECT_DIR" => Some(values.project.display().to_string()),
            "CLAUDE_SESSION_ID" => Some(values.session_id.into()),
            _ => None,
        }
    }
}
