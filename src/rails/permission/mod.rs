//! Judges each call's effects, asks where it must, and sets the terms on which the call runs.

mod commands;
pub mod matching;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;

use self::commands::Commands;
use crate::agent::{Agent, Call, Effect, NextTool, Output, Rail, Turn, TypedTool};
use crate::config::Config;
use crate::os::files::real_path;
use crate::os::process::Launcher;
use crate::permission::{Concern, Judge, Rule, Rules, SavedRules, Verdict, Zones, is_env_file};
use crate::protocol::{Action, Answer, Approval, Denial, Mode, Outcome, Question, UserMessage};
use crate::text;
use crate::tools::shell::{Jobs, JobsTool};

/// The key under which a conversation keeps whether the model was told that it is planning.
const PLANNING: &str = "planning";
const PLAN_BEGINS: &str = "[Plan mode: you can read and search, but change nothing. Investigate, \
    then present a plan and wait for the user.]";
const PLAN_ENDS: &str = "[Plan mode has ended: you may now make changes.]";

/// The key for the hosts that the user has let this conversation fetch from.
const HOSTS: &str = "approved_hosts";

pub struct Permissions {
    config: Arc<Config>,
    zones: Arc<Zones>,
    /// From flags and settings.
    given: Rules,
    /// Those and the saved ones.
    allow: Mutex<Arc<Rules>>,
    deny: Arc<Rules>,
    saved: SavedRules,
    commands: Commands,
    denied: Mutex<Vec<Denial>>,
}

impl Permissions {
    pub fn new(
        config: Arc<Config>,
        launcher: Launcher,
        jobs: Arc<Jobs>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let (settings, places) = (&config.settings, &config.places);
        let rules = |key| {
            Rules::parse(&settings.strings(key)?, places).with_context(|| format!("in \"{key}\""))
        };
        let zones = Arc::new(Zones::new(config.clone(), warnings)?);
        let network = settings.switch("network")?.unwrap_or(false);
        let given = rules("allow")?;
        let permissions = Self {
            allow: Mutex::new(Arc::new(given.clone())),
            given,
            deny: Arc::new(rules("deny")?),
            saved: SavedRules::of(places),
            commands: Commands::new(zones.clone(), launcher, jobs, network),
            denied: Mutex::default(),
            zones,
            config: config.clone(),
        };
        if let Err(error) = permissions.load_saved() {
            warnings.push(format!("ignoring the saved permissions: {error:#}"));
        }
        Ok(permissions)
    }

    fn load_saved(&self) -> Result<()> {
        let mut allow = self.given.clone();
        for rule in self.saved.load()? {
            allow.add(rule.parse()?, self.zones.places())?;
        }
        *self.allow.lock() = Arc::new(allow);
        Ok(())
    }

    /// The concerns of everything but a command.
    /// All but those about a command.
    fn concerns(&self, judge: &Judge<'_>, call: &Call<'_>, effects: &[Effect]) -> Vec<Concern> {
        let of_effects = effects.iter().filter_map(|effect| self.concern(judge, call, effect));
        judge.call(&call.name, &call.subject()).into_iter().chain(of_effects).collect()
    }

    fn concern(&self, judge: &Judge<'_>, call: &Call<'_>, effect: &Effect) -> Option<Concern> {
        match effect {
            Effect::Read(path) => judge.read(&call.name, path),
            Effect::Write(path) => judge.write(path),
            Effect::External { read_only, destructive } => {
                judge.external(&call.name, &call.subject(), *read_only, *destructive)
            }
            Effect::Reach { host, private } => {
                let is_approved =
                    approved_hosts(&call.turn.agent).contains(&(host.clone(), *private));
                let concern = judge.reach(&call.name, host, *private, self.commands.network);
                concern.filter(|concern| concern.is_final || !is_approved)
            }
            Effect::Commit(reason) => judge.commit(&call.name, &call.subject(), reason),
            Effect::Run { .. } | Effect::Delegate => None,
        }
    }

    /// Returns what to tell the model, if the call may not have these effects.
    async fn clear(
        &self,
        call: &Call<'_>,
        effects: &[Effect],
        concerns: Vec<Concern>,
    ) -> Result<Option<String>> {
        let Some(verdict) = Verdict::of(concerns) else { return Ok(None) };
        let refusal = self.settle(call, verdict).await?;
        for effect in effects.iter().filter(|_| refusal.is_none()) {
            if let Effect::Reach { host, private } = effect {
                let mut hosts = approved_hosts(&call.turn.agent);
                hosts.insert((host.clone(), *private));
                call.turn.agent.keep(HOSTS, hosts).await?;
            }
        }
        Ok(refusal)
    }

    async fn settle(&self, call: &Call<'_>, verdict: Verdict) -> Result<Option<String>> {
        let Verdict { reason, flags, .. } = &verdict;
        let answer = if verdict.is_final { None } else { Some(self.ask(call, &verdict).await?) };
        let agent = &call.turn.agent;
        let told = match &answer {
            Some(Answer::Yes) => return Ok(None),
            Some(Answer::Always) => {
                self.remember(&verdict.rules, agent);
                return Ok(None);
            }
            None => format!("Refused: {reason}. Do not try to get round this."),
            Some(Answer::Nobody) => format!(
                "Refused: {reason}, which needs approval, and nobody is there to ask. Do not try \
                 to get round this: do what you can without it, and say what is left."
            ),
            Some(Answer::No(message) | Answer::Text(message)) if !message.trim().is_empty() => {
                format!("The user refused this call, and said: {message}")
            }
            Some(_) => "The user refused this call. Do not try it another way.".into(),
        };
        let (tool, subject) = (call.name.clone(), call.subject());
        if matches!(answer, None | Some(Answer::Nobody)) {
            let fix = flags.as_ref().map(|flags| format!(". To allow it: {flags}"));
            let subject = text::one_line(&subject, 120);
            agent.warn(format!("refused {tool}({subject}): {reason}{}", fix.unwrap_or_default()));
        }
        let denial = Denial { tool, subject, reason: verdict.reason, allow_with: verdict.flags };
        self.denied.lock().push(denial);
        Ok(Some(told))
    }

    async fn ask(&self, call: &Call<'_>, verdict: &Verdict) -> Result<Answer> {
        let mut diff = call.tool()?.preview(call).await?;
        if let Some(diff) = &mut diff {
            diff.hunks = self.config.secrets()?.mask(&diff.hunks).into_owned();
        }
        let approval = Approval {
            tool: call.name.clone(),
            subject: call.subject(),
            reason: verdict.reason.clone(),
            diff,
            rules: verdict.rules.iter().map(Rule::to_string).collect(),
        };
        call.turn.ask(Question::Approval(approval)).await
    }

    fn remember(&self, rules: &[Rule], agent: &Agent) {
        if let Err(error) = self.saved.add(rules).and_then(|()| self.load_saved()) {
            agent.warn(format!("allowed this once, but could not save the rule: {error:#}"));
        }
    }

    /// Has a search below `root` pass over what the model could not read unasked.
    fn withhold(&self, call: &mut Call<'_>, effects: &[Effect], mode: Mode) {
        let [Effect::Read(root)] = effects else { return };
        let (zones, allow, deny) =
            (self.zones.clone(), self.allow.lock().clone(), self.deny.clone());
        let (tool, root, real_root) = (call.name.clone(), root.to_owned(), real_path(root));
        // The root itself has been judged, and a walk follows no links below it.
        let keeps_secrets =
            mode != Mode::Full && real_root.is_dir() && !zones.is_credential(&real_root);
        let holds_credentials = zones.has_credentials_below(&real_root);
        let has_denials = deny.iter().next().is_some();
        call.grant.withheld = Some(Arc::new(move |path| {
            let is_env = is_env_file(path);
            if !(is_env || holds_credentials || has_denials) {
                return false;
            }
            let real = real_root.join(path.strip_prefix(&root).unwrap_or(path));
            let judge = Judge { mode, zones: &zones, allow: &allow, deny: &deny };
            deny.on_reading(&tool, &real).is_some()
                || keeps_secrets && (is_env || zones.is_credential(&real)) && !judge.may_see(&real)
        }));
    }

    /// The system prompt must not change, so the mode is told in a message.
    async fn tell_mode(&self, agent: &Agent) -> Result<()> {
        let is_planning = agent.link.mode() == Mode::Plan;
        let was_told = agent.history().kept(PLANNING).unwrap_or(false);
        if is_planning != was_told && !agent.is_subagent() {
            agent.keep(PLANNING, is_planning).await?;
            let news = if is_planning { PLAN_BEGINS } else { PLAN_ENDS };
            agent.link.post(UserMessage::from_program(news));
        }
        Ok(())
    }
}

/// Each with whether it was approved as a private one.
fn approved_hosts(agent: &Agent) -> BTreeSet<(String, bool)> {
    agent.history().kept(HOSTS).unwrap_or_default()
}

#[async_trait]
impl Rail for Permissions {
    fn on_open(&self, agent: &Arc<Agent>) {
        report::warn_of_unknown_tools(self.given.iter().chain(self.deny.iter()), agent);
    }

    async fn before_turn(&self, turn: &Turn, _: Option<&mut UserMessage>) -> Result<()> {
        self.denied.lock().clear();
        self.commands.forget_env_files();
        self.tell_mode(&turn.agent).await
    }

    fn clears_early(&self, call: &mut Call<'_>) -> bool {
        let Ok(effects) = call.effects() else { return false };
        let (mode, allow) = (call.turn.agent.link.mode(), self.allow.lock().clone());
        let judge = Judge { mode, zones: &self.zones, allow: &allow, deny: &self.deny };
        self.withhold(call, &effects, mode);
        effects.iter().all(Effect::is_read_only) && self.concerns(&judge, call, &effects).is_empty()
    }

    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        let (effects, agent) = (call.effects()?, &call.turn.agent);
        self.tell_mode(agent).await?;
        let (mode, allow) = (agent.link.mode(), self.allow.lock().clone());
        let judge = Judge { mode, zones: &self.zones, allow: &allow, deny: &self.deny };
        let mut concerns = self.concerns(&judge, call, &effects);
        let mut run = effects.iter().find_map(|effect| self.commands.plan(&judge, call, effect));
        concerns.extend(run.iter_mut().flat_map(|run| run.terms.concerns.drain(..)));
        concerns.retain(|concern| concern.is_final || !call.grant.approved);
        concerns.extend(call.grant.doubt.clone().map(Concern::doubt));
        if let Some(refusal) = self.clear(call, &effects, concerns).await? {
            return Ok(Output::error(refusal));
        }
        self.withhold(call, &effects, mode);
        match run {
            Some(run) => self.commands.run(run, &judge, call, next).await,
            None if call.name == JobsTool::NAME => {
                let mut output = next.run(call).await?;
                self.commands.mask(&mut output, &judge, &self.zones.places().cwd, &[]);
                Ok(output)
            }
            None if effects.iter().all(|e| e.is_read_only() || *e == Effect::Delegate) => {
                next.run(call).await
            }
            None => self.commands.beside_jobs(call, next).await,
        }
    }

    async fn permit(&self, call: &Call<'_>, effect: &Effect) -> Result<()> {
        ensure!(!matches!(effect, Effect::Run { .. }), "a command must be declared in advance");
        let (mode, allow) = (call.turn.agent.link.mode(), self.allow.lock().clone());
        let judge = Judge { mode, zones: &self.zones, allow: &allow, deny: &self.deny };
        let concerns = self.concern(&judge, call, effect).into_iter().collect();
        match self.clear(call, std::slice::from_ref(effect), concerns).await? {
            Some(refusal) => bail!(refusal),
            None => Ok(()),
        }
    }

    async fn after_turn(&self, turn: &Turn, outcome: &mut Outcome) {
        outcome.denied = std::mem::take(&mut self.denied.lock());
        self.commands.check_on_jobs(&turn.agent);
    }

    async fn on_close(&self) {
        self.commands.close().await;
    }

    fn reminder(&self, agent: &Agent) -> Option<String> {
        (agent.link.mode() == Mode::Plan).then(|| PLAN_BEGINS.into())
    }

    fn actions(&self) -> Vec<Action> {
        let summary = "Show what may be done without asking, or change the saved rules";
        vec![Action::new("permissions", "[allow|remove RULE]", summary)]
    }

    async fn act(&self, turn: &Turn, _: &str, arguments: &str) -> Result<Option<UserMessage>> {
        self.change_and_report(arguments, &turn.agent).map(|()| None)
    }
}
