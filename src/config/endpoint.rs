use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Map, Value};
use url::Url;

use super::presets::{ApiStyle, OPENAI, Preset, Quirk};
use super::target::Target;
use super::{Config, PriceList, Settings, Source, Thinking, address, secrets};
use crate::text::{Secret, Secrets};

pub const USUAL_MAX_TOKENS: u64 = 8192;
const DEFAULT_RETRIES: u32 = 5;
const REMOTE_SILENCE_SECONDS: f64 = 300.0;
/// A model on a CPU sends nothing until it has read the whole prompt.
const LOCAL_SILENCE_SECONDS: f64 = 1800.0;
const LONGEST_SILENCE_SECONDS: f64 = 86_400.0;

/// The model to talk to, and how to reach it.
#[derive(Clone)]
pub struct Endpoint {
    pub provider: String,
    pub preset: &'static Preset,
    pub model: String,
    pub base: Url,
    pub style: ApiStyle,
    pub key: Option<Secret>,
    pub key_source: Option<Source>,
    /// Where `provider`, `model` and `apiBase` came from, unless they are defaults.
    pub sources: BTreeMap<&'static str, Source>,
    pub headers: BTreeMap<String, Secret>,
    pub extra_body: Map<String, Value>,
    pub quirks: BTreeMap<Quirk, bool>,
    pub max_tokens: u64,
    pub max_tokens_is_set: bool,
    pub context_window: Option<u64>,
    pub prices: Option<PriceList>,
    /// None leaves it to the model.
    pub thinking: Option<Thinking>,
    pub temperature: Option<f64>,
    /// How long the endpoint may stay silent.
    pub timeout: Duration,
    pub max_retries: u32,
    pub extra_ca: Option<PathBuf>,
    pub verifies_tls: bool,
    /// Where to keep what is learnt about it.
    pub facts_folder: PathBuf,
    /// What to mask in anything that the endpoint says.
    pub secrets: Secrets,
    pub warnings: Vec<String>,
}

/// The error of `Config::endpoint` when there is no key to use, as on a first run.
#[derive(Debug)]
pub struct Unconfigured(String);

impl fmt::Display for Unconfigured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unconfigured {}

impl Endpoint {
    pub(super) fn resolve(config: &Config, all: &Settings) -> Result<Self> {
        let target = Target::find(all, &config.environment)?;
        let (preset, own) = (target.preset(), target.own_settings());
        let (key, key_source) = target.key()?.unzip();
        let is_local = preset.is_local || address::is_local(&target.base);
        let usual_silence = if is_local { LOCAL_SILENCE_SECONDS } else { REMOTE_SILENCE_SECONDS };
        let silence = all.at_least("timeout", 0.1)?.unwrap_or(usual_silence);
        let usual_model = if preset.model.is_empty() { OPENAI.model } else { preset.model };
        let max_tokens = all.at_least("maxTokens", 256)?;
        let mut endpoint = Self {
            provider: target.provider.clone(),
            preset,
            model: target.settings.get("model")?.unwrap_or(usual_model.into()),
            base: target.base.clone(),
            style: own.get("apiStyle")?.or(target.style).unwrap_or(preset.style),
            key,
            key_source,
            sources: target.sources(),
            headers: own.get("headers")?.unwrap_or_default(),
            extra_body: own.get("extraBody")?.unwrap_or_default(),
            quirks: own.get("quirks")?.unwrap_or_default(),
            max_tokens: max_tokens.unwrap_or(USUAL_MAX_TOKENS),
            max_tokens_is_set: max_tokens.is_some(),
            context_window: target.settings.at_least("contextWindow", 2048)?,
            prices: target.settings.get("prices")?,
            thinking: all.get("thinking")?,
            temperature: all.at_least("temperature", 0.0)?,
            timeout: Duration::from_secs_f64(silence.min(LONGEST_SILENCE_SECONDS)),
            max_retries: all.get("maxRetries")?.unwrap_or(DEFAULT_RETRIES),
            extra_ca: all.get::<String>("sslCert")?.map(|path| config.places.resolve(&path)),
            verifies_tls: all.switch("sslVerify")?.unwrap_or(true),
            facts_folder: config.places.workspace.join("endpoints"),
            secrets: secrets::list(config, all),
            warnings: Vec::new(),
        };
        if let Some(source) = all.source("sslVerify").filter(|_| !endpoint.verifies_tls) {
            endpoint.warnings.push(format!(
                "{source} turns off the check of the model endpoint's certificate, so anyone on \
                 the way can read the key; LLM_SSL_CERT can name its CA instead"
            ));
        }
        let has_own_login = !endpoint.headers.is_empty() || endpoint.base.password().is_some();
        if endpoint.key.is_none() && !is_local && !has_own_login {
            bail!(no_key(config, all, &target));
        }
        Ok(endpoint)
    }

    /// The same address, with another model or key.
    pub(super) fn changed(&self, model: Option<&str>, key: Option<&str>) -> Self {
        let mut changed = Self { model: model.unwrap_or(&self.model).into(), ..self.clone() };
        if let Some(key) = key.map(Secret::new) {
            changed.secrets = changed.secrets.into_iter().chain([key.clone()]).collect();
            (changed.key, changed.key_source) = (Some(key), Some(Source::Client));
        }
        changed
    }

    pub fn is_local(&self) -> bool {
        self.preset.is_local || address::is_local(&self.base)
    }

    /// By the settings or the preset, leaving aside what is learnt.
    pub fn is_known_for(&self, quirk: Quirk) -> bool {
        self.quirks.get(&quirk).copied().unwrap_or(self.preset.quirks.contains(&quirk))
    }

    /// The base URL, without anything secret.
    pub fn address(&self) -> String {
        address::shown(&self.base)
    }

    /// `route` below the base URL, whose query is kept.
    pub fn url(&self, route: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{route}", self.base.path().trim_end_matches('/')));
        url
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.model, self.address())
    }
}

fn no_key(config: &Config, all: &Settings, target: &Target) -> Unconfigured {
    let address = address::shown(&target.base);
    let variable = target.key_variables().into_iter().next();
    Unconfigured(match all.source("apiKey") {
        Some(source) => format!(
            "no API key is set for {address}. The key from {source} belongs to another endpoint, \
             so it is not sent there. Pass --api-key{}, or put \"apiKey\" beside the address",
            variable.map(|name| format!(", set {name}")).unwrap_or_default()
        ),
        None => format!(
            "no API key is set for {address}. Run `agent setup`, set OPENJIUWEN_API_KEY{}, or put \
             \"apiKey\" in {}. A local server needs no key: set OPENJIUWEN_API_BASE to its \
             address, such as http://localhost:11434/v1",
            variable.map(|name| format!(" or {name}")).unwrap_or_default(),
            config.places.settings_file().display()
        ),
    })
}
