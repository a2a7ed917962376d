//! The open, locked file that a conversation is added to.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;

use super::{Journal, format, lock};
use crate::os::files::create_private_folder;
use crate::protocol::Entry;

pub struct FileJournal {
    id: String,
    path: PathBuf,
    file: File,
    /// Of the whole lines written so far.
    length: u64,
}

impl FileJournal {
    pub fn create(id: &str, path: PathBuf, lines: impl Read) -> Result<Self> {
        let folder = path.parent().context("a conversation needs a folder")?;
        let (file, length) =
            write_new(id, folder, &path, lines).with_context(|| cannot_save(folder))?;
        Ok(Self { id: id.into(), path, file, length })
    }

    /// Goes on after these lines, with which the locked file begins.
    pub fn after(lines: &[u8], id: &str, path: PathBuf, file: File) -> Result<Self> {
        let mut journal = Self { id: id.into(), path, file, length: lines.len() as u64 };
        if journal.file.metadata()?.len() > journal.length {
            journal.cut_torn_line()?;
        }
        if !lines.ends_with(b"\n") {
            journal.write("\n")?;
        }
        Ok(journal)
    }

    fn write(&mut self, lines: &str) -> Result<()> {
        if let Err(error) = self.file.write_all(lines.as_bytes()) {
            // Half a line would run into the next one, once there is room again.
            let _ = self.cut_torn_line();
            bail!("{}: {error}. What came before is kept", cannot_save(&self.path));
        }
        self.length += lines.len() as u64;
        Ok(())
    }

    /// By the path, because Windows cannot shorten a file that was opened for appending.
    fn cut_torn_line(&self) -> io::Result<()> {
        File::options().write(true).open(&self.path)?.set_len(self.length)
    }

    /// A deleted file goes on taking lines, and would vanish with them when it is closed.
    fn restore_if_deleted(&mut self) -> Result<()> {
        if !self.path.exists() {
            self.file.rewind()?;
            *self = Self::create(&self.id, self.path.clone(), (&self.file).take(self.length))?;
        }
        Ok(())
    }
}

#[async_trait]
impl Journal for FileJournal {
    async fn append(&mut self, entries: &[Entry]) -> Result<()> {
        self.restore_if_deleted()?;
        self.write(&format::json_lines(None, entries)?)
    }
}

/// The file gets its name last, so that nobody finds it half written or unlocked.
fn write_new(id: &str, folder: &Path, path: &Path, mut lines: impl Read) -> Result<(File, u64)> {
    create_private_folder(folder)?;
    let mut draft = tempfile::Builder::new().append(true).tempfile_in(folder)?;
    lock::take(draft.as_file(), id)?;
    let length = io::copy(&mut lines, draft.as_file_mut())?;
    let file = draft.persist_noclobber(path).map_err(|failure| match failure.error.kind() {
        ErrorKind::AlreadyExists => lock::held_elsewhere(id),
        _ => failure.error.into(),
    })?;
    Ok((file, length))
}

pub fn cannot_save(place: &Path) -> String {
    format!("cannot save the conversation in {}", place.display())
}
