//! One server's entry, as Claude Code or the Python tool spells it. Errors name keys and never
//! values, which may be secret.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use url::Url;

use super::Scope;
use super::shield::shield_from_project;
use super::variables::{Variables, secrets_in};
use crate::config::Config;
use crate::text::{self, Secret, Secrets};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const CALL_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Setup {
    pub route: Route,
    pub cwd: PathBuf,
    pub start_timeout: Duration,
    /// How long a request may go with neither a reply nor word of progress.
    pub call_timeout: Duration,
    pub secrets: Secrets,
}

pub enum Route {
    Stdio(Program),
    Remote(Box<Address>),
}

pub struct Program {
    pub command: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
}

pub struct Address {
    pub url: Url,
    /// The HTTP+SSE transport that streamable HTTP replaced.
    pub is_sse: bool,
    pub headers: HeaderMap,
    /// A shell command that prints more headers, as JSON.
    pub headers_helper: Option<String>,
    pub oauth: OAuth,
}

pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub client_metadata_url: Option<String>,
    pub callback_port: Option<u16>,
    pub scopes: Option<String>,
    pub metadata_url: Option<String>,
}

impl Setup {
    pub fn of_program(program: Program, cwd: PathBuf) -> Self {
        let (route, secrets) = (Route::Stdio(program), Secrets::default());
        Self { route, cwd, start_timeout: START_TIMEOUT, call_timeout: CALL_TIMEOUT, secrets }
    }

    pub(super) fn read(entry: &Value, scope: Scope, config: &Config) -> Result<Self> {
        Self::read_with(Variables::new(config), entry, scope, config)
    }

    /// An editor has filled in its own variables, so a `${` that is left is meant as it is.
    pub(super) fn of_editor(entry: &Value, config: &Config) -> Result<Self> {
        let mut variables = Variables::new(config);
        variables.expands = false;
        Self::read_with(variables, entry, Scope::User, config)
    }

    fn read_with(
        variables: Variables,
        entry: &Value,
        scope: Scope,
        config: &Config,
    ) -> Result<Self> {
        ensure!(entry.is_object(), "its entry must be an object with a \"command\" or a \"url\"");
        let mut reader = Reader { entry, config, variables };
        let places = &config.places;
        let base = if scope == Scope::Project { &places.project_root } else { &places.cwd };
        let mut cwd = reader.text(&["cwd"])?.map(|cwd| base.join(reader.with_home(cwd)));
        let mut route = reader.route()?;
        if let (Route::Stdio(program), Scope::User, None) = (&mut route, scope, &cwd) {
            cwd = Some(shield_from_project(program, places));
        }
        Ok(Self {
            route,
            cwd: cwd.unwrap_or(base.clone()),
            start_timeout: reader.time("startupTimeout", "MCP_TIMEOUT")?.unwrap_or(START_TIMEOUT),
            call_timeout: reader.time("timeout", "MCP_TOOL_TIMEOUT")?.unwrap_or(CALL_TIMEOUT),
            secrets: reader.variables.secrets.into_iter().collect(),
        })
    }

    /// Arguments, paths and queries often hold keys, so they are left out.
    pub fn summary(&self) -> String {
        match &self.route {
            Route::Stdio(program) => {
                format!("stdio {}", program.command)
            }
            Route::Remote(address) => {
                let transport = if address.is_sse { "sse" } else { "http" };
                format!("{transport} {}", address.url.origin().ascii_serialization())
            }
        }
    }
}

impl Address {
    /// Adds the headers that `headers_helper` printed, and returns the secrets among them.
    pub fn add_printed(headers: &mut HeaderMap, printed: &[u8]) -> Result<Vec<Secret>> {
        let printed: serde_json::Map<String, Value> =
            serde_json::from_slice(printed).ok().context("it did not print a JSON object")?;
        let mut secrets = Vec::new();
        for (name, value) in &printed {
            let value = scalar(value).context("it printed a header that is not a string")?;
            add_header(headers, name, &value)?;
            secrets.extend(secrets_in(name, &value));
        }
        Ok(secrets)
    }
}

struct Reader<'a> {
    entry: &'a Value,
    config: &'a Config,
    variables: Variables<'a>,
}

impl<'a> Reader<'a> {
    fn route(&mut self) -> Result<Route> {
        let written = self.text(&["transport", "type", "client_type"])?.unwrap_or_default();
        let is_sse = match written.to_lowercase().replace(['-', '_'], "").as_str() {
            "" if self.find(&["command"]).is_some() => return self.program().map(Route::Stdio),
            "stdio" => return self.program().map(Route::Stdio),
            "" | "http" | "streamablehttp" => false,
            "sse" => true,
            _ => bail!("\"{}\" is no transport; use stdio, http or sse", text::head(&written, 40)),
        };
        let url = self.text(&["url", "server_path", "serverUrl"])?;
        let needs = if written.is_empty() { "a \"command\" or a \"url\"" } else { "a \"url\"" };
        let url = url.with_context(|| format!("its entry needs {needs}"))?;
        Ok(Route::Remote(self.address(&url, is_sse)?.into()))
    }

    fn program(&mut self) -> Result<Program> {
        let command = self.text(&["command"])?.context("its entry needs a \"command\"")?;
        let is_whole_line =
            command.split_once(' ').is_some_and(|(first, _)| !first.contains(['/', '\\']));
        ensure!(!is_whole_line, "\"command\" is the program alone; put the arguments in \"args\"");
        let written = match self.find(&["args"]) {
            Some((_, list)) => list.as_array().context("\"args\" must be a list")?.as_slice(),
            None => &[],
        };
        let arguments = written.iter().map(|argument| self.expanded("args", argument));
        let arguments: Vec<_> = arguments.collect::<Result<_>>()?;
        let mut flag = "";
        for argument in &arguments {
            let inline = argument.split_once('=').filter(|_| argument.starts_with('-'));
            let (name, value) = inline.unwrap_or((flag, argument));
            self.variables.secrets.extend(secrets_in(name, value));
            flag = if argument.starts_with('-') && inline.is_none() { argument } else { "" };
        }
        Ok(Program { arguments, command: self.with_home(command), environment: self.pairs("env")? })
    }

    fn address(&mut self, url: &str, is_sse: bool) -> Result<Address> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("\"url\" must be an address that starts with https:// or http://")?;
        for (name, value) in url.query_pairs() {
            self.variables.secrets.extend(secrets_in(&name, &value));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in [self.pairs("auth_headers")?, self.pairs("headers")?].concat() {
            add_header(&mut headers, &name, &value)?;
        }
        // The shell expands the helper's variables, which keeps their values from being code.
        let headers_helper = self.entry["headersHelper"].as_str().map(String::from);
        Ok(Address { url, is_sse, headers, headers_helper, oauth: self.oauth()? })
    }

    fn oauth(&mut self) -> Result<OAuth> {
        let port = self.text(&["oauth/callbackPort"])?.map(|port| port.parse()).transpose();
        Ok(OAuth {
            client_id: self.text(&["oauth/clientId"])?,
            client_secret: self.text(&["oauth/clientSecret"])?.map(Secret::new),
            client_metadata_url: self.text(&["oauth/clientMetadataUrl"])?,
            callback_port: port.context("\"callbackPort\" must be a port number")?,
            scopes: self.text(&["oauth/scopes"])?,
            metadata_url: self.text(&["oauth/authServerMetadataUrl"])?,
        })
    }

    /// Milliseconds, as in Claude Code. Other tools write seconds, and nobody means under one.
    fn time(&mut self, key: &str, variable: &str) -> Result<Option<Duration>> {
        let own = self.text(&[key])?.map(|value| (key, value));
        let general = || Some((variable, self.config.environment.get(variable)?.to_owned()));
        let Some((name, written)) = own.or_else(general) else { return Ok(None) };
        let number = written.parse::<f64>().ok().filter(|number| *number > 0.0);
        let number = number.with_context(|| format!("\"{name}\" must be a number above 0"))?;
        let seconds = if number < 1000.0 { number } else { number / 1000.0 };
        Ok(Some(Duration::from_secs_f64(seconds.min(f64::from(u32::MAX)))))
    }

    fn find<'k>(&self, keys: &[&'k str]) -> Option<(&'k str, &'a Value)> {
        let mut found =
            keys.iter().filter_map(|k| Some((*k, self.entry.pointer(&format!("/{k}"))?)));
        found.find(|(_, value)| !value.is_null() && *value != "")
    }

    fn text(&mut self, keys: &[&str]) -> Result<Option<String>> {
        let Some((key, value)) = self.find(keys) else { return Ok(None) };
        Ok(Some(self.expanded(key, value)?.trim().into()))
    }

    fn pairs(&mut self, key: &str) -> Result<Vec<(String, String)>> {
        let Some((_, value)) = self.find(&[key]) else { return Ok(Vec::new()) };
        let pairs = value.as_object().with_context(|| format!("\"{key}\" must be an object"))?;
        let pair = |(name, value): (&String, &Value)| {
            let value = self.expanded(name, value)?;
            self.variables.secrets.extend(secrets_in(name, &value));
            Ok((name.clone(), value))
        };
        pairs.iter().filter(|(_, value)| !value.is_null()).map(pair).collect()
    }

    fn expanded(&mut self, key: &str, value: &Value) -> Result<String> {
        self.variables.expand(&scalar(value).with_context(|| format!("\"{key}\" takes a string"))?)
    }

    fn with_home(&self, path: String) -> String {
        if Path::new(&path).starts_with("~") {
            return self.config.places.resolve(&path).display().to_string();
        }
        path
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn add_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let name = HeaderName::try_from(name.trim()).context("a header's name is not valid")?;
    let mut value = HeaderValue::try_from(value.trim())
        .with_context(|| format!("the header {name} holds a line break or a control character"))?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(())
}
