//! The OpenAI-compatible services beside the main model: vision, audio and embeddings.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::RequestBuilder;
use serde::de::DeserializeOwned;

use crate::config::{Config, Endpoint};
use crate::net::{Http, read_json_body};
use crate::{llm, text};

const MAX_REPLY_BYTES: usize = 32 << 20;

/// Set up by `{prefix}_BASE_URL` and `{prefix}_API_KEY`, and otherwise the main endpoint.
#[derive(Clone)]
pub struct Service {
    pub prefix: &'static str,
    pub config: Arc<Config>,
    pub http: Http,
}

impl Service {
    /// The first of these `{prefix}_*` variables that is set.
    pub fn variable(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .find_map(|name| self.config.environment.get(&format!("{}_{name}", self.prefix)))
    }

    /// The main endpoint's key and headers stay with it: another address gets only its own key.
    pub fn endpoint(&self, main: &Endpoint) -> Result<Endpoint> {
        let mut endpoint = main.clone();
        if let Some(base) = self.variable(&["BASE_URL", "API_BASE"]) {
            let not_a_url =
                || format!("{}_BASE_URL is not a URL like https://example.com/v1", self.prefix);
            endpoint.base = base.parse().with_context(not_a_url)?;
        }
        if endpoint.base.origin() != main.base.origin() {
            (endpoint.key, endpoint.verifies_tls) = (None, true);
            endpoint.headers.clear();
        }
        endpoint.key = self.variable(&["API_KEY"]).map(text::Secret::new).or(endpoint.key);
        Ok(endpoint)
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        main: &Endpoint,
        route: &str,
        with_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<T> {
        let endpoint = self.endpoint(main)?;
        let (address, prefix) = (endpoint.address(), self.prefix);
        let advice = format!(
            "The user can set {prefix}_BASE_URL, {prefix}_API_KEY and {prefix}_MODEL_NAME."
        );
        let http = self.http.trusting(llm::trust_of(&endpoint));
        let mut request = http.client()?.post(endpoint.url(route)).timeout(endpoint.timeout);
        if let Some(key) = &endpoint.key {
            request = request.bearer_auth(key.expose());
        }
        for (name, value) in &endpoint.headers {
            request = request.header(name, value.expose());
        }
        let response = with_body(request).send().await.map_err(reqwest::Error::without_url);
        let response = response.with_context(|| format!("cannot reach {address}. {advice}"))?;
        let status = response.status();
        let body = read_json_body(response, MAX_REPLY_BYTES).await;
        let body =
            body.map_err(|why| anyhow!("{address}/{route} answered {status}, but {why:#}"))?;
        let said = || {
            text::one_line(
                &endpoint.secrets.mask(&llm::provider_words(&String::from_utf8_lossy(&body))),
                400,
            )
        };
        ensure!(status.is_success(), "{address}/{route} answered {status}: {}. {advice}", said());
        serde_json::from_slice(&body)
            .with_context(|| format!("{address}/{route} gave an unexpected reply: {}", said()))
    }
}
