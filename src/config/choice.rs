//! A model that a server's client names for itself.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Config, Endpoint, Environment, Layer, Settings, Source, address, profile};

/// What holds for any endpoint, and can hold no secret.
const NEUTRAL: [&str; 8] =
    ["model", "thinking", "temperature", "timeout", "maxRetries", "maxTokens", "sslCert", "prices"];

/// Blank fields are unset.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelChoice {
    pub model: Option<String>,
    #[serde(alias = "baseUrl")]
    pub base_url: Option<String>,
    #[serde(alias = "apiKey")]
    pub api_key: Option<String>,
}

impl ModelChoice {
    pub fn is_empty(&self) -> bool {
        self.as_layer().values().is_empty()
    }

    pub fn is_only_a_name(&self) -> bool {
        self.as_layer().values().keys().all(|field| field == "model")
    }

    /// With `newer` on top. A key never follows to another address.
    pub fn updated(&self, newer: &Self) -> Self {
        let layers = [newer.as_layer(), self.as_layer()];
        let latest =
            |field, count: usize| layers[..count].iter().find_map(|layer| layer.beside(field));
        let stays = latest("apiBase", 2) == layers[1].beside("apiBase");
        Self {
            model: latest("model", 2).map(String::from),
            base_url: latest("apiBase", 2).map(String::from),
            api_key: latest("apiKey", if stays { 2 } else { 1 }).map(String::from),
        }
    }

    fn as_layer(&self) -> Layer {
        // A client may echo the mask that it was shown in place of the key.
        let key = self.api_key.clone().filter(|key| !key.contains("***"));
        let values =
            [("model", &self.model), ("apiBase", &self.base_url), ("apiKey", &key)].into_iter();
        let values = values.map(|(name, value)| (name.to_owned(), value.clone().into()));
        Layer::new(Source::Client, values.collect())
    }
}

impl Config {
    /// Gaps are filled from `current`, or from a configured endpoint that has this address or
    /// model. Any other address gets nothing that is stored: no key, header or extra body.
    pub fn endpoint_for(
        &self,
        choice: &ModelChoice,
        current: Option<Endpoint>,
    ) -> Result<Endpoint> {
        let chosen = choice.as_layer();
        let text = |name| chosen.beside(name);
        let base = text("apiBase").map(address::parse).transpose();
        let base = base.map_err(|error| anyhow!("base_url {error}"))?.map(|(base, _)| base);
        let is_there = |known: &Endpoint| {
            base.as_ref().is_none_or(|base| address::shown(base) == known.address())
        };
        let mut known: Vec<_> = current.into_iter().chain(self.known_endpoints()).collect();
        known.retain(is_there);
        let serving = known.iter().find(|known| Some(&*known.model) == text("model"));
        match serving.or(known.first()) {
            Some(known) => Ok(known.changed(text("model"), text("apiKey"))),
            None if base.is_some() => self.foreign_endpoint(chosen),
            None => self.endpoint_under(chosen),
        }
    }

    /// The one in use, if it is usable, and then those of the profiles.
    pub fn known_endpoints(&self) -> Vec<Endpoint> {
        let profiles = self.settings.all::<Map<String, Value>>("profiles").unwrap_or_default();
        let of_profile = |name: &String| {
            let mut settings = self.settings.filtered(|_, layer| layer.source != Source::Flag);
            let choice = Map::from_iter([("profile".into(), name.as_str().into())]);
            settings.insert(0, Layer::new(Source::Flag, choice));
            profile::apply(&mut settings, &mut Vec::new())?;
            Endpoint::resolve(self, &settings)
        };
        let others = profiles.iter().flat_map(|(profiles, _)| profiles.keys()).map(of_profile);
        [self.endpoint()].into_iter().chain(others).flatten().collect()
    }

    fn foreign_endpoint(&self, chosen: Layer) -> Result<Endpoint> {
        let mut neutral = Map::new();
        for key in NEUTRAL {
            neutral.extend(self.settings.get(key)?.map(|value| (key.into(), value)));
        }
        let bare = Self {
            settings: Settings::new(vec![Layer::new(Source::Flag, neutral)]),
            environment: Environment::default(),
            ..self.moved_to(self.places.clone(), Map::new())
        };
        bare.endpoint_under(chosen)
    }
}
