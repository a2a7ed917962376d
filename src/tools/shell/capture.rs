//! A command's output in bounded memory: its head and its tail, and all of it in a capped file.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use strip_ansi_escapes::strip_str;

use crate::config::Places;
use crate::os::files::{create_private_folder, private_options};
use crate::text;

const MAX_FILE_BYTES: u64 = 32 << 20;
const FILES_KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_RECENT_BYTES: usize = 8 << 10;
/// Fewer carriage returns in a line may come from a CRLF file, as with `paste` or `awk`.
const FEWEST_REDRAWS: usize = 4;

pub struct Capture {
    folder: PathBuf,
    budget: usize,
    total: u64,
    /// The first and the last `budget` bytes.
    head: Vec<u8>,
    tail: Vec<u8>,
    /// How much of the end `take_recent` has not given out yet.
    recent: usize,
    file: Option<io::Result<(PathBuf, File)>>,
}

impl Capture {
    /// Where output that is too long for the model is kept.
    pub fn folder(places: &Places) -> PathBuf {
        places.workspace.join("output")
    }

    /// `folder` takes the output that is over `budget` bytes.
    pub fn new(folder: PathBuf, budget: usize) -> Self {
        Self { folder, budget, total: 0, head: Vec::new(), tail: Vec::new(), recent: 0, file: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.file.is_none() && self.head.len() + bytes.len() > self.budget {
            self.file = Some(create_file(&self.folder, &self.head));
        }
        let room = MAX_FILE_BYTES.saturating_sub(self.total) as usize;
        if let Some(Ok((_, file))) = &mut self.file
            && let Err(error) = file.write_all(&bytes[..bytes.len().min(room)])
        {
            self.file = Some(Err(error));
        }
        self.head.extend(&bytes[..bytes.len().min(self.budget - self.head.len())]);
        self.tail.extend(&bytes[bytes.len().saturating_sub(self.budget)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.budget));
        self.recent = (self.recent + bytes.len()).min(self.tail.len()).min(MAX_RECENT_BYTES);
        self.total += bytes.len() as u64;
    }

    pub fn unread_bytes(&self) -> u64 {
        self.total
    }

    /// The whole lines that came since the last time.
    pub fn take_recent(&mut self) -> String {
        let recent = &self.tail[self.tail.len() - self.recent..];
        let whole = memchr::memrchr2(b'\n', b'\r', recent).map_or(0, |end| end + 1);
        self.recent -= whole;
        readable(&recent[..whole])
    }

    /// What the model gets of the output since the last time.
    pub fn take(&mut self) -> String {
        let taken = std::mem::replace(self, Self::new(self.folder.clone(), self.budget));
        let Self { head, tail, total, budget, file, .. } = taken;
        let whereabouts = match file {
            None => return readable(&head),
            Some(Ok((path, _))) if total <= MAX_FILE_BYTES => {
                format!("All of it is in {}", path.display())
            }
            Some(Ok((path, _))) => {
                format!("The first {} MiB are in {}", MAX_FILE_BYTES >> 20, path.display())
            }
            Some(Err(error)) => format!("It could not be saved: {error}"),
        };
        let (head, tail) = (readable(&head), readable(&tail));
        // The end of a log says more than its start.
        let (head, tail) = (text::head(&head, budget / 3), text::tail(&tail, budget * 2 / 3));
        let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
        let tail = tail
            .split_once('\n')
            .filter(|(_, lines)| !lines.is_empty())
            .map_or(tail, |(_, lines)| lines);
        format!(
            "{head}\n[… The output is {total} bytes, so its middle is left out. {whereabouts} …]\n{tail}"
        )
    }
}

/// Without colour codes, and with only the last state of a progress bar.
fn readable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace('\0', "␀");
    Vec::from_iter(text.split('\n').map(readable_line)).join("\n")
}

fn readable_line(line: &str) -> String {
    // The stripper drops tabs along with the codes.
    let plain = |part: &str| Vec::from_iter(part.split('\t').map(strip_str)).join("\t");
    let states = Vec::from_iter(line.split('\r').map(plain).filter(|state| !state.is_empty()));
    match states.split_last() {
        Some((last, earlier)) if earlier.len() >= FEWEST_REDRAWS => {
            format!("[written over {} times] {last}", earlier.len())
        }
        _ => states.join("␍"),
    }
}

fn create_file(folder: &Path, start: &[u8]) -> io::Result<(PathBuf, File)> {
    create_private_folder(folder)?;
    for old in folder.read_dir()?.flatten() {
        let age =
            old.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.is_some_and(|age| age > FILES_KEPT_FOR) {
            let _ = std::fs::remove_file(old.path());
        }
    }
    let path = folder.join(format!("{:012x}.log", fastrand::u64(..1 << 48)));
    let mut file = private_options().write(true).create_new(true).open(&path)?;
    file.write_all(start)?;
    Ok((path, file))
}
