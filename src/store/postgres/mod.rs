//! Conversations in PostgreSQL. A writer holds an advisory lock on a connection of its own, which
//! the server frees when that connection ends.

mod address;
mod server;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use self::address::Address;
use self::server::{Server, Values};
use super::table::{self, Table};
use super::{Conversation, Header, Journal, Store, Summary, format};
use crate::config::Places;
use crate::protocol::Entry;

pub struct PostgresStore {
    server: Arc<Server>,
    /// A connection that holds no lock, for the next use.
    spare: Mutex<Option<Client>>,
}

impl PostgresStore {
    /// `location` follows `postgresql://`, and `label` is what errors call the database.
    pub fn new(location: &str, table: Table, label: &str, places: &Places) -> Result<Self> {
        let server =
            Server { address: Address::parse(location, places)?, table, label: label.into() };
        Ok(Self { server: Arc::new(server), spare: Mutex::default() })
    }

    async fn client(&self) -> Result<Client> {
        let spare = self.spare.lock().take().filter(|client| !client.is_closed());
        match spare {
            Some(client) => Ok(client),
            None => self.server.connect().await,
        }
    }

    async fn select(&self, query: &str, values: Values<'_>) -> Result<Vec<Row>> {
        let client = self.client().await?;
        let rows = self.server.query(&client, query, values).await?;
        *self.spare.lock() = Some(client);
        Ok(rows)
    }

    async fn claim(&self, id: &str) -> Result<PostgresJournal> {
        let (server, client) = (self.server.clone(), self.client().await?);
        server.lock(&client, id).await?;
        Ok(PostgresJournal { server, client, id: id.into(), next_line: 0 })
    }
}

fn conversation(id: &str, rows: &[Row]) -> Result<(Conversation, i64)> {
    let lines = rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?)));
    table::conversation(id, &lines.collect::<Result<Vec<_>>>()?)
}

#[async_trait]
impl Store for PostgresStore {
    async fn create(&self, header: &Header, entries: &[Entry]) -> Result<Box<dyn Journal>> {
        let mut journal = self.claim(&header.id).await?;
        journal.save(&format::encode(Some(header), entries)?).await?;
        Ok(Box::new(journal))
    }

    async fn open(&self, id: &str) -> Result<(Conversation, Box<dyn Journal>)> {
        let journal = self.claim(id).await?;
        let (conversation, next_line) =
            conversation(id, &journal.query(&self.server.table.lines()).await?)?;
        Ok((conversation, Box::new(PostgresJournal { next_line, ..journal })))
    }

    async fn read(&self, id: &str) -> Result<Conversation> {
        let rows = self.select(&self.server.table.lines(), &[(&id, Type::TEXT)]).await?;
        Ok(conversation(id, &rows)?.0)
    }

    async fn list(&self) -> Result<Vec<Summary>> {
        let rows = self.select(&self.server.table.summaries(), &[]).await?;
        let summary =
            |row: &Row| Ok(table::summary(row.try_get(0)?, row.try_get(1)?, row.try_get(2)?));
        rows.iter().map(summary).collect()
    }

    async fn ids(&self) -> Result<Vec<String>> {
        let rows = self.select(&self.server.table.ids(), &[]).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    async fn rename(&self, id: &str, title: &str) -> Result<()> {
        let header = table::renamed(self.read(id).await?, title)?;
        let values: Values<'_> = &[(&header, Type::TEXT), (&id, Type::TEXT)];
        self.select(&self.server.table.set_header(), values).await.map(drop)
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.claim(id).await?.query(&self.server.table.delete()).await.map(drop)
    }
}

struct PostgresJournal {
    server: Arc<Server>,
    client: Client,
    id: String,
    next_line: i64,
}

/// Lines that are saved together or not at all.
struct Batch<'a> {
    lines: &'a [String],
    first_line: i64,
    written_us: i64,
}

impl PostgresJournal {
    /// `$1` is the conversation's id.
    async fn query(&self, query: &str) -> Result<Vec<Row>> {
        self.server.query(&self.client, query, &[(&self.id, Type::TEXT)]).await
    }

    async fn save(&mut self, lines: &[String]) -> Result<()> {
        let batch = Batch { lines, first_line: self.next_line, written_us: table::now_us() };
        // Counted first: if this future is dropped, the server still carries the insert out.
        self.next_line += lines.len() as i64;
        let result = match self.insert(&batch).await {
            Err(error) if server::is_disconnection(&error) => self.insert_anew(&batch).await,
            other => other,
        };
        if result.is_err() {
            self.next_line = batch.first_line;
        }
        result.context("cannot save the conversation")
    }

    async fn insert(&self, batch: &Batch<'_>) -> Result<()> {
        let insert = format!(
            "INSERT INTO {} SELECT $1, $2 + place - 1, $3, content \
             FROM unnest($4) WITH ORDINALITY AS batch (content, place)",
            self.server.table.name
        );
        let values: Values<'_> = &[
            (&self.id, Type::TEXT),
            (&batch.first_line, Type::INT8),
            (&batch.written_us, Type::INT8),
            (&batch.lines, Type::TEXT_ARRAY),
        ];
        self.server.query(&self.client, &insert, values).await.map(drop)
    }

    /// Servers restart and idle connections are cut. The lock went with the old connection, so
    /// anything may have happened since, our own insert included.
    async fn insert_anew(&mut self, batch: &Batch<'_>) -> Result<()> {
        let (server, id) = (&self.server, &self.id);
        let client = server.connect().await?;
        server.lock(&client, id).await?;
        let last = format!(
            "SELECT line, written_us FROM {} WHERE conversation = $1 ORDER BY line DESC LIMIT 1",
            server.table.name
        );
        let last: (i64, i64) = match server.query(&client, &last, &[(id, Type::TEXT)]).await?.pop()
        {
            Some(row) => (row.try_get(0)?, row.try_get(1)?),
            None => (-1, 0),
        };
        let was_saved = last == (self.next_line - 1, batch.written_us);
        ensure!(
            was_saved || last.0 + 1 == batch.first_line,
            "another process changed it while the connection was lost; go on with --resume {id}"
        );
        self.client = client;
        if was_saved { Ok(()) } else { self.insert(batch).await }
    }
}

#[async_trait]
impl Journal for PostgresJournal {
    async fn append(&mut self, entries: &[Entry]) -> Result<()> {
        self.save(&format::encode(None, entries)?).await
    }
}
