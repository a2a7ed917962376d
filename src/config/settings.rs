//! Layers of raw values. Each feature reads its own keys from them, typed, and an error names the
//! place where the value was set.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::address;
use super::keys::{CONFIDENTIAL, KEYS, address_variable_meant_by, is_meant_as_address};
use crate::text;

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn of_this_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect()
    }

    /// Empty means unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Other programs have `AGENT_` variables too, so one counts only beside the key that is used.
    pub(super) fn check_address_is_spelt_right(&self) -> Result<()> {
        let key =
            ["OPENJIUWEN_API_KEY", "AGENT_API_KEY"].into_iter().find(|it| self.get(it).is_some());
        for name in self.0.keys().filter(|name| self.get(name).is_some()) {
            if let Some(address) = address_variable_meant_by(name) {
                let is_ours = name.starts_with("OPENJIUWEN_") || key == Some("AGENT_API_KEY");
                let is_missed = is_ours && self.get(address).is_none();
                ensure!(!is_missed, "{name} is no setting; the model's address is {address}");
            }
        }
        Ok(())
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self(variables.into_iter().collect())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Flag,
    /// A client of the server.
    Client,
    /// Typed into the wizard.
    Answer,
    Variable(String),
    File(PathBuf),
    /// The file given with `--config`.
    Yaml(PathBuf),
    Profile(String),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => f.write_str("the command line"),
            Self::Client => f.write_str("the request"),
            Self::Answer => f.write_str("your answer"),
            Self::Variable(name) => f.write_str(name),
            Self::File(path) | Self::Yaml(path) => path.display().fmt(f),
            Self::Profile(name) => write!(f, "the profile \"{name}\""),
        }
    }
}

#[derive(Clone)]
pub struct Layer {
    pub source: Source,
    values: Arc<Map<String, Value>>,
    /// All that was set together with it: its file, or its family of variables.
    family: Arc<Map<String, Value>>,
}

impl Layer {
    pub fn new(source: Source, mut values: Map<String, Value>) -> Self {
        for value in values.values_mut() {
            if let Value::String(text) = value {
                *text = text.trim().to_owned();
            }
        }
        values.retain(|_, value| !value.is_null() && value.as_str() != Some(""));
        let values = Arc::new(values);
        Self { source, family: values.clone(), values }
    }

    /// One layer for each variable that is set, so that each can be named as a source.
    pub fn from_variables(environment: &Environment) -> Vec<Self> {
        let family = |rank: usize| {
            let set = KEYS.iter().filter_map(move |key| {
                let variable = *key.variables.get(rank)?;
                Some((key.name, variable, environment.get(variable)?))
            });
            let family = set.clone().map(|(key, _, value)| (key.to_owned(), value.into()));
            let family = Arc::new(Map::from_iter(family));
            set.map(move |(key, variable, value)| Self {
                family: family.clone(),
                ..Self::of_variable(variable, key, value)
            })
        };
        let ranks = KEYS.iter().map(|key| key.variables.len()).max().unwrap_or_default();
        (0..ranks).flat_map(family).collect()
    }

    pub(super) fn of_variable(variable: &str, key: &str, value: &str) -> Self {
        Self::new(Source::Variable(variable.into()), Map::from_iter([(key.into(), value.into())]))
    }

    pub fn from_file(path: &Path, warnings: &mut Vec<String>) -> Result<Option<Self>> {
        let read = |values| Self::checked(Source::File(path.to_owned()), values, warnings);
        super::read_json(path)?.map(read).transpose()
    }

    /// A layer that a person wrote, and so may have misspelt.
    pub(super) fn checked(
        source: Source,
        values: Value,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let Value::Object(values) = values else {
            bail!("cannot use {source}: expected settings like {{\"model\": \"gpt-4o\"}}");
        };
        let names = || KEYS.iter().map(|key| key.name);
        for unknown in values.keys().filter(|name| !names().any(|known| known == *name)) {
            ensure!(
                values.contains_key("apiBase") || !is_meant_as_address(unknown),
                "{source}: \"{unknown}\" is no setting; the model's address is \"apiBase\""
            );
            let hint = text::nearest(unknown, names()).into_iter().next();
            let hint = hint.map(|name| format!("; did you mean \"{name}\"?")).unwrap_or_default();
            warnings.push(format!("{source}: unknown setting \"{unknown}\"{hint}"));
        }
        Ok(Self::new(source, values))
    }

    pub(super) fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    /// The text of a setting that was made together with this layer's own.
    pub(super) fn beside(&self, key: &str) -> Option<&str> {
        self.family.get(key)?.as_str()
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.values.get(key) else { return Ok(None) };
        // Variables hold only text, and people put numbers in quotes.
        let unquoted = |error| match value.as_str().map(serde_json::from_str) {
            Some(Ok(parsed)) => Ok(parsed),
            _ => Err(error),
        };
        T::deserialize(value).or_else(unquoted).map(Some).map_err(|cause| {
            let mut cause = cause.to_string();
            if CONFIDENTIAL.contains(&key) {
                let expected = cause.rsplit_once(", expected ").map(|(_, expected)| expected);
                cause = format!("expected {}", expected.unwrap_or("another kind of value"));
            }
            anyhow!("\"{key}\" from {}: {cause}", self.source)
        })
    }
}

/// The ways in which people write yes and no.
pub fn as_switch(typed: &str) -> Option<bool> {
    match typed.to_lowercase().as_str() {
        "true" | "1" | "on" | "yes" => Some(true),
        "false" | "0" | "off" | "no" | "none" => Some(false),
        _ => None,
    }
}

/// Strongest layer first.
#[derive(Clone, Default)]
pub struct Settings(Vec<Layer>);

impl Settings {
    pub fn new(layers: Vec<Layer>) -> Self {
        Self(layers)
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.0.iter().find_map(|layer| layer.get(key).transpose()).transpose()
    }

    pub fn source(&self, key: &str) -> Option<&Source> {
        self.position(key).map(|at| &self.0[at].source)
    }

    /// Each setting that has a value, with its source. Nothing that may be secret is spelled out.
    pub fn summary(&self) -> Vec<(&'static str, String, &Source)> {
        let describe = |name: &'static str| {
            let layer = &self.0[self.position(name)?];
            let shown = match &layer.values[name] {
                Value::Object(fields) if CONFIDENTIAL.contains(&name) => {
                    fields.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
                }
                Value::String(typed)
                    if name == "apiBase"
                        && let Ok((base, _)) = address::parse(typed) =>
                {
                    address::shown(&base)
                }
                _ if CONFIDENTIAL.contains(&name) => text::Secrets::MASK.into(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            Some((name, shown, &layer.source))
        };
        KEYS.iter().filter_map(|key| describe(key.name)).collect()
    }

    /// A yes or no, however it is written.
    pub fn switch(&self, key: &str) -> Result<Option<bool>> {
        let read = |(value, source): (Value, &Source)| {
            as_switch(value.to_string().trim_matches('"'))
                .with_context(|| format!("\"{key}\" from {source}: expected true or false"))
        };
        self.get(key)?.zip(self.source(key)).map(read).transpose()
    }

    pub(super) fn layers(&self) -> &[Layer] {
        &self.0
    }

    /// The place of the strongest layer that sets `key`.
    pub(super) fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|layer| layer.values.contains_key(key))
    }

    pub(super) fn filtered(&self, keep: impl Fn(usize, &Layer) -> bool) -> Self {
        let kept = self.0.iter().enumerate().filter(|(at, layer)| keep(*at, layer));
        Self(kept.map(|(_, layer)| layer.clone()).collect())
    }

    pub(super) fn replacing(&self, flags: Map<String, Value>) -> Self {
        let mut rest = self.clone();
        for layer in &mut rest.0 {
            Arc::make_mut(&mut layer.values).retain(|key, _| !flags.contains_key(key));
        }
        rest.insert(0, Layer::new(Source::Flag, flags));
        rest
    }

    pub(super) fn insert(&mut self, at: usize, layer: Layer) {
        self.0.insert(at, layer);
    }

    pub fn at_least<T>(&self, key: &str, least: T) -> Result<Option<T>>
    where
        T: DeserializeOwned + PartialOrd + fmt::Display,
    {
        let value = self.get::<T>(key)?;
        if let Some((value, source)) = value.as_ref().zip(self.source(key)) {
            ensure!(*value >= least, "\"{key}\" from {source} is {value}; use {least} or more");
        }
        Ok(value)
    }

    /// The value from every layer that has one, for settings that add up.
    pub fn all<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<(T, &Source)>> {
        let values = self.0.iter().map(|l| Ok(l.get(key)?.map(|value| (value, &l.source))));
        values.filter_map(Result::transpose).collect()
    }

    /// Every layer's strings, where each layer holds one string or a list of them.
    pub fn strings(&self, key: &str) -> Result<Vec<String>> {
        #[derive(serde::Deserialize)]
        #[serde(untagged, expecting = "expected a string or a list of strings")]
        enum Strings {
            One(String),
            Many(Vec<String>),
        }
        let lists = self.all(key)?.into_iter().flat_map(|(strings, _)| match strings {
            Strings::One(string) => vec![string],
            Strings::Many(strings) => strings,
        });
        Ok(lists.filter(|string| !string.trim().is_empty()).collect())
    }
}
