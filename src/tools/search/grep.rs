use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::DirEntry;
use ignore::types::TypesBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::walk::{Pattern, check_length, first_lines, walker};
use crate::agent::{Call, Effect, Grant, Output, TypedTool};
use crate::config::Places;
use crate::text;
use crate::tools::off_thread;

const USUAL_LINES: usize = 250;
const MAX_LINES: usize = 2000;
const MAX_OFFSET: usize = 20_000;
const MAX_COLUMNS: usize = 500;
/// Shown before a match that lies deep in a line.
const LEAD_BYTES: usize = 120;
const MAX_BYTES: usize = 40 << 10;
/// The most of one file that is ever in memory: a line, or for some searches the whole file.
const MAX_HELD_BYTES: usize = 32 << 20;

pub struct Grep(pub Arc<Places>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    /// Rust regex
    pattern: String,
    #[serde(default)]
    path: String,
    /// Only these files, like *.py
    #[serde(alias = "include")]
    glob: Option<String>,
    #[serde(default)]
    output_mode: OutputMode,
    /// Lines around each match
    context: Option<usize>,
    #[serde(default, alias = "-i")]
    ignore_case: bool,
    #[serde(default)]
    multiline: bool,
    #[serde(default)]
    offset: usize,
    #[schemars(extend("unlisted" = true))]
    head_limit: Option<usize>,
    #[serde(rename = "type")]
    #[schemars(extend("unlisted" = true))]
    file_type: Option<String>,
    #[serde(rename = "-A")]
    #[schemars(extend("unlisted" = true))]
    after: Option<usize>,
    #[serde(rename = "-B")]
    #[schemars(extend("unlisted" = true))]
    before: Option<usize>,
    #[serde(rename = "-C")]
    #[schemars(extend("unlisted" = true))]
    around: Option<usize>,
    #[serde(rename = "-n")]
    #[schemars(extend("unlisted" = true))]
    line_numbers: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    #[default]
    Content,
    FilesWithMatches,
    Count,
}

#[async_trait]
impl TypedTool for Grep {
    type Args = Args;
    const NAME: &str = "grep";

    fn description(&self) -> String {
        "Search file contents. Skips ignored and binary files.".into()
    }

    fn subject(&self, args: Args) -> String {
        if args.path.is_empty() {
            args.pattern
        } else {
            format!("{} in {}", args.pattern, args.path)
        }
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        vec![Effect::Read(self.0.resolve(&args.path))]
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let (places, grant, cancel) =
            (self.0.clone(), call.grant.clone(), call.turn.cancel.clone());
        off_thread(move || grep(&places, &args, &grant, &cancel)).await.map(Output::text)
    }
}

fn grep(places: &Places, args: &Args, grant: &Grant, cancel: &CancellationToken) -> Result<String> {
    ensure!(args.offset <= MAX_OFFSET, "offset is over {MAX_OFFSET}. Narrow the search instead.");
    let root = places.resolve(&args.path);
    let mut walk = walker(places, &root)?;
    if let Some(name) = &args.file_type {
        walk.types(TypesBuilder::new().add_defaults().select(name).build()?);
    }
    let glob = args.glob.as_deref().filter(|glob| !glob.is_empty());
    let excludes = glob.is_some_and(|glob| glob.starts_with('!'));
    let is_absolute =
        glob.is_some_and(|glob| Path::new(glob.trim_start_matches('!')).is_absolute());
    let glob = glob.map(|glob| Pattern::new(glob.trim_start_matches('!'))).transpose()?;
    let bases = if is_absolute { vec![Path::new("")] } else { vec![&*root, &places.cwd] };
    let is_wanted = |entry: &DirEntry| {
        let fits = |glob: &Pattern| {
            // `!tests` also leaves out what is in a folder of that name.
            let folders = entry.path().ancestors().skip(1).take_while(|at| excludes && *at != root);
            let mut paths =
                [entry.path()].into_iter().chain(folders.filter(|at| at.starts_with(&root)));
            paths.any(|path| bases.iter().any(|base| glob.matches(path, base)))
        };
        entry.file_type().is_some_and(|kind| kind.is_file())
            && glob.as_ref().is_none_or(|glob| fits(glob) != excludes)
            && !grant.withheld.as_ref().is_some_and(|is_withheld| is_withheld(entry.path()))
    };
    let matcher = args.matcher()?;
    let page = args.head_limit.filter(|limit| *limit > 0).unwrap_or(USUAL_LINES).min(MAX_LINES);
    let limit = args.offset + page + 1;
    let lines = first_lines(&walk, limit, cancel, || {
        let (mut searcher, matcher) = (args.searcher(), matcher.clone());
        move |entry: &DirEntry| {
            let mut found = Found {
                places,
                path: entry.path(),
                args,
                matcher: &matcher,
                limit,
                lines: Vec::new(),
                count: 0,
            };
            if is_wanted(entry) {
                found.search(&mut searcher);
            }
            found.lines
        }
    });
    Ok(paginate(lines.get(args.offset..).unwrap_or_default(), page, args.offset))
}

fn paginate(lines: &[String], page: usize, offset: usize) -> String {
    let mut text = String::new();
    for (shown, line) in lines.iter().enumerate() {
        if shown == page || text.len() > MAX_BYTES {
            let next = offset + shown;
            return format!("{text}[More follow. Narrow the search, or go on with offset={next}.]");
        }
        text.extend([line, "\n"]);
    }
    if text.is_empty() { "No matches.".into() } else { text }
}

impl Args {
    fn matcher(&self) -> Result<RegexMatcher> {
        check_length(&self.pattern)?;
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        builder
            .dot_matches_new_line(self.multiline)
            .line_terminator((!self.multiline).then_some(b'\n'));
        builder.build(&self.pattern).context(
            "bad pattern. Escape ( [ { + * ? with a backslash to match them as they are, and set \
             multiline to match across lines",
        )
    }

    /// Chinese in a GBK file is found only once the file is decoded. ASCII is the same in all.
    fn needs_decoding(&self) -> bool {
        self.multiline
            || !self.pattern.is_ascii()
            || [r"\p", r"\u", r"\x{"].iter().any(|it| self.pattern.contains(it))
    }

    /// `read_file` shows CRLF as a plain line end, so that is how patterns are written.
    fn decoded<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        let text = text::decode_source(bytes);
        let names_returns = self.pattern.contains(r"\r") || self.pattern.contains('\r');
        if self.multiline && !names_returns { text.replace("\r\n", "\n").into() } else { text }
    }

    fn searcher(&self) -> Searcher {
        let is_content = self.output_mode == OutputMode::Content;
        let context = |side: Option<usize>| {
            side.or(self.around).or(self.context).filter(|_| is_content).unwrap_or(0).min(MAX_LINES)
        };
        SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_HELD_BYTES))
            .multi_line(self.multiline)
            .line_number(is_content && self.line_numbers != Some(false))
            .before_context(context(self.before))
            .after_context(context(self.after))
            .build()
    }
}

/// The result lines of one file.
struct Found<'a> {
    places: &'a Places,
    path: &'a Path,
    args: &'a Args,
    matcher: &'a RegexMatcher,
    limit: usize,
    lines: Vec<String>,
    count: usize,
}

impl Found<'_> {
    fn search(&mut self, searcher: &mut Searcher) {
        let (path, matcher) = (self.path, self.matcher);
        let is_small = || path.metadata().is_ok_and(|found| found.len() <= MAX_HELD_BYTES as u64);
        let result = if self.args.needs_decoding() && is_small() {
            std::fs::read(path).and_then(|bytes| match text::is_binary(&bytes) {
                true => Ok(()),
                false => {
                    searcher.search_slice(matcher, self.args.decoded(&bytes).as_bytes(), &mut *self)
                }
            })
        } else {
            searcher.search_path(matcher, path, &mut *self)
        };
        let shown = || self.places.show(path);
        match (result, self.args.output_mode) {
            // The searcher's error has no kind of its own.
            (Err(error), _) if error.to_string().contains("allocation limit") => {
                let what = if self.args.multiline { "it is" } else { "a line is" };
                let limit = MAX_HELD_BYTES >> 20;
                self.lines.push(format!("[{} was not searched: {what} over {limit} MiB]", shown()))
            }
            (Err(error), _) => self.lines.push(format!("[{} was not searched: {error}]", shown())),
            (_, OutputMode::Count) if self.count > 0 => {
                self.lines.push(format!("{}:{}", shown(), self.count))
            }
            (_, OutputMode::FilesWithMatches) if self.count > 0 => self.lines.push(shown()),
            _ => {}
        }
    }

    /// A line's start, or else the part in which the match is.
    fn excerpt(&self, line: &str) -> String {
        let head = text::to_width(text::head(line, MAX_COLUMNS * 8), MAX_COLUMNS);
        let found = (head.len() < line.len()).then(|| self.matcher.find(line.as_bytes()).ok()?);
        match found.flatten().filter(|found| found.end() + '…'.len_utf8() > head.len()) {
            Some(found) if found.start() > LEAD_BYTES => {
                let from = &line[line.floor_char_boundary(found.start() - LEAD_BYTES)..];
                format!("…{}", text::to_width(text::head(from, MAX_COLUMNS * 8), MAX_COLUMNS))
            }
            _ => head.into(),
        }
    }

    /// Returns whether more lines are wanted.
    fn add(&mut self, bytes: &[u8], number: Option<u64>, separator: char) -> bool {
        let line = self.excerpt(text::decode_source(bytes).trim_end_matches(['\r', '\n']));
        let number = number.map(|number| format!("{number}{separator}")).unwrap_or_default();
        self.lines.push(format!("{}{separator}{number}{line}", self.places.show(self.path)));
        self.lines.len() < self.limit
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        Ok(match self.args.output_mode {
            OutputMode::Content => (0..).zip(found.lines()).all(|(below, line)| {
                self.add(line, found.line_number().map(|first| first + below), ':')
            }),
            OutputMode::FilesWithMatches => false,
            OutputMode::Count => true,
        })
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add(near.bytes(), near.line_number(), '-'))
    }
}
