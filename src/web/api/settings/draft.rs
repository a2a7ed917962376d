//! The user's settings file, as a client's changes would leave it.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::config::{Config, Source, read_json, set_aside, write_json};
use crate::text;

/// The fields that are settings. `baseUrl` is `apiBase`.
const WRITABLE: &str = "baseUrl provider model apiKey thinking temperature maxTokens maxIterations \
    mode systemPrompt theme webPort webBindAddr webAuthToken";
/// The fields that are on unless a rule denies this tool.
pub const SWITCHES: [(&str, &str); 2] =
    [("webSearchEnabled", "free_search"), ("webFetchEnabled", "fetch_webpage")];

pub struct Draft<'a> {
    config: &'a Config,
    old: Map<String, Value>,
    new: Map<String, Value>,
    /// By the names of the settings.
    pub changes: Map<String, Value>,
    notes: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn of(config: &'a Config) -> Result<Self> {
        let old: Map<String, Value> =
            read_json(&config.places.settings_file())?.unwrap_or_default();
        Ok(Self { config, new: old.clone(), old, changes: Map::new(), notes: Vec::new() })
    }

    pub fn leave_provider(&mut self) -> Result<()> {
        let kept = |name| format!("The old address and key are kept as the profile {name}.");
        self.notes.extend(set_aside(&mut self.new)?.map(kept));
        Ok(())
    }

    pub fn set(&mut self, field: &str, value: Value) -> Result<()> {
        if let Some((_, tool)) = SWITCHES.iter().find(|(switch, _)| *switch == field) {
            let is_on = value.as_bool().with_context(|| format!("\"{field}\" is true or false"))?;
            self.switch_tool(tool, is_on);
        } else if text::is_among(field, WRITABLE) {
            self.set_value(field, value);
        } else {
            self.notes.push(format!("{field} cannot be changed."));
        }
        Ok(())
    }

    fn set_value(&mut self, field: &str, value: Value) {
        let key = if field == "baseUrl" { "apiBase" } else { field };
        let file = Source::File(self.config.places.settings_file());
        self.notes.extend(match self.config.settings.source(key) {
            _ if key.starts_with("web") => Some(format!("{field} holds from the next start.")),
            Some(source) if *source != file => {
                Some(format!("{field} is saved, but {source} outranks it."))
            }
            _ => None,
        });
        match value.is_null() || value == "" {
            true => self.new.shift_remove(key),
            false => self.new.insert(key.into(), value.clone()),
        };
        self.changes.insert(key.into(), value);
    }

    fn switch_tool(&mut self, tool: &str, is_on: bool) {
        let mut rules = match self.new.get("deny").cloned() {
            Some(Value::Array(rules)) => rules,
            one => Vec::from_iter(one.filter(Value::is_string)),
        };
        rules.retain(|rule| rule != tool);
        rules.extend((!is_on).then(|| tool.into()));
        self.new.insert("deny".into(), rules.into());
    }

    pub fn save(&self) -> Result<()> {
        if self.new == self.old {
            return Ok(());
        }
        write_json(&self.config.places.settings_file(), &self.new.clone().into())
    }

    pub fn note(&self) -> Option<String> {
        Some(self.notes.join(" ")).filter(|note| !note.is_empty())
    }
}
