//! JSON-RPC 2.0, in both directions.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::stdio::{Line, MAX_LINE_BYTES};
use crate::config::Unconfigured;
use crate::text::check_json_size;

/// How far into a line that cannot be parsed its id is looked for.
const ENVELOPE_BYTES: usize = 512;

#[derive(Debug, Clone, Copy)]
pub enum Code {
    NotJson = -32700,
    NoRequest = -32600,
    NoSuchMethod = -32601,
    BadParams = -32602,
    Internal = -32603,
    Cancelled = -32800,
    NeedsKey = -32000,
    NotFound = -32002,
}

#[derive(Debug)]
struct Fault(Code, String);

impl Code {
    pub fn because(self, cause: impl fmt::Display) -> anyhow::Error {
        Fault(self, format!("{cause:#}")).into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Fault {}

pub enum Incoming {
    Request(Request),
    Notification { method: String, params: Value },
}

/// It gets exactly one response, even if it is dropped.
pub struct Request {
    pub id: Value,
    pub method: String,
    pub params: Value,
    peer: Option<Peer>,
}

impl Request {
    pub fn params<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_path_to_error::deserialize(&self.params)
            .map_err(|error| Code::BadParams.because(format!("{:.300}", error.to_string())))
    }

    pub fn answer(mut self, result: Result<Value>) {
        if let Some(peer) = self.peer.take() {
            peer.respond(&self.id, result);
        }
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if let Some(peer) = self.peer.take() {
            peer.respond(&self.id, Err(Code::Cancelled.because("the session has closed")));
        }
    }
}

/// The editor.
#[derive(Clone)]
pub struct Peer(Arc<Shared>);

struct Shared {
    output: mpsc::UnboundedSender<String>,
    requests_made: AtomicU64,
    awaited: Mutex<HashMap<u64, oneshot::Sender<Option<Value>>>>,
}

/// Withdraws a request of ours that is no longer waited for.
struct Awaited<'a>(&'a Peer, u64);

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        let Self(peer, id) = self;
        if peer.0.awaited.lock().remove(id).is_some() {
            peer.notify("$/cancel_request", json!({"requestId": id}));
        }
    }
}

impl Peer {
    pub fn new(output: mpsc::UnboundedSender<String>) -> Self {
        Self(Arc::new(Shared { output, requests_made: 0.into(), awaited: Mutex::default() }))
    }

    pub fn notify(&self, method: &str, mut params: Value) {
        drop_nulls(&mut params);
        self.send(format!(r#""method":"{method}","params":{params}"#));
    }

    /// None if the editor responds with an error.
    pub async fn request(&self, method: &str, mut params: Value) -> Option<Value> {
        drop_nulls(&mut params);
        let id = self.0.requests_made.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, response) = oneshot::channel();
        self.0.awaited.lock().insert(id, sender);
        let _awaited = Awaited(self, id);
        self.send(format!(r#""id":{id},"method":"{method}","params":{params}"#));
        response.await.ok().flatten()
    }

    fn respond(&self, id: &Value, result: Result<Value>) {
        self.send(match result {
            Ok(mut result) => {
                drop_nulls(&mut result);
                format!(r#""id":{id},"result":{result}"#)
            }
            Err(error) => {
                let usual =
                    if error.is::<Unconfigured>() { Code::NeedsKey } else { Code::Internal };
                let code = error.downcast_ref().map_or(usual, |Fault(code, _)| *code);
                let error = json!({"code": code as i32, "message": format!("{error:#}")});
                format!(r#""id":{id},"error":{error}"#)
            }
        });
    }

    fn send(&self, members: String) {
        // If the writer has stopped, so is the server about to.
        let _ = self.0.output.send(format!(r#"{{"jsonrpc":"2.0",{members}}}"#));
    }

    /// Responses and faults are dealt with here.
    pub fn receive(&self, line: Line) -> Option<Incoming> {
        let text = line.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line.bytes);
        let parsed =
            match text.trim_ascii() {
                [] => return None,
                _ if line.is_too_long => {
                    let limit = MAX_LINE_BYTES >> 20;
                    Err(Code::NoRequest
                        .because(format!("the message is over {limit} MiB; attach less")))
                }
                text => check_json_size(text).and_then(|()| serde_json::from_slice(text)).map_err(
                    |error| Code::NotJson.because(format!("the line cannot be read: {error}")),
                ),
            };
        parsed.and_then(|message| self.sort(message)).unwrap_or_else(|fault| {
            self.respond(&id_at_start(text).unwrap_or_default(), Err(fault));
            None
        })
    }

    fn sort(&self, message: Value) -> Result<Option<Incoming>> {
        let fault = || Code::NoRequest.because("expected one request, notification or response");
        let Value::Object(mut message) = message else { return Err(fault()) };
        let params = message.remove("params").filter(Value::is_object).unwrap_or_else(|| json!({}));
        Ok(match (message.remove("id"), message.remove("method")) {
            (Some(id), Some(Value::String(method))) => {
                Some(Incoming::Request(Request { id, method, params, peer: Some(self.clone()) }))
            }
            (None, Some(Value::String(method))) => Some(Incoming::Notification { method, params }),
            (Some(id), None) if message.contains_key("result") || message.contains_key("error") => {
                let waiter = id.as_u64().and_then(|id| self.0.awaited.lock().remove(&id));
                let _ = waiter.map(|waiter| waiter.send(message.remove("result")));
                None
            }
            _ => return Err(fault()),
        })
    }
}

/// The protocol lets a field be null or missing, but in Neovim's Lua a null counts as a value.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Of a request that cannot be read. Without its id, the editor would wait for ever.
fn id_at_start(line: &[u8]) -> Option<Value> {
    let start = String::from_utf8_lossy(&line[..line.len().min(ENVELOPE_BYTES)]);
    let envelope = start.split("\"params\"").next().filter(|it| it.contains("\"method\""))?;
    let value = envelope.split_once("\"id\"")?.1.trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}
