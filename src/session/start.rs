//! Finding the conversation that a session goes on with.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::protocol::Entry;
use crate::store::{self, Conversation, Header, Journal, Origin, Store};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    New,
    /// The project's most recent conversation.
    Latest,
    /// The conversation whose id starts with this.
    Resume(String),
}

#[derive(Default)]
pub struct Opened {
    pub id: String,
    pub entries: Vec<Entry>,
    pub journal: Option<Box<dyn Journal>>,
    pub warnings: Vec<String>,
}

impl Start {
    pub(super) async fn open(
        &self,
        store: &(dyn Store + 'static),
        project: &Path,
        fork: bool,
    ) -> Result<Opened> {
        let id = match self {
            Self::New => return Ok(Opened { id: store::new_id(), ..Opened::default() }),
            Self::Latest => store.latest_in(project).await?,
            Self::Resume(prefix) => store.find(prefix).await?,
        };
        let project = project.to_string_lossy();
        let (Conversation { header, entries, mut warnings }, journal) =
            if fork { copy(store, &id, &project).await? } else { store.open(&id).await? };
        if !header.project.is_empty() && header.project != project {
            warnings.push(format!(
                "this conversation began in {}, and goes on in {project}",
                header.project
            ));
        }
        Ok(Opened { id: header.id, entries, journal: Some(journal), warnings })
    }
}

async fn copy(
    store: &dyn Store,
    id: &str,
    project: &str,
) -> Result<(Conversation, Box<dyn Journal>)> {
    let mut original = store.read(id).await?;
    original.entries.push(Origin::entry_after(&original));
    let Header { model, title, .. } = &original.header;
    let header = Header::new(&store::new_id(), project, model, title);
    let journal = store.create(&header, &original.entries).await?;
    Ok((Conversation { header, ..original }, journal))
}
