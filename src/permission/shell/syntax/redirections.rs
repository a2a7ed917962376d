//! Redirections and here-documents.

use std::path::PathBuf;

use super::{CONTINUATION, Reader, is_in_name};
use crate::permission::shell::word::Word;

/// Each comes before those that it starts with.
const OPERATORS: [&str; 12] =
    ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">|", ">&", ">"];
const STANDARD_STREAMS: [&str; 4] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin"];

pub struct HereDocument {
    end: String,
    is_literal: bool,
    ignores_tabs: bool,
    cwd: Option<PathBuf>,
}

impl Reader<'_> {
    /// False if there is none here.
    pub(super) fn redirection(&mut self) -> Option<bool> {
        let start = self.rest;
        let number = self.take_while(|c| c.is_ascii_digit());
        let is_descriptor = number.parse::<i32>().is_ok() && !self.rest.starts_with('&');
        let is_other = self.is_at_word() || !(number.is_empty() || is_descriptor);
        let Some(operator) = self.take_any(&OPERATORS).filter(|_| !is_other) else {
            self.rest = start;
            return Some(false);
        };
        self.take_while(|c| c == ' ' || c == '\t');
        if matches!(operator, "<<" | "<<-") {
            self.await_document(operator == "<<-")?;
        } else {
            self.skip_blanks();
            let target = self.word()?;
            self.redirect(operator, &target);
        }
        Some(true)
    }

    fn redirect(&mut self, operator: &str, target: &Word) {
        let name = target.value.as_str();
        let is_descriptor = operator.ends_with('&') && (name == "-" || name.parse::<u8>().is_ok());
        let is_stream = target.is_literal() && (is_descriptor || STANDARD_STREAMS.contains(&name));
        if is_stream || operator == "<<<" {
            return;
        }
        // After `>&`, a dash is a word of its own, and a file's name is expanded twice.
        let is_plain = !name.starts_with('-') && !name.contains(|c| "$`~*?[{(\\'\"".contains(c));
        self.doubt(operator.ends_with('&') && !is_plain);
        let path = target.path(self.cwd.as_deref()).filter(|_| target.is_literal());
        // Bash opens a connection for `/dev/tcp/host/port`.
        let is_file =
            |path: &PathBuf| !path.starts_with("/dev/tcp") && !path.starts_with("/dev/udp");
        match path.filter(is_file) {
            Some(path) if operator.contains('>') => self.script.writes.push(path),
            Some(path) => self.script.reads.push(path),
            None => self.doubt(true),
        }
    }

    fn await_document(&mut self, ignores_tabs: bool) -> Option<()> {
        let quote = self.take_any(&["'", "\"", "\\"]);
        let closing = quote.filter(|quote| *quote != "\\");
        let end = match closing {
            Some(_) => self.take_while(|c| !"'\"\\$`\n".contains(c)),
            None => self.take_while(|c| is_in_name(c) || !c.is_ascii() || "-.!+@%".contains(c)),
        };
        self.expect(closing.unwrap_or_default())?;
        let (is_literal, cwd) = (quote.is_some(), self.cwd.clone());
        self.awaited.push(HereDocument { end: end.into(), is_literal, ignores_tabs, cwd });
        (!end.is_empty() && !self.is_at_word()).then_some(())
    }

    /// At the start of a line.
    pub(super) fn here_documents(&mut self) -> Option<()> {
        for document in std::mem::take(&mut self.awaited) {
            let text = self.text_of(&document)?;
            if !document.is_literal {
                self.reader_of(&text, document.cwd).quoted(&mut Word::literal(""), None)?;
            }
        }
        Some(())
    }

    fn text_of(&mut self, document: &HereDocument) -> Option<String> {
        let mut text = String::new();
        while !self.rest.is_empty() {
            let whole = self.line(document.is_literal);
            let line = if document.ignores_tabs { whole.trim_start_matches('\t') } else { &whole };
            if line == document.end || whole == document.end {
                return Some(text);
            }
            // Inside `$(`, bash takes such a line for the end too.
            self.doubt(line.starts_with(&document.end) && line.contains(')'));
            text.extend([line, "\n"]);
        }
        None
    }

    fn line(&mut self, is_literal: bool) -> String {
        let mut line = String::new();
        loop {
            line += self.take_while(|c| c != '\n' && c != '\\');
            if is_literal || !self.take(CONTINUATION) {
                let Some(backslashes) = self.take_any(&["\\\\", "\\"]) else { break };
                line += backslashes;
            }
        }
        self.take("\n");
        line
    }
}
