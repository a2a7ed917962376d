//! What `write_file` and `edit_file` have in common: the checks before a change, and the write.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::locate::{missing, open_regular};
use super::source::{Replacement, SourceFile};
use super::{Files, MAX_EDIT_BYTES, Reader, Seen};
use crate::agent::Output;
use crate::os::files::write_atomically;
use crate::protocol::FileDiff;
use crate::text;

const MAX_NEW_BYTES: usize = 5 << 20;
const MAX_DIFF_BYTES: usize = 256 << 10;

pub const NO_CHANGE: &str = "nothing would change. New text takes the file's own line ends, \
    so convert those with bash if that is the aim.";

/// A change that has passed its checks and is not yet written.
pub struct Change {
    path: PathBuf,
    bytes: Vec<u8>,
    /// None for a new file.
    old_sha256: Option<String>,
    seen: Seen,
    pub diff: FileDiff,
}

/// A file as it is on disk, which is as the model last saw it.
pub struct Current {
    pub source: SourceFile,
    pub(super) seen: Seen,
}

impl Files {
    pub(super) fn current(&self, reader: &Reader, path: &Path) -> Result<Current> {
        let shown = self.places.show(path);
        let (file, metadata) = open_regular(&self.places, path)?;
        let limit = MAX_EDIT_BYTES >> 20;
        ensure!(
            metadata.len() <= MAX_EDIT_BYTES,
            "{shown} is over {limit} MiB. Change it with bash."
        );
        ensure!(!metadata.permissions().readonly(), "{shown} is read-only. Ask the user about it.");
        let mut bytes = Vec::new();
        file.take(MAX_EDIT_BYTES).read_to_end(&mut bytes)?;
        ensure!(!text::is_binary(&bytes), "{shown} is a binary file.");
        let content = blake3::hash(&bytes);
        let seen = match self.seen(reader, path) {
            _ if bytes.is_empty() => Seen::new(content, usize::MAX),
            Some(seen) if seen.content == content => seen,
            Some(_) => bail!("{shown} has changed since you read it. Read it again."),
            None => bail!("you have not read {shown} yet. Read it first."),
        };
        Ok(Current { source: SourceFile::new(bytes), seen })
    }

    pub(super) fn creation(&self, path: PathBuf, content: &str) -> Result<Change> {
        check_size(content.len())?;
        // Making its folders would bring a project back that has been renamed.
        ensure!(self.places.cwd.exists(), missing(&self.places, &path));
        let seen = Seen::new(blake3::hash(content.as_bytes()), usize::MAX);
        let diff = self.diff(&path, "", content);
        Ok(Change { path, bytes: content.into(), old_sha256: None, seen, diff })
    }

    pub(super) fn change(
        &self,
        path: PathBuf,
        current: &Current,
        replacements: &[Replacement],
    ) -> Result<Change> {
        check_size(replacements.iter().map(|(_, new)| new.len()).sum())?;
        let old = current.source.view();
        ensure!(replacements.iter().any(|(range, new)| old[range.clone()] != *new), NO_CHANGE);
        let bytes = current.source.replace(replacements)?;
        let diff = self.diff(&path, old, SourceFile::new(bytes.clone()).view());
        let old_sha256 = Some(sha256(current.source.bytes()));
        let seen = Seen { content: blake3::hash(&bytes), ..current.seen.clone() };
        Ok(Change { path, bytes, old_sha256, seen, diff })
    }

    pub(super) fn commit(
        &self,
        reader: &Reader,
        plan: impl FnOnce() -> Result<Change>,
    ) -> Result<Output> {
        let _alone = self.changing.lock();
        let Change { path, bytes, old_sha256, seen, mut diff } = plan()?;
        write_atomically(&path, &bytes).with_context(|| format!("cannot write {}", diff.path))?;
        self.note_seen(reader, &path, seen);
        let content = if old_sha256.is_none() {
            format!("Created {} ({}).", diff.path, text::counted(diff.added, "line"))
        } else {
            format!("Changed {} (+{} -{}).", diff.path, diff.added, diff.removed)
        };
        diff.sha256 = Some([old_sha256.unwrap_or_default(), sha256(&bytes)]);
        Ok(Output { diff: Some(diff), ..Output::text(content) })
    }

    fn diff(&self, path: &Path, old: &str, new: &str) -> FileDiff {
        let text::LineDiff { mut hunks, added, removed } = text::diff_lines(old, new);
        if hunks.len() > MAX_DIFF_BYTES {
            hunks = format!(
                "{}\n\\ The rest is too long to show\n",
                text::head(&hunks, MAX_DIFF_BYTES)
            );
        }
        FileDiff { path: self.places.show(path), hunks, added, removed, sha256: None }
    }
}

fn sha256(bytes: &[u8]) -> String {
    text::hex(&Sha256::digest(bytes))
}

pub fn check_size(new_bytes: usize) -> Result<()> {
    ensure!(new_bytes <= MAX_NEW_BYTES, "the new text is over {} MiB.", MAX_NEW_BYTES >> 20);
    Ok(())
}
