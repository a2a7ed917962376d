//! What `agent resume` makes sure of before it hands a suspended conversation its answer.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::agent::{History, PENDING_QUESTION};
use crate::cli::flags::Flags;
use crate::config::Config;
use crate::protocol::{Mode, Question};
use crate::rails::journal::Terms;
use crate::session::Session;
use crate::store;

#[derive(clap::Args)]
pub struct Target {
    /// The conversation's id, or its start
    #[arg(conflicts_with_all = ["latest", "resume", "fork"])]
    id: String,
    /// Answer only if this call is the one that waits, so that a repeated answer does nothing
    #[arg(long, value_name = "CALL_ID")]
    call: Option<String>,
    /// Go on in this folder, although the run began in another
    #[arg(long)]
    here: bool,
}

/// A suspended conversation, as it was when the answer arrived.
pub struct Waiting {
    pub id: String,
    /// With the limits of the run that was suspended.
    pub config: Arc<Config>,
    /// What to tell the user about those.
    pub notice: Option<String>,
    history: History,
}

impl Target {
    pub async fn find(&self, flags: &Flags) -> Result<Waiting> {
        let config = flags.load_for_client()?;
        let (store, is_remote) = (store::reachable(&config)?, config.is_remote());
        let id = store.find(&self.id).await?;
        let history: History = store.read(&id).await?.entries.into_iter().collect();
        ensure!(
            history.kept::<Question>(PENDING_QUESTION).is_some(),
            "conversation {id} is not waiting for an answer; to go on with it, use --resume {id}"
        );
        if let Some(call) = &self.call {
            let waits = history.open_calls().first().is_some_and(|open| open.id == *call);
            ensure!(waits, "call {call} is not the one that waits; it may have been answered");
        }
        let Some(terms) = Terms::kept_in(&history) else {
            return Ok(Waiting { id, config, notice: None, history });
        };
        if terms.folder != config.places.cwd && !self.here && !is_remote {
            bail!(
                "conversation {id} was suspended in {}. Answer it from there, or add --here to go \
                 on in {}",
                terms.folder.display(),
                config.places.cwd.display()
            );
        }
        let mut overrides = flags.overrides();
        // A server's own mode may be any.
        let unset_mode = if is_remote { Mode::Full } else { Mode::Auto };
        let usual_mode = config.settings.get("mode")?.unwrap_or(unset_mode);
        let imposed = terms.impose(&mut overrides.settings, usual_mode);
        let notice =
            (!imposed.is_empty()).then(|| format!("as in the first run: {}", imposed.join(", ")));
        let config = Config::load(config.places.clone(), config.environment.clone(), &overrides)?;
        Ok(Waiting { id, config: Arc::new(config), notice, history })
    }
}

impl Waiting {
    /// Another answer may have got in first, and the run may already wait on its next question.
    pub fn confirm(&self, session: &Session) -> Result<()> {
        let is_same = session.pending == self.history.kept(PENDING_QUESTION)
            && session.earlier_messages == *self.history.messages();
        ensure!(is_same, "conversation {} has just been answered by another process", self.id);
        Ok(())
    }
}
