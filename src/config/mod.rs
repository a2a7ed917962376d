//! Settings from flags, the environment and files, layered and resolved once.

mod address;
mod choice;
mod endpoint;
mod file;
mod git_folder;
mod keys;
mod places;
mod presets;
mod prices;
mod profile;
pub mod project;
mod repeated_keys;
mod secrets;
mod set_aside;
mod settings;
mod target;
mod thinking;
mod yaml;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

pub use choice::ModelChoice;
pub use endpoint::{Endpoint, USUAL_MAX_TOKENS, Unconfigured};
pub use file::{check_written, read_json, read_text, read_written, write_json};
pub use git_folder::{git_folder_named, git_folder_of, work_tree_of};
pub use places::{Places, is_project_marker, project_since};
pub use presets::{ApiStyle, PRESETS, Preset, Quirk, ThinkingSwitch};
pub use prices::{PriceList, Prices};
pub use secrets::is_secret_name;
pub use set_aside::set_aside;
pub use settings::{Environment, Layer, Settings, Source, as_switch};
pub use thinking::Thinking;
pub use yaml::read_yaml;

use crate::net::Server;
use crate::text::{Secret, Secrets};

/// What the user typed, before anything is resolved.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// Flags, under the names of the settings that they stand for.
    pub settings: Map<String, Value>,
    /// `--config`.
    pub config_file: Option<std::path::PathBuf>,
    /// Use the project's own settings without their having been trusted.
    pub trust: bool,
    /// The flags that a later command must repeat to find the same conversations and model.
    pub to_repeat: Vec<String>,
}

pub struct Config {
    pub places: Places,
    pub settings: Settings,
    pub environment: Environment,
    /// Whether the project's own settings, hooks and servers may be used.
    pub trusted: bool,
    /// MCP servers that an editor brought along, as entries of `mcp.json`.
    pub editor_servers: Map<String, Value>,
    /// Things that were ignored, for the front end to show.
    pub warnings: Vec<String>,
    /// Tokens that are no setting, to be kept from the model like the keys that are.
    pub tokens: Vec<Secret>,
    /// What a command that is to go on with these settings starts with.
    pub invocation: String,
}

impl Config {
    pub fn load(mut places: Places, environment: Environment, typed: &Overrides) -> Result<Self> {
        let mut warnings = Vec::new();
        let project = project::load(&places, typed.trust, &mut warnings)?;
        let mut layers = vec![Layer::new(Source::Flag, typed.settings.clone())];
        if let Some(path) = &typed.config_file {
            layers.push(yaml::load(&places.resolve(&path.to_string_lossy()), &mut warnings)?);
        }
        environment.check_address_is_spelt_right()?;
        layers.extend(Layer::from_variables(&environment));
        // Without `--config`, DATABASE_URL is the database of whatever is being worked on.
        let database = environment.get("DATABASE_URL").filter(|_| typed.config_file.is_some());
        layers.extend(database.map(|url| Layer::of_variable("DATABASE_URL", "databaseUrl", url)));
        layers.extend(project.layers);
        layers.extend(Layer::from_file(&places.settings_file(), &mut warnings)?);
        let mut settings = Settings::new(layers);
        profile::apply(&mut settings, &mut warnings)?;
        if let Some(workspace) = settings.get::<String>("workspace")? {
            places.workspace = places.resolve(&workspace);
        }
        let (trusted, editor_servers, tokens) = (project.trusted, Map::new(), Vec::new());
        let invocation = shell_words::join(["agent".to_owned()].iter().chain(&typed.to_repeat));
        Ok(Self {
            places,
            settings,
            environment,
            trusted,
            editor_servers,
            warnings,
            tokens,
            invocation,
        })
    }

    /// The same settings for work in other `places`, from which none are read. Each of `flags`
    /// takes the place of that setting in every layer, and null removes it.
    pub fn moved_to(&self, places: Places, flags: Map<String, Value>) -> Self {
        Self {
            places,
            settings: self.settings.replacing(flags),
            environment: self.environment.clone(),
            trusted: false,
            editor_servers: Map::new(),
            warnings: Vec::new(),
            tokens: self.tokens.clone(),
            invocation: self.invocation.clone(),
        }
    }

    /// Fails, saying what to set, when there is no usable endpoint. With no key to use, the error
    /// is an [`Unconfigured`].
    pub fn endpoint(&self) -> Result<Endpoint> {
        Endpoint::resolve(self, &self.settings)
    }

    /// The endpoint there would be if these `(setting, value)` pairs had been given as flags.
    pub fn endpoint_with(&self, chosen: &[(&str, &str)]) -> Result<Endpoint> {
        let values = chosen.iter().map(|(key, value)| (key.to_string(), Value::from(*value)));
        self.endpoint_under(Layer::new(Source::Flag, values.collect()))
    }

    fn endpoint_under(&self, strongest: Layer) -> Result<Endpoint> {
        let mut settings = self.settings.clone();
        settings.insert(0, strongest);
        Endpoint::resolve(self, &settings)
    }

    pub fn is_remote(&self) -> bool {
        self.settings.source("serverUrl").is_some()
    }

    /// The server that conversations are to run on, if not here.
    pub fn server(&self) -> Result<Option<Server>> {
        let link = self.settings.get::<String>("serverUrl")?;
        let Some((link, source)) = link.zip(self.settings.source("serverUrl")) else {
            return Ok(None);
        };
        let server = Server::new(&link, self.settings.get("serverToken")?);
        server.map(Some).with_context(|| format!("cannot use \"serverUrl\" from {source}"))
    }

    /// Every key that the agent was given, in use or not.
    pub fn secrets(&self) -> Result<Secrets> {
        Ok(secrets::list(self, &self.settings))
    }
}
