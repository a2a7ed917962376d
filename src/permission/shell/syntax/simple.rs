//! A command that is only assignments, words and redirections.

use std::path::PathBuf;

use super::{Reader, is_in_name, is_own_variable};
use crate::permission::shell::Command;
use crate::permission::shell::word::Word;
use crate::text::is_among;

/// These change what later commands mean.
const DECLARATIONS: &str = "export declare typeset local readonly unset";
/// Each later operand is joined to the folder and looked up.
const MAX_FOLDER_BYTES: usize = 1024;
const MAX_FOLDER_PARTS: usize = 64;

impl Reader<'_> {
    pub(super) fn simple_command(&mut self) -> Option<()> {
        let (start, mut assignments, mut words) = (self.rest, Vec::new(), Vec::new());
        loop {
            if !self.redirection()? {
                if !self.is_at_word() {
                    break;
                }
                let (written, is_assignment) =
                    (self.rest, words.is_empty() && self.is_assignment());
                let word = self.word()?;
                match is_assignment {
                    true => assignments.push(self.since(written).to_owned()),
                    false => words.push(word),
                }
            }
            self.skip_blanks();
        }
        match words.first().map(|word| word.text.as_str()) {
            _ if self.since(start).is_empty() => return None,
            Some(_) if words.len() == 1 && self.rest.starts_with('(') => {
                return self.function_body();
            }
            None => self.doubt(!assignments.iter().all(|text| is_own_variable(assigned(text)))),
            Some("[") => self.doubt(!assignments.is_empty() || !is_plain_test(&words[1..])),
            Some(_) => self.add(Command::new(assignments, words, self.cwd.clone())),
        }
        Some(())
    }

    fn is_assignment(&mut self) -> bool {
        let name = assigned(self.rest);
        let after = &self.rest[name.len()..];
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit());
        // A subscript is evaluated, and may hold blanks.
        self.doubt(is_name && after.starts_with('['));
        is_name && (after.starts_with('=') || after.starts_with("+="))
    }

    fn add(&mut self, command: Command) {
        self.doubt(is_among(command.program(), DECLARATIONS));
        if command.program() == "cd" {
            self.change_folder(command.arguments());
        }
        self.script.commands.push(command);
    }

    fn change_folder(&mut self, arguments: &[Word]) {
        let mut target = match arguments {
            [] => Some(self.home.to_owned()),
            [word] if word.is_literal() && !word.value.starts_with('-') => {
                word.path(self.cwd.as_deref())
            }
            _ => None,
        };
        let is_overlong = |folder: &mut PathBuf| {
            folder.as_os_str().len() > MAX_FOLDER_BYTES || folder.iter().count() > MAX_FOLDER_PARTS
        };
        self.doubt(target.take_if(is_overlong).is_some());
        // After a `cd` that fails, the rest runs where it was.
        if self.rest.starts_with("&&") || target.as_ref().is_none_or(|folder| folder.is_dir()) {
            self.cwd = target;
        }
    }
}

/// The name that `text` starts with.
fn assigned(text: &str) -> &str {
    text.split(|c| !is_in_name(c)).next().unwrap_or_default()
}

/// `[` evaluates a subscript in what follows `-v`. A variable could hold `-v`, and an unquoted one
/// the subscript too.
fn is_plain_test(words: &[Word]) -> bool {
    let is_one_word = |word: &Word| {
        let mut unquoted = word.text.split('"').step_by(2);
        word.is_literal() || !unquoted.any(|part| part.contains(|c| "$`*?[{'\\".contains(c)))
    };
    let may_evaluate = |[first, next]: &[Word; 2]| {
        first.value == "-v"
            || !first.is_literal() && (!next.is_literal() || next.value.contains('['))
    };
    words.iter().all(is_one_word) && !words.array_windows().any(may_evaluate)
}
