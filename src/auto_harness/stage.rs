//! The sessions that do a run's work: ordinary ones, in a worktree, with nobody to ask.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::budget::{ASSUMED_PRICES, Purse};
use super::prompts;
use super::run::Run;
use super::worktree::Worktree;
use crate::agent::{Call, NextModel, NextTool, Output, Rail, Turn};
use crate::config::{Config, Places};
use crate::llm::Completion;
use crate::os::HAS_EXEC;
use crate::os::sandbox::Access;
use crate::permission::Rules;
use crate::protocol::{Action, Command, Event, Level, Outcome, Stop, StopReason, UserMessage};
use crate::rails::verify::Check;
use crate::session::{Attendance, Options, Session, Start};
use crate::store;

const RUN_COMMANDS: &str = "run-commands";

/// What sets one stage's session apart.
#[derive(Default)]
pub struct Role {
    pub steps: Option<u32>,
    pub schema: Option<Value>,
    pub conversation: Option<String>,
    pub has_network: bool,
}

impl Role {
    pub fn of(steps: u32) -> Self {
        Self { steps: Some(steps), ..Self::default() }
    }
}

/// Meters a session, sets its commands' variables, and runs the commands that no model asks for.
struct StageRail {
    purse: Arc<Purse>,
    worktree: Worktree,
    import_hook: PathBuf,
    exports: String,
    /// Those are meant for the sandbox: `PATH` leads into the worktree.
    has_sandbox: bool,
    commands: Vec<String>,
    results: Mutex<Vec<Check>>,
}

impl StageRail {
    /// The argument that holds what `call` runs, and a value for it that sets the variables first.
    fn with_exports(&self, call: &Call<'_>) -> Option<(&'static str, String)> {
        let (exports, text) = (&self.exports, |name: &str| call.arguments[name].as_str());
        match &*call.name {
            _ if call.grant.sandbox.is_some() != self.has_sandbox => None,
            "bash" if !matches!(text("shell_type"), Some("powershell" | "cmd")) => {
                Some(("command", format!("{exports}{}", text("command")?)))
            }
            "code" if HAS_EXEC && matches!(text("language"), None | Some("python")) => {
                // The tool starts the system's Python, which hands over. It can read this JSON.
                let script = format!("{exports}exec \"$AUTO_HARNESS_PYTHON\" -c \"$0\"");
                let arguments = json!(["sh", "-c", script, text("code")?]);
                Some(("code", format!("import os; os.execvp('sh', {arguments})")))
            }
            _ => None,
        }
    }
}

#[async_trait]
impl Rail for StageRail {
    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        self.purse.check()?;
        let completion = next.run(turn).await?;
        let prices = turn.agent.model().prices();
        self.purse.charge(&turn.agent.request(), &completion, prices);
        if completion.usage.cost_usd.is_none() && prices.is_none() {
            turn.agent.warn(format!(
                "the model's prices are unknown, so the cost limit counts {ASSUMED_PRICES} \
                 tokens; set \"prices\" in the settings"
            ));
        }
        Ok(completion)
    }

    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        if let Some(policy) = &mut call.grant.sandbox {
            self.worktree.shield_checkout(policy);
            policy.set(&self.import_hook, Access::Read);
        }
        let Some((name, value)) = self.with_exports(call) else {
            return next.run(call).await;
        };
        let original = std::mem::replace(&mut call.arguments[name], value.into());
        let output = next.run(call).await;
        call.arguments[name] = original;
        output
    }

    fn actions(&self) -> Vec<Action> {
        vec![Action::new(RUN_COMMANDS, "", "")]
    }

    async fn act(&self, turn: &Turn, _: &str, _: &str) -> Result<Option<UserMessage>> {
        for command in &self.commands {
            let check = Check::run(turn, command).await?;
            self.results.lock().push(check);
        }
        Ok(None)
    }
}

impl Run {
    pub async fn open(&self, worktree: &Worktree, role: Role) -> Result<Session> {
        Ok(self.open_with(worktree, role, Vec::new()).await?.0)
    }

    async fn open_with(
        &self,
        worktree: &Worktree,
        role: Role,
        commands: Vec<String>,
    ) -> Result<(Session, Arc<StageRail>)> {
        let config = self.config_for(worktree, &role)?;
        let import_hook = worktree.write_import_hook()?;
        let rail = Arc::new(StageRail {
            purse: self.purse.clone(),
            worktree: worktree.clone(),
            exports: self.state.toolchain.exports(&config, &import_hook),
            import_hook,
            has_sandbox: self.repository.git.has_sandbox(),
            commands,
            results: Mutex::default(),
        });
        let options = Options {
            start: role.conversation.map_or(Start::New, Start::Resume),
            output_schema: role.schema,
            own_rail: Some(rail.clone()),
            offers_undo: false,
            offers_mcp: rail.commands.is_empty(),
            endpoint: Some(self.endpoint.clone()),
            ..Options::new(Attendance::Absent)
        };
        Ok((Box::pin(Session::open(Arc::new(config), options)).await?, rail))
    }

    /// The user's settings, less those that the run keeps to itself or that would reach outside.
    fn config_for(&self, worktree: &Worktree, role: &Role) -> Result<Config> {
        let (config, top) = (&self.host.config, &self.repository.top);
        let checkout =
            Places { project_root: top.join(&self.state.folder), ..config.places.clone() };
        let deny = Rules::parse(&self.state.terms.deny, &checkout).context("in \"deny\"")?;
        let mut flags = json!({
            "mode": if self.repository.git.has_sandbox() { "auto" } else { "full" },
            "deny": deny.covering_copy(top, &worktree.top),
            "maxIterations": role.steps,
            "addDirs": null, "verify": null, "maxCost": null, "maxTime": null,
        });
        // Its path may start from the user's working directory.
        if let Some(file) = store::configured(config)?.database_file() {
            flags["databaseUrl"] = format!("sqlite:///{}", file.display()).into();
        }

        if role.has_network {
            flags["network"] = true.into();
        }
        let flags = flags.as_object().cloned().unwrap_or_default();
        Ok(config.moved_to(worktree.places(&self.state.folder), flags))
    }

    /// One turn. It fails unless the model has finished, or has met a limit that a next turn lifts.
    pub async fn converse(
        &mut self,
        session: &mut Session,
        prompt: UserMessage,
    ) -> Result<Outcome> {
        self.check_limits()?;
        let outcome = self.follow(session, Command::Prompt(prompt)).await?;
        self.denied.extend(outcome.denied.iter().cloned());
        Ok(outcome)
    }

    /// The answer of a conversation that is there only to give one.
    pub async fn ask(&mut self, worktree: &Worktree, role: Role, prompt: String) -> Result<String> {
        let mut session = self.open(worktree, role).await?;
        let mut outcome = self.converse(&mut session, UserMessage::from_person(prompt)).await;
        if outcome.as_ref().is_ok_and(|outcome| outcome.error.is_some()) {
            let prompt = UserMessage::from_program(prompts::CONCLUDE);
            outcome = self.converse(&mut session, prompt).await;
        }
        session.close().await;
        match outcome? {
            Outcome { error: Some(error), stop_reason, .. } => bail!(Stop::new(stop_reason, error)),
            outcome => Ok(outcome.answer),
        }
    }

    /// Runs them as `--verify` runs its checks. The session is a new one, so that no server that
    /// the model has started can answer them.
    pub async fn run_commands(
        &mut self,
        worktree: &Worktree,
        role: Role,
        commands: Vec<String>,
    ) -> Result<Vec<Check>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let (mut session, rail) = self.open_with(worktree, role, commands).await?;
        let job = Command::action(RUN_COMMANDS);
        let outcome = self.follow(&mut session, job).await;
        session.close().await;
        outcome.map(|_| std::mem::take(&mut *rail.results.lock()))
    }

    async fn follow(&mut self, session: &mut Session, job: Command) -> Result<Outcome> {
        let (mut stopped, mut stop) = (pin!(self.stopped()), None);
        session.send(job);
        let outcome = loop {
            tokio::select! {
                biased;
                reason = &mut stopped, if stop.is_none() => {
                    stop = Some(reason);
                    session.send(Command::Abort);
                }
                event = session.events.recv() => match event.context("a stage ended unexpectedly")? {
                    Event::Done(outcome) => break *outcome,
                    event => self.pass_on(event)?,
                },
            }
        };
        if let Some(index) = self.current {
            let (receipt, turn) = (&mut self.task(index).receipt, outcome.receipt.iter());
            receipt.commands.extend(turn.flat_map(|receipt| receipt.commands.clone()));
            receipt.denied.extend(outcome.denied.iter().cloned());
        }
        if let Some(stop) = stop {
            bail!(stop);
        }
        let Outcome { stop_reason, error, .. } = &outcome;
        use StopReason::{Done, Loop, MaxIterations, MaxTokens};
        ensure!(
            matches!(stop_reason, Done | Loop | MaxIterations | MaxTokens),
            Stop::new(*stop_reason, error.clone().unwrap_or_default())
        );
        Ok(outcome)
    }

    /// The front end sees what a stage does. What it says is for the next stage, or the report.
    fn pass_on(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Notice { level: Level::Warning, text } => self.warn(text),
            // One follows each request, so that a kill loses count of no money.
            Event::Status(_) => self.save()?,
            Event::Text(_) | Event::Reasoning(_) | Event::Todos(_) | Event::Actions(_) => {}
            event => (self.host.show)(event),
        }
        Ok(())
    }
}
