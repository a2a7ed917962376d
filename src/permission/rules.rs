//! Rules as users write them: `tool` or `tool(pattern)`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use globset::{GlobBuilder, GlobMatcher};

use super::shell::{Command, Nature, Script};
use crate::config::Places;
use crate::os::files::real_path;
use crate::os::paths::{self, IGNORES_CASE};
use crate::protocol::{BACKGROUND_TASK, our_role_name, our_tool_name};

pub const SHELL: &str = "bash";
/// Not a tool: rules under this name are for commands that leave the sandbox.
pub const UNCONFINED: &str = "outside_sandbox";
/// A pattern under this name holds for every tool that reads.
pub const READ: &str = "read_file";
/// A rule under either name holds for every tool that writes.
pub const WRITE: [&str; 2] = ["edit_file", "write_file"];
/// A pattern under this name is a host, and holds for every tool that fetches.
pub const FETCH: &str = "fetch_webpage";
/// A rule under this name holds for subagents in the background too.
const TASK: &str = "task";
const SEARCH: [&str; 3] = ["grep", "glob", "list_files"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    pub tool: String,
    pattern: Option<String>,
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        // A rule copied from a web page may have no-break spaces, and would never match.
        let written = written.replace('\u{a0}', " ");
        let written = written.trim();
        let malformed =
            || format!("{written:?} is not a rule; write one like bash(cargo test*) or edit_file");
        let (tool, pattern) = match written.split_once('(') {
            Some((tool, rest)) => (tool, rest.strip_suffix(')').with_context(malformed)?.trim()),
            None => (written, "*"),
        };
        let tool = tool.trim();
        let is_name = |c: char| c.is_alphanumeric() || "_-.*".contains(c);
        ensure!(!tool.is_empty() && tool.chars().all(is_name) && !pattern.is_empty(), malformed());
        ensure!(
            !is_list(pattern),
            "{written:?} holds several rules; give each in a flag or list item of its own"
        );
        let whole_server = tool.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__"));
        let suffix = if whole_server && !tool.ends_with('*') { "_*" } else { "" };
        let tool = our_tool_name(tool) + suffix;
        let pattern = match tool.as_str() {
            FETCH => pattern.trim_start_matches("domain:").to_lowercase(),
            _ => pattern.into(),
        };
        Ok(Self { tool, pattern: Some(pattern).filter(|pattern| pattern != "*") })
    }
}

/// Whether this is the inside of `bash(a), bash(b)`.
fn is_list(pattern: &str) -> bool {
    let closes_first = |(before, _): (&str, _)| !before.contains(['(', '\'', '"', '\\']);
    pattern.contains('(') && pattern.split_once(')').is_some_and(closes_first)
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "{}({pattern})", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}

impl Rule {
    pub fn whole(tool: &str) -> Self {
        Self { tool: tool.into(), pattern: None }
    }

    pub(super) fn exactly(tool: &str, text: &str) -> Self {
        Self { tool: tool.into(), pattern: Some(text.replace('*', r"\*")) }
    }

    pub(super) fn starting(tool: &str, words: &str) -> Self {
        Self { tool: tool.into(), pattern: Some(words.replace('*', r"\*") + " *") }
    }

    pub(super) fn for_path(tool: &str, path: &Path, places: &Places) -> Self {
        let shown = path.strip_prefix(&places.project_root).unwrap_or(path).to_string_lossy();
        let anchor = if shown.starts_with('~') { "./" } else { "" };
        let shown = if shown.is_empty() { ".".into() } else { globset::escape(&shown) };
        Self { tool: tool.into(), pattern: Some(format!("{anchor}{shown}")) }
    }

    pub fn is_for(&self, tool: &str) -> bool {
        // A server's name may have had characters replaced on its way into a tool's name.
        let plain = |name: &str| name.replace(['-', '.'], "_");
        self.tool == tool
            || self.tool == TASK && tool == BACKGROUND_TASK
            || wildcard_match(&plain(&self.tool), &plain(tool))
    }

    pub fn is_whole(&self) -> bool {
        self.pattern.is_none()
    }

    pub(super) fn mentions(&self, word: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.contains(word))
    }

    /// `*` stands for any text. A last ` *` or `:*` also stands for nothing at all.
    pub(super) fn matches(&self, text: &str) -> bool {
        let Some(pattern) = &self.pattern else { return true };
        if self.tool == TASK && !pattern.contains([':', '*']) {
            // The text is the subagent's type, and then its description.
            return text.split(':').next().map(our_role_name) == Some(our_role_name(pattern));
        }
        match pattern.strip_suffix(" *").or(pattern.strip_suffix(":*")) {
            Some(start) => {
                [start, &format!("{start} *"), pattern].iter().any(|p| wildcard_match(p, text))
            }
            None => wildcard_match(pattern, text),
        }
    }
}

fn wildcard_match(pattern: &str, text: &str) -> bool {
    let pattern = pattern.replace(r"\*", "\0");
    let mut pieces = pattern.split('*').map(|piece| piece.replace('\0', "*"));
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(&first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(&piece) else { return false };
        rest = after;
    }
    rest.ends_with(&last)
}

/// The paths that a pattern stands for: a folder or file, and perhaps a glob below it.
#[derive(Clone)]
struct PathPattern {
    base: PathBuf,
    glob: Option<GlobMatcher>,
}

impl PathPattern {
    /// As in an ignore file, a name with no slash is found at any depth.
    fn new(pattern: &str, places: &Places) -> Result<Self> {
        let pattern = &*paths::with_slashes(pattern);
        // To Claude Code, `/src` starts at the project.
        let first = pattern.strip_prefix('/').and_then(|rest| rest.split('/').next());
        let is_ours = |name: &&str| {
            !Path::new("/").join(name).exists() && places.project_root.join(name).exists()
        };
        let pattern =
            &*if first.filter(is_ours).is_some() { format!(".{pattern}") } else { pattern.into() };
        let is_name = !pattern.contains('/') && !matches!(pattern, "." | ".." | "~");
        let pattern = if is_name { format!("**/{pattern}") } else { pattern.into() };
        let wild = pattern.find(['*', '?', '[', '{']);
        let split = wild.map_or(pattern.len(), |at| pattern[..at].rfind('/').map_or(0, |i| i + 1));
        let (base, glob) = pattern.split_at(split);
        let base = match Path::new(base).strip_prefix("~") {
            Ok(rest) => places.home.join(rest),
            Err(_) => places.project_root.join(&*paths::native(base)),
        };
        let glob = Some(glob.trim_end_matches('/')).filter(|glob| !matches!(*glob, "" | "**"));
        let glob = glob.map(|glob| {
            GlobBuilder::new(glob).literal_separator(true).case_insensitive(IGNORES_CASE).build()
        });
        Ok(Self { base: real_path(&base), glob: glob.transpose()?.map(|g| g.compile_matcher()) })
    }

    fn matches(&self, path: &Path) -> bool {
        let Some(rest) = paths::below(path, &self.base) else { return false };
        self.glob.as_ref().is_none_or(|glob| rest.ancestors().any(|part| glob.is_match(part)))
    }
}

/// The rules of one kind: those that allow, or those that deny.
#[derive(Clone, Default)]
pub struct Rules(Vec<(Rule, Option<PathPattern>)>);

impl Rules {
    pub fn parse(written: &[String], places: &Places) -> Result<Self> {
        let mut rules = Self::default();
        written.iter().try_for_each(|rule| rules.add(rule.parse()?, places))?;
        Ok(rules)
    }

    pub fn add(&mut self, rule: Rule, places: &Places) -> Result<()> {
        let takes_paths = [READ].iter().chain(&WRITE).chain(&SEARCH).any(|t| *t == rule.tool);
        let paths = rule.pattern.as_ref().filter(|_| takes_paths);
        let paths = paths.map(|pattern| PathPattern::new(pattern, places)).transpose();
        let paths = paths.with_context(|| format!("the rule {rule} has a bad pattern"))?;
        self.0.push((rule, paths));
        Ok(())
    }

    /// The rules as written for work in `copy`, a copy of the folder `original`. Each path is
    /// covered in both, whichever folder is then the project.
    pub fn covering_copy(&self, original: &Path, copy: &Path) -> Vec<String> {
        let mut written = Vec::new();
        for (rule, paths) in &self.0 {
            let Some(PathPattern { base, glob }) = paths else {
                written.push(rule.to_string());
                continue;
            };
            let glob = glob.as_ref().map_or("", |glob| glob.glob().glob());
            let copied = base.strip_prefix(original).ok().map(|rest| copy.join(rest));
            for base in copied.iter().chain([base]) {
                let base = globset::escape(&base.to_string_lossy());
                written.push(format!("{}({}/{glob})", rule.tool, base.trim_end_matches('/')));
            }
        }
        written
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.0.iter().map(|(rule, _)| rule)
    }

    /// The rules that match a call of `tool` about `text`.
    pub fn matching(&self, tool: &str, text: &str) -> impl Iterator<Item = &Rule> {
        let textual = self.0.iter().filter(|(_, paths)| paths.is_none()).map(|(rule, _)| rule);
        textual.filter(move |rule| rule.is_for(tool) && rule.matches(text))
    }

    pub fn on_any_part(&self, tool: &str, script: &Script) -> Option<&Rule> {
        self.iter().find(|rule| rule.is_for(tool))?;
        let mut spellings = script.everything().flat_map(Command::spellings);
        spellings.find_map(|text| self.iter().find(|r| r.is_for(tool) && r.matches(&text)))
    }

    /// A flag that makes a reader write or execute must be in the rule itself.
    pub(super) fn allow_part(&self, tool: &str, part: &Command) -> bool {
        let text = part.text();
        let mut rules = self.matching(tool, &text);
        match part.nature() {
            Nature::Idle => true,
            Nature::Turned(flag) => {
                rules.any(|rule| rule.mentions(&flag) || *rule == Rule::exactly(tool, &text))
            }
            Nature::Reads | Nature::Acts => rules.next().is_some(),
        }
    }

    pub fn cover(&self, tool: &str, script: &Script) -> bool {
        let is_allowed = |part: &Command| part.only_reads() || self.allow_part(tool, part);
        self.contains(&Rule::whole(tool))
            || !script.is_opaque
                && script.writes.is_empty()
                && script.commands.iter().all(is_allowed)
    }

    pub fn on_host(&self, tool: &str, host: &str) -> Option<&Rule> {
        self.iter().find(|rule| (rule.is_for(FETCH) || rule.is_for(tool)) && rule.matches(host))
    }

    pub fn on_reading(&self, tool: &str, path: &Path) -> Option<&Rule> {
        let is_search = SEARCH.contains(&tool);
        self.on_path(path, |rule| {
            !rule.is_whole() && (rule.tool == READ || is_search && rule.tool == tool)
        })
    }

    /// The files and folders in which rules for reading match anything.
    pub(super) fn unreadable_roots(&self) -> impl Iterator<Item = &Path> {
        let reading = self.0.iter().filter(|(rule, _)| rule.tool == READ);
        reading.filter_map(|(_, paths)| Some(paths.as_ref()?.base.as_path()))
    }

    pub(super) fn has_globs_for_reading(&self) -> bool {
        let is_glob =
            |paths: &Option<PathPattern>| paths.as_ref().is_some_and(|it| it.glob.is_some());
        self.0.iter().any(|(rule, paths)| rule.tool == READ && is_glob(paths))
    }

    pub fn on_writing(&self, path: &Path) -> Option<&Rule> {
        self.on_path(path, |rule| WRITE.contains(&rule.tool.as_str()))
    }

    fn on_path(&self, path: &Path, applies: impl Fn(&Rule) -> bool) -> Option<&Rule> {
        let covers = |paths: &Option<PathPattern>| paths.as_ref().is_none_or(|p| p.matches(path));
        self.0.iter().find(|(rule, paths)| applies(rule) && covers(paths)).map(|(rule, _)| rule)
    }

    /// Whether a rule names this very file, which no wildcard does.
    pub(super) fn name_path(&self, tools: &[&str], path: &Path, places: &Places) -> bool {
        let is_literally = |paths: &PathPattern| paths.glob.is_none() && paths.base == path;
        self.0.iter().filter(|(rule, _)| tools.contains(&rule.tool.as_str())).any(
            |(rule, paths)| {
                paths.as_ref().is_some_and(is_literally)
                    || *rule == Rule::for_path(&rule.tool, path, places)
            },
        )
    }

    pub(super) fn contains(&self, rule: &Rule) -> bool {
        self.iter().any(|ours| ours == rule)
    }
}
