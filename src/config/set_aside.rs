//! Moving to another provider without sending it the old one's key, and without losing that key.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::presets::OPENAI;

/// What belongs to one endpoint, and must not follow the user to another.
const OF_ENDPOINT: &str =
    "provider apiBase apiKey model apiStyle headers extraBody quirks contextWindow";

/// Turns the endpoint in a settings file, if it has one, into a profile. Returns that one's name.
pub fn set_aside(settings: &mut Map<String, Value>) -> Result<Option<String>> {
    if !["apiBase", "apiKey", "headers"].iter().any(|name| settings.contains_key(*name)) {
        return Ok(None);
    }
    let mut old: Map<_, _> =
        OF_ENDPOINT.split(' ').filter_map(|name| settings.shift_remove_entry(name)).collect();
    // Without this, the profile would inherit the new endpoint's address.
    old.entry("provider").or_insert(OPENAI.name.into());
    let profiles = settings.entry("profiles").or_insert(json!({})).as_object_mut();
    let profiles = profiles.context("\"profiles\" in the settings is not an object")?;
    let mut names = (1..).map(|number| format!("earlier-{number}"));
    let name = names.find(|name| !profiles.contains_key(name)).unwrap_or_default();
    profiles.insert(name.clone(), old.into());
    Ok(Some(name))
}
