//! `/api/sessions`.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hyper::StatusCode;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Call, bad, ok, wait};
use crate::agent::History;
use crate::config::Places;
use crate::protocol::{Message, Usage};
use crate::rails::tokens;
use crate::store::{self, Search, Store, Summary};
use crate::text::one_line;
use crate::web::http::{Refusal, Response, reply};
use crate::web::hub::{self, Conversation, UnknownConversation};

const TITLE_COLUMNS: usize = 200;

/// By id. A digest takes reading a whole conversation, so it is kept until that changes.
pub type Digests = Mutex<HashMap<String, Digest>>;

#[derive(Clone, Copy, Default)]
pub struct Digest {
    updated_at: Timestamp,
    messages: usize,
    calls: usize,
    defects: usize,
    usage: Usage,
}

pub fn list(call: &Call<'_>) -> Result<Response> {
    let number = |name| {
        let number = call.query(name).map(|typed| typed.parse::<usize>()).transpose();
        number.map_err(|_| bad(format!("\"{name}\" must be a whole number")))
    };
    let (offset, limit) = (number("offset")?.unwrap_or(0), number("limit")?.filter(|n| *n > 0));
    let config = call.hub.config()?;
    let store = store::configured(&config)?;
    let mut all = if call.query("scope").is_some_and(|scope| scope == "project") {
        let folder = config.places.resolve(&call.query("workspace").unwrap_or_default());
        let places = Places::new(config.places.home.clone(), &folder);
        wait(store.list_in(&places.map_err(|error| bad(format!("{error:#}")))?.project_root))?
    } else {
        wait(store.list())?
    };
    if let Some(wanted) = call.query("q").filter(|wanted| !wanted.trim().is_empty()) {
        let search =
            Search::new(&one_line(&wanted, usize::MAX)).map_err(|error| bad(error.to_string()))?;
        all.retain(|Summary { header, .. }| {
            search.excerpt(&header.title).is_some()
                || wait(store.read(&header.id))
                    .is_ok_and(|read| search.excerpts(&read).next().is_some())
        });
    }
    let detailed = Some(&*store).filter(|_| call.query("brief").is_none());
    let page = all.iter().skip(offset).take(limit.unwrap_or(usize::MAX));
    let page: Vec<_> = page.map(|summary| describe(call, summary, detailed)).collect();
    let has_more = offset.saturating_add(page.len()) < all.len();
    ok(json!({
        "sessions": page,
        "total": all.len(),
        "has_more": has_more,
        "running": open_ids(call, Conversation::is_running),
        "waiting": open_ids(call, Conversation::is_waiting),
    }))
}

fn open_ids(call: &Call<'_>, is_wanted: fn(&Conversation) -> bool) -> Vec<String> {
    call.hub.all().iter().filter(|open| is_wanted(open)).map(|open| open.id.clone()).collect()
}

pub fn show(call: &Call<'_>) -> Result<Response> {
    let store = store::configured(&call.hub.config()?)?;
    let summary = wait(store.list())?.into_iter().find(|summary| summary.header.id == call.id);
    let summary = summary.ok_or_else(|| UnknownConversation(call.id.into()))?;
    ok(describe(call, &summary, Some(&*store)))
}

pub fn journal(call: &Call<'_>) -> Result<Response> {
    let conversation = wait(store_having(call)?.read(call.id))?;
    let lines = store::json_lines(Some(&conversation.header), &conversation.entries)?;
    Ok(reply(StatusCode::OK, "application/x-ndjson; charset=utf-8", lines))
}

pub fn rename(call: &Call<'_>) -> Result<Response> {
    let title = one_line(&call.text("title")?, TITLE_COLUMNS);
    wait(store_having(call)?.rename(call.id, &title))?;
    ok(json!({"ok": true, "id": call.id, "title": title}))
}

pub fn remove(call: &Call<'_>) -> Result<Response> {
    let store = store_having(call)?;
    if let Some(open) = call.hub.get(call.id) {
        let refusal =
            Refusal::new(StatusCode::CONFLICT, "the conversation is running; stop it first");
        ensure!(!open.is_running(), refusal);
        wait(open.close());
    }
    wait(store.remove(call.id))?;
    call.site.memory.digests.lock().remove(call.id);
    ok(json!({"ok": true, "id": call.id}))
}

fn store_having(call: &Call<'_>) -> Result<Arc<dyn Store>> {
    wait(hub::store_having(&call.hub.config()?, call.id))
}

/// With a store, also what takes reading the conversation.
fn describe(call: &Call<'_>, summary: &Summary, store: Option<&dyn Store>) -> Value {
    let Summary { header, updated_at } = summary;
    let mut fields = json!({
        "id": header.id,
        "title": header.title,
        "workspace": header.project,
        "model": header.model,
        "created_at": header.created_at.as_second(),
        "updated_at": updated_at.as_second(),
        "running": call.hub.get(&header.id).is_some_and(|open| open.is_running()),
    });
    let Some(store) = store else { return fields };
    let digests = &call.site.memory.digests;
    let kept =
        digests.lock().get(&header.id).copied().filter(|kept| kept.updated_at == *updated_at);
    let digest = kept.unwrap_or_else(|| digest(summary, store));
    // A file's time moves in steps, so a conversation that runs may change without it.
    if fields["running"] == false {
        digests.lock().insert(header.id.clone(), digest);
    }
    fields["messages"] = digest.messages.into();
    (fields["corrupted"], fields["defects"]) = (json!(digest.defects > 0), json!(digest.defects));
    fields["usage"] = json!({
        "prompt_tokens": digest.usage.input_tokens,
        "completion_tokens": digest.usage.output_tokens,
        "cached_tokens": digest.usage.cached_tokens,
        "cost_usd": digest.usage.cost_usd,
        "rounds": digest.usage.requests,
        "tools": digest.calls,
        "duration_ms": updated_at.duration_since(header.created_at).as_millis().max(0) as u64,
    });
    fields
}

fn digest(Summary { header, updated_at }: &Summary, store: &dyn Store) -> Digest {
    let Ok(conversation) = wait(store.read(&header.id)) else {
        return Digest { defects: 1, ..Digest::default() };
    };
    let results = conversation.messages().filter(|message| matches!(message, Message::Tool(_)));
    Digest {
        updated_at: *updated_at,
        messages: conversation.messages().count(),
        calls: results.count(),
        defects: conversation.warnings.len(),
        usage: tokens::total_in(&History::from_iter(conversation.entries)),
    }
}
