//! A parallel walk whose results are the same every time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::config::{Places, work_tree_of};
use crate::os::paths::with_slashes;
use crate::tools::files::missing;

const MAX_PATTERN_BYTES: usize = 32 << 10;

/// Honours ignore files, with or without git. Dotfiles are part of a project; `.git` is not.
pub fn walker(places: &Places, root: &Path) -> Result<WalkBuilder> {
    match root.metadata() {
        Ok(found) if found.is_dir() || found.is_file() => {}
        Ok(_) => bail!("{} is neither a folder nor a regular file.", places.show(root)),
        Err(_) => bail!(missing(places, root)),
    }
    // Inside a repository, ignore files above it must not count.
    let in_repository = work_tree_of(root).is_some();
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).require_git(in_repository).current_dir(&places.cwd);
    builder.filter_entry(|entry| entry.file_name() != ".git");
    Ok(builder)
}

/// A compiled pattern takes hundreds of times its length in memory.
pub fn check_length(pattern: &str) -> Result<()> {
    let limit = MAX_PATTERN_BYTES >> 10;
    ensure!(pattern.len() <= MAX_PATTERN_BYTES, "the pattern is over {limit} KiB. Split it up.");
    Ok(())
}

/// Without a slash, a pattern matches the file's name at any depth, as in an ignore file.
pub struct Pattern {
    names: GlobSet,
    paths: GlobSet,
}

impl Pattern {
    pub fn new(written: &str) -> Result<Self> {
        check_length(written)?;
        let whole = with_slashes(written);
        let (mut names, mut paths) = (Vec::new(), Vec::new());
        // Models write lists without braces, but a name may have a comma in it too.
        for item in BTreeSet::from_iter(list_items(&whole).into_iter().chain([&*whole])) {
            let item = if item.ends_with('/') { format!("{item}**") } else { item.into() };
            let (globs, pattern) = match item.strip_prefix("**/").unwrap_or(&item) {
                name if !name.contains('/') => (&mut names, name),
                _ => (&mut paths, item.trim_start_matches("./")),
            };
            let build = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).build();
            globs.push(build(pattern).context("bad glob")?);
            // Web frameworks name folders `[id]`.
            if pattern.contains(']') {
                globs.extend(build(&pattern.replace('[', "[[]")).ok());
            }
        }
        let set = |globs: Vec<_>| GlobSet::new(globs).context("bad glob");
        Ok(Self { names: set(names)?, paths: set(paths)? })
    }

    pub fn matches(&self, path: &Path, root: &Path) -> bool {
        let by_path =
            || path.strip_prefix(root).is_ok_and(|relative| self.paths.is_match(relative));
        path.file_name().is_some_and(|name| self.names.is_match(name))
            || !self.paths.is_empty() && by_path()
    }
}

/// The parts of `src/*.{c,h}, *.md`.
pub fn list_items(pattern: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(matches!(c, '{' | '[')) - i32::from(matches!(c, '}' | ']'));
        c == ',' && depth == 0
    };
    pattern.split(is_separator).map(str::trim_start).collect()
}

/// The first `limit` lines, in path order, that a visitor gives for the files of the walk. Each
/// thread has a visitor of its own. What sorts after a full page is not visited.
pub fn first_lines<V: FnMut(&DirEntry) -> Vec<String> + Send>(
    walk: &WalkBuilder,
    limit: usize,
    cancel: &CancellationToken,
    new_visitor: impl Fn() -> V,
) -> Vec<String> {
    let page = Mutex::new(Page { files: BTreeMap::new(), lines: 0, limit });
    walk.build_parallel().run(|| {
        let (mut visit, page) = (new_visitor(), &page);
        Box::new(move |entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            if cancel.is_cancelled() {
                return WalkState::Quit;
            }
            if page.lock().is_full_before(entry.path()) {
                return WalkState::Skip;
            }
            if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
                let lines = visit(&entry);
                if !lines.is_empty() {
                    page.lock().add(entry.into_path(), lines);
                }
            }
            WalkState::Continue
        })
    });
    page.into_inner().files.into_values().flatten().take(limit).collect()
}

struct Page {
    files: BTreeMap<PathBuf, Vec<String>>,
    lines: usize,
    limit: usize,
}

impl Page {
    fn is_full_before(&self, path: &Path) -> bool {
        let from_path = (Bound::Included(path), Bound::Unbounded);
        self.lines >= self.limit && self.files.range::<Path, _>(from_path).next().is_none()
    }

    fn add(&mut self, path: PathBuf, lines: Vec<String>) {
        self.lines += lines.len();
        self.files.insert(path, lines);
        while let Some(last) = self.files.last_entry()
            && self.lines - last.get().len() >= self.limit
        {
            self.lines -= last.remove().len();
        }
    }
}
