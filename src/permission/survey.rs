//! A bounded look at what is in a folder, for the checks around a command.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::shell::Search;
use crate::text::is_among;

const MAX_ENTRIES: usize = 20_000;
/// So that one folder of data does not use them all up.
const MAX_IN_FOLDER: usize = 2000;
const NOT_THE_USERS: &str = ".git node_modules target .venv __pycache__";

/// The files and folders below `top`, nearest first. Ignored ones count too.
pub fn paths_below(top: &Path) -> impl Iterator<Item = PathBuf> {
    let mut unseen = VecDeque::from([top.to_owned()]);
    let listings = std::iter::from_fn(move || {
        let entries = unseen.pop_front()?.read_dir().into_iter().flatten().flatten();
        let entries = Vec::from_iter(entries.take(MAX_IN_FOLDER));
        let folders = entries.iter().filter(|entry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !is_among(&entry.file_name().to_string_lossy(), NOT_THE_USERS)
        });
        unseen.extend(folders.map(|entry| entry.path()));
        Some(entries)
    });
    listings.flatten().take(MAX_ENTRIES).map(|entry| entry.path())
}

/// Those of `wanted` that a search would reach, and then, if asked for, whatever else it would open.
pub fn paths_in(
    search: &Search,
    wanted: &[&Path],
    with_rest: bool,
) -> impl Iterator<Item = PathBuf> {
    let walk = || {
        let mut walk = WalkBuilder::new(&search.folder);
        walk.standard_filters(search.skips_ignored).hidden(false);
        walk
    };
    let wanted = Vec::from_iter(wanted.iter().map(PathBuf::from));
    let leads_to_wanted =
        move |entry: &DirEntry| wanted.iter().any(|it| it.starts_with(entry.path()));
    let direct = walk().filter_entry(leads_to_wanted).build();
    let rest = walk().filter_entry(|entry| entry.file_name() != ".git").build();
    direct
        .chain(rest.take(if with_rest { MAX_ENTRIES } else { 0 }))
        .flatten()
        .map(DirEntry::into_path)
}
