//! Opening and listing sessions, each with the settings of the folder that the editor names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::rpc::{Code, Request};
use crate::config::{Config, Environment, Overrides, Places};
use crate::session::{Options, Session, Start};
use crate::store::{self, Summary};

const PAGE: usize = 50;

/// What the command line says of every session.
pub struct Launch {
    pub places: Places,
    pub environment: Environment,
    pub overrides: Overrides,
    pub options: Options,
}

pub struct Opened {
    /// As the editor knows it.
    pub id: String,
    pub session: Session,
    pub config: Arc<Config>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    session_id: Option<String>,
    cwd: PathBuf,
    additional_directories: Option<Vec<String>>,
    /// A list, but Lua may write an empty one as `{}`.
    #[serde(default)]
    mcp_servers: Value,
}

#[derive(Deserialize)]
struct Listing {
    cwd: Option<PathBuf>,
    cursor: Option<String>,
}

impl Launch {
    pub(super) fn check_key(&self) -> Result<()> {
        self.config(&self.places.cwd, &self.overrides)?.endpoint().map(drop)
    }

    /// The files are read afresh, so that a key or a trust given meanwhile needs no restart.
    fn config(&self, cwd: &Path, overrides: &Overrides) -> Result<Config> {
        let cause = || format!("cwd must be the absolute path of a folder, and {cwd:?} is not");
        ensure!(cwd.is_absolute() && cwd.is_dir(), Code::BadParams.because(cause()));
        let places = Places::new(self.places.home.clone(), cwd)?;
        Config::load(places, self.environment.clone(), overrides)
    }

    pub(super) async fn open(&self, request: &Request) -> Result<Opened> {
        let Opening { session_id, cwd, additional_directories, mcp_servers } = request.params()?;
        let mut overrides = self.overrides.clone();
        for folder in additional_directories.into_iter().flatten() {
            let folders = overrides.settings.entry("addDirs").or_insert(json!([]));
            folders.as_array_mut().into_iter().for_each(|all| all.push(json!(folder)));
        }
        let mut config = self.config(&cwd, &overrides)?;
        let servers = mcp_servers.as_array().into_iter().flatten().cloned();
        config.editor_servers = servers.map(server_entry).collect();
        let earlier = (request.method != "session/new").then(|| session_id.unwrap_or_default());
        let start = earlier.clone().map_or(Start::New, Start::Resume);
        let config = Arc::new(config);
        let session =
            Session::open(config.clone(), Options { start, ..self.options.clone() }).await?;
        Ok(Opened { id: earlier.unwrap_or_else(|| session.id.clone()), session, config })
    }

    /// A conversation belongs to a project, so any folder of that project finds it.
    pub(super) async fn list(&self, request: &Request) -> Result<Value> {
        let Listing { cwd, cursor } = request.params()?;
        let start = cursor.map_or(Ok(0), |cursor| cursor.parse::<usize>());
        let start = start.map_err(|_| Code::BadParams.because("this cursor is not one of ours"))?;
        let config = self.config(cwd.as_ref().unwrap_or(&self.places.cwd), &self.overrides)?;
        let mut all = store::configured(&config)?.list().await?;
        all.retain(|summary| match (&cwd, Path::new(&summary.header.project)) {
            (Some(_), project) => project == config.places.project_root,
            (None, project) => project.is_absolute(),
        });
        let described = |Summary { header, updated_at }: &Summary| {
            let cwd = cwd.as_deref().unwrap_or(header.project.as_ref());
            let (id, title) = (&header.id, &header.title);
            json!({"sessionId": id, "cwd": cwd, "title": title, "updatedAt": updated_at})
        };
        let page: Vec<_> = all.iter().skip(start).take(PAGE).map(described).collect();
        let next = Some(start.saturating_add(PAGE)).filter(|next| *next < all.len());
        Ok(json!({"sessions": page, "nextCursor": next.map(|next| next.to_string())}))
    }
}

/// The server's name, and its entry as `mcp.json` would have it.
fn server_entry(mut server: Value) -> (String, Value) {
    for list in ["env", "headers"] {
        if let Some(list) = server.get_mut(list).filter(|list| list.is_array()) {
            let pairs = list.as_array().into_iter().flatten();
            let pair = |it: &Value| Some((it["name"].as_str()?.to_owned(), it["value"].clone()));
            *list = pairs.filter_map(pair).collect::<Map<_, _>>().into();
        }
    }
    (server["name"].as_str().unwrap_or("editor").into(), server)
}
