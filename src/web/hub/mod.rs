//! The server's open conversations, and the settings that new ones get.

mod conversation;
mod log;
mod receipts;
mod saved;
mod viewer;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use conversation::{Conversation, Job, Origin};
pub use log::{Closure, Happening, JobKind, Opening};
pub use receipts::{Placed, Receipts};
pub use saved::store_having;
pub use viewer::{Past, Viewer};

use self::saved::{KeepServed, Saved};
use crate::config::{Config, Environment, ModelChoice, Overrides, Places};
use crate::protocol::{Message, Mode};
use crate::session::remote::wire::Terms;
use crate::session::{Options, Session, Start};
use crate::store::{self, InUse};

const MAX_OPEN: usize = 1000;
const USUAL_APPROVAL_SECONDS: f64 = 300.0;
const LONGEST_APPROVAL_SECONDS: f64 = 7.0 * 86_400.0;
/// Long enough for another server to let go of a conversation that a client has just left.
const HANDOVER_WAIT: Duration = conversation::LINGER.saturating_mul(2);
const HANDOVER_POLL: Duration = Duration::from_millis(100);
/// How long connections get to send their last frames.
const FAREWELL_WAIT: Duration = Duration::from_secs(1);

pub struct Hub {
    started_in: Places,
    environment: Environment,
    overrides: Overrides,
    approval_timeout: Duration,
    /// Where new conversations start.
    pub workspace: Mutex<PathBuf>,
    /// The model of new conversations, if not the configured one.
    pub model: Mutex<Option<String>>,
    /// None once the server is stopping.
    open: Mutex<Option<HashMap<String, Arc<Conversation>>>>,
    /// Cancelled once every conversation has closed for good.
    pub stopped: CancellationToken,
    pub tasks: TaskTracker,
}

/// The error for an id that names nothing.
#[derive(Debug)]
pub struct UnknownConversation(pub String);

impl Hub {
    pub fn new(config: &Config, mut overrides: Overrides) -> Result<Self> {
        let places = &config.places;
        // Relative paths must mean the same in every workspace.
        overrides.config_file = overrides.config_file.map(|path| places.cwd.join(path));
        if config.settings.source("workspace").is_some() {
            overrides
                .settings
                .insert("workspace".into(), places.workspace.to_string_lossy().into());
        }
        let seconds = config.settings.at_least("approvalTimeout", 0.1)?;
        let seconds = seconds.unwrap_or(USUAL_APPROVAL_SECONDS).min(LONGEST_APPROVAL_SECONDS);
        Ok(Self {
            started_in: places.clone(),
            environment: config.environment.clone(),
            overrides,
            approval_timeout: Duration::from_secs_f64(seconds),
            workspace: Mutex::new(places.cwd.clone()),
            model: Mutex::default(),
            open: Mutex::new(Some(HashMap::new())),
            stopped: CancellationToken::new(),
            tasks: TaskTracker::new(),
        })
    }

    /// The folders of the current workspace, which may be gone.
    pub fn places(&self) -> Places {
        Places { cwd: self.workspace.lock().clone(), ..self.started_in.clone() }
    }

    /// The settings as they are now, for the current workspace.
    pub fn config(&self) -> Result<Config> {
        self.config_with(Map::new())
    }

    /// The same, with these settings on top.
    pub fn config_with(&self, settings: Map<String, Value>) -> Result<Config> {
        let folder = self.workspace.lock().clone();
        // A workspace that has been deleted must not keep a client from choosing another.
        self.config_in(if folder.is_dir() { &folder } else { &self.started_in.home }, settings)
    }

    /// Lists in `settings` add to the server's own flags, and other values replace them.
    fn config_in(&self, folder: &Path, settings: Map<String, Value>) -> Result<Config> {
        ensure!(folder.is_dir(), "the server has no folder {}", folder.display());
        let places = Places::new(self.started_in.home.clone(), folder)?;
        let mut overrides = self.overrides.clone();
        // --trust was said of one project.
        overrides.trust &= places.project_root == self.started_in.project_root;
        for (key, value) in settings {
            match (overrides.settings.get_mut(&key), value) {
                (Some(Value::Array(own)), Value::Array(more)) => own.extend(more),
                (_, value) => drop(overrides.settings.insert(key, value)),
            }
        }
        Config::load(places, self.environment.clone(), &overrides)
    }

    pub fn get(&self, id: &str) -> Option<Arc<Conversation>> {
        self.open.lock().as_ref()?.get(id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Conversation>> {
        self.open.lock().iter().flat_map(HashMap::values).cloned().collect()
    }

    /// Hands changed settings to the open conversations, so that a corrected key works at once.
    pub fn renew_endpoints(&self, keeps_models: bool) {
        self.model.lock().take_if(|_| !keeps_models);
        for open in self.all().iter().filter(|open| open.origin == Origin::Host) {
            let model = open.endpoint().filter(|_| keeps_models).map(|endpoint| endpoint.model);
            let choice = ModelChoice { model, ..ModelChoice::default() };
            let config = self.config_in(&open.config.places.cwd, Map::new());
            if let Ok(endpoint) = config.and_then(|config| config.endpoint_for(&choice, None)) {
                open.set_endpoint(endpoint);
            }
        }
    }

    /// Joins the conversation if it is open already and can be shared.
    pub async fn open(
        self: &Arc<Self>,
        terms: &Terms,
        origin: Origin,
    ) -> Result<Arc<Conversation>> {
        if let Some(open) = self.joinable(terms, origin).await? {
            return Ok(open);
        }
        let (config, chosen) = (self.config()?, terms.workspace.as_deref());
        let chosen = chosen.map(|folder| self.places().resolve(folder));
        let usual = chosen.clone().unwrap_or_else(|| self.workspace.lock().clone());
        let id = match &terms.start {
            Start::New => return self.start(terms, &usual, origin).await,
            Start::Resume(id) if origin == Origin::Host => id.clone(),
            Start::Resume(prefix) => store::configured(&config)?.find(prefix).await?,
            Start::Latest => {
                let project = Places::new(config.places.home.clone(), &usual)?.project_root;
                store::configured(&config)?.latest_in(&project).await?
            }
        };
        let saved = Saved::read(&config, &id).await?;
        let folder = chosen.or(saved.folder.clone()).unwrap_or(usual);
        let mut terms = Terms { start: Start::Resume(id), ..terms.clone() };
        // A remote client sees to that itself, as a local one does.
        if origin == Origin::Host {
            let config = self.config_in(&folder, Map::new())?;
            let usual_mode = config.settings.get::<Mode>("mode")?;
            saved.restrict(&mut terms.settings, usual_mode.unwrap_or_default());
            saved.restore_pick(&mut terms, &config);
        }
        drop(saved);
        self.take_over(&terms, &folder, origin).await
    }

    async fn take_over(
        self: &Arc<Self>,
        terms: &Terms,
        folder: &Path,
        origin: Origin,
    ) -> Result<Arc<Conversation>> {
        let began = Instant::now();
        loop {
            if let Some(open) = self.joinable(terms, origin).await? {
                return Ok(open);
            }
            match self.start(terms, folder, origin).await {
                Err(error) if error.is::<InUse>() && began.elapsed() < HANDOVER_WAIT => {
                    sleep(HANDOVER_POLL).await;
                }
                result => return result,
            }
        }
    }

    /// A remote client's terms, such as its `--deny`, hold only in a session that was opened on
    /// them. So it joins none, and one that it has left is not handed to the next client.
    async fn joinable(&self, terms: &Terms, origin: Origin) -> Result<Option<Arc<Conversation>>> {
        let Start::Resume(id) = &terms.start else { return Ok(None) };
        let Some(open) = self.get(id).filter(|_| !terms.fork) else { return Ok(None) };
        let is_alike = origin == Origin::Host && open.origin == Origin::Host;
        if open.is_closing() || (open.is_abandoned() && !is_alike) {
            open.close().await;
            return Ok(None);
        }
        ensure!(
            origin == Origin::Host,
            "conversation {id} is running or open on the server; wait for it, or use --fork"
        );
        Ok(Some(open))
    }

    /// For a client to read, when the conversation cannot be opened.
    pub async fn saved_messages(&self, id: &str) -> Result<Arc<Vec<Arc<Message>>>> {
        Ok(Saved::read(&self.config()?, id).await?.history.messages().clone())
    }

    async fn start(
        self: &Arc<Self>,
        terms: &Terms,
        folder: &Path,
        origin: Origin,
    ) -> Result<Arc<Conversation>> {
        let count = self.open.lock().as_ref().map_or(0, HashMap::len);
        ensure!(count < MAX_OPEN, "{MAX_OPEN} conversations are open; wait for some to end");
        let config = Arc::new(self.config_in(folder, terms.settings.clone())?);
        let mut choice = terms.choice.clone();
        if terms.start == Start::New && choice.is_empty() && !terms.settings.contains_key("model") {
            choice.model.clone_from(&self.model.lock());
        }
        let options = Options {
            start: terms.start.clone(),
            fork: terms.fork,
            output_schema: terms.output_schema.clone(),
            extra_rail: Some(crate::auto_harness::slash_command),
            own_rail: Some(Arc::new(KeepServed(config.places.cwd.to_string_lossy().into()))),
            fires_jobs: false,
            endpoint: (!choice.is_empty())
                .then(|| config.endpoint_for(&choice, None))
                .transpose()?,
            ..Options::new(terms.attendance)
        };
        let (session, handle) = Session::open_with_handle(config.clone(), options).await?;
        let conversation =
            Conversation::new(&session, handle, config, origin, self.approval_timeout);
        let conversation = Arc::new(conversation);
        match &mut *self.open.lock() {
            Some(open) => open.insert(conversation.id.clone(), conversation.clone()),
            None => bail!("the server is stopping"),
        };
        let (hub, tended) = (self.clone(), conversation.clone());
        self.tasks.spawn(async move { tended.tend(session, &hub).await });
        Ok(conversation)
    }

    /// The conversation has let go of its journal.
    fn forget(&self, id: &str) {
        self.open.lock().as_mut().map(|open| open.remove(id));
    }

    /// Interrupts every turn, and waits until no child is left and the clients have been told.
    pub async fn stop(&self) {
        let open = self.open.lock().take().unwrap_or_default();
        futures_util::future::join_all(open.values().map(|open| open.close())).await;
        self.stopped.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(FAREWELL_WAIT, self.tasks.wait()).await;
    }
}

impl fmt::Display for UnknownConversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there is no conversation \"{}\"", crate::text::one_line(&self.0, 128))
    }
}

impl std::error::Error for UnknownConversation {}
