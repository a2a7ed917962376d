//! The models, skills and todos that there are.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::{Call, bad, ok, wait};
use crate::config::{Endpoint, ModelChoice};
use crate::definitions;
use crate::llm::Client;
use crate::net::Http;
use crate::tools::skills::Skills;
use crate::web::http::Response;
use crate::web::socket::shapes;

const LONGEST_WAIT_FOR_LIST: Duration = Duration::from_secs(10);

pub fn models(call: &Call<'_>) -> Result<Response> {
    let config = call.hub.config()?;
    let entry = |id: &str, at: &Endpoint| json!({"id": id, "name": id, "baseUrl": at.address()});
    let mut models: Vec<_> =
        config.known_endpoints().iter().map(|at| entry(&at.model, at)).collect();
    let current = call.hub.model.lock().clone().or_else(|| Some(config.endpoint().ok()?.model));
    let listed = config.endpoint().and_then(|endpoint| {
        let client = Client::new(endpoint, Http::default());
        let listing =
            wait(async { tokio::time::timeout(LONGEST_WAIT_FOR_LIST, client.models()).await });
        let listed = listing.map_err(|_| anyhow!("the endpoint did not list its models"))??;
        Ok(Vec::from_iter(listed.iter().map(|model| entry(&model.id, client.endpoint()))))
    });
    let error = listed.as_ref().err().map(|error| format!("{error:#}"));
    let configured = std::mem::replace(&mut models, listed.unwrap_or_default());
    for model in configured.into_iter().rev() {
        if !models.contains(&model) {
            models.insert(0, model);
        }
    }
    let mut body = json!({"current": current.unwrap_or_default(), "models": models});
    error.into_iter().for_each(|error| body["error"] = error.into());
    ok(body)
}

pub fn switch_model(call: &Call<'_>) -> Result<Response> {
    let choice = ModelChoice { model: Some(call.text("model")?), ..ModelChoice::default() };
    call.hub.config()?.endpoint_for(&choice, None).map_err(|error| bad(format!("{error:#}")))?;
    call.hub.model.lock().clone_from(&choice.model);
    ok(json!({"ok": true, "current": choice.model}))
}

pub fn tasks(call: &Call<'_>) -> Result<Response> {
    let conversation = match call.query("session_id") {
        Some(id) => call.hub.get(&id),
        None => call.hub.all().into_iter().max_by_key(|open| (open.is_running(), open.used_at())),
    };
    ok(shapes::todos(&conversation.map(|open| open.todos()).unwrap_or_default()))
}

pub fn skills(call: &Call<'_>) -> Result<Response> {
    // A skill is text, and brings no tools of its own.
    let describe = |skill: &definitions::Definition| {
        let enabled = skill.is_for_model() || skill.is_for_user();
        json!({"name": skill.name, "description": skill.description, "tools": 0, "enabled": enabled})
    };
    ok(json!({"skills": Value::from_iter(read_skills(call)?.all.iter().map(describe))}))
}

/// They are read afresh for each conversation, so there is nothing to do but count.
pub fn reload_skills(call: &Call<'_>) -> Result<Response> {
    let skills = read_skills(call)?;
    let characters = skills.prompt().map_or(0, |prompt| prompt.chars().count());
    ok(json!({"ok": true, "refreshed": skills.all.len(), "promptChars": characters}))
}

fn read_skills(call: &Call<'_>) -> Result<Skills> {
    let places = Arc::new(call.hub.config()?.places);
    Ok(Skills { all: definitions::skills(&places, &mut Vec::new()), places })
}
