//! Finding the file that a model meant.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::config::Places;
use crate::text;

const MAX_ENTRIES_SEARCHED: usize = 20_000;

/// The path as written or, if nothing is there, the one path that reads the same but for spaces.
/// Models slip spaces in between Chinese characters and digits, and cannot see that they did. Nor
/// can they write a name that is not UTF-8, other than as it was shown.
pub fn locate(places: &Places, written: &str) -> PathBuf {
    let path = places.resolve(written);
    if path.symlink_metadata().is_ok() {
        return path;
    }
    path.iter().try_fold(PathBuf::new(), |folder, name| entry_like(&folder, name)).unwrap_or(path)
}

/// Where to write: exactly the path given, but for names that were shown with a U+FFFD in them.
pub fn destination(places: &Places, written: &str) -> PathBuf {
    places.resolve(written).iter().fold(PathBuf::new(), |mut path, name| {
        let is_garbled = name.to_string_lossy().contains(char::REPLACEMENT_CHARACTER);
        is_garbled.then(|| entry_like(&path, name)).flatten().unwrap_or_else(|| {
            path.push(name);
            path
        })
    })
}

fn entry_like(folder: &Path, written: &OsStr) -> Option<PathBuf> {
    let path = folder.join(written);
    if path.symlink_metadata().is_ok() {
        return Some(path);
    }
    let reading = |name: &OsStr| name.to_string_lossy().split_whitespace().collect::<String>();
    let wanted = reading(written);
    let mut alike = names_in(folder).filter(|name| reading(name) == wanted);
    let name = alike.next().filter(|_| alike.next().is_none())?;
    Some(folder.join(name))
}

/// Tells the model when `path` is not the one that it wrote.
pub fn correction(places: &Places, written: &str, path: &Path) -> String {
    if places.resolve(written).to_string_lossy() == path.to_string_lossy() {
        return String::new();
    }
    format!("[There is no \"{written}\"; used \"{}\".]\n", places.show(path))
}

/// Checks before it opens, since opening a FIFO would wait for a writer.
pub fn open_regular(places: &Places, path: &Path) -> Result<(File, Metadata)> {
    let shown = places.show(path);
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(missing(places, path)),
        other => other.with_context(|| format!("cannot open {shown}"))?,
    };
    ensure!(!metadata.is_dir(), "{shown} is a folder. Use list_files.");
    ensure!(metadata.is_file(), "{shown} is a device, FIFO or socket, not a regular file.");
    Ok((File::open(path).with_context(|| format!("cannot open {shown}"))?, metadata))
}

/// The error for a path that does not exist, with its near matches.
pub fn missing(places: &Places, path: &Path) -> anyhow::Error {
    if !places.cwd.exists() {
        return anyhow!(
            "the working directory, {}, has been deleted or moved.",
            places.cwd.display()
        );
    }
    let name = path.file_name().unwrap_or_default();
    let project = ignore::WalkBuilder::new(&places.cwd).require_git(false).build().flatten();
    let namesakes = project.take(MAX_ENTRIES_SEARCHED).filter(|entry| entry.file_name() == name);
    let mut near: Vec<_> = namesakes.take(3).map(|entry| places.show(entry.path())).collect();
    near.sort();
    let folder = path.parent().unwrap_or(path);
    let siblings: Vec<_> = names_in(folder).filter_map(|name| name.into_string().ok()).collect();
    let similar = text::nearest(&name.to_string_lossy(), siblings.iter().map(String::as_str));
    near.extend(similar.iter().take(3).map(|name| places.show(&folder.join(name))));
    let shown = places.show(path);
    match near.join(", ") {
        _ if shown.contains(char::REPLACEMENT_CHARACTER) => anyhow!(
            "{shown} is not one file's name: each \u{fffd} stands for bytes that are not UTF-8. \
             Use bash, where `ls -b` shows them."
        ),
        near if near.is_empty() => anyhow!("{shown} does not exist. Use glob to find the file."),
        near => anyhow!("{shown} does not exist. Did you mean: {near}"),
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = OsString> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES_SEARCHED);
    entries.map(|entry| entry.file_name())
}

/// A whole file, which is refused unread if it is over `max_bytes`.
pub fn read_whole(places: &Places, path: &Path, max_bytes: usize) -> Result<Vec<u8>> {
    let (file, metadata) = open_regular(places, path)?;
    let (shown, limit) = (places.show(path), max_bytes as f64 / f64::from(1 << 20));
    ensure!(
        metadata.len() <= max_bytes as u64,
        "{shown} is over {limit} MiB. Make a smaller copy."
    );
    let mut bytes = Vec::new();
    file.take(max_bytes as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
