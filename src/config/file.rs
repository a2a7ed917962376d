//! Reading and rewriting the files that users write by hand.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::repeated_keys::Unrepeated;
use crate::os::files::write_private;

const MAX_BYTES: u64 = 4 << 20;

/// A file that a person wrote for the agent. None if there is no such file.
pub fn read_written(path: &Path) -> Result<Option<String>> {
    read_text(path)?.map(|text| Ok(check_written(&text, path)?.into())).transpose()
}

/// None if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let shown = path.display();
    let metadata = match path.metadata() {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.with_context(|| format!("cannot read {shown}"))?,
    };
    ensure!(metadata.is_file(), "{shown} is not a regular file");
    ensure!(metadata.len() <= MAX_BYTES, "{shown} is over the limit of {} MiB", MAX_BYTES >> 20);
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {shown}"))?;
    Ok(Some(crate::text::decode_source(&bytes).replace("\r\n", "\n")))
}

/// What the author saw in their editor, or else why that cannot be told.
pub fn check_written<'a>(text: &'a str, path: &Path) -> Result<&'a str> {
    ensure!(
        !text.contains('\0'),
        "cannot use {}: it holds NUL bytes, as UTF-16 from PowerShell's >> does; save it as UTF-8",
        path.display()
    );
    Ok(text.trim_start_matches('\u{feff}'))
}

/// None if there is no such file, or it is blank.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = read_written(path)?.filter(|text| !text.trim().is_empty()) else {
        return Ok(None);
    };
    let refusal = |error| anyhow!("cannot use {}: {error}{}", path.display(), hint(&text, &error));
    serde_json::from_str::<Unrepeated>(&text).map_err(refusal)?;
    serde_json::from_str(&text).map(Some).map_err(refusal)
}

/// Laid out for a person, and readable by the user alone.
pub fn write_json(path: &Path, value: &Value) -> Result<()> {
    write_private(path, format!("{value:#}\n").as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The line itself is not quoted, since a key may stand in it.
fn hint(text: &str, error: &serde_json::Error) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let found = line.get(error.column().saturating_sub(1)..).and_then(|rest| rest.chars().next());
    match found.filter(|_| error.is_syntax()) {
        Some('/' | '#') => "; JSON has no comments".into(),
        Some(c) if !c.is_ascii() || "`'".contains(c) => {
            format!("; JSON has no {c:?} outside \"…\"")
        }
        _ => String::new(),
    }
}
