//! Going from one conversation to another.

use std::sync::Arc;

use anyhow::{Result, ensure};
use ratatui::style::Stylize;

use super::chooser::{Chooser, Item};
use super::layout::wrap;
use super::question::Asker;
use super::status::{self, Location, age, from_home};
use super::transcript::Transcript;
use super::{Repl, commands, modal, welcome};
use crate::config::Config;
use crate::prompt::RULES_FILES;
use crate::session::{Attendance, Options, Session, Start};
use crate::store::{self, Summary};
use crate::text::{one_line, some_of};

impl Repl {
    pub(super) fn welcome(&mut self) {
        let root = &self.config.places.project_root;
        let is_remote = self.config.is_remote();
        let has_rules = is_remote || RULES_FILES.iter().any(|name| root.join(name).exists());
        let provider = match self.config.endpoint() {
            Ok(endpoint) if !is_remote => status::provider(&endpoint),
            _ => "remote".into(),
        };
        let model = format!("{} ({provider})", self.status.model);
        let panel = welcome::panel(&model, &self.location.folder, has_rules, self.terminal.columns);
        self.transcript.block(panel);
    }

    /// Shows where the session that was just opened left off.
    pub(super) fn catch_up(&mut self) {
        let earlier = std::mem::take(&mut self.session.earlier_messages);
        self.is_saved = !earlier.is_empty();
        self.transcript.replay(&earlier);
        if let Some(question) = self.session.pending.take() {
            self.ask(Asker::Earlier, question, None);
        }
    }

    pub(super) async fn start_afresh(&mut self) -> Result<()> {
        let old = self.is_saved.then(|| self.session.id.clone());
        self.switch(Start::New, false).await?;
        self.terminal.clear_screen()?;
        self.transcript = Transcript::new(self.terminal.columns, self.transcript.is_verbose);
        self.welcome();
        if let Some(id) = old {
            self.transcript
                .inform(&format!("This is a new conversation. /resume {id} brings back the last."));
        }
        self.name_stopped_work();
        self.catch_up();
        Ok(())
    }

    pub(super) async fn fork(&mut self) -> Result<()> {
        ensure!(self.is_saved, "there is nothing to fork yet");
        let original = self.session.id.clone();
        self.switch(Start::Resume(original.clone()), true).await?;
        self.transcript
            .inform(&format!("This is now a copy. /resume {original} goes back to the original."));
        self.name_stopped_work();
        Ok(())
    }

    pub(super) async fn resume(&mut self, prefix: &str) -> Result<()> {
        let id = match prefix {
            "" => self.pick_conversation().await?,
            _ => Some(store::reachable(&self.config)?.find(prefix).await?),
        };
        let Some(id) = id else { return Ok(()) };
        if id == self.session.id {
            self.transcript.inform("That is this conversation.");
            return Ok(());
        }
        self.switch(Start::Resume(id.clone()), false).await?;
        self.transcript.inform(&format!("Resumed {id}."));
        self.name_stopped_work();
        self.catch_up();
        Ok(())
    }

    /// What ran beside the conversation that was left. A server's goes on without us.
    pub(super) fn name_stopped_work(&mut self) {
        let labels =
            Vec::from_iter(self.background.drain(..).map(|task| one_line(&task.label, 60)));
        if !labels.is_empty() && !self.config.is_remote() {
            self.transcript.inform(&format!("Stopped in the background: {}", some_of(&labels, 4)));
        }
    }

    /// This project's come first.
    async fn pick_conversation(&mut self) -> Result<Option<String>> {
        let (store, places) = (store::reachable(&self.config)?, &self.config.places);
        let mut all = store.list().await?;
        ensure!(!all.is_empty(), "there are no conversations yet");
        let is_elsewhere = |summary: &Summary| *summary.header.project != places.project_root;
        all.sort_by_key(is_elsewhere);
        let item = |summary: &Summary| {
            let (header, age) = (&summary.header, age(summary.updated_at));
            let note = match header.id == self.session.id {
                true => "this one".into(),
                false if is_elsewhere(summary) => from_home(header.project.as_ref(), places),
                false => String::new(),
            };
            Item::new(
                one_line(&header.title, 200),
                format!("{age:8}  {}  {note}", header.id).trim_end(),
            )
        };
        let chooser = Chooser::new("Resume which conversation?", all.iter().map(item).collect());
        let preview = async |at: usize, columns| match store.read(&all[at].header.id).await {
            Ok(stored) => {
                let mut transcript = Transcript::new(columns, false);
                transcript.replay(&Vec::from_iter(stored.standing_messages().into_iter().cloned()));
                transcript.rows
            }
            Err(error) => wrap(format!("{error:#}").red(), columns),
        };
        self.terminal.print(self.transcript.rows.drain(..));
        let chosen = modal::pick(&mut self.terminal, chooser, preview).await?;
        Ok(chosen.map(|at| all[at].header.id.clone()))
    }

    /// The old session is closed only once the new one is open.
    async fn switch(&mut self, start: Start, fork: bool) -> Result<()> {
        let mut overrides = self.overrides.clone();
        overrides.settings.insert("model".into(), self.status.model.clone().into());
        overrides.settings.insert("mode".into(), self.status.mode.name().into());
        if let Some(thinking) = &self.status.thinking {
            overrides.settings.insert("thinking".into(), thinking.as_str().into());
        }
        let Config { places, environment, .. } = &*self.config;
        let config = Arc::new(Config::load(places.clone(), environment.clone(), &overrides)?);
        let extra_rail = Some(crate::auto_harness::slash_command as _);
        let options = Options { start, fork, extra_rail, ..Options::new(Attendance::Present) };
        let session = Session::reach(config.clone(), options).await?;
        self.composer.commands = commands::table(&session.actions);
        (self.config, self.status) = (config, session.status.clone());
        self.location = Location::of(&session, &self.config.places);
        self.drop_questions();
        self.flush();
        std::mem::replace(&mut self.session, session).close().await;
        Ok(())
    }
}
