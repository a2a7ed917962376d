//! `/api/settings`.

mod draft;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use self::draft::{Draft, SWITCHES};
use super::{Call, bad, mcp_servers, ok};
use crate::config::{Config, PRESETS, Source, Thinking, USUAL_MAX_TOKENS, Unconfigured};
use crate::definitions;
use crate::mcp::config::Scope;
use crate::protocol::Mode;
use crate::rails::iterations;
use crate::text;
use crate::tools::web::{USUAL_CHARS, USUAL_RESULTS};
use crate::web::http::Response;
use crate::web::socket::shapes::MAX_RESULT_BYTES;
use crate::web::{Gate, USUAL_ADDRESS, USUAL_PORT, address_in};

const OF_ENDPOINT: &str = "apiBase provider model apiKey thinking temperature maxTokens";
const SECRET: [&str; 2] = ["apiKey", "webAuthToken"];
const THEMES: [&str; 3] = ["system", "light", "dark"];
const MASK: &str = "****";

pub fn show(call: &Call<'_>) -> Result<Response> {
    ok(view(&call.hub.config()?)?)
}

fn view(config: &Config) -> Result<Value> {
    let (settings, endpoint) = (&config.settings, config.endpoint().ok());
    let set_or = |key, usual: Value| anyhow::Ok(settings.get(key)?.unwrap_or(usual));
    let number_or = |key, usual: u64| anyhow::Ok(settings.get(key)?.unwrap_or(usual));
    let shown = |key| {
        settings.summary().into_iter().find(|(name, ..)| *name == key).map(|(_, shown, _)| shown)
    };
    let key = endpoint.as_ref().and_then(|endpoint| endpoint.key.clone());
    let skills = definitions::skills(&config.places, &mut Vec::new());
    let searches = if settings.source("searxngUrl").is_some() { "searxng" } else { "duckduckgo" };
    let mut view = json!({
        "baseUrl": endpoint.as_ref().map(|at| at.address()).or_else(|| shown("apiBase")).unwrap_or_default(),
        "provider": set_or("provider", json!(""))?,
        "model": endpoint.as_ref().map(|at| at.model.clone()).or_else(|| shown("model")).unwrap_or_default(),
        "apiKey": mask(key.as_ref().map_or("", |key| key.expose())),
        "thinking": settings.get("thinking")?.map(Thinking::name),
        "temperature": settings.get::<f64>("temperature")?,
        "maxTokens": number_or("maxTokens", USUAL_MAX_TOKENS)?,
        "maxIterations": number_or("maxIterations", iterations::USUAL_LIMIT.into())?,
        "mode": settings.get::<Mode>("mode")?.unwrap_or_default(),
        "systemPrompt": set_or("systemPrompt", json!(""))?,
        "theme": set_or("theme", json!(THEMES[0]))?,
        "webPort": number_or("webPort", USUAL_PORT.into())?,
        "webBindAddr": set_or("webBindAddr", json!(USUAL_ADDRESS))?,
        "webAuthToken": settings.source("webAuthToken").map_or("", |_| MASK),
        "mcpServers": mcp_servers::listed(config)?,
        "enabledSkills": Vec::from_iter(skills.iter().map(|skill| &skill.name)),
        "providers": Vec::from_iter(PRESETS.iter().map(|preset| preset.name)),
        "enabledPlugins": [],
        "toolResultMaxChars": MAX_RESULT_BYTES,
        "webSearchProvider": searches,
        "webSearchMaxResults": USUAL_RESULTS,
        "webFetchMaxChars": USUAL_CHARS,
        "compactThreshold": null,
        "compactKeep": null,
    });
    let denied = settings.strings("deny")?;
    for (field, tool) in SWITCHES {
        view[field] = json!(!denied.iter().any(|rule| rule == tool));
    }
    Ok(view)
}

/// Enough to tell two keys apart, if the key is long enough to spare it.
fn mask(key: &str) -> String {
    match key.len() {
        0 => String::new(),
        1..20 => MASK.into(),
        _ => format!("{}{MASK}{}", text::head(key, 4), text::tail(key, 4)),
    }
}

/// Only what differs is saved, so that posting everything back copies no variable into the file.
pub fn change(call: &Call<'_>) -> Result<Response> {
    let (mut posted, _alone) = (call.fields()?, call.site.memory.writing.lock());
    let config = call.hub.config()?;
    let now = view(&config)?;
    let keeps_secret = |field: &str, value: &Value| {
        SECRET.contains(&field)
            && value.as_str().is_some_and(|text| text.is_empty() || text.contains(MASK))
    };
    let is_new = |field: &str, value: &Value| {
        now.get(field).is_some_and(|now| now != value) && !keeps_secret(field, value)
    };
    // A new provider clears the endpoint, but a new key must go where the client said.
    let starts_afresh =
        ["provider", "apiKey"].iter().all(|it| posted.get(*it).is_some_and(|new| is_new(it, new)));
    posted.retain(|field, value| {
        is_new(field, value) || starts_afresh && matches!(&**field, "baseUrl" | "model")
    });
    // The values are checked as if they were flags.
    let refuse = |error| bad(format!("{error:#}").replace(&format!(" from {}", Source::Flag), ""));
    let servers =
        posted.remove("mcpServers").map(|servers| mcp_servers::entries_for(&servers, &config));
    let servers = servers.transpose().map_err(refuse)?;
    let mut draft = Draft::of(&config)?;
    if posted.contains_key("provider") {
        draft.leave_provider()?;
    }
    posted.into_iter().try_for_each(|(field, value)| draft.set(&field, value)).map_err(refuse)?;
    let touches = |keys| draft.changes.keys().any(|key| text::is_among(key, keys));
    let changed = call.hub.config_with(draft.changes.clone()).map_err(refuse)?;
    check(&changed).map_err(refuse)?;
    if let Some(address) = draft.changes.get("apiBase").filter(|_| !touches("apiKey provider")) {
        check_key_may_follow(address, &config, &changed).map_err(refuse)?;
    }
    draft.save()?;
    if touches(OF_ENDPOINT) {
        call.hub.renew_endpoints(!touches("apiBase provider model"));
    }
    if let Some(servers) = servers {
        Scope::User.change(&config.places, |old| {
            *old = servers;
            Ok(())
        })?;
    }
    let mut body = json!({"ok": true});
    draft.note().into_iter().for_each(|note| body["note"] = note.into());
    ok(body)
}

/// As a flag, another address leaves the saved key behind. In the key's own file it would not.
fn check_key_may_follow(address: &Value, old: &Config, new: &Config) -> Result<()> {
    let file = Some(Source::File(old.places.settings_file()));
    let Some(old) = old.endpoint().ok().filter(|old| old.key_source == file) else { return Ok(()) };
    let is_given = address.as_str().is_some_and(|address| !address.is_empty());
    ensure!(
        is_given && new.endpoint().is_ok_and(|new| new.key_source == file),
        "the saved key is for {}; enter the key for the new address too, or choose its provider",
        old.address()
    );
    Ok(())
}

/// A bad value in the file would keep the agent from starting.
fn check(config: &Config) -> Result<()> {
    let settings = &config.settings;
    config.endpoint().map(drop).or_else(|error| error.downcast::<Unconfigured>().map(drop))?;
    iterations::limit_in(settings)?;
    settings.get::<u16>("webPort")?;
    address_in(settings.get("webBindAddr")?)?;
    Gate::new(settings.get("webAuthToken")?, &[])?;
    settings.get::<String>("systemPrompt")?;
    let theme = settings.get::<String>("theme")?;
    ensure!(
        theme.is_none_or(|theme| THEMES.contains(&&*theme)),
        "\"theme\" is system, light or dark"
    );
    view(config).map(drop)
}
