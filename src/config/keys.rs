//! Every setting there is. `docs/settings.md` describes them.

pub struct Key {
    pub name: &'static str,
    /// The variables that set it, strongest first.
    pub variables: &'static [&'static str],
}

const fn key(name: &'static str, variables: &'static [&'static str]) -> Key {
    Key { name, variables }
}

/// Settings whose values may hold a key or a password, and so are never shown.
pub const CONFIDENTIAL: [&str; 9] = [
    "apiKey",
    "apiBase",
    "headers",
    "extraBody",
    "profiles",
    "databaseUrl",
    "serverUrl",
    "serverToken",
    "webAuthToken",
];

pub const KEYS: &[Key] = &[
    key("provider", &["OPENJIUWEN_PROVIDER"]),
    key("model", &["OPENJIUWEN_MODEL", "AGENT_MODEL"]),
    key("apiKey", &["OPENJIUWEN_API_KEY", "AGENT_API_KEY"]),
    key("apiBase", &["OPENJIUWEN_API_BASE", "AGENT_BASE_URL"]),
    key("apiStyle", &["OPENJIUWEN_API_STYLE"]),
    key("thinking", &["OPENJIUWEN_THINKING", "AGENT_THINKING"]),
    key("temperature", &["OPENJIUWEN_TEMPERATURE"]),
    key("timeout", &["OPENJIUWEN_TIMEOUT"]),
    key("maxRetries", &["OPENJIUWEN_MAX_RETRIES"]),
    key("headers", &["OPENJIUWEN_HEADERS"]),
    key("extraBody", &["OPENJIUWEN_EXTRA_BODY"]),
    key("quirks", &[]),
    key("sslCert", &["LLM_SSL_CERT"]),
    key("sslVerify", &["LLM_SSL_VERIFY"]),
    key("profile", &["OPENJIUWEN_PROFILE"]),
    key("profiles", &[]),
    key("maxTokens", &["OPENJIUWEN_MAX_TOKENS"]),
    key("contextWindow", &["OPENJIUWEN_CONTEXT_WINDOW"]),
    key("prices", &[]),
    key("maxIterations", &["OPENJIUWEN_MAX_ITERATIONS"]),
    key("maxCost", &["OPENJIUWEN_MAX_COST"]),
    key("maxTime", &["OPENJIUWEN_MAX_TIME"]),
    key("serverUrl", &["OPENJIUWEN_SERVER_URL"]),
    key("serverToken", &["OPENJIUWEN_SERVER_TOKEN"]),
    key("webPort", &["OPENJIUWEN_WEB_PORT"]),
    key("webBindAddr", &["OPENJIUWEN_WEB_BIND"]),
    key("webAuthToken", &["OPENJIUWEN_WEB_TOKEN"]),
    key("webOrigins", &[]),
    key("approvalTimeout", &["OPENJIUWEN_APPROVAL_TIMEOUT"]),
    key("theme", &[]),
    key("systemPrompt", &[]),
    key("workspace", &["OPENJIUWEN_WORKSPACE"]),
    key("databaseUrl", &["OPENJIUWEN_DATABASE_URL"]),
    key("databaseTable", &["OPENJIUWEN_DATABASE_TABLE"]),
    key("mode", &["OPENJIUWEN_MODE"]),
    key("allow", &[]),
    key("deny", &[]),
    key("addDirs", &[]),
    key("network", &["OPENJIUWEN_NETWORK"]),
    key("verify", &["OPENJIUWEN_VERIFY"]),
    key("verifyRetries", &["OPENJIUWEN_VERIFY_RETRIES"]),
    key("snapshotMegabytes", &["OPENJIUWEN_SNAPSHOT_MEGABYTES"]),
    key("searxngUrl", &["SEARXNG_URL"]),
    key("hooks", &[]),
];

/// Whether an unknown name was surely meant for the model's address. Passing over that one would
/// send the key to the provider's usual address instead.
pub fn is_meant_as_address(name: &str) -> bool {
    let letters = name.to_lowercase().replace(['_', '-'], "");
    crate::text::is_among(&letters, "baseurl apibase apibaseurl apiurl apiendpoint endpoint")
}

/// For a variable that was meant as the address, the right one of its family.
pub fn address_variable_meant_by(name: &str) -> Option<&'static str> {
    let (family, rest) = name.split_at(name.find('_')? + 1);
    let variables = KEYS.iter().find(|key| key.name == "apiBase")?.variables;
    let right = variables.iter().copied().find(|variable| variable.starts_with(family));
    right.filter(|_| is_meant_as_address(rest))
}
