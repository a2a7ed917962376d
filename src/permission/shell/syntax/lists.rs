//! Lists, pipelines and the commands that hold others.

use super::{CONTINUATION, Reader, is_own_variable};
use crate::text::is_among;

const CLOSERS: &str = "then elif else fi do done esac }";
const CASE_ENDS: [&str; 3] = [";;&", ";;", ";&"];

impl Reader<'_> {
    /// Up to whatever closes it, which is left to the caller.
    pub(super) fn list(&mut self) -> Option<()> {
        self.skip_lines()?;
        while !self.is_at_close() {
            let cwd = self.cwd.clone();
            self.pipeline()?;
            while self.take_any(&["&&", "||"]).is_some() {
                self.skip_lines()?;
                self.pipeline()?;
            }
            if self.take("&") {
                self.cwd = cwd;
            } else if !self.is_at_close() && !self.rest.starts_with('\n') {
                self.expect(";")?;
            }
            self.skip_lines()?;
        }
        Some(())
    }

    fn is_at_close(&self) -> bool {
        self.rest.is_empty()
            || self.rest.starts_with(')')
            || CASE_ENDS.iter().any(|end| self.rest.starts_with(end))
            || is_among(self.token(), CLOSERS)
    }

    fn pipeline(&mut self) -> Option<()> {
        // Before a simple command, `time` is left to be taken for a wrapper.
        let times_group = |rest: &str| rest.starts_with("time (") || rest.starts_with("time { ");
        while self.take_token("!") || times_group(self.rest) && self.take("time") {
            self.skip_blanks();
        }
        let cwd = self.cwd.clone();
        self.command()?;
        let first_piped = self.script.commands.len();
        while !self.rest.starts_with("||") && self.take_any(&["|&", "|"]).is_some() {
            // Each stage has a shell of its own.
            self.cwd.clone_from(&cwd);
            self.skip_lines()?;
            self.command()?;
            self.cwd.clone_from(&cwd);
        }
        self.script.commands[first_piped..].iter_mut().for_each(|command| command.is_piped = true);
        Some(())
    }

    /// And the blanks after it.
    pub(super) fn command(&mut self) -> Option<()> {
        let compound: fn(&mut Self) -> Option<()> = match self.token() {
            "" if self.rest.starts_with("((") => Self::arithmetic,
            "" if self.rest.starts_with('(') => Self::subshell,
            "{" => |reader| reader.clauses(&[], "}"),
            "if" => |reader| reader.clauses(&["then", "elif", "else"], "fi"),
            "while" | "until" => Self::rounds,
            "for" => Self::for_each,
            "case" => Self::case,
            "[[" => Self::condition,
            "function" => Self::function,
            "select" | "coproc" => return None,
            token if is_among(token, CLOSERS) => return None,
            _ => return self.simple_command(),
        };
        self.take(self.token());
        let before = self.cwd.clone();
        self.nested(compound)?;
        // Its redirections are written after it, and made before it.
        let after = std::mem::replace(&mut self.cwd, before);
        self.skip_blanks();
        while self.redirection()? {
            self.skip_blanks();
        }
        self.cwd = after;
        Some(())
    }

    pub(super) fn subshell(&mut self) -> Option<()> {
        let cwd = self.cwd.clone();
        self.expect("(")?;
        // It could join the two brackets of arithmetic.
        self.doubt(self.rest.starts_with(CONTINUATION));
        self.list()?;
        self.cwd = cwd;
        self.expect(")")
    }

    /// Their order is not checked, since in the wrong one the shell runs none of them.
    fn clauses(&mut self, dividers: &[&str], closer: &str) -> Option<()> {
        self.list()?;
        while dividers.iter().any(|divider| self.take_token(divider)) {
            self.list()?;
        }
        self.take_token(closer).then_some(())
    }

    fn rounds(&mut self) -> Option<()> {
        let cwd = self.cwd.clone();
        self.clauses(&["do"], "done")?;
        // The second round starts where the first one ended.
        self.doubt(self.cwd != cwd);
        Some(())
    }

    fn for_each(&mut self) -> Option<()> {
        self.skip_blanks();
        if self.rest.starts_with("((") {
            self.arithmetic()?;
        } else {
            let variable = self.token();
            self.doubt(!is_own_variable(variable));
            self.take(variable);
            self.skip_lines()?;
        }
        if self.take_token("in") {
            self.skip_blanks();
            while self.is_at_word() {
                self.word_and_blanks()?;
            }
        }
        self.skip_blanks();
        self.take(";");
        self.rounds()
    }

    fn case(&mut self) -> Option<()> {
        self.skip_blanks();
        self.word()?;
        self.skip_lines()?;
        self.take_token("in").then_some(())?;
        self.skip_lines()?;
        while !self.take_token("esac") {
            self.take("(");
            self.patterns()?;
            self.list()?;
            if self.take_any(&CASE_ENDS).is_none() {
                return self.take_token("esac").then_some(());
            }
            self.skip_lines()?;
        }
        Some(())
    }

    fn patterns(&mut self) -> Option<()> {
        loop {
            self.skip_blanks();
            self.word_and_blanks()?;
            if !self.take("|") {
                return self.expect(")");
            }
        }
    }

    /// `[[` evaluates its operands.
    fn condition(&mut self) -> Option<()> {
        self.doubt(true);
        loop {
            self.skip_lines()?;
            if self.take_token("]]") {
                return Some(());
            } else if self.is_at_word() {
                self.word()?;
            } else {
                self.take_char()?;
            }
        }
    }

    fn function(&mut self) -> Option<()> {
        self.skip_blanks();
        self.word_and_blanks()?;
        self.function_body()
    }

    pub(super) fn function_body(&mut self) -> Option<()> {
        self.doubt(true);
        if self.take("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines()?;
        let cwd = self.cwd.clone();
        self.nested(Self::command)?;
        self.cwd = cwd;
        Some(())
    }
}
