//! Git commands that rewrite the work tree, and how to ask git which files they would.

use std::path::PathBuf;

use super::command::Command;
use super::git;
use super::readers::find_flag;
use crate::text::is_among;

pub struct Rewrite {
    pub folder: PathBuf,
    pub is_stash: bool,
    /// Git commands that list the files, of which the first that git understands counts.
    pub tracked: Vec<Vec<String>>,
    pub untracked: Option<Vec<String>>,
}

impl Command {
    /// None also where only some paths move, or the revision is not known beforehand.
    pub fn rewrite_by_git(&self) -> Option<Rewrite> {
        let words = Some(git::subcommand(self)).filter(|words| !words.contains(&"--"))?;
        let (&name, rest) = words.split_first().filter(|_| !self.only_reads())?;
        let revisions = match (name, &operands(rest)[..]) {
            ("stash", [] | ["push"] | ["save", ..]) => vec!["HEAD".into()],
            ("stash", ["pop" | "apply"]) => vec!["stash^!".into()],
            ("checkout" | "switch", [to]) => {
                vec![format!("HEAD..{to}"), format!("HEAD..origin/{to}")]
            }
            ("reset", [to]) if rest.contains(&"--hard") => vec![format!("HEAD..{to}")],
            ("rebase", [onto]) => vec![format!("HEAD..{onto}")],
            ("merge", [other]) => vec![format!("HEAD...{other}")],
            ("cherry-pick" | "revert", [commit]) => vec![format!("{commit}^!")],
            _ => return None,
        };
        let diff = |revisions: String| ["diff", "--name-only", &revisions].map(String::from).into();
        let is_stash = name == "stash";
        let takes_untracked =
            is_stash && find_flag(rest, "ua", &["--include-untracked", "--all"]).is_some();
        let others = ["ls-files", "--others", "--exclude-standard"].map(String::from);
        Some(Rewrite {
            folder: self.folder_of_git()?,
            is_stash,
            tracked: revisions.into_iter().map(diff).collect(),
            untracked: takes_untracked.then(|| others.into()),
        })
    }

    fn folder_of_git(&self) -> Option<PathBuf> {
        let mut moves = git::split(self)?.0.windows(2).filter(|pair| pair[0].value == "-C");
        moves.try_fold(self.cwd.clone()?, |folder, pair| pair[1].path(Some(&folder)))
    }
}

/// Without flags, a message or the name of a new branch.
fn operands<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let is_text = |at: usize| at > 0 && is_among(words[at - 1], "-m --message -b -B -c -C -qb -qc");
    let named = (0..words.len()).filter(|at| !is_text(*at)).map(|at| words[at]);
    let named = named.map(|word| if word == "-" { "@{-1}" } else { word });
    named.filter(|word| !word.starts_with('-')).collect()
}
