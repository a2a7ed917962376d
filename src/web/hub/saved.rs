//! Going on with a saved conversation where it was, on its model, and with no more freedom than it had.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::UnknownConversation;
use crate::agent::{History, PENDING_QUESTION, Rail, Turn};
use crate::config::{Config, Endpoint, ModelChoice};
use crate::protocol::{Mode, Question, UserMessage};
use crate::rails::journal::Terms;
use crate::session::Handle;
use crate::session::remote::wire;
use crate::store::{self, Store};

const KEY: &str = "served_v1";
const PICK_KEY: &str = "pick_v1";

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

    /// Adds what the conversation was held to.
    pub fn restrict(&self, settings: &mut Map<String, Value>, usual_mode: Mode) {
        if let Some(terms) = suspended(&self.history) {
            terms.impose(settings, usual_mode);
        } else if let Some(Served { mode, .. }) = self.history.kept(KEY) {
            // A client that comes back may not know of the turns that another has taken since.
            let wanted = settings.get("mode").and_then(|wanted| Mode::deserialize(wanted).ok());
            if mode < wanted.unwrap_or(usual_mode) {
                settings.insert("mode".into(), mode.name().into());
            }
        }
    }

    /// Adds the model that was picked in it, unless `terms` name one or its server is not ours now.
    pub fn restore_pick(&self, terms: &mut wire::Terms, config: &Config) {
        let Some(Pick { address, model, thinking }) = self.history.kept(PICK_KEY) else { return };
        let choice = ModelChoice { model: Some(model), ..ModelChoice::default() };
        let is_served = config.endpoint_for(&choice, None).is_ok_and(|it| it.address() == address);
        if is_served && terms.choice.is_empty() {
            terms.choice = choice;
            terms.settings.extend(thinking.map(|level| ("thinking".into(), level.into())));
        }
    }
}

/// A model or a level of thinking other than the configured one.
#[derive(PartialEq, Serialize, Deserialize)]
struct Pick {
    address: String,
    model: String,
    thinking: Option<String>,
}

impl From<Endpoint> for Pick {
    fn from(endpoint: Endpoint) -> Self {
        let thinking = endpoint.thinking.map(|level| level.name().into());
        Self { address: endpoint.address(), model: endpoint.model, thinking }
    }
}

/// `own` is the conversation's endpoint, and not one that was lent to a job.
pub async fn keep_pick(handle: &Handle, own: Endpoint, usual: Option<Endpoint>) -> Result<()> {
    let usual = usual.map(Pick::from);
    let pick = Some(Pick::from(own)).filter(|pick| usual.as_ref() != Some(pick));
    if handle.kept(PICK_KEY) == pick { Ok(()) } else { handle.keep(PICK_KEY, pick).await }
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
