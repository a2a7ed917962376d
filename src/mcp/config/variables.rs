//! `${NAME}` and `${NAME:-default}`, and noting which values are secret.

use anyhow::{Context, Result};

use crate::config::{Config, is_secret_name};
use crate::text::Secret;

pub struct Variables<'a> {
    config: &'a Config,
    pub expands: bool,
    pub secrets: Vec<Secret>,
}

impl<'a> Variables<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, expands: true, secrets: Vec::new() }
    }

    pub fn expand(&mut self, written: &str) -> Result<String> {
        let (mut expanded, mut rest) = (String::new(), written);
        while self.expands
            && let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            expanded += before;
            expanded += &self.value_of(inside)?;
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn value_of(&mut self, inside: &str) -> Result<String> {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            // Meant for a shell that the entry runs, like `${1%.txt}`.
            return Ok(format!("${{{inside}}}"));
        }
        if matches!(name, "CLAUDE_PROJECT_DIR" | "workspaceFolder") {
            return Ok(self.config.places.project_root.display().to_string());
        }
        let value = self.config.environment.get(name).or(default);
        let value = value.with_context(|| format!("the variable {name} is not set"))?;
        self.secrets.extend(secrets_in(name, value));
        Ok(value.into())
    }
}

/// The password in an address. Else `value` if its name suggests a secret, and the `…` of a value
/// like `Bearer …`.
pub fn secrets_in(name: &str, value: &str) -> Vec<Secret> {
    if let Some(password) = url::Url::parse(value).ok().as_ref().and_then(url::Url::password) {
        return vec![Secret::new(password)];
    }
    let path = std::path::Path::new(value);
    let is_other_thing = (path.has_root() && path.exists()) || value.starts_with("--");
    if !is_secret_name(name) || is_other_thing {
        return Vec::new();
    }
    [value].into_iter().chain(value.rsplit(' ').next()).map(Secret::new).collect()
}
