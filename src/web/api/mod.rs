//! The REST routes. Their handlers run off the event loop, since most of them read the disk.

mod inventory;
mod mcp_servers;
mod sessions;
mod settings;
mod workspaces;

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use hyper::StatusCode;
use hyper::http::request::Parts;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;

use super::Site;
use super::http::{Refusal, Response, json_reply, query_field};
use super::hub::{Hub, UnknownConversation};
use super::socket::{FRAMES_IN, FRAMES_OUT, shapes};
use crate::os::shell::Shell;
use crate::session::remote::wire::MAX_FRAME_BYTES;
use crate::store::InUse;

const PROTOCOL: u32 = 7;

type Handler = fn(&Call<'_>) -> Result<Response>;

const ROUTES: &[(&str, &str, Handler)] = &[
    ("GET", "/api/health", health),
    ("GET", "/api/capabilities", capabilities),
    ("GET", "/api/sessions", sessions::list),
    ("GET", "/api/sessions/{id}", sessions::show),
    ("PATCH", "/api/sessions/{id}", sessions::rename),
    ("DELETE", "/api/sessions/{id}", sessions::remove),
    ("GET", "/api/sessions/{id}/journal", sessions::journal),
    ("GET", "/api/models", inventory::models),
    ("POST", "/api/model/switch", inventory::switch_model),
    ("GET", "/api/tasks", inventory::tasks),
    ("GET", "/api/skills", inventory::skills),
    ("POST", "/api/skills/reload", inventory::reload_skills),
    ("GET", "/api/mcp", mcp_servers::status),
    ("GET", "/api/settings", settings::show),
    ("POST", "/api/settings", settings::change),
    ("GET", "/api/workspaces", workspaces::list),
    ("POST", "/api/workspaces", workspaces::add),
    ("DELETE", "/api/workspaces", workspaces::remove),
    ("POST", "/api/workspaces/switch", workspaces::switch),
    ("GET", "/api/fs/list", workspaces::list_folder),
];

/// What the API keeps from one request to the next.
#[derive(Default)]
pub struct Memory {
    digests: sessions::Digests,
    /// Held from reading a file until it is written again.
    writing: Mutex<()>,
}

struct Call<'a> {
    site: &'a Site,
    hub: &'a Hub,
    head: &'a Parts,
    /// What stands in the path for `{id}`.
    id: &'a str,
    body: &'a [u8],
}

pub async fn answer(site: Arc<Site>, head: Parts, body: Bytes) -> Response {
    let answering = tokio::task::spawn_blocking(move || {
        let (handler, id) = find(&head)?;
        handler(&Call { site: &site, hub: &site.hub, head: &head, id, body: &body })
    });
    let result = answering.await.unwrap_or_else(|panic| Err(panic.into()));
    result.unwrap_or_else(|error| refusal_for(error).into_response())
}

fn find(head: &Parts) -> Result<(Handler, &str), Refusal> {
    let path = head.uri.path();
    let id_in = |pattern: &str| match pattern.split_once("{id}") {
        Some((before, after)) => path
            .strip_prefix(before)?
            .strip_suffix(after)
            .filter(|id| !id.is_empty() && !id.contains('/')),
        None => (path == pattern).then_some(""),
    };
    let mut routes = ROUTES.iter().filter(|(_, pattern, _)| id_in(pattern).is_some()).peekable();
    routes.peek().ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "Not Found"))?;
    let asked = if head.method == "HEAD" { "GET" } else { head.method.as_str() };
    match routes.find(|(method, ..)| *method == asked) {
        Some((_, pattern, handler)) => Ok((*handler, id_in(pattern).unwrap_or_default())),
        None => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "Method Not Allowed")),
    }
}

fn refusal_for(error: anyhow::Error) -> Refusal {
    let status = match &error {
        error if error.is::<UnknownConversation>() => StatusCode::NOT_FOUND,
        error if error.is::<InUse>() => StatusCode::CONFLICT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    error.downcast().unwrap_or_else(|error| Refusal::new(status, format!("{error:#}")))
}

impl Call<'_> {
    fn query(&self, name: &str) -> Option<String> {
        query_field(&self.head.uri, name)
    }

    fn fields(&self) -> Result<Map<String, Value>, Refusal> {
        serde_json::from_slice(self.body)
            .map_err(|error| bad(format!("the body must be a JSON object: {error}")))
    }

    /// A field of the body that must be there.
    fn text(&self, name: &str) -> Result<String, Refusal> {
        let fields = self.fields()?;
        let text = fields.get(name).and_then(Value::as_str).map(str::trim);
        let text = text.filter(|text| !text.is_empty()).map(String::from);
        text.ok_or_else(|| bad(format!("the body needs a \"{name}\"")))
    }
}

fn wait<T>(work: impl Future<Output = T>) -> T {
    Handle::current().block_on(work)
}

fn ok(body: Value) -> Result<Response> {
    Ok(json_reply(StatusCode::OK, &body))
}

fn bad(error: impl Into<String>) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, error)
}

fn health(call: &Call<'_>) -> Result<Response> {
    ok(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION"), "web_port": call.site.port}))
}

fn capabilities(_: &Call<'_>) -> Result<Response> {
    let routes = ROUTES.iter().map(|(method, pattern, _)| format!("{method} {pattern}"));
    let shell = Shell::find();
    let mut features = json!({
        "finish_reasons": ["stop", "cancelled", "error"],
        "tool_result_truncation": shapes::MAX_RESULT_BYTES,
        "ws": {"max_frame_bytes": MAX_FRAME_BYTES},
        "shell": {"path": shell.program.to_string_lossy(), "mode": shell.name(), "source": "system"},
    });
    let present = "control_frame_acks cancel_receipt history_replay approval_over_ws turn_ids \
        structured_errors per_turn_model_override session_model_switch diff_in_tool_result";
    present.split(' ').for_each(|feature| features[feature] = true.into());
    ok(json!({
        "protocol": PROTOCOL,
        "ws_in": FRAMES_IN,
        "ws_out": FRAMES_OUT,
        "http": Vec::from_iter(routes),
        "features": features,
    }))
}
