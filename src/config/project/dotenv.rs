//! The agent's own variables in a `.env` file. The rest belong to the project's programs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};

use crate::config::keys::KEYS;
use crate::config::{Environment, Layer, check_written, read_text};

#[derive(Default)]
pub struct Variables {
    values: BTreeMap<String, String>,
    /// Why some of ours cannot be read.
    fault: Option<String>,
}

impl Variables {
    pub fn in_file(path: &Path) -> Self {
        let text = read_text(path).ok().flatten().unwrap_or_default();
        // A file with none of ours is not our business, however broken it is.
        let is_for_us = |line: &str| our_name_in(line).is_some() || line.contains("OPENJIUWEN_");
        if !lines(&text.replace(['\0', '\u{feff}'], "")).any(is_for_us) {
            return Self::default();
        }
        match check_written(&text, path) {
            Ok(text) => Self::parse(text),
            Err(error) => Self { fault: Some(error.to_string()), ..Self::default() },
        }
    }

    fn parse(text: &str) -> Self {
        // An open quote in another program's line would swallow the lines after it.
        let is_sound = |line: &&str| dotenvy::from_read_iter(line.as_bytes()).all(|v| v.is_ok());
        let (sound, broken): (Vec<_>, Vec<_>) = lines(text).partition(is_sound);
        let sound = sound.join("\n");
        let mut values: BTreeMap<_, _> =
            dotenvy::from_read_iter(sound.as_bytes()).flatten().collect();
        let misspelt = Environment::from_iter(values.clone()).check_address_is_spelt_right().err();
        values.retain(|name, value| is_ours(name) && !value.is_empty());
        let unreadable = broken.into_iter().find_map(our_name_in).map(|name| {
            format!("cannot read the value of {name}; write {name}='VALUE', with an ASCII =")
        });
        let fault = unreadable.or(misspelt.map(|error| error.to_string()));
        Self { values, fault: fault.map(|fault| format!(".env: {fault}")) }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.fault.is_none()
    }

    pub fn layers(&self) -> Result<Vec<Layer>> {
        // Going on without one of them could mean another address, or a laxer mode.
        if let Some(fault) = &self.fault {
            bail!("{fault}");
        }
        Ok(Layer::from_variables(&self.values.clone().into_iter().collect()))
    }

    pub fn listing<'a>(&'a self, shown: impl Fn(&str, &'a str) -> &'a str) -> String {
        let values =
            self.values.iter().map(|(name, value)| format!("{name}={}\n", shown(name, value)));
        values.chain(self.fault.clone()).collect()
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(str::trim)
}

fn our_name_in(line: &str) -> Option<&str> {
    let line = line.trim_start_matches("export ").trim_start();
    let name = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    // A name alone is how Docker passes a variable on, and one before a word is prose.
    let is_assigned = line[name.len()..].trim_start().starts_with(|c: char| !c.is_alphanumeric());
    (is_ours(name) && is_assigned).then_some(name)
}

fn is_ours(name: &str) -> bool {
    (name.starts_with("OPENJIUWEN_") || name.starts_with("AGENT_"))
        && KEYS.iter().any(|key| key.variables.contains(&name))
}
