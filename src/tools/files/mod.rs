//! `read_file`, `write_file` and `edit_file`.

mod change;
mod edit;
mod image;
mod indentation;
mod locate;
mod matching;
mod page;
mod pdf;
mod read;
mod recollection;
mod source;
mod write;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use edit::EditFile;
pub use image::{as_image, read_image};
pub use locate::{locate, missing, open_regular, read_whole};
pub use matching::find_replacements;
pub use page::numbered_page;
pub use read::ReadFile;
pub use source::SourceFile;
pub use write::WriteFile;

use crate::agent::{Agent, Call};
use crate::config::Places;
use crate::os::files::real_path;

/// Larger files can be read in ranges, but not edited.
const MAX_EDIT_BYTES: u64 = 10 << 20;

/// What the file tools share: what each model has seen of each file.
pub struct Files {
    places: Arc<Places>,
    seen: Mutex<HashMap<(Reader, PathBuf), Seen>>,
    /// Held from the check to the write, or one of two subagents' edits to a file could be lost.
    changing: Mutex<()>,
}

/// A subagent's id, or None for the session's own agent.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reader(Option<String>);

#[derive(Clone)]
struct Seen {
    content: blake3::Hash,
    /// How many lines from the top were shown without a gap; `usize::MAX` for all there are.
    lines: usize,
    /// The calls whose results hold those lines.
    shown_by: Vec<String>,
}

impl Seen {
    fn new(content: blake3::Hash, lines: usize) -> Self {
        Self { content, lines, shown_by: Vec::new() }
    }
}

impl Reader {
    fn of(call: &Call<'_>) -> Self {
        Self::that_is(&call.turn.agent)
    }

    fn that_is(agent: &Agent) -> Self {
        Self(agent.subagent_id())
    }
}

impl Files {
    pub fn new(places: Arc<Places>) -> Self {
        Self { places, seen: Mutex::default(), changing: Mutex::default() }
    }

    fn seen(&self, reader: &Reader, path: &Path) -> Option<Seen> {
        self.seen.lock().get(&(reader.clone(), real_path(path))).cloned()
    }

    fn note_seen(&self, reader: &Reader, path: &Path, seen: Seen) {
        self.seen.lock().insert((reader.clone(), real_path(path)), seen);
    }
}
