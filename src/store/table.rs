//! The one table of a database store, and the SQL that SQLite and PostgreSQL share. A row is a
//! line of a conversation; line 0 is its header.

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{Conversation, Header, Summary, format};

const USUAL_NAME: &str = "agent_conversations";
/// PostgreSQL cuts longer names short.
const MAX_NAME_BYTES: usize = 63;

#[derive(Clone)]
pub struct Table {
    /// Quoted, and so safe in a statement.
    pub name: String,
}

impl Table {
    pub fn named(name: Option<String>) -> Result<Self> {
        let name = name.unwrap_or(USUAL_NAME.into());
        let is_plain = |part: &str| {
            (1..=MAX_NAME_BYTES).contains(&part.len())
                && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
        };
        let parts: Vec<_> = name.split('.').collect();
        ensure!(
            parts.len() <= 2 && parts.iter().all(|part| is_plain(part)),
            "\"databaseTable\" is {name:?}; use table or schema.table, each of up to \
             {MAX_NAME_BYTES} letters, digits, _ and -"
        );
        Ok(Self { name: format!("\"{}\"", parts.join("\".\"")) })
    }

    /// The key keeps two writers from ever adding the same line. The second index serves listings.
    pub fn create(&self) -> String {
        format!(
            "CREATE TABLE IF NOT EXISTS {} (conversation TEXT NOT NULL, line BIGINT NOT NULL, \
             written_us BIGINT NOT NULL, json TEXT NOT NULL, \
             PRIMARY KEY (conversation, line), UNIQUE (line, conversation))",
            self.name
        )
    }

    /// Fails if the table is missing or another program's.
    pub fn probe(&self) -> String {
        format!("SELECT conversation, line, written_us, json FROM {} LIMIT 0", self.name)
    }

    pub fn not_ours(&self) -> String {
        format!("the table {} holds something else; name another in \"databaseTable\"", self.name)
    }

    pub fn lines(&self) -> String {
        format!("SELECT line, json FROM {} WHERE conversation = $1 ORDER BY line", self.name)
    }

    pub fn ids(&self) -> String {
        format!("SELECT conversation FROM {} WHERE line = 0", self.name)
    }

    pub fn summaries(&self) -> String {
        format!(
            "SELECT conversation, json, (SELECT written_us FROM {0} AS later \
             WHERE later.conversation = head.conversation ORDER BY line DESC LIMIT 1) AS updated \
             FROM {0} AS head WHERE line = 0 ORDER BY updated DESC",
            self.name
        )
    }

    pub fn set_header(&self) -> String {
        format!("UPDATE {} SET json = $1 WHERE conversation = $2 AND line = 0", self.name)
    }

    pub fn delete(&self) -> String {
        format!("DELETE FROM {} WHERE conversation = $1", self.name)
    }
}

/// From the rows of `Table::lines`, with the number of the next line.
pub fn conversation(id: &str, rows: &[(i64, String)]) -> Result<(Conversation, i64)> {
    let Some((last, _)) = rows.last() else { anyhow::bail!("there is no conversation {id}") };
    let lines = rows.iter().map(|(_, json)| json.as_bytes());
    Ok((format::decode(id, lines)?, last.saturating_add(1)))
}

/// From a row of `Table::summaries`.
pub fn summary(id: &str, header: &str, updated_us: i64) -> Summary {
    let updated_at = Timestamp::from_microsecond(updated_us).unwrap_or_default();
    Summary { header: format::header(id, header.as_bytes()), updated_at }
}

/// The value for `Table::set_header`.
pub fn renamed(conversation: Conversation, title: &str) -> Result<String> {
    Ok(serde_json::to_string(&Header { title: title.into(), ..conversation.header })?)
}

pub fn now_us() -> i64 {
    Timestamp::now().as_microsecond()
}
