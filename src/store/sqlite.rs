//! Conversations in a SQLite file. It is not put in write-ahead mode, which needs a lock at all
//! times: the file may lie in the project, and a process loses its locks on a file whenever any
//! part of it, such as a search, closes that file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, Params, Row, TransactionBehavior};

use super::table::{self, Table};
use super::{Conversation, Header, Journal, Store, Summary, format, lock};
use crate::config::Places;
use crate::os::files::{create_private_folder, private_options, real_path};
use crate::protocol::Entry;

/// How long another process's write may hold ours up.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct SqliteStore {
    path: PathBuf,
    table: Table,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl SqliteStore {
    /// `location` follows `sqlite://`. As in SQLAlchemy, `/a.db` is relative and `//a.db` absolute.
    pub fn new(location: &str, table: Table, places: &Places) -> Result<Self> {
        let path = location.strip_prefix('/').and_then(|path| path.split('?').next());
        let path = path.filter(|path| !matches!(*path, "" | ":memory:"));
        let path =
            path.context("name a file, as in sqlite:///relative.db or sqlite:////absolute.db")?;
        Ok(Self { path: real_path(&places.resolve(path)), table, connection: Arc::default() })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.lock();
        let result = match &mut *connection {
            Some(open) => work(open),
            None => self.connect().and_then(|new| work(connection.insert(new))),
        };
        result.with_context(|| format!("cannot use the database {}", self.path.display()))
    }

    fn connect(&self) -> Result<Connection> {
        self.path.parent().map_or(Ok(()), create_private_folder)?;
        // Made here to be private. SQLite gives its other files the same permissions.
        let _ = private_options().write(true).create_new(true).open(&self.path);
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(PATIENCE)?;
        connection.execute_batch(&self.table.create())?;
        ensure!(connection.prepare(&self.table.probe()).is_ok(), self.table.not_ours());
        Ok(connection)
    }

    fn select<T>(
        &self,
        query: &str,
        values: impl Params,
        convert: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with(|db| {
            Ok(db.prepare(query)?.query_map(values, convert)?.collect::<Result<_, _>>()?)
        })
    }

    fn load(&self, id: &str) -> Result<(Conversation, i64)> {
        let line = |row: &Row<'_>| {
            let json = row.get_ref(1)?.as_bytes().unwrap_or_default();
            Ok((row.get(0)?, String::from_utf8_lossy(json).into_owned()))
        };
        table::conversation(id, &self.select(&self.table.lines(), [id], line)?)
    }

    /// SQLite can lock only a whole database, so a file beside it stands for the conversation.
    fn claim(&self, id: &str) -> Result<SqliteJournal> {
        self.with(|_| Ok(()))?;
        let key = blake3::hash(format!("{} {id}", self.table.name).as_bytes()).to_hex();
        let path = self.path.with_added_extension(format!("{key:.16}.lock"));
        let file = private_options().append(true).create(true).open(&path);
        let file = file.with_context(|| format!("cannot create {}", path.display()))?;
        lock::take(&file, id)?;
        Ok(SqliteJournal { store: self.clone(), id: id.into(), next_line: 0, lock: (path, file) })
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn database_file(&self) -> Option<&Path> {
        Some(&self.path)
    }

    async fn create(&self, header: &Header, entries: &[Entry]) -> Result<Box<dyn Journal>> {
        let mut journal = self.claim(&header.id)?;
        journal.insert(&format::encode(Some(header), entries)?)?;
        Ok(Box::new(journal))
    }

    async fn open(&self, id: &str) -> Result<(Conversation, Box<dyn Journal>)> {
        let mut journal = self.claim(id)?;
        let (conversation, next_line) = self.load(id)?;
        journal.next_line = next_line;
        Ok((conversation, Box::new(journal)))
    }

    async fn read(&self, id: &str) -> Result<Conversation> {
        Ok(self.load(id)?.0)
    }

    async fn list(&self) -> Result<Vec<Summary>> {
        self.select(&self.table.summaries(), [], |row| {
            let header: String = row.get(1).unwrap_or_default();
            Ok(table::summary(&row.get::<_, String>(0)?, &header, row.get(2)?))
        })
    }

    async fn ids(&self) -> Result<Vec<String>> {
        self.select(&self.table.ids(), [], |row| row.get(0))
    }

    async fn rename(&self, id: &str, title: &str) -> Result<()> {
        let header = table::renamed(self.load(id)?.0, title)?;
        self.with(|db| Ok(db.execute(&self.table.set_header(), [&header, id]).map(drop)?))
    }

    async fn remove(&self, id: &str) -> Result<()> {
        let _claim = self.claim(id)?;
        self.with(|db| Ok(db.execute(&self.table.delete(), [id]).map(drop)?))
    }
}

struct SqliteJournal {
    store: SqliteStore,
    id: String,
    next_line: i64,
    lock: (PathBuf, File),
}

impl SqliteJournal {
    fn insert(&mut self, lines: &[String]) -> Result<()> {
        let insert = format!("INSERT INTO {} VALUES (?, ?, ?, ?)", self.store.table.name);
        let saved = self.store.with(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (json, line) in lines.iter().zip(self.next_line..) {
                let row = (&self.id, line, table::now_us(), json);
                transaction.prepare_cached(&insert)?.execute(row)?;
            }
            Ok(transaction.commit()?)
        });
        saved.context("cannot save the conversation")?;
        self.next_line += lines.len() as i64;
        Ok(())
    }
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn append(&mut self, entries: &[Entry]) -> Result<()> {
        self.insert(&format::encode(None, entries)?)
    }
}

impl Drop for SqliteJournal {
    /// Should a process lock the file just as it goes, the table's key still admits one writer.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.lock.0);
    }
}
