//! The MCP servers as a client sees and edits them. Whatever may be a secret is masked on the way
//! out, and a mask that comes back stands for what it hid.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use url::Url;

use super::{Call, ok};
use crate::config::{Config, is_secret_name};
use crate::mcp::config::{self, Scope};
use crate::text::Secrets;
use crate::web::http::Response;

const MASK: &str = "***";
/// A part of a path that is this long is more likely a key than a name.
const LONGEST_PLAIN_SEGMENT: usize = 16;
const TRANSPORT_KEYS: [&str; 3] = ["transport", "type", "client_type"];
const URL_KEYS: [&str; 3] = ["url", "server_path", "serverUrl"];

/// A server runs once for each open conversation. The best that any of them says counts.
pub fn status(call: &Call<'_>) -> Result<Response> {
    let (config, open) = (call.hub.config()?, call.hub.all());
    let conditions: Vec<_> = open.iter().flat_map(|open| open.handle.servers()).collect();
    let (secrets, mut servers) = (config.secrets()?, Vec::new());
    for server in config::load(&config, &mut Vec::new()) {
        let entry = server.scope.entries(&config.places)?.remove(&server.name).unwrap_or_default();
        let shown = masked(&server.name, &entry, &secrets);
        let own = conditions.iter().filter(|condition| condition.name == server.name);
        let condition = own.max_by_key(|condition| condition.is_connected);
        let idle = server.setup.err().unwrap_or("starts with a conversation".into());
        servers.push(json!({
            "name": server.name,
            "transport": shown["transport"],
            "command": shown["command"],
            "url": shown["url"],
            "connected": condition.is_some_and(|condition| condition.is_connected),
            "state": condition.map_or(&idle, |condition| &condition.words),
        }));
    }
    ok(json!({"servers": servers}))
}

/// The user's own servers.
pub fn listed(config: &Config) -> Result<Value> {
    let (entries, secrets) = (Scope::User.entries(&config.places)?, config.secrets()?);
    Ok(entries.iter().map(|(name, entry)| masked(name, entry, &secrets)).collect())
}

/// The entries that `posted` stands for. What a client cannot see of an entry, such as its headers,
/// stays, unless the entry now leads to another address.
pub fn entries_for(posted: &Value, config: &Config) -> Result<Map<String, Value>> {
    let (old, secrets) = (Scope::User.entries(&config.places)?, config.secrets()?);
    let mut entries = Map::new();
    for server in posted.as_array().context("\"mcpServers\" must be a list")? {
        let name = server["name"].as_str().filter(|name| !name.trim().is_empty());
        let name = name.context("each MCP server needs a \"name\"")?;
        let entry = old.get(name).filter(|entry| entry.is_object()).cloned().unwrap_or(json!({}));
        let entry = updated(&entry, &masked(name, &entry, &secrets), server)
            .with_context(|| format!("the MCP server {name}"))?;
        ensure!(entries.insert(name.into(), entry).is_none(), "two MCP servers are named {name}");
    }
    Ok(entries)
}

fn updated(old: &Value, shown: &Value, posted: &Value) -> Result<Value> {
    let differs = |key: &str| !posted[key].is_null() && posted[key] != shown[key];
    for key in ["transport", "command", "url"].into_iter().filter(|key| differs(key)) {
        ensure!(posted[key].is_string(), "\"{key}\" must be a string");
    }
    let mut entry = old.as_object().cloned().unwrap_or_default();
    if differs("url") {
        let origin = |url: &Value| Url::parse(url.as_str()?).ok().map(|url| url.origin());
        if origin(&posted["url"]) != origin(&shown["url"]) {
            entry.retain(|key, _| {
                !matches!(&**key, "headers" | "auth_headers" | "headersHelper" | "oauth")
            });
        }
        entry.retain(|key, _| !URL_KEYS.contains(&&**key));
        entry.insert("url".into(), unmasked(&posted["url"], None)?);
    }
    if differs("transport") {
        entry.retain(|key, _| !TRANSPORT_KEYS.contains(&&**key));
        entry.insert("type".into(), posted["transport"].clone());
    }
    if differs("command") {
        entry.insert("command".into(), unmasked(&posted["command"], None)?);
    }
    if differs("args") {
        let mut hidden: Vec<_> = items(&shown["args"]).zip(items(&old["args"])).collect();
        let arguments =
            posted["args"].as_array().context("\"args\" must be a list")?.iter().map(|argument| {
                let at = hidden.iter().position(|(shown, _)| *shown == argument);
                unmasked(argument, at.map(|at| hidden.remove(at).1))
            });
        entry.insert("args".into(), arguments.collect::<Result<_>>()?);
    }
    if differs("env") {
        let variables = posted["env"].as_object().context("\"env\" must be an object")?.iter();
        let variables = variables
            .map(|(name, value)| Ok((name.clone(), unmasked(value, old["env"].get(name))?)));
        entry.insert("env".into(), variables.collect::<Result<Map<_, _>>>()?.into());
    }
    let is_set = |key: &&str| entry.get(*key).is_some_and(|value| value != "");
    ensure!(URL_KEYS.iter().chain(&["command"]).any(is_set), "give a \"command\" or a \"url\"");
    Ok(entry.into())
}

fn unmasked(posted: &Value, hidden: Option<&Value>) -> Result<Value> {
    match posted.as_str().filter(|text| text.contains(MASK)) {
        Some(text) => {
            hidden.cloned().with_context(|| format!("\"{text}\" is partly masked; give it in full"))
        }
        None => Ok(posted.clone()),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn masked(name: &str, entry: &Value, secrets: &Secrets) -> Value {
    let first = |keys: &[&str]| keys.iter().find_map(|key| entry[key].as_str()).unwrap_or_default();
    let (command, url) = (first(&["command"]), first(&URL_KEYS));
    let usual_transport = if url.is_empty() { "stdio" } else { "http" };
    let mut follows_secret_flag = false;
    let arguments = items(&entry["args"]).map(|argument| {
        let text = argument.as_str().map_or_else(|| argument.to_string(), String::from);
        let is_flag = text.starts_with('-') && !text.contains('=');
        match std::mem::replace(&mut follows_secret_flag, is_flag && is_secret_name(&text)) {
            true => MASK.into(),
            false => masked_text(&text, secrets),
        }
    });
    let variables = entry["env"].as_object().into_iter().flat_map(Map::keys);
    json!({
        "name": name,
        "transport": Some(first(&TRANSPORT_KEYS)).filter(|t| !t.is_empty()).unwrap_or(usual_transport),
        "command": masked_text(command, secrets),
        "args": Vec::from_iter(arguments),
        "url": masked_text(url, secrets),
        "env": Map::from_iter(variables.map(|name| (name.clone(), MASK.into()))),
    })
}

fn masked_text(text: &str, secrets: &Secrets) -> String {
    match text.find(['=', ':']) {
        _ if secrets.appear_in(text) || looks_like_a_key(text) => MASK.into(),
        Some(at) if is_secret_name(&text[..at]) => format!("{}{MASK}", &text[..=at]),
        _ => match text.split_once("://") {
            Some((scheme, rest)) => format!("{scheme}://{}", masked_address(rest)),
            None => text.into(),
        },
    }
}

fn looks_like_a_key(word: &str) -> bool {
    word.len() > LONGEST_PLAIN_SEGMENT
        && word.contains(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+".contains(c))
}

/// `address` is what follows the scheme.
fn masked_address(address: &str) -> String {
    let (login, place) =
        address.rsplit_once('@').map_or(("", address), |(_, place)| ("***@", place));
    let (place, query) =
        place.split_once(['?', '#']).map_or((place, ""), |(place, _)| (place, "?***"));
    let plain = |(at, segment): (usize, &str)| {
        if at == 0 || segment.len() <= LONGEST_PLAIN_SEGMENT {
            segment.to_owned()
        } else {
            MASK.into()
        }
    };
    format!("{login}{}{query}", Vec::from_iter(place.split('/').enumerate().map(plain)).join("/"))
}
