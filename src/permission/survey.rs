//! A bounded look at what is in a folder, for the checks around a command.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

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
