//! Going on with a saved conversation where it was, and with no more freedom than it had.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::UnknownConversation;
use crate::agent::{History, PENDING_QUESTION, Rail, Turn};
use crate::config::Config;
use crate::protocol::{Mode, Question, UserMessage};
use crate::rails::journal::Terms;
use crate::store::{self, Store};

const KEY: &str = "served_v1";

/// As of a conversation's latest turn on a server.
#[derive(PartialEq, Serialize, Deserialize)]
struct Served {
    folder: String,
    mode: Mode,
}

/// Keeps that with the conversation. It holds the folder.
pub struct KeepServed(pub String);

#[async_trait]
impl Rail for KeepServed {
    async fn before_turn(&self, turn: &Turn, _: Option<&mut UserMessage>) -> Result<()> {
        let now = Served { folder: self.0.clone(), mode: turn.agent.link.mode() };
        let is_kept = turn.agent.history().kept::<Served>(KEY).is_some_and(|kept| kept == now);
        if is_kept { Ok(()) } else { turn.agent.keep(KEY, now).await }
    }
}

pub struct Saved {
    pub history: History,
    /// None if the current workspace will do, or must.
    pub folder: Option<PathBuf>,
}

impl Saved {
    pub async fn read(config: &Config, id: &str) -> Result<Self> {
        let conversation = store_having(config, id).await?.read(id).await?;
        let history: History = conversation.entries.into_iter().collect();
        let project = PathBuf::from(conversation.header.project);
        let elsewhere = Some(project).filter(|project| *project != config.places.project_root);
        let served = history.kept(KEY).map(|served: Served| served.folder.into());
        let folder = suspended(&history).map(|terms| terms.folder).or(served).or(elsewhere);
        Ok(Self { history, folder: folder.filter(|folder| folder.is_dir()) })
    }

    /// Adds what the conversation was held to, unless `settings` say otherwise.
    pub fn restrict(&self, settings: &mut Map<String, Value>, usual_mode: Mode) {
        if let Some(terms) = suspended(&self.history) {
            terms.impose(settings, usual_mode);
        } else if let Some(Served { mode, .. }) = self.history.kept(KEY)
            && mode < usual_mode
        {
            settings.entry("mode").or_insert(mode.name().into());
        }
    }
}

/// Only an id that the store lists is ever used, so none can be a path.
pub async fn store_having(config: &Config, id: &str) -> Result<Arc<dyn Store>> {
    let store = store::configured(config)?;
    ensure!(store.ids().await?.iter().any(|known| known == id), UnknownConversation(id.into()));
    Ok(store)
}

fn suspended(history: &History) -> Option<Terms> {
    history.kept::<Question>(PENDING_QUESTION).and(Terms::kept_in(history))
}
