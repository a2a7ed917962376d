//! One word of a command, with its quoting taken off.

use std::path::{Path, PathBuf};

/// How much is known of what the shell will make of a word. Most first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Literal,
    /// It has wildcards, which stand for names of files.
    Glob,
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Word {
    /// With the home and working folders filled in. What is unknown stays as written.
    pub value: String,
    pub certainty: Certainty,
    /// As rules see it: quoted only where that keeps it one word.
    pub text: String,
}

impl Word {
    pub fn literal(value: &str) -> Self {
        Self { value: value.into(), certainty: Certainty::Literal, text: value.into() }
    }

    /// Completes a word whose parts have all been pushed.
    pub fn written_as(mut self, written: &str, home: &Path) -> Self {
        if written == "~" || written.starts_with("~/") {
            self.value.replace_range(..1, &home.to_string_lossy());
        } else if written.starts_with('~') {
            self.certainty = Certainty::Unknown;
        }
        let is_plain = |c: char| !c.is_whitespace() && !"\"'\\$`*?[;&|<>()~".contains(c);
        let needs_no_quotes = !self.value.is_empty() && self.value.chars().all(is_plain);
        let is_expanded = written.contains(['$', '~']);
        self.text = if needs_no_quotes && !is_expanded { &self.value } else { written }.into();
        self
    }

    pub fn is_literal(&self) -> bool {
        self.certainty == Certainty::Literal
    }

    pub fn path(&self, cwd: Option<&Path>) -> Option<PathBuf> {
        let native = crate::os::paths::native(&self.value);
        let path = Path::new(&*native);
        let base = if path.is_absolute() { Some(Path::new("")) } else { cwd };
        base.filter(|_| self.certainty != Certainty::Unknown).map(|base| base.join(path))
    }

    pub fn push_unknown(&mut self, written: &str) {
        self.value += written;
        self.certainty = Certainty::Unknown;
    }

    /// A character outside quotes.
    pub fn push_bare(&mut self, c: char) {
        let certainty = match c {
            '*' | '?' | '[' => Certainty::Glob,
            // `{a,b}` makes two words, but `{}` and `@{1}` stay as they are.
            ',' if self.value.contains('{') => Certainty::Unknown,
            '.' if self.value.ends_with('.') && self.has_open_brace() => Certainty::Unknown,
            _ => Certainty::Literal,
        };
        self.value.push(c);
        self.certainty = self.certainty.max(certainty);
    }

    fn has_open_brace(&self) -> bool {
        self.value.rfind('{') > self.value.rfind('}')
    }
}
