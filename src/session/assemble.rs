//! Puts a model, tools and rails together into an agent.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::{Options, features};
use crate::agent::{Agent, Attendance, History, Link, Rail, Toolbox};
use crate::config::{Config, Places};
use crate::llm::Client;
use crate::mcp::Means;
use crate::net::Http;
use crate::os::process::Launcher;
use crate::os::shell::Shell;
use crate::protocol::{Event, Level, Mode};
use crate::rails::iterations::{self, IterationLimit};
use crate::rails::journal::Journaling;
use crate::rails::masking::Masking;
use crate::rails::tokens::TokenTracking;
use crate::rails::tool_tracking::ToolTracking;
use crate::store::{self, Store};
use crate::tools::shell::Jobs;
use crate::{prompt, tools};

/// What features draw on, and what they add to.
pub struct Parts {
    pub config: Arc<Config>,
    pub places: Arc<Places>,
    pub options: Options,
    pub session_id: String,
    pub link: Arc<Link>,
    pub http: Http,
    pub store: Arc<dyn Store>,
    pub launcher: Launcher,
    pub shell: Shell,
    pub jobs: Arc<Jobs>,

    /// Outermost first.
    pub rails: Vec<Arc<dyn Rail>>,
    pub tools: Toolbox,
    /// Sections of the system prompt.
    pub prompt: Vec<String>,
    pub warnings: Vec<String>,
}

impl Parts {
    pub fn means(&self) -> Means {
        Means { http: self.http.clone(), launcher: self.launcher.clone() }
    }

    pub fn add_rail(&mut self, rail: impl Rail + 'static) {
        self.rails.push(Arc::new(rail));
    }
}

pub async fn agent(
    config: Arc<Config>,
    options: Options,
    events: UnboundedSender<Event>,
) -> Result<Arc<Agent>> {
    let (places, http) = (Arc::new(config.places.clone()), Http::default());
    let endpoint = options.endpoint.clone().map_or_else(|| config.endpoint(), Ok)?;
    let model = Client::new(endpoint, http.clone());
    let store = store::configured(&config)?;
    let opened = options.start.open(&*store, &places.project_root, options.fork).await?;
    let usual_mode = if options.attendance == Attendance::Present { Mode::Ask } else { Mode::Auto };
    let mode = config.settings.get("mode")?.unwrap_or(usual_mode);
    let (shell, secrets) = (Shell::find(), config.secrets()?);
    let launcher = Launcher::new(secrets.clone());
    let jobs = Arc::new(Jobs::new(launcher.clone(), &places, secrets.clone()));
    let files = Arc::new(tools::files::Files::new(places.clone()));
    let mut warnings = [config.warnings.clone(), opened.warnings].concat();
    let mut prompt = vec![prompt::instructions(&places, shell.name())];
    prompt.extend(config.settings.get("systemPrompt")?);
    prompt.extend(prompt::project_rules(&places, &mut warnings));
    let mut parts = Parts {
        link: Arc::new(Link::new(options.attendance, mode, events)),
        tools: tools::built_in(&places, &shell, &jobs, &files),
        rails: Vec::new(),
        session_id: opened.id,
        config,
        places,
        options,
        http,
        store,
        launcher,
        shell,
        jobs,
        prompt,
        warnings,
    };

    let project = parts.places.project_root.to_string_lossy().into();
    parts.add_rail(Journaling::new(parts.store.clone(), project, opened.journal));
    parts.add_rail(TokenTracking::default());
    parts.add_rail(ToolTracking);
    parts.add_rail(Masking(secrets));
    parts.add_rail(IterationLimit(iterations::limit_in(&parts.config.settings)?));
    parts.rails.push(parts.jobs.clone());
    parts.rails.push(files);
    features::install(&mut parts)?;
    Ok(finish(parts, model, opened.entries.into_iter().collect()))
}

fn finish(mut parts: Parts, model: Client, history: History) -> Arc<Agent> {
    let on_demand: Vec<_> = parts.tools.on_demand.iter().map(|tool| tool.name()).collect();
    parts.prompt.push(format!("More tools, to add with load_tools: {}.", on_demand.join(", ")));
    for text in parts.warnings {
        parts.link.emit(Event::Notice { level: Level::Warning, text });
    }
    Arc::new(Agent {
        session_id: parts.session_id,
        system: parts.prompt.join("\n\n").into(),
        tools: parts.tools,
        rails: parts.rails,
        link: parts.link,
        lineage: Vec::new(),
        model: Mutex::new(Arc::new(model)),
        history: Mutex::new(history),
    })
}
