//! Where conversations are kept: in files, SQLite or PostgreSQL. Each holds the same lines of
//! JSON, and only ever adds to them. `docs/conversations.md` describes the format.

mod file_journal;
mod files;
mod format;
mod legacy;
mod lock;
mod mend;
mod origin;
mod postgres;
mod remote;
mod search;
mod sqlite;
mod table;
mod transcript;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use format::json_lines;
pub use lock::InUse;
pub use origin::Origin;
pub use search::Search;
pub use transcript::{Detail, transcript, transcript_of};

use self::table::Table;
use crate::config::{Config, Places, project_since};
use crate::os::metadata::{Moment, at_the_latest};
use crate::protocol::{Entry, Message, prompt_title};
use crate::text::Secret;

/// The version of the journal format that this release writes.
pub const FORMAT_VERSION: u32 = 1;
/// Under which a rewind notes the turn that it went back to before.
pub const REWOUND_TO: &str = "rewound_to";
const TITLE_COLUMNS: usize = 80;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub id: String,
    pub created_at: Timestamp,
    /// Empty if it is not known.
    pub project: String,
    pub model: String,
    /// The start of the first prompt, unless it has been renamed.
    pub title: String,
}

impl Header {
    pub fn new(id: &str, project: &str, model: &str, first_prompt: &str) -> Self {
        Self {
            version: FORMAT_VERSION,
            id: id.into(),
            created_at: Timestamp::now(),
            project: project.into(),
            model: model.into(),
            title: prompt_title(first_prompt, TITLE_COLUMNS),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Summary {
    pub header: Header,
    pub updated_at: Timestamp,
}

impl Summary {
    /// Whether `folder` lay in the conversation's project, and became one itself while that ran,
    /// as when a turn adds a `package.json`.
    fn made_a_project_of(&self, folder: &Path) -> bool {
        let Header { project, created_at, .. } = &self.header;
        let is_inside = !project.is_empty() && folder.starts_with(project);
        let [began, ended] = [created_at, &self.updated_at].map(|at| at.as_nanosecond() as Moment);
        let is_during = |since| began <= at_the_latest(since) && since <= ended;
        is_inside && project_since(folder).is_some_and(is_during)
    }
}

pub struct Conversation {
    pub header: Header,
    pub entries: Vec<Entry>,
    /// What could not be read, for the front end to show.
    pub warnings: Vec<String>,
}

impl Conversation {
    /// Every message there has been, those since masked or summarised too.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Message(message) => Some(&**message),
            _ => None,
        })
    }

    /// The same, without the turns that a rewind took back.
    pub fn standing_messages(&self) -> Vec<&Arc<Message>> {
        let (mut standing, mut skips_to) = (Vec::new(), None);
        for entry in self.entries.iter().rev() {
            match (entry, skips_to) {
                (Entry::Message(message), None) => standing.push(message),
                (Entry::State { key, value }, None) if key == REWOUND_TO => {
                    skips_to = value.as_u64()
                }
                (Entry::Turn { number, .. }, Some(to)) if u64::from(*number) <= to => {
                    skips_to = None
                }
                _ => {}
            }
        }
        standing.reverse();
        standing
    }
}

/// The right to add to one conversation, which one process holds at a time.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Once this returns, the entries survive the death of the process.
    async fn append(&mut self, entries: &[Entry]) -> Result<()>;
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Saves all of it or nothing.
    async fn create(&self, header: &Header, entries: &[Entry]) -> Result<Box<dyn Journal>>;

    /// Fails if another process is writing the conversation.
    async fn open(&self, id: &str) -> Result<(Conversation, Box<dyn Journal>)>;

    async fn read(&self, id: &str) -> Result<Conversation>;

    /// Most recently updated first.
    async fn list(&self) -> Result<Vec<Summary>>;

    async fn list_in(&self, project: &Path) -> Result<Vec<Summary>> {
        let mut all = self.list().await?;
        all.retain(|summary| summary.header.project == project.to_string_lossy());
        Ok(all)
    }

    async fn ids(&self) -> Result<Vec<String>>;

    /// Works while the conversation is being written, too.
    async fn rename(&self, id: &str, title: &str) -> Result<()>;

    async fn remove(&self, id: &str) -> Result<()>;

    /// A file that may lie in the project and yet is no part of it, and neither are its journal
    /// and locks.
    fn database_file(&self) -> Option<&Path> {
        None
    }
}

impl dyn Store {
    /// The id of the one conversation whose id starts with `prefix`.
    pub async fn find(&self, prefix: &str) -> Result<String> {
        ensure!(!prefix.is_empty(), "the conversation's id is empty; see `agent sessions list`");
        let mut ids = self.ids().await?;
        ids.retain(|id| id.starts_with(prefix));
        match ids.as_slice() {
            _ if ids.iter().any(|id| id == prefix) => Ok(prefix.into()),
            [id] => Ok(id.clone()),
            [] => bail!("no conversation has an id like \"{prefix}\"; see `agent sessions list`"),
            _ => bail!("{} conversations start with \"{prefix}\"; give more of the id", ids.len()),
        }
    }

    /// The id of the project's most recent conversation.
    pub async fn latest_in(&self, project: &Path) -> Result<String> {
        let all = self.list().await?;
        let own = all.iter().find(|summary| summary.header.project == project.to_string_lossy());
        let latest = own.or_else(|| all.iter().find(|summary| summary.made_a_project_of(project)));
        latest.map(|summary| summary.header.id.clone()).with_context(|| {
            format!(
                "there is no earlier conversation in {}; `agent sessions list` has the others",
                project.display()
            )
        })
    }
}

/// The remote server's store if there is one, and else the configured one.
pub fn reachable(config: &Config) -> Result<Arc<dyn Store>> {
    match config.server()? {
        Some(server) => Ok(Arc::new(remote::RemoteStore(server))),
        None => configured(config),
    }
}

/// The store that the settings ask for. Nothing is opened until it is used.
pub fn configured(config: &Config) -> Result<Arc<dyn Store>> {
    let settings = &config.settings;
    let url = settings.get::<Secret>("databaseUrl")?;
    let Some((url, source)) = url.zip(settings.source("databaseUrl")) else {
        return Ok(Arc::new(files::FileStore::new(&config.places)));
    };
    let table = Table::named(settings.get("databaseTable")?)?;
    // A password may be anywhere in a mistyped URL, so errors name its source and quote none of it.
    let label = format!("the database named in {source}");
    database(url.expose(), table, &label, &config.places)
        .with_context(|| format!("cannot use {label}"))
}

fn database(url: &str, table: Table, label: &str, places: &Places) -> Result<Arc<dyn Store>> {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    // SQLAlchemy's URLs may name a driver, as in `postgresql+psycopg2`.
    match scheme.split('+').next() {
        Some("sqlite") => Ok(Arc::new(sqlite::SqliteStore::new(rest, table, places)?)),
        Some("postgresql" | "postgres") => {
            Ok(Arc::new(postgres::PostgresStore::new(rest, table, label, places)?))
        }
        _ => bail!("its URL must start with sqlite:/// or postgresql://"),
    }
}

pub fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}
