//! What a run that may be suspended was held to, so that whoever answers it later does not lift
//! those limits by leaving a flag out. What the run was granted is not kept: rights come only from
//! the person who answers.

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agent::{History, Rail, Turn};
use crate::config::{Config, Source};
use crate::protocol::{Mode, UserMessage};

const KEY: &str = "terms";
/// Kept if they were given for the run itself. A settings file speaks again on its own.
const LIMITS: [&str; 4] = ["verify", "maxIterations", "maxCost", "maxTime"];

#[derive(Serialize, Deserialize)]
pub struct Terms {
    pub folder: PathBuf,
    mode: Mode,
    limits: Map<String, Value>,
}

impl Terms {
    pub fn of_run(config: &Config, mode: Mode) -> Result<Self> {
        let mut limits = Map::new();
        let denied = config.settings.strings("deny")?;
        if !denied.is_empty() {
            limits.insert("deny".into(), denied.into());
        }
        for key in LIMITS {
            if !matches!(config.settings.source(key), Some(Source::File(_))) {
                limits.extend(config.settings.get(key)?.map(|value| (key.into(), value)));
            }
        }
        Ok(Self { folder: config.places.cwd.to_string_lossy().as_ref().into(), mode, limits })
    }

    pub fn kept_in(history: &History) -> Option<Self> {
        history.kept(KEY)
    }

    /// Adds the terms to `flags`, and says what it added. Lists add up; otherwise a flag that was
    /// typed wins. `usual_mode` is what the mode would be with no flag.
    pub fn impose(self, flags: &mut Map<String, Value>, usual_mode: Mode) -> Vec<String> {
        let is_stricter = self.mode < usual_mode;
        let mode = is_stricter.then(|| ("mode".to_owned(), self.mode.name().into()));
        let mut imposed = Vec::new();
        for (key, value) in mode.into_iter().chain(self.limits) {
            let description = format!("{key} {value}");
            match (flags.get_mut(&key), value) {
                (None | Some(Value::Null), value) => drop(flags.insert(key, value)),
                (Some(Value::Array(typed)), Value::Array(mut kept)) => {
                    kept.retain(|item| !typed.contains(item));
                    typed.append(&mut kept);
                }
                (Some(Value::Array(typed)), value) => typed.push(value),
                _ => continue,
            }
            imposed.push(description);
        }
        imposed
    }
}

pub struct KeepTerms(pub Terms);

#[async_trait]
impl Rail for KeepTerms {
    async fn before_turn(&self, turn: &Turn, _: Option<&mut UserMessage>) -> Result<()> {
        turn.agent.keep(KEY, &self.0).await
    }
}
