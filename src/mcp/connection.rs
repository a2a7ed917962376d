//! One conversation with a server: agreeing on a revision, and then requests in that revision.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use reqwest::header::HeaderMap;
use serde_json::{Map, Value, json};

use super::config::{Route, Setup};
use super::fault::Fault;
use super::oauth::Login;
use super::peer::{Inbox, Peer, Request};
use super::routing::{self, Mirror};
use super::transport::{Remote, Sse, Stdio, Streamable, Transport};
use super::{Means, list, string};
use crate::text;
use crate::text::{MAX_JSON_VALUES, count_json_values};

pub const STATELESS_VERSION: &str = "2026-07-28";
/// Newest first.
const HANDSHAKE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const MAX_ROUNDS: usize = 10;
const MAX_LISTED: usize = 10_000;
/// All the pages of a list together may hold what one message may.
const MAX_LIST_BYTES: usize = 16 << 20;
const RELISTEN_AFTER: Duration = Duration::from_secs(30);

pub type OnProgress<'a> = &'a (dyn Fn(String) + Sync);

pub struct Connection {
    pub peer: Peer,
    remote: Option<Remote>,
    is_stateless: bool,
    capabilities: Value,
    patience: Duration,
}

#[derive(Clone, Copy)]
enum Greeting {
    Handshake,
    Stateless,
}

impl Connection {
    /// `started` hears of the transport at once, to ask it later why the server was silent.
    pub async fn open(
        setup: &Setup,
        means: &Means,
        login: Option<Arc<Login>>,
        started: impl FnOnce(Arc<dyn Transport>),
    ) -> Result<Self> {
        let (inbox, answers) = Inbox::new();
        let address = match &setup.route {
            Route::Remote(address) => address,
            Route::Stdio(program) => {
                let stdio = Stdio::start(program, setup, &means.launcher, inbox.clone()).await?;
                let peer = Peer::new(Arc::new(stdio), inbox, answers);
                started(peer.transport.clone());
                // Some older programs crash on a method that they do not know.
                let greetings = [Greeting::Handshake, Greeting::Stateless];
                return Self::greet(peer, None, setup, &greetings).await;
            }
        };
        let remote = Remote::new(address, setup, means, login).await?;
        if address.is_sse {
            return Self::over_sse(remote, setup).await;
        }
        let streamable = Streamable::new(remote.clone(), inbox.clone());
        let peer = Peer::new(Arc::new(streamable), inbox, answers);
        let greetings = [Greeting::Stateless, Greeting::Handshake];
        match Self::greet(peer, Some(remote.clone()), setup, &greetings).await {
            Err(error) if Fault::is_refusal(&error) => {
                Self::over_sse(remote, setup).await.or(Err(error))
            }
            other => other,
        }
    }

    async fn over_sse(remote: Remote, setup: &Setup) -> Result<Self> {
        let (inbox, answers) = Inbox::new();
        let sse = Sse::open(remote.clone(), inbox.clone()).await?;
        let peer = Peer::new(Arc::new(sse), inbox, answers);
        Self::greet(peer, Some(remote), setup, &[Greeting::Handshake]).await
    }

    async fn greet(
        peer: Peer,
        remote: Option<Remote>,
        setup: &Setup,
        greetings: &[Greeting],
    ) -> Result<Self> {
        // The caller limits the time that all of starting takes.
        let (capabilities, patience) = (Value::Null, Duration::MAX);
        let mut connection = Self { peer, remote, is_stateless: false, capabilities, patience };
        let mut refusal = None;
        for greeting in greetings {
            let greeted = match greeting {
                Greeting::Handshake => connection.shake_hands().await,
                Greeting::Stateless => connection.discover().await,
            };
            match greeted {
                Ok(mut about) => {
                    let capabilities = about["capabilities"].take();
                    return Ok(Self { capabilities, patience: setup.call_timeout, ..connection });
                }
                Err(error) if !Fault::is_refusal(&error) => return Err(error),
                // Most servers expect a handshake, so their answer to it says most.
                Err(error) if matches!(greeting, Greeting::Handshake) => refusal = Some(error),
                Err(_) => {}
            }
        }
        Err(refusal.unwrap_or_else(|| anyhow::anyhow!("it refused to talk")))
    }

    async fn shake_hands(&mut self) -> Result<Value> {
        let ours = HANDSHAKE_VERSIONS[0];
        self.is_stateless = false;
        self.peer.transport.set_version(ours);
        let params =
            json!({"protocolVersion": ours, "capabilities": {}, "clientInfo": client_info()});
        let about = self.request("initialize", params).await?;
        let version = string(&about["protocolVersion"]);
        let shown = text::one_line(version, 20);
        ensure!(
            HANDSHAKE_VERSIONS.contains(&version),
            "it speaks the unknown revision \"{shown}\""
        );
        self.peer.transport.set_version(version);
        self.peer.notify("notifications/initialized").await?;
        Ok(about)
    }

    async fn discover(&mut self) -> Result<Value> {
        self.is_stateless = true;
        self.peer.transport.set_version(STATELESS_VERSION);
        let about = match self.request("server/discover", json!({})).await {
            // During an upgrade, one instance may refuse a revision that the next accepts.
            Err(error) if Fault::code_of(&error) == Some(Fault::UNSUPPORTED_VERSION) => {
                self.request("server/discover", json!({})).await?
            }
            other => other?,
        };
        if !list(&about["supportedVersions"]).contains(&STATELESS_VERSION.into()) {
            bail!(Fault::Rpc {
                code: Fault::UNSUPPORTED_VERSION,
                message: "no common revision".into()
            });
        }
        Ok(about)
    }

    pub fn offers(&self, capability: &str) -> bool {
        !self.capabilities[capability].is_null()
    }

    /// Whether requests carry headers that repeat their arguments.
    pub fn is_routed(&self) -> bool {
        self.is_stateless && self.remote.is_some()
    }

    /// Hides the headers and tokens in use.
    pub fn mask(&self, text: &str) -> String {
        self.remote.as_ref().map_or_else(|| text.into(), |remote| remote.mask(text))
    }

    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        self.request_with(method, params, &[], None).await
    }

    /// A stateless server may hand back its state, and ask for input, before it answers.
    pub async fn request_with(
        &self,
        method: &str,
        params: Value,
        mirrors: &[Mirror],
        on_progress: Option<OnProgress<'_>>,
    ) -> Result<Value> {
        let mut sent = params.clone();
        for _ in 0..MAX_ROUNDS {
            let request = Request { on_progress, ..self.prepare(method, sent, mirrors) };
            let result = self.peer.request(request).await?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            sent = params.clone();
            if let Some(state) = result.get("requestState") {
                sent["requestState"] = state.clone();
            }
            if let Some(asked) = result["inputRequests"].as_object() {
                let declined = asked.keys().map(|key| (key.clone(), json!({"action": "decline"})));
                sent["inputResponses"] = Map::from_iter(declined).into();
            }
        }
        bail!("it keeps asking for input from the user, which this agent cannot pass on")
    }

    fn prepare<'a>(&self, method: &'a str, mut params: Value, mirrors: &[Mirror]) -> Request<'a> {
        let mut headers = HeaderMap::new();
        if self.is_stateless {
            headers = routing::headers(method, &params, mirrors);
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        Request { method, params, headers, patience: self.patience, on_progress: None }
    }

    /// Every page of a list. A server that lacks the method has an empty one.
    pub async fn list(&self, method: &str, key: &str) -> Result<Vec<Value>> {
        let (mut items, mut params) = (Vec::new(), json!({}));
        let (mut bytes, mut values) = (0, 0);
        for _ in 0..MAX_LISTED {
            let page = match self.request(method, params.clone()).await {
                Err(error) if Fault::code_of(&error) == Some(Fault::METHOD_NOT_FOUND) => {
                    return Ok(items);
                }
                other => other?,
            };
            let written = serde_json::to_vec(&page[key])?;
            (bytes, values) = (bytes + written.len(), values + count_json_values(&written));
            ensure!(
                bytes <= MAX_LIST_BYTES && values <= MAX_JSON_VALUES,
                "its list of {key} is over {} MiB or {MAX_JSON_VALUES} values",
                MAX_LIST_BYTES >> 20
            );
            items.extend_from_slice(list(&page[key]));
            let cursor = string(&page["nextCursor"]);
            if items.len() > MAX_LISTED {
                break;
            } else if cursor.is_empty() || params["cursor"] == cursor {
                return Ok(items);
            }
            params["cursor"] = cursor.into();
        }
        bail!("it lists more than {MAX_LISTED} {key}")
    }

    /// Hears of changes to the lists, for as long as the server tells of them.
    pub async fn listen(&self) {
        if !self.is_stateless {
            return self.peer.transport.listen().await;
        }
        let changes = |list: &str| self.capabilities[list]["listChanged"] == true;
        let wanted =
            json!({"toolsListChanged": changes("tools"), "promptsListChanged": changes("prompts")});
        while changes("tools") || changes("prompts") {
            let request =
                self.prepare("subscriptions/listen", json!({"notifications": wanted}), &[]);
            let ended = self.peer.request(Request { patience: Duration::MAX, ..request }).await;
            if ended.is_err_and(|error| Fault::is_refusal(&error)) {
                return;
            }
            tokio::time::sleep(RELISTEN_AFTER).await;
            self.peer.inbox.note_change();
        }
    }
}

fn client_info() -> Value {
    json!({"name": "agent", "version": env!("CARGO_PKG_VERSION")})
}
