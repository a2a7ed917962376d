//! Every key, token and password that the agent was given or would pick up, in use or not.

use serde_json::{Map, Value};
use url::Url;

use super::presets::PRESETS;
use super::target::key_variables;
use super::{Config, Settings};
use crate::text::{Secret, Secrets};

const TOOL_KEYS: [&str; 3] = ["VISION_API_KEY", "AUDIO_API_KEY", "EMBEDDING_API_KEY"];
const SECRET_WORDS: [&str; 8] =
    ["auth", "key", "token", "secret", "cookie", "pass", "credential", "sig"];

pub fn list(config: &Config, settings: &Settings) -> Secrets {
    let (mut found, mut providers) = (Vec::new(), Vec::new());
    for layer in settings.layers() {
        collect(layer.values(), &mut found, &mut providers);
    }
    let mut variables: Vec<_> = providers.into_iter().flat_map(key_variables).collect();
    variables.extend(TOOL_KEYS.map(String::from));
    for preset in PRESETS {
        variables.push(preset.key_variable.into());
        variables.extend(preset.names().map(super::target::key_variable));
    }
    let environment = &config.environment;
    found.extend(variables.iter().filter_map(|name| environment.get(name)).map(String::from));
    found.extend(config.tokens.iter().map(|token| token.expose().into()));
    // Longest first, so that masking a part does not leave the rest of a longer secret.
    found.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    found.dedup();
    found.into_iter().map(Secret::new).collect()
}

fn collect<'a>(values: &'a Map<String, Value>, found: &mut Vec<String>, names: &mut Vec<&'a str>) {
    for (setting, value) in values {
        match (setting.as_str(), value) {
            ("provider", Value::String(name)) => names.push(name),
            ("apiKey" | "serverToken" | "webAuthToken", Value::String(key)) => {
                found.push(key.trim().into())
            }
            ("serverUrl", Value::String(link)) => found.extend(in_url(&link.replace('#', "?"))),
            ("apiBase" | "databaseUrl", Value::String(url)) => found.extend(in_url(url)),
            ("headers" | "extraBody", Value::Object(fields)) => {
                let secret = fields.iter().filter(|(name, _)| is_secret_name(name));
                for value in secret.filter_map(|(_, value)| value.as_str()) {
                    // `Bearer abc` is also a secret without its first word.
                    found.extend(value.split_once(' ').map(|(_, token)| token.into()));
                    found.push(value.into());
                }
            }
            ("profiles", Value::Object(profiles)) => {
                let profiles = profiles.values().filter_map(Value::as_object);
                profiles.for_each(|profile| collect(profile, found, names));
            }
            _ => {}
        }
    }
}

pub fn is_secret_name(name: &str) -> bool {
    // These hold `sig`, and sign nothing.
    let name = name.to_lowercase().replace("design", "").replace("signal", "");
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn in_url(typed: &str) -> Vec<String> {
    let Ok(url) = Url::parse(typed) else {
        // PostgreSQL also takes `host=db password=abc`.
        let passwords = typed.split_whitespace().filter_map(|part| part.strip_prefix("password="));
        return passwords.flat_map(|word| [word.trim_matches('\'').into(), typed.into()]).collect();
    };
    let in_query = url.query_pairs().filter(|(name, _)| is_secret_name(name));
    let mut found: Vec<String> = in_query.map(|(_, value)| value.into()).collect();
    if let Some(password) = url.password() {
        let as_form = format!("={}", password.replace('+', "%2B").replace('&', "%26"));
        found
            .extend(url::form_urlencoded::parse(as_form.as_bytes()).map(|(_, plain)| plain.into()));
        // A short password is too like a word to be masked alone, but not in its place in the URL.
        found.extend([password.into(), format!("//{}:{password}@", url.username()), typed.into()]);
    }
    found
}
