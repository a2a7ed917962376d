//! From text to a [`Script`], with guesses at what the syntax alone does not tell.

use std::path::{Path, PathBuf};

use super::word::Word;
use super::{Command, Script, syntax};

/// Linux passes no longer argument to a shell.
pub const MAX_COMMAND_BYTES: usize = 128 << 10;
/// How far `sh -c "sh -c ..."` is followed.
const MAX_CARRIERS: usize = 3;

impl Script {
    pub fn parse(text: &str, cwd: &Path, home: &Path) -> Self {
        if text.len() >= MAX_COMMAND_BYTES {
            return Self { is_opaque: true, ..Self::default() };
        }
        let mut script = read(text, Some(cwd.into()), home);
        // PowerShell would run the `rm` in `echo \; rm x`.
        script.is_opaque |= !crate::os::shell::Shell::usual_is_posix();
        let mut layer = script.commands.clone();
        for _ in 0..MAX_CARRIERS {
            let carried: Vec<_> = layer.iter().flat_map(Command::carried).collect();
            let inline =
                |shell: &Command| Some(read(&shell.inline_script()?, shell.cwd.clone(), home));
            let scripts = layer.iter().chain(&carried).filter_map(inline);
            layer = scripts.flat_map(|script| script.commands).collect();
            script.carried.extend(carried.into_iter().chain(layer.iter().cloned()));
        }
        script
    }
}

fn read(source: &str, cwd: Option<PathBuf>, home: &Path) -> Script {
    let mut script = Script::default();
    let is_read = syntax::read(source, cwd.clone(), home, &mut script);
    // Shells differ on what these do, and the user could not see them in a question.
    let is_odd = |c: char| c.is_ascii_control() && !"\t\n".contains(c);
    script.is_opaque |= !is_read || source.contains(is_odd);
    if !is_read {
        // The shell runs the lines before a syntax error, so guess at them.
        let guess = |piece: &str| {
            let words =
                piece.split_whitespace().map(|word| Word::literal(word.trim_matches(['"', '\''])));
            Command::new(Vec::new(), words.collect(), cwd.clone())
        };
        script.commands.extend(source.split([';', '&', '|', '\n', '(', ')', '`']).map(guess));
    }
    script.commands.iter_mut().for_each(Command::drop_wrappers);
    script
}
