//! Writing the chosen endpoint into the user's settings.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::config::{read_json, set_aside, write_json};

/// An empty value is unset. Other settings stay. Another endpoint that was there, with its key,
/// becomes a profile, whose name is returned.
pub fn save(file: &Path, chosen: &[(&str, &str)]) -> Result<Option<String>> {
    let mut settings: Map<String, Value> = read_json(file)?.unwrap_or_default();
    let differs = |(name, value): &(&str, &str)| settings.get(*name).is_none_or(|old| old != value);
    let moves = chosen.iter().filter(|(name, _)| *name == "apiBase").any(differs);
    let profile = if moves { set_aside(&mut settings)? } else { None };
    for (name, value) in chosen {
        match *value {
            "" => settings.shift_remove(*name),
            _ => settings.insert((*name).into(), (*value).into()),
        };
    }
    write_json(file, &settings.into())?;
    Ok(profile)
}
