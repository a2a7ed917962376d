//! One JSON Lines file for each conversation.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::file_journal::{FileJournal, cannot_save};
use super::{Conversation, Header, Journal, Store, Summary, format, legacy, lock};
use crate::config::Places;
use crate::os::files::{private_options, write_private};
use crate::protocol::Entry;

/// A listing reads no further into a file than this.
const MAX_HEADER_BYTES: u64 = 64 << 10;

pub struct FileStore {
    folder: PathBuf,
    /// The Python tool's files name no project, so one that is resumed joins this one.
    project: String,
}

impl FileStore {
    pub fn new(places: &Places) -> Self {
        Self {
            folder: places.data.join("sessions"),
            project: places.project_root.to_string_lossy().into(),
        }
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }

    /// A journal is only ever added to, so a new title lies beside it.
    fn title_path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.title"))
    }

    fn renamed(&self, header: Header) -> Header {
        let title = fs::read_to_string(self.title_path(&header.id)).unwrap_or(header.title);
        Header { title, ..header }
    }

    /// The Python tool's file, unless a journal has been made from it.
    fn legacy_path(&self, id: &str) -> Option<PathBuf> {
        let name = format!("{id}.json");
        (legacy::id_of(&name).is_some() && !self.path(id).exists()).then(|| self.folder.join(name))
    }

    fn open_locked(&self, id: &str) -> Result<File> {
        let path = self.path(id);
        let file = private_options().read(true).append(true).open(&path);
        let file = file.with_context(|| format!("cannot open {}", path.display()))?;
        lock::take(&file, id)?;
        ensure!(path.exists(), "conversation {id} has just been removed");
        Ok(file)
    }

    fn summarise(&self, id: &str) -> Summary {
        if let Some(path) = self.legacy_path(id) {
            let header = legacy::read(id, &path).map_or_else(|_| format::damaged(id), |c| c.header);
            return Summary { header: self.renamed(header), updated_at: modified(path.metadata()) };
        }
        let (mut line, mut updated_at) = (Vec::new(), Timestamp::UNIX_EPOCH);
        if let Ok(file) = File::open(self.path(id)) {
            updated_at = modified(file.metadata());
            let mut start = BufReader::with_capacity(512, file.take(MAX_HEADER_BYTES));
            let _ = start.read_until(b'\n', &mut line);
        }
        Summary { header: self.renamed(format::header(id, &line)), updated_at }
    }
}

#[async_trait]
impl Store for FileStore {
    async fn create(&self, header: &Header, entries: &[Entry]) -> Result<Box<dyn Journal>> {
        let lines = format::json_lines(Some(header), entries)?;
        Ok(Box::new(FileJournal::create(&header.id, self.path(&header.id), lines.as_bytes())?))
    }

    async fn open(&self, id: &str) -> Result<(Conversation, Box<dyn Journal>)> {
        if let Some(path) = self.legacy_path(id) {
            let mut conversation = legacy::read(id, &path)?;
            conversation.header.project.clone_from(&self.project);
            let journal = self.create(&conversation.header, &conversation.entries).await?;
            return Ok((conversation, journal));
        }
        let (mut file, mut bytes) = (self.open_locked(id)?, Vec::new());
        file.read_to_end(&mut bytes)?;
        let whole = without_torn_line(&bytes);
        let conversation = format::decode(id, lines(whole))?;
        Ok((conversation, Box::new(FileJournal::after(whole, id, self.path(id), file)?)))
    }

    async fn read(&self, id: &str) -> Result<Conversation> {
        let conversation = match self.legacy_path(id) {
            Some(path) => legacy::read(id, &path)?,
            None => {
                let path = self.path(id);
                let bytes = fs::read(&path);
                let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
                format::decode(id, lines(without_torn_line(&bytes)))?
            }
        };
        Ok(Conversation { header: self.renamed(conversation.header), ..conversation })
    }

    async fn list(&self) -> Result<Vec<Summary>> {
        let mut all: Vec<_> = self.ids().await?.iter().map(|id| self.summarise(id)).collect();
        all.sort_by_key(|summary| std::cmp::Reverse(summary.updated_at));
        Ok(all)
    }

    async fn ids(&self) -> Result<Vec<String>> {
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let id = |file: fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            name.strip_suffix(".jsonl").or(legacy::id_of(&name)).map(str::to_owned)
        };
        let mut ids: Vec<_> = files.flatten().filter_map(id).collect();
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    async fn rename(&self, id: &str, title: &str) -> Result<()> {
        write_private(&self.title_path(id), title.as_bytes())
            .with_context(|| cannot_save(&self.folder))
    }

    async fn remove(&self, id: &str) -> Result<()> {
        let remove = |path: PathBuf| {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
        };
        if self.legacy_path(id).is_none() {
            let _lock = self.open_locked(id)?;
            remove(self.path(id))?;
        }
        let others = self.legacy_path(id).into_iter().chain([self.title_path(id)]);
        others.filter(|path| path.exists()).try_for_each(remove)
    }
}

fn modified(metadata: std::io::Result<fs::Metadata>) -> Timestamp {
    let time = metadata.and_then(|metadata| metadata.modified()).ok();
    time.and_then(|time| time.try_into().ok()).unwrap_or_default()
}

/// A last line that lacks only its newline is whole.
fn without_torn_line(bytes: &[u8]) -> &[u8] {
    let (whole, last) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1));
    if whole.is_empty() || serde_json::from_slice::<IgnoredAny>(last).is_ok() {
        bytes
    } else {
        whole
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
    ends.scan(0, |start, end| Some(&bytes[std::mem::replace(start, end + 1)..end]))
}
