//! Reads bash's syntax, in one pass, into a [`Script`].
//!
//! Syntax that is not known to be harmless makes the script opaque, so that a gap here can cost a
//! question but never skip one. It is still read, to find the commands inside it. Every step gives
//! None for text that it cannot follow.

mod lists;
mod redirections;
mod simple;
mod words;

use std::path::{Path, PathBuf};

use super::Script;
use redirections::HereDocument;

const MAX_DEPTH: usize = 100;
/// These end a word, unless they are quoted.
const SEPARATORS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];
/// The shell drops this before it looks at anything else, so it can join two halves of anything.
const CONTINUATION: &str = "\\\n";

/// Adds what `source` does to `script`, and says whether all of it was understood.
pub fn read(source: &str, cwd: Option<PathBuf>, home: &Path, script: &mut Script) -> bool {
    let mut reader = Reader { rest: source, home, cwd, script, awaited: Vec::new(), depth: 0 };
    reader.program().is_some()
}

struct Reader<'a> {
    rest: &'a str,
    home: &'a Path,
    /// None after a `cd` to somewhere unknown.
    cwd: Option<PathBuf>,
    script: &'a mut Script,
    /// Their text starts on the next line.
    awaited: Vec<HereDocument>,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn program(&mut self) -> Option<()> {
        self.list()?;
        (self.rest.is_empty() && self.awaited.is_empty()).then_some(())
    }

    /// For text that the shell cuts out first and reads afterwards.
    fn reader_of<'b>(&'b mut self, rest: &'b str, cwd: Option<PathBuf>) -> Reader<'b> {
        let (home, depth) = (self.home, self.depth + 1);
        Reader { rest, home, cwd, script: self.script, awaited: Vec::new(), depth }
    }

    fn nested(&mut self, step: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth < MAX_DEPTH)?;
        step(self)?;
        self.depth -= 1;
        Some(())
    }

    fn doubt(&mut self, is_doubtful: bool) {
        self.script.is_opaque |= is_doubtful;
    }

    fn take(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).inspect(|rest| self.rest = rest).is_some()
    }

    /// The first of `starts` that comes next.
    fn take_any(&mut self, starts: &[&'static str]) -> Option<&'static str> {
        starts.iter().copied().find(|start| self.take(start))
    }

    fn take_while(&mut self, is_wanted: fn(char) -> bool) -> &'a str {
        let start = self.rest;
        self.rest = start.trim_start_matches(is_wanted);
        self.since(start)
    }

    fn take_char(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }

    fn expect(&mut self, start: &str) -> Option<()> {
        self.take(start).then_some(())
    }

    /// What has been read since `start` was the rest.
    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    /// What comes before the next separator, which is all of a reserved word.
    fn token(&self) -> &'a str {
        self.rest.split(SEPARATORS).next().unwrap_or_default()
    }

    fn take_token(&mut self, token: &str) -> bool {
        self.token() == token && self.take(token)
    }

    /// And a comment.
    fn skip_blanks(&mut self) {
        while self.take_any(&[" ", "\t", CONTINUATION]).is_some() {}
        if self.take("#") {
            self.take_while(|c| c != '\n');
        }
    }

    fn skip_lines(&mut self) -> Option<()> {
        self.skip_blanks();
        while self.take("\n") {
            self.here_documents()?;
            self.skip_blanks();
        }
        Some(())
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The variables that programs and the shell heed are in capitals, but for the likes of
/// `https_proxy` and `npm_config_registry`.
fn is_own_variable(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
}
