//! Words, with their quotes and expansions.

use super::{CONTINUATION, Reader, SEPARATORS, is_in_name};
use crate::permission::shell::word::Word;

impl Reader<'_> {
    pub(super) fn is_at_word(&self) -> bool {
        self.rest.starts_with(|c| !SEPARATORS.contains(&c))
            || self.rest.starts_with("<(")
            || self.rest.starts_with(">(")
    }

    pub(super) fn word_and_blanks(&mut self) -> Option<()> {
        self.word().map(|_| self.skip_blanks())
    }

    pub(super) fn word(&mut self) -> Option<Word> {
        let (start, mut word) = (self.rest, Word::literal(""));
        let mut written = None;
        while self.is_at_word() {
            if self.take(CONTINUATION) {
                self.doubt(!self.rest.starts_with([' ', '\t']));
            } else {
                self.part(&mut word)?;
                written = Some(self.since(start));
            }
        }
        let written = written?;
        // `{name}>file` sets a variable.
        self.doubt(written.starts_with('{') && self.rest.starts_with(['<', '>']));
        Some(word.written_as(written, self.home))
    }

    fn part(&mut self, word: &mut Word) -> Option<()> {
        let start = self.rest;
        match self.take_char()? {
            '\\' => word.value.push(self.take_char()?),
            '\'' => {
                word.value += self.take_while(|c| c != '\'');
                self.expect("'")?;
            }
            '"' => self.quoted(word, Some('"'))?,
            first @ ('$' | '`' | '<' | '>') => {
                match first {
                    '$' if self.take("'") => self.escaped_until('\'')?,
                    '$' => self.dollar()?,
                    '`' => self.backticks()?,
                    _ => self.substitution()?,
                }
                self.expand(word, self.since(start));
            }
            '=' if self.take("(") => {
                self.evaluated('(', ')')?;
                word.push_unknown(self.since(start));
            }
            c => word.push_bare(c),
        }
        Some(())
    }

    /// The inside of double quotes, or with no `end` a here-document.
    pub(super) fn quoted(&mut self, word: &mut Word, end: Option<char>) -> Option<()> {
        loop {
            let start = self.rest;
            match self.take_char() {
                next if next == end => return Some(()),
                None => return None,
                Some('\\') if self.take("\n") => {}
                Some('\\') => word.value += self.take_any(&["$", "`", "\"", "\\"]).unwrap_or("\\"),
                Some(first @ ('$' | '`')) => {
                    if first == '$' { self.dollar() } else { self.backticks() }?;
                    match self.since(start) {
                        "$" => word.value.push('$'),
                        written => self.expand(word, written),
                    }
                }
                Some(c) => word.value.push(c),
            }
        }
    }

    fn expand(&self, word: &mut Word, written: &str) {
        let folder = match written {
            "$HOME" | "${HOME}" => Some(self.home),
            "$PWD" | "${PWD}" | "$(pwd)" | "`pwd`" => self.cwd.as_deref(),
            _ => None,
        };
        match folder {
            Some(folder) => word.value += &folder.to_string_lossy(),
            None => word.push_unknown(written),
        }
    }

    /// What follows a `$`.
    fn dollar(&mut self) -> Option<()> {
        if self.rest.starts_with("((") {
            return self.arithmetic();
        } else if self.rest.starts_with('(') {
            return self.substitution();
        } else if self.take("[") {
            return self.evaluated('[', ']');
        } else if self.take("{") {
            let is_named = !self.take_while(is_in_name).is_empty();
            return if is_named && self.take("}") { Some(()) } else { self.evaluated('{', '}') };
        } else if self.take("$") {
            // Bash's parser and its expander disagree on which `$` these belong to.
            self.doubt(self.rest.starts_with(['(', '{', '[', '\'']));
        } else if self.take_while(is_in_name).is_empty() {
            self.take_any(&["?", "!", "#", "*", "@", "-"]);
        }
        let continued = self.rest.strip_prefix(CONTINUATION);
        self.doubt(continued.is_some_and(|next| !next.starts_with([' ', '\t'])));
        Some(())
    }

    /// A here-document that was opened outside starts after the line on which this one ends.
    fn substitution(&mut self) -> Option<()> {
        let outer = std::mem::take(&mut self.awaited);
        self.nested(Self::subshell)?;
        std::mem::replace(&mut self.awaited, outer).is_empty().then_some(())
    }

    fn backticks(&mut self) -> Option<()> {
        let start = self.rest;
        self.escaped_until('`')?;
        let inside = self.since(start).strip_suffix('`')?;
        // A backslash can hide a further pair.
        self.doubt(inside.contains('\\'));
        self.reader_of(&inside.replace("\\`", "`"), self.cwd.clone()).nested(Reader::program)
    }

    fn escaped_until(&mut self, end: char) -> Option<()> {
        loop {
            match self.take_char()? {
                '\\' => self.take_char()?,
                c if c == end => return Some(()),
                c => c,
            };
        }
    }

    pub(super) fn arithmetic(&mut self) -> Option<()> {
        self.expect("((")?;
        self.evaluated('(', ')')?;
        self.expect(")")
    }

    /// The inside of arithmetic, an array or an elaborate `${`, which can all run what a variable
    /// holds.
    fn evaluated(&mut self, open: char, close: char) -> Option<()> {
        self.doubt(true);
        self.nested(|reader| {
            let mut unclosed = 1;
            while unclosed > 0 {
                match reader.rest.chars().next()? {
                    c if "\\'\"$`".contains(c) => reader.part(&mut Word::literal(""))?,
                    '<' | '>' if reader.is_at_word() => reader.part(&mut Word::literal(""))?,
                    c => {
                        unclosed += i32::from(c == open) - i32::from(c == close);
                        reader.take_char();
                    }
                }
            }
            Some(())
        })
    }
}
