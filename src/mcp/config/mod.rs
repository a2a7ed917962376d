//! The files that list servers: the user's `mcp.json` and a trusted project's `.mcp.json`.

mod entry;
mod shield;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use entry::{Address, OAuth, Program, Route, Setup};
use serde_json::{Map, Value};

use crate::config::{Config, Places, read_json};
use crate::os::files::{write_atomically, write_private};
use crate::text;

const KEY: &str = "mcpServers";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
}

pub struct Configured {
    pub name: String,
    pub scope: Scope,
    /// Or what is wrong with the entry.
    pub setup: Result<Setup, String>,
}

/// The servers that are switched on. A project's entry replaces the user's of the same name, and
/// an editor's replaces both.
pub fn load(config: &Config, warnings: &mut Vec<String>) -> Vec<Configured> {
    let mut servers: Vec<Configured> = Vec::new();
    for scope in [Scope::User].into_iter().chain(config.trusted.then_some(Scope::Project)) {
        let entries = scope.entries(&config.places).unwrap_or_else(|error| {
            warnings.push(format!("{error:#}"));
            Map::new()
        });
        servers.retain(|server| !entries.contains_key(&server.name));
        let is_on = |entry: &Value| entry["disabled"] != true && entry["enabled"] != false;
        servers.extend(entries.into_iter().filter(|(_, entry)| is_on(entry)).map(
            |(name, entry)| {
                let file = scope.file(&config.places);
                let setup = Setup::read(&entry, scope, config)
                    .map_err(|cause| format!("{cause:#} (in {})", file.display()));
                Configured { name, scope, setup }
            },
        ));
    }
    servers.retain(|server| !config.editor_servers.contains_key(&server.name));
    servers.extend(config.editor_servers.iter().map(|(name, entry)| {
        let setup = Setup::of_editor(entry, config)
            .map_err(|cause| format!("{cause:#} (in the editor's settings)"));
        Configured { name: name.clone(), scope: Scope::User, setup }
    }));
    servers
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
        }
    }

    pub fn file(self, places: &Places) -> PathBuf {
        match self {
            Self::User => places.data.join("mcp.json"),
            Self::Project => places.project_root.join(".mcp.json"),
        }
    }

    pub fn entries(self, places: &Places) -> Result<Map<String, Value>> {
        let file = self.file(places);
        Ok(std::mem::take(servers_in(&mut read(&file)?, &file)?))
    }

    pub fn add(self, places: &Places, name: &str, entry: Value) -> Result<()> {
        self.change(places, |servers| {
            let taken = servers.contains_key(name);
            ensure!(!taken, "there is already a server named {name}; remove it first");
            servers.insert(name.into(), entry);
            Ok(())
        })
    }

    pub fn remove(self, places: &Places, name: &str) -> Result<()> {
        self.change(places, |servers| {
            let missing = || format!("there is no {} server named {name}", self.name());
            servers.shift_remove(name).map(drop).with_context(missing)
        })
    }

    pub fn change(
        self,
        places: &Places,
        edit: impl FnOnce(&mut Map<String, Value>) -> Result<()>,
    ) -> Result<()> {
        let file = self.file(places);
        let mut document = read(&file)?;
        edit(servers_in(&mut document, &file)?)?;
        let text = serde_json::to_string_pretty(&document)? + "\n";
        // The project's file is shared; the user's may hold tokens.
        let write = if self == Self::User { write_private } else { write_atomically };
        write(&file, text.as_bytes()).with_context(|| format!("cannot write {}", file.display()))
    }
}

fn read(file: &Path) -> Result<Map<String, Value>> {
    Ok(read_json(file)?.unwrap_or_default())
}

fn servers_in<'a>(
    document: &'a mut Map<String, Value>,
    file: &Path,
) -> Result<&'a mut Map<String, Value>> {
    let file = file.display();
    if !document.contains_key(KEY)
        && let Some((other, _)) = document.iter().find(|(_, value)| value.is_object())
    {
        bail!("{file}: servers belong under \"{KEY}\", not \"{}\"", text::one_line(other, 40));
    }
    let servers = document.entry(KEY).or_insert_with(|| Map::new().into()).as_object_mut();
    servers.with_context(|| format!("{file}: \"{KEY}\" must be an object of servers by name"))
}
