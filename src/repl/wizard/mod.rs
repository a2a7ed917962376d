//! The first start: finds a provider, a key and a model that work, and saves them.

mod saving;

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use crossterm::event::KeyCode;
use futures_util::future::join_all;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::chooser::{Chooser, Chosen, Item};
use super::layout::{Row, hang, wrap};
use super::modal;
use super::status::from_home;
use super::terminal::{Input, Live, Terminal, control};
use crate::config::{Config, PRESETS, Preset, Source};
use crate::llm::{Client, Failure, FailureKind, Request};
use crate::net::Http;
use crate::protocol::{Message, Stop, StopReason, UserMessage};
use crate::text::counted;

const LOCAL_PATIENCE: Duration = Duration::from_millis(700);

/// The settings that the wizard gathers. Empty is unset.
#[derive(Clone, Default)]
struct Plan {
    provider: String,
    base: String,
    key: String,
    /// Where the key is from. Such a key stays there, and is not copied into the file.
    key_variable: Option<&'static str>,
    needs_no_key: bool,
    model: String,
}

struct Wizard<'a> {
    terminal: &'a mut Terminal,
    config: &'a Config,
    http: Http,
}

pub async fn run(terminal: &mut Terminal, config: &Config) -> Result<()> {
    let mut wizard = Wizard { terminal, config, http: Http::default() };
    wizard.terminal.print([Row::from("Choose a model to work with.".bold())]);
    let mut plan = wizard.choose_provider().await?;
    loop {
        let Err(error) = wizard.complete(&mut plan).await else { break };
        if error.is::<Stop>() {
            return Err(error);
        }
        wizard.say("✗ ".red(), &format!("{error:#}"));
        let ways = ["Enter another key", "Choose another model", "Start again", "Save it anyway"];
        let ways = &ways[..ways.len() - usize::from(plan.model.is_empty())];
        let items = ways.iter().map(|way| Item::new(*way, "")).collect();
        match wizard.choose(Chooser::new("What now?", items)).await? {
            Chosen::Items(way) if way == [0] => {
                plan = Plan { provider: plan.provider, base: plan.base, ..Plan::default() };
            }
            Chosen::Items(way) if way == [1] => {}
            Chosen::Items(way) if way == [2] => plan = wizard.choose_provider().await?,
            _ => break,
        }
    }
    wizard.save(&plan)
}

impl Wizard<'_> {
    /// What is ready to use comes first.
    async fn choose_provider(&mut self) -> Result<Plan> {
        let models = join_all(PRESETS.iter().map(|preset| self.models_if_running(preset))).await;
        let mut offers = Vec::new();
        for (preset, models) in PRESETS.iter().zip(models) {
            let plan = self.plan_for(preset);
            let found = match (models, plan.key_variable) {
                (Some(count), _) => Some(format!("running here, {}", counted(count, "model"))),
                (None, Some(variable)) => Some(format!("key found in {variable}")),
                (None, None) => None,
            };
            offers.push((found, plan));
        }
        offers.sort_by_key(|(found, _)| found.is_none());
        let item = |(found, plan): &(Option<String>, Plan)| {
            Item::new(&plan.provider, found.as_ref().unwrap_or(&plan.base))
        };
        let mut items: Vec<_> = offers.iter().map(item).collect();
        items.push(Item::new("Another", "any OpenAI-compatible address"));
        let chosen = match self.choose(Chooser::new("Which provider?", items)).await? {
            Chosen::Items(chosen) => chosen.first().and_then(|at| offers.get(*at)),
            _ => None,
        };
        let other = || Plan { provider: PRESETS[0].name.into(), ..Plan::default() };
        let mut plan = chosen.map_or_else(other, |(_, plan)| plan.clone());
        while plan.base.is_empty() {
            plan.base = self.ask("Its address, like https://example.com/v1", false).await?;
        }
        self.say("✓ ".green(), chosen.map_or(&plan.base, |_| &plan.provider));
        Ok(plan)
    }

    fn plan_for(&self, preset: &'static Preset) -> Plan {
        let environment = &self.config.environment;
        let base = environment.get(&preset.key_variable.replace("_API_KEY", "_BASE_URL"));
        let key = environment.get(preset.key_variable);
        Plan {
            provider: preset.name.into(),
            base: base.unwrap_or(preset.base).into(),
            key: key.unwrap_or_default().into(),
            key_variable: key.map(|_| preset.key_variable),
            needs_no_key: preset.is_local,
            model: String::new(),
        }
    }

    /// No key goes with this: anything may be listening on that port.
    async fn models_if_running(&self, preset: &'static Preset) -> Option<usize> {
        let plan = preset.is_local.then(|| Plan { key: String::new(), ..self.plan_for(preset) })?;
        let client = self.client(&plan).ok()?;
        Some(tokio::time::timeout(LOCAL_PATIENCE, client.models()).await.ok()?.ok()?.len())
    }

    /// Asks for what is missing, and tries the result.
    async fn complete(&mut self, plan: &mut Plan) -> Result<()> {
        if plan.key.is_empty() && !plan.needs_no_key {
            plan.key =
                self.ask("The API key (hidden; leave it empty if none is needed)", true).await?;
            plan.needs_no_key = plan.key.is_empty();
        }
        plan.model = self.choose_model(plan).await?;
        let request = Request {
            system: "Answer in one word.".into(),
            messages: vec![Message::User(UserMessage::from_person("Say OK.")).into()].into(),
            ..Request::default()
        };
        let (client, activity) = (self.client(plan)?, format!("Trying {}…", plan.model));
        self.wait(&activity, client.complete(&request, &mut drop))
            .await?
            .map_err(|e| anyhow!(e))?;
        self.say("✓ ".green(), &format!("{} answers", plan.model));
        Ok(())
    }

    async fn choose_model(&mut self, plan: &Plan) -> Result<String> {
        let client = self.client(plan)?;
        let usual = client.endpoint().preset.model;
        let mut names: Vec<_> = match self.wait("Asking for its models…", client.models()).await?
        {
            Ok(models) => models.into_iter().map(|model| model.id).collect(),
            Err(error) if error.downcast_ref().is_some_and(is_about_the_key) => return Err(error),
            Err(error) => {
                self.say("! ".yellow(), &format!("It lists no models: {error:#}"));
                Vec::from_iter((!usual.is_empty()).then(|| usual.to_owned()))
            }
        };
        names.sort_by_key(|name| name != usual);
        loop {
            let items = names.iter().map(|name| Item::new(name, "")).collect();
            match self.choose(Chooser::new("Which model?", items).or_text()).await? {
                Chosen::Items(chosen) => return Ok(names.swap_remove(chosen[0])),
                Chosen::Text(name) if !name.is_empty() => return Ok(name),
                _ => {}
            }
        }
    }

    /// Nothing that the settings hold for another endpoint is sent to this one.
    fn client(&self, plan: &Plan) -> Result<Client> {
        let key = if plan.key.is_empty() { "none" } else { &plan.key };
        let chosen = [
            ("provider", &*plan.provider),
            ("apiBase", &plan.base),
            ("apiKey", key),
            ("model", &plan.model),
        ];
        let mut endpoint = self.config.endpoint_with(&chosen)?;
        endpoint.key.take_if(|_| plan.key.is_empty());
        let source = plan.key_variable.map_or(Source::Answer, |name| Source::Variable(name.into()));
        endpoint.key_source = endpoint.key.is_some().then_some(source);
        endpoint.max_retries = 0;
        if !self.config.endpoint().is_ok_and(|current| current.base == endpoint.base) {
            endpoint.headers.clear();
        }
        Ok(Client::new(endpoint, self.http.clone()))
    }

    fn save(&mut self, plan: &Plan) -> Result<()> {
        let (places, settings) = (&self.config.places, &self.config.settings);
        let is_local = self.client(plan)?.endpoint().is_local();
        let key = match plan.key_variable {
            Some(_) => "",
            None if plan.key.is_empty() && !is_local => "none",
            None => &plan.key,
        };
        let chosen = [
            ("provider", &*plan.provider),
            ("apiBase", &plan.base),
            ("apiKey", key),
            ("model", &plan.model),
        ];
        let file = places.settings_file();
        let profile = saving::save(&file, &chosen)?;
        self.say(
            "✓ ".green(),
            &format!("Saved in {}; `agent setup` changes it", from_home(&file, places)),
        );
        if let Some(variable) = plan.key_variable {
            self.say("  ".into(), &format!("The key stays in {variable}."));
        }
        if let Some(profile) = profile {
            self.say("  ".into(), &format!("The endpoint from before is now --profile {profile}."));
        }
        for (name, _) in chosen {
            if let Some(source) =
                settings.source(name).filter(|s| **s != Source::File(file.clone()))
            {
                self.say(
                    "! ".yellow(),
                    &format!("\"{name}\" from {source} overrides the saved one."),
                );
            }
        }
        self.terminal.print([Row::default()]);
        Ok(())
    }

    async fn choose(&mut self, chooser: Chooser) -> Result<Chosen> {
        match modal::choose(self.terminal, chooser).await? {
            Chosen::Nothing => bail!(cancelled()),
            chosen => Ok(chosen),
        }
    }

    async fn ask(&mut self, title: &str, is_secret: bool) -> Result<String> {
        let mut chooser = Chooser::new(title, Vec::new()).or_text();
        chooser.hides_text = is_secret;
        Ok(if let Chosen::Text(text) = self.choose(chooser).await? { text } else { String::new() })
    }

    async fn wait<T>(&mut self, activity: &str, work: impl Future<Output = T>) -> Result<T> {
        let rows = wrap(format!("{activity} Esc cancels").dim(), self.terminal.columns);
        self.terminal.paint(Live { rows, caret: (0, 0) })?;
        let cancel = async {
            loop {
                match self.terminal.next().await {
                    Input::Key(key) if key.code == KeyCode::Esc || control(&key) == Some('c') => {
                        break;
                    }
                    Input::Stop => break,
                    _ => {}
                }
            }
        };
        tokio::select! {
            done = work => Ok(done),
            () = cancel => bail!(cancelled()),
        }
    }

    fn say(&mut self, mark: Span<'static>, text: &str) {
        self.terminal.print(hang(mark, Span::raw(text), self.terminal.columns));
    }
}

fn is_about_the_key(failure: &Failure) -> bool {
    failure.kind == FailureKind::Key
}

fn cancelled() -> Stop {
    Stop::new(StopReason::Interrupted, "nothing was saved; `agent setup` asks again")
}
