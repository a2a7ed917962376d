//! The programs that only read, and the flags that turn them into something else.

use super::command::Command;
use super::git;
use super::word::{Certainty, Word};
use crate::text::is_among;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Nature {
    /// It touches no file at all.
    Idle,
    Reads,
    /// A reader that this flag makes write or execute.
    Turned(String),
    /// It may do anything.
    Acts,
}

const IDLE: &str = "cd pwd echo true false : sleep seq exit basename dirname";
/// These two take no argument that would make them write or execute.
const PRINTERS: &str = "cat head tail grep egrep fgrep cut tr nl tac rev paste join comm diff cmp \
    od hexdump strings fold column expand jq";
const INSPECTORS: &str = "ls wc stat du df realpath readlink which type whoami id uname nproc \
    md5sum sha1sum sha256sum sha512sum cksum";
/// Other readers, with their letters and long flags that write or execute.
const TURNABLE: [(&str, &str, &[&str]); 7] = [
    ("sort", "oT", &["--output", "--compress-program", "--temporary-directory"]),
    ("rg", "z", &["--pre", "--hostname-bin", "--search-zip"]),
    ("fd", "xXl", &["--exec", "--exec-batch", "--list-details"]),
    ("tree", "oR", &[]),
    ("file", "CzZ", &["--compile", "--uncompress", "--uncompress-noreport"]),
    ("base64", "o", &["--output"]),
    ("sed", "if", &["--in-place", "--file"]),
];
const FIND_ACTIONS: &str = "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls";
/// Programs that say their version without loading anything from the project.
const VERSIONED: &str = "git python python3 node gcc g++ clang make cmake java ruby perl bash";

pub fn nature(command: &Command) -> Nature {
    let (program, arguments) = (command.program(), command.arguments());
    if !command.is_as_named() {
        return Nature::Acts;
    }
    let values: Vec<_> = arguments.iter().map(|word| word.value.as_str()).collect();
    match (program, &values[..]) {
        _ if is_among(program, IDLE) => Nature::Idle,
        _ if is_among(program, PRINTERS) || is_among(program, INSPECTORS) => Nature::Reads,
        ("printf", [format, ..]) if arguments[0].is_literal() && !assigns(format) => Nature::Idle,
        _ => match (by_flags(command, &values), arguments.iter().find(|w| may_be_any_flag(w))) {
            (Nature::Idle | Nature::Reads, Some(word)) => Nature::Turned(word.text.clone()),
            (nature, _) => nature,
        },
    }
}

/// For the programs whose nature depends on their arguments.
fn by_flags(command: &Command, values: &[&str]) -> Nature {
    let (program, arguments) = (command.program(), command.arguments());
    let reads_if = |condition| if condition { Nature::Reads } else { Nature::Acts };
    match (program, values) {
        (_, ["--version"]) if is_among(program, VERSIONED) => Nature::Idle,
        ("command", ["-v", ..]) => Nature::Idle,
        ("set", _) => {
            reads_if(values.iter().all(|v| is_among(v, "-e -u -x -o -eu -eo -euo pipefail")))
        }
        ("date", _) => reads_if(values.iter().all(|v| v.starts_with('+') || *v == "-u")),
        ("test", _) => reads_if(!values.contains(&"-v")),
        // Its second operand is where it writes.
        ("uniq", _) => reads_if(
            arguments.iter().all(Word::is_literal)
                && values.iter().skip_while(|v| is_among(v, "-c -d -u -i")).count() <= 1,
        ),
        ("xargs", _) => {
            let mut rest = values.iter().skip_while(|flag| is_among(flag, "-0 -r -n1"));
            reads_if(rest.next().is_some_and(|p| is_among(p, PRINTERS) || is_among(p, INSPECTORS)))
        }
        ("find", _) => turned_by(values.iter().copied().find(|v| is_among(v, FIND_ACTIONS))),
        ("git", _) => git::nature(command),
        _ => match TURNABLE.iter().find(|(name, ..)| *name == program) {
            Some((_, letters, long)) => match find_flag(values, letters, long) {
                None if program == "sed" => reads_if(sed_only_prints(values)),
                flag => turned_by(flag),
            },
            None => Nature::Acts,
        },
    }
}

pub fn shows_files(command: &Command) -> bool {
    let program = command.program();
    is_among(program, PRINTERS)
        || is_among(program, "sort rg sed awk uniq base64 xxd less more bat")
}

/// Whether, given no file, it reads nothing but its input.
pub fn is_filter(command: &Command) -> bool {
    match command.program() {
        "grep" => !grep_has(command, "rRdf"),
        program => is_among(program, "head tail wc cut tr sort uniq cat"),
    }
}

/// One of these letters, or a long flag that makes it go into folders.
pub(super) fn grep_has(command: &Command, letters: &str) -> bool {
    let values: Vec<_> = command.arguments().iter().map(|word| word.value.as_str()).collect();
    find_flag(&values, letters, &["--recursive", "--dereference-recursive", "--directories"])
        .is_some()
}

/// Whether `printf` would set a variable, with `-v` or `%n`.
fn assigns(format: &str) -> bool {
    let letter =
        |conversion: &str| conversion.chars().find(|c| c.is_alphabetic() && !"hjlLtz".contains(*c));
    format.starts_with('-') || format.split('%').skip(1).any(|rest| letter(rest) == Some('n'))
}

/// A variable could hold a flag, and `*` could match a file that is named like one.
fn may_be_any_flag(word: &Word) -> bool {
    match word.certainty {
        Certainty::Literal => false,
        Certainty::Glob => word.value.starts_with(['*', '?', '[', '-']),
        Certainty::Unknown => true,
    }
}

pub(super) fn turned_by(flag: Option<&str>) -> Nature {
    flag.map_or(Nature::Reads, |flag| Nature::Turned(flag.into()))
}

/// Letters may come in a bundle, and long flags may be cut short.
pub(super) fn find_flag<'a>(values: &[&'a str], letters: &str, long: &[&str]) -> Option<&'a str> {
    let names = values.iter().map(|value| value.split('=').next().unwrap_or(value));
    names.into_iter().find(|name| match name.strip_prefix('-') {
        None | Some("-") => false,
        Some(rest) if rest.starts_with('-') => long.iter().any(|flag| flag.starts_with(name)),
        Some(bundle) => bundle.contains(|letter| letters.contains(letter)),
    })
}

/// A script can write and execute too, so only `-n 5,9p` and `s/a/b/g` are vouched for.
fn sed_only_prints(values: &[&str]) -> bool {
    let mut rest = values.iter().skip_while(|flag| is_among(flag, "-n -E -r -e"));
    let only_prints = |script: &&str| match script.split('/').collect::<Vec<_>>()[..] {
        [lines] => lines.chars().all(|c| c.is_ascii_digit() || ",;$pq ".contains(c)),
        _ if script.contains(['\n', '[']) || script.contains("\\/") => false,
        ["s", _, _, flags] => is_among(flags, "g p gp") || flags.is_empty(),
        ["", _, "p"] | ["", _, ",", _, "p"] => true,
        _ => false,
    };
    rest.next().is_some_and(only_prints) && rest.all(|file| !file.starts_with('-'))
}
