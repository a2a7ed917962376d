//! One model at one endpoint.

mod attempts;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::facts::{Facts, Memory};
use super::line::Line;
use super::transcript::Transcripts;
use super::{Completion, Failure, ModelInfo, Progress, Request, catalog};
use crate::config::{Endpoint, Prices, Quirk, Thinking};
use crate::net::Http;

pub struct Client {
    line: Arc<Line>,
    origin: String,
    memory: Arc<Memory>,
    /// What is learnt for this process alone.
    passing: Mutex<Passing>,
    transcripts: Transcripts,
    has_asked_for_list: AtomicBool,
}

#[derive(Default)]
struct Passing {
    quirks: BTreeSet<Quirk>,
    max_tokens: Option<u64>,
}

impl Client {
    pub fn new(endpoint: Endpoint, http: Http) -> Self {
        let origin =
            format!("{}/{} {}", endpoint.address(), endpoint.style.route(), endpoint.model);
        Self {
            memory: Arc::new(Memory::new(&endpoint.facts_folder, &origin)),
            line: Arc::new(Line::new(endpoint, &http)),
            origin,
            passing: Mutex::default(),
            transcripts: Transcripts::default(),
            has_asked_for_list: AtomicBool::new(false),
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.line.endpoint
    }

    /// It shares this one's connections.
    pub fn with_endpoint(&self, endpoint: Endpoint) -> Self {
        Self::new(endpoint, self.line.http.clone())
    }

    pub fn with_model(&self, model: &str) -> Self {
        self.with_endpoint(Endpoint { model: model.into(), ..self.endpoint().clone() })
    }

    pub fn with_thinking(&self, thinking: Option<Thinking>) -> Self {
        self.with_endpoint(Endpoint { thinking, ..self.endpoint().clone() })
    }

    /// From the settings, else as far as it has been learnt. Cheap enough for every step.
    pub fn context_window(&self) -> Option<u64> {
        self.endpoint().context_window.or_else(|| self.memory.facts().window())
    }

    /// From the settings, else as far as they have been learnt.
    pub fn prices(&self) -> Option<Prices> {
        self.set_prices().or_else(|| self.memory.facts().prices)
    }

    fn set_prices(&self) -> Option<Prices> {
        self.endpoint().prices.as_ref()?.of(&self.endpoint().model)
    }

    /// Dropping the future cancels the request.
    pub async fn complete(
        &self,
        request: &Request,
        progress: Progress<'_>,
    ) -> Result<Completion, Failure> {
        attempts::run(self, request, progress).await.map_err(|t| t.into_failure(self.endpoint()))
    }

    /// The error is a [`Failure`].
    pub async fn models(&self) -> anyhow::Result<Vec<ModelInfo>> {
        let models = catalog::fetch(&self.line, &self.memory).await;
        Ok(models.map_err(|trouble| trouble.into_failure(self.endpoint()))?)
    }

    /// Asks for the window and prices, unless they are set or were asked for lately. The first
    /// request does this by itself, in the background.
    pub fn learn(&self) -> impl Future<Output = ()> + use<> {
        let (line, memory, is_due) = (self.line.clone(), self.memory.clone(), self.is_list_due());
        async move {
            if is_due {
                let _ = catalog::fetch(&line, &memory).await;
            }
        }
    }

    fn is_list_due(&self) -> bool {
        let (endpoint, facts) = (self.endpoint(), self.memory.facts());
        let is_all_set = endpoint.context_window.is_some() && self.set_prices().is_some();
        // A local server's window lasts only as long as its process.
        let may_change =
            endpoint.preset.is_local || (endpoint.is_local() && facts.listed_window.is_some());
        !is_all_set && (may_change || !facts.has_fresh_listing())
    }

    fn learn_in_background(&self) {
        if !self.has_asked_for_list.swap(true, Ordering::Relaxed) && self.is_list_due() {
            tokio::spawn(self.learn());
        }
    }

    /// The ways in which requests have been adapted to this model, in words.
    pub fn adaptations(&self) -> Vec<String> {
        let facts = self.memory.facts();
        let quirks = facts.quirks.iter().filter_map(|quirk| super::remedy::note_on(*quirk));
        let limit = facts.max_tokens.map(attempts::limit_note);
        quirks.map(String::from).chain(limit).collect()
    }

    /// Drops all that was learnt, so that it is found out afresh.
    pub fn forget(&self) {
        self.memory.change(|facts| *facts = Facts::default());
    }
}
