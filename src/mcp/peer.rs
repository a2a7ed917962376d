//! JSON-RPC: pairs each request with its reply, and answers what the server asks.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::fault::Fault;
use super::string;
use super::transport::Transport;
use crate::text::check_json_size;

/// How long a message that nobody waits for may take to leave.
const PARTING: Duration = Duration::from_secs(2);

pub struct Request<'a> {
    pub method: &'a str,
    pub params: Value,
    pub headers: HeaderMap,
    /// How long the server may stay silent.
    pub patience: Duration,
    pub on_progress: Option<&'a (dyn Fn(String) + Sync)>,
}

/// Where a transport puts what the server sends.
pub struct Inbox {
    /// For each open request, the latest word of its progress, and in the end its reply.
    waiting: Mutex<HashMap<u64, watch::Sender<Value>>>,
    answers: mpsc::Sender<Value>,
    /// How often the server has said that its tools or prompts changed.
    pub changes: watch::Sender<u64>,
    /// Why nothing more will come.
    pub end: watch::Sender<Option<String>>,
}

impl Inbox {
    /// With the answers to the server's own requests, which [`Peer::new`] sends on.
    pub fn new() -> (Arc<Self>, mpsc::Receiver<Value>) {
        let (answers, to_send) = mpsc::channel(64);
        let (waiting, changes, end) = Default::default();
        (Arc::new(Self { waiting, answers, changes, end }), to_send)
    }

    /// Whether `text` was a message.
    pub fn deliver(&self, text: &str) -> bool {
        match check_json_size(text.as_bytes()).and_then(|()| serde_json::from_str(text)) {
            Ok(Value::Array(batch)) => batch.into_iter().all(|message| self.take(message)),
            Ok(message) => self.take(message),
            // Skipping over a string checks less than reading it, so the id may yet be had, and
            // with it a call is spared its timeout. Half a surrogate pair gets here.
            Err(cause) => {
                #[derive(serde::Deserialize)]
                struct Envelope {
                    id: Value,
                }
                let error = json!({"message": format!("its reply is not valid JSON: {cause}")});
                serde_json::from_str(text)
                    .is_ok_and(|Envelope { id }| self.take(json!({"id": id, "error": error})))
            }
        }
    }

    fn take(&self, message: Value) -> bool {
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => drop(self.answers.try_send(answer(method, id))),
            (Some("notifications/progress"), _) => {
                self.pass_on(&message["params"]["progressToken"].clone(), message);
            }
            (
                Some("notifications/tools/list_changed" | "notifications/prompts/list_changed"),
                _,
            ) => {
                self.note_change();
            }
            (Some(_), None) => {}
            (None, Some(id)) if is_reply(&message) => self.pass_on(&id.clone(), message),
            (None, _) => return false,
        }
        true
    }

    fn pass_on(&self, id: &Value, message: Value) {
        let Some(id) = id.as_u64().or_else(|| id.as_str()?.parse().ok()) else { return };
        let mut waiting = self.waiting.lock();
        let is_last = is_reply(&message);
        if let Some(latest) = waiting.get(&id) {
            latest.send_replace(message);
        }
        if is_last {
            waiting.remove(&id);
        }
    }

    pub fn is_waiting_for(&self, id: u64) -> bool {
        self.waiting.lock().contains_key(&id)
    }

    pub fn note_change(&self) {
        self.changes.send_modify(|count| *count += 1);
    }

    pub fn close(&self, reason: String) {
        self.end.send_modify(|end| *end = end.take().or(Some(reason)));
    }

    pub async fn closed(&self) -> String {
        let mut end = self.end.subscribe();
        end.wait_for(Option::is_some).await.ok().and_then(|end| end.clone()).unwrap_or_default()
    }
}

fn is_reply(message: &Value) -> bool {
    message.get("result").is_some() || message.get("error").is_some()
}

/// We declare no capabilities, so a ping is all that a server may ask.
fn answer(method: &str, id: &Value) -> Value {
    if method == "ping" {
        return json!({"jsonrpc": "2.0", "id": id, "result": {}});
    }
    let error = json!({"code": Fault::METHOD_NOT_FOUND, "message": "Method not found"});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

pub struct Peer {
    pub inbox: Arc<Inbox>,
    pub transport: Arc<dyn Transport>,
    requests_sent: AtomicU64,
    cancellations: Mutex<JoinSet<()>>,
    _answering: JoinSet<()>,
}

impl Peer {
    pub fn new(
        transport: Arc<dyn Transport>,
        inbox: Arc<Inbox>,
        mut answers: mpsc::Receiver<Value>,
    ) -> Self {
        let (mut answering, sender) = (JoinSet::new(), transport.clone());
        answering.spawn(async move {
            while let Some(answer) = answers.recv().await {
                send_and_forget(&*sender, answer).await;
            }
        });
        let (requests_sent, cancellations) = Default::default();
        Self { inbox, transport, requests_sent, cancellations, _answering: answering }
    }

    pub async fn notify(&self, method: &str) -> Result<()> {
        self.transport.send(&json!({"jsonrpc": "2.0", "method": method}), HeaderMap::new()).await
    }

    /// Dropping the future before it is done tells the server to stop.
    pub async fn request(&self, request: Request<'_>) -> Result<Value> {
        let Request { method, mut params, headers, patience, on_progress } = request;
        let id = self.requests_sent.fetch_add(1, Ordering::Relaxed) + 1;
        if on_progress.is_some() {
            params["_meta"]["progressToken"] = id.into();
        }
        let (latest, mut heard) = watch::channel(Value::Null);
        self.inbox.waiting.lock().insert(id, latest);
        let mut open = Open { peer: self, id, may_cancel: method != "initialize" };
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let mut sending = self.transport.send(&message, headers);
        let mut is_sent = false;
        loop {
            tokio::select! {
                biased;
                _ = heard.changed() => {}
                reason = self.inbox.closed() => bail!("{reason}"),
                sent = &mut sending, if !is_sent => {
                    is_sent = true;
                    sent.inspect_err(|_| open.may_cancel = false)?;
                    continue;
                }
                () = tokio::time::sleep(patience) => bail!(
                    "no answer for {} s, so the request was cancelled; \"timeout\" in the \
                     server's entry sets this",
                    patience.as_secs_f64()
                ),
            }
            let mut news = heard.borrow_and_update().clone();
            match news.get("error").filter(|error| !error.is_null()) {
                Some(error) => return Err(anyhow!(Fault::rpc(error))),
                None if is_reply(&news) => return Ok(news["result"].take()),
                None => on_progress.iter().for_each(|show| show(progress(&news["params"]))),
            }
        }
    }

    /// Lets cancellations leave, and then the transport take its leave.
    pub async fn close(&self) {
        let cancellations = std::mem::take(&mut *self.cancellations.lock());
        cancellations.join_all().await;
        self.transport.close().await;
    }
}

fn progress(params: &Value) -> String {
    let total = params.get("total").map(|total| format!("/{total}")).unwrap_or_default();
    format!("{}{total} {}", params["progress"], string(&params["message"])).trim_end().into()
}

async fn send_and_forget(transport: &dyn Transport, message: Value) {
    let _ = tokio::time::timeout(PARTING, transport.send(&message, HeaderMap::new())).await;
}

/// A request that has no reply yet.
struct Open<'a> {
    peer: &'a Peer,
    id: u64,
    may_cancel: bool,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let Peer { inbox, transport, cancellations, .. } = self.peer;
        if inbox.waiting.lock().remove(&self.id).is_none() || !self.may_cancel {
            return;
        }
        let params = json!({"requestId": self.id});
        let message =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        let (transport, mut cancellations) = (transport.clone(), cancellations.lock());
        while cancellations.try_join_next().is_some() {}
        cancellations.spawn(async move { send_and_forget(&*transport, message).await });
    }
}
