//! Judging a shell command, part by part.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::concern::flag;
use super::dotenv::is_env_file_or_template;
use super::judge::{denied_by, planning};
use super::rules::{Rule, SHELL, UNCONFINED};
use super::shell::{Command, Script, Search, destruction, family};
use super::survey::paths_in;
use super::{Concern, Judge, is_env_file};
use crate::os::files::real_path;
use crate::os::sandbox::{Access, Route};
use crate::protocol::Mode;
use crate::text::one_line;

pub struct Request<'a> {
    pub tool: &'a str,
    pub text: &'a str,
    pub script: &'a Script,
    /// The model asks to leave the sandbox.
    pub unconfined: bool,
    pub route: Route,
}

/// How a command is to run, once its concerns are settled.
#[derive(Debug, Default)]
pub struct Terms {
    pub concerns: Vec<Concern>,
    pub is_confined: bool,
    /// The secret files that it names, and so may read.
    pub revealed: Vec<PathBuf>,
}

impl Judge<'_> {
    pub fn run(&self, request: &Request<'_>) -> Terms {
        let script = request.script;
        let mut terms = Terms::default();
        terms.concerns.extend(self.deny.on_any_part(SHELL, script).map(denied_by));
        self.judge_reads(script, &mut terms);
        terms.concerns.extend(self.denied_search(script));
        if self.mode == Mode::Full {
            terms.concerns.extend(script.writes.iter().filter_map(|path| self.write(path)));
            return terms;
        }
        let has_sandbox = request.route != Route::None;
        let is_blocked = self.judge_writes(script, has_sandbox, &mut terms.concerns);
        let leaves = has_sandbox && (request.unconfined || is_blocked);
        terms.is_confined = has_sandbox && !leaves;
        terms.concerns.extend(script.everything().filter_map(|part| self.destruction(part)));
        if self.mode == Mode::Plan && (leaves || !self.is_settled(request, SHELL, true)) {
            terms.concerns.push(planning("only commands that provably just read may run"));
        } else if leaves {
            terms.concerns.extend(self.deny.on_any_part(UNCONFINED, script).map(denied_by));
            let reason = |_: &str| "it would run outside the sandbox".into();
            terms.concerns.extend(self.unsettled(request, UNCONFINED, false, reason));
        } else if !has_sandbox {
            let reason =
                |part: &str| format!("there is no sandbox here for {part} (see --mode full)");
            terms.concerns.extend(self.unsettled(request, SHELL, false, reason));
        } else if self.mode == Mode::Ask {
            let reason = |part: &str| format!("it runs {part}");
            terms.concerns.extend(self.unsettled(request, SHELL, true, reason));
        }
        terms
    }

    fn judge_reads(&self, script: &Script, terms: &mut Terms) {
        let operands = script.everything().flat_map(|part| {
            let is_shown = part.shows_files();
            part.operands().into_iter().map(move |path| (path, is_shown))
        });
        let inputs = script.reads.iter().map(|path| (path.clone(), true));
        for (path, is_shown) in operands.chain(inputs).collect::<BTreeSet<_>>() {
            // A command's /proc is not ours, and the sandbox keeps it out of other processes.
            if path.starts_with("/proc") {
                continue;
            }
            let real = real_path(&path);
            let is_credential = self.zones.is_credential(&real);
            // A program may load `.env`; only showing it counts.
            let concern = self.read(SHELL, &path).filter(|c| is_shown || c.rule.is_none());
            if is_credential || is_shown && is_env_file(&real) {
                terms.revealed.push(real);
            }
            terms.concerns.extend(concern);
        }
    }

    /// The sandbox cannot hide what a rule denies: to git it would look deleted.
    fn denied_search(&self, script: &Script) -> Option<Concern> {
        self.deny.unreadable_roots().next()?;
        let searches = script.everything().flat_map(Command::searches);
        let searches =
            BTreeSet::from_iter(searches.map(|it| Search { folder: real_path(&it.folder), ..it }));
        // The values in `.env` files are masked, and templates hold none.
        let is_masked = |path: &Path| self.mode != Mode::Full && is_env_file_or_template(path);
        let roots = Vec::from_iter(self.deny.unreadable_roots());
        let paths = searches
            .iter()
            .flat_map(|search| paths_in(search, &roots, self.deny.has_globs_for_reading()));
        let rule = paths
            .filter(|path| !is_masked(path))
            .find_map(|path| self.deny.on_reading(SHELL, &path))?;
        let reason = format!(
            "the rule {rule} denies part of what it searches; the grep tool leaves that out"
        );
        Some(Concern::refusal(reason, None))
    }

    /// Returns whether a redirection goes where the sandbox would stop it.
    fn judge_writes(
        &self,
        script: &Script,
        has_sandbox: bool,
        concerns: &mut Vec<Concern>,
    ) -> bool {
        let mut is_blocked = false;
        for path in &script.writes {
            let real = real_path(path);
            let is_scratch = has_sandbox && self.is_scratch(&real);
            let concern = self.write(path);
            concerns.extend(concern.filter(|concern| match self.mode {
                Mode::Auto if is_scratch => concern.is_final,
                _ => true,
            }));
            let is_ours = self.zones.is_in_project(&real) && !self.zones.is_control(&real);
            is_blocked |= !is_scratch && !is_ours;
        }
        is_blocked
    }

    fn is_scratch(&self, real: &Path) -> bool {
        self.zones.reading_policy().access(real) == Access::Write
    }

    fn destruction(&self, part: &Command) -> Option<Concern> {
        let harm = destruction(part, self.zones)?;
        let rule = Rule::exactly(SHELL, &part.text());
        let reason = format!("{} {harm}", quoted(&part.text()));
        (!self.allow.contains(&rule)).then(|| Concern::grave(reason, &rule))
    }

    fn is_settled(&self, request: &Request<'_>, tool: &str, reading_is_free: bool) -> bool {
        self.unsettled(request, tool, reading_is_free, |_| String::new()).is_empty()
    }

    /// A concern for each part that no rule for `tool` allows.
    fn unsettled(
        &self,
        request: &Request<'_>,
        tool: &str,
        reading_is_free: bool,
        reason: impl Fn(&str) -> String,
    ) -> Vec<Concern> {
        let script = request.script;
        let whole = Rule::exactly(tool, request.text.trim());
        if self.allow.contains(&Rule::whole(tool)) || self.allow.contains(&whole) {
            return Vec::new();
        }
        if request.tool != SHELL && tool == SHELL {
            let rule = Rule::whole(request.tool);
            let concern =
                (!self.allow.contains(&rule)).then(|| Concern::routine(reason("code"), rule));
            return concern.into_iter().collect();
        }
        // Outside the sandbox a reader could reach anything, unless it only filters a pipe.
        let is_free = |part: &Command| {
            part.only_reads() && (reading_is_free || part.is_filter())
                || self.allow.allow_part(tool, part)
        };
        let concern = |part: &Command| {
            let rule = match family(part) {
                Some(words) => Rule::starting(tool, &words),
                None => Rule::exactly(tool, &part.text()),
            };
            Concern::routine(reason(&quoted(&part.text())), rule)
        };
        if script.is_opaque {
            let reason = reason("a command that cannot be judged part by part");
            return vec![Concern::unnamed(reason, &flag("--allow", tool))];
        }
        let concerns: Vec<_> =
            script.commands.iter().filter(|part| !is_free(part)).map(concern).collect();
        let has_rule = |part: &Command| self.allow.matching(tool, &part.text()).next().is_some();
        // However idle it looks, nothing runs unconfined without the user's word.
        if concerns.is_empty() && !reading_is_free && !script.commands.iter().any(has_rule) {
            return vec![Concern::routine(reason(&quoted(request.text)), whole)];
        }
        concerns
    }
}

fn quoted(command: &str) -> String {
    format!("`{}`", one_line(command, 120))
}
