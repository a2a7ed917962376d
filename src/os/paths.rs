//! The many ways to write one path on Windows. Elsewhere a path is taken as it is written.

use std::borrow::Cow;
use std::path::{Component, Path};

pub const IGNORES_CASE: bool = cfg!(windows);

/// A path or pattern with the separator that globs, diffs and Bash understand.
pub fn with_slashes(written: &str) -> Cow<'_, str> {
    if cfg!(windows) { written.replace('\\', "/").into() } else { written.into() }
}

/// Git Bash writes `C:\work` as `/c/work`, and a model copies what it sees.
pub fn native(written: &str) -> Cow<'_, str> {
    match written.as_bytes() {
        [b'/', drive, b'/', ..] if cfg!(windows) && drive.is_ascii_alphabetic() => {
            format!("{}:{}", drive.to_ascii_uppercase() as char, &written[2..]).into()
        }
        _ => written.into(),
    }
}

/// `Path::strip_prefix`, for a folder that may not exist yet and so has no spelling of its own.
pub fn below<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    if !IGNORES_CASE {
        return path.strip_prefix(folder).ok();
    }
    let upper = |part: Component| part.as_os_str().to_string_lossy().to_uppercase();
    let mut rest = path.components();
    let is_below = folder.components().all(|part| rest.next().map(upper) == Some(upper(part)));
    is_below.then_some(rest.as_path())
}
