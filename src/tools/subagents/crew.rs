//! Making a subagent and running it to its end.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use futures_util::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::selection::Selection;
use super::{Task, TaskArgs};
use crate::agent::{Agent, Call, History, Output, Toolbox, Turn, TypedTool};
use crate::definitions::{self, Role};
use crate::llm::Client;
use crate::mcp::Server;
use crate::protocol::{
    BackgroundTask, Event, Message, Outcome, StopReason, Subagent, TaskKind, TaskState, UserMessage,
};
use crate::tools::browser::{self, Browser};
use crate::tools::skills::{ListSkill, SkillTool};

const MAX_DEPTH: usize = 2;
const MAX_AT_ONCE: usize = TaskKind::Agent.limit();
const MAX_IN_A_TURN: usize = 100;
const MAX_MENU_BYTES: usize = 8000;

const OUT_OF_STEPS: &str =
    "You have no steps left. Call no tool: report what you have found and done, and what remains.";
const BRIEFING: &str = "You are a subagent. Another agent gave you your task, and reads only your \
    last reply, so make that a complete and concise report.";

pub struct Crew {
    roles: Vec<Role>,
    /// The parts of the system prompt that hold for every agent, such as the project's rules.
    common_prompt: String,
    skills_prompt: Option<String>,
    browser: Browser,
    seats: Arc<Semaphore>,
    started_this_turn: AtomicUsize,
}

/// A subagent that is ready to begin.
pub struct Assignment {
    child: Arc<Agent>,
    task: String,
    listing: BackgroundTask,
    pub cancel: CancellationToken,
    /// Its parent's model, if its definition names another.
    fallback: Option<Arc<Client>>,
    browser: Option<Arc<Server>>,
    _seat: OwnedSemaphorePermit,
}

impl Crew {
    pub fn new(
        roles: Vec<Role>,
        common_prompt: String,
        skills_prompt: Option<String>,
        browser: Browser,
    ) -> Self {
        let seats = Arc::new(Semaphore::new(MAX_AT_ONCE));
        Self { roles, common_prompt, skills_prompt, browser, seats, started_this_turn: 0.into() }
    }

    /// A line for the system prompt, for when `task` is not up front to list the user's own types.
    pub fn prompt(&self) -> Option<String> {
        let own = self.roles.iter().filter(|role| !role.is_built_in());
        let lines = listed(own);
        (!lines.is_empty()).then(|| format!("The task tool can run these subagents:\n{lines}"))
    }

    pub fn end_turn(&self) {
        self.started_this_turn.store(0, Ordering::Relaxed);
    }

    pub(super) fn menu(&self) -> String {
        let usable = self.roles.iter().filter(|role| !browses(role) || self.browser.can_run());
        let (built_in, own) = usable.partition::<Vec<_>, _>(|role| role.is_built_in());
        listed(built_in.into_iter().chain(own))
    }

    pub(super) async fn assign(&self, args: TaskArgs, call: &Call<'_>) -> Result<Assignment> {
        let parent = &call.turn.agent;
        let role = self.role(&args.subagent_type)?;
        ensure!(!args.task_description.trim().is_empty(), "describe the task.");
        let mut tools = self.tools_for(role, parent);
        ensure!(
            !tools.up_front.is_empty() || role.tools().is_none_or(|listed| listed.is_empty()),
            "none of the tools that {} lists can be given. Tell the user to check \"tools\" in {}.",
            role.name(),
            role.definition.path.display()
        );
        let system = self.system_prompt(role, &tools)?;
        let _seat = self.take_seat()?;
        let mut browser = None;
        if browses(role) {
            let (server, controls) = self.browser.open(call).await?;
            (browser, tools.up_front) = (Some(server), controls);
        }
        let inherited = parent.model();
        let (model, fallback) = match role.model().filter(|m| *m != inherited.endpoint().model) {
            Some(model) => (Arc::new(inherited.with_model(&model)), Some(inherited)),
            None => (inherited, None),
        };
        let who = Subagent { id: call.id.clone(), kind: role.name().into() };
        let child = Arc::new(parent.subagent(who, &system, tools, model));
        let cancel = call.turn.cancel.child_token();
        let listing = BackgroundTask::started(call.id.clone(), TaskKind::Agent, &args.subject());
        Ok(Assignment {
            child,
            task: args.task_description,
            listing,
            cancel,
            fallback,
            browser,
            _seat,
        })
    }

    pub fn role(&self, name: &str) -> Result<&Role> {
        let find = |name| definitions::find(self.roles.iter(), Role::name, "subagent", name);
        // Skills written for Claude Code ask for its built-in types.
        find(name).or_else(|_| find(crate::protocol::our_role_name(name)))
    }

    fn tools_for(&self, role: &Role, parent: &Agent) -> Toolbox {
        let mut selection = Selection::of(role);
        // Reports from the background go to the session's own agent alone.
        selection.withhold("sessions_*");
        if parent.lineage.len() + 1 >= MAX_DEPTH {
            selection.withhold(Task::NAME);
        }
        if self.skills_prompt.is_none() {
            selection.withhold(SkillTool::NAME);
            selection.withhold(ListSkill::NAME);
        }
        selection.apply(&parent.tools)
    }

    fn take_seat(&self) -> Result<OwnedSemaphorePermit> {
        // Waiting for a seat could deadlock, since those who hold them may be waiting too.
        let seat = self.seats.clone().try_acquire_owned().map_err(|_| {
            anyhow!("{MAX_AT_ONCE} subagents are running. Wait for some, or do this yourself.")
        })?;
        ensure!(
            self.started_this_turn.fetch_add(1, Ordering::Relaxed) < MAX_IN_A_TURN,
            "this turn has used its {MAX_IN_A_TURN} subagents. Do the rest yourself."
        );
        Ok(seat)
    }

    fn system_prompt(&self, role: &Role, tools: &Toolbox) -> Result<String> {
        let mut all = tools.up_front.iter().chain(&tools.on_demand);
        let has_skills = all.any(|tool| tool.name() == SkillTool::NAME);
        let mut sections = vec![self.common_prompt.clone()];
        sections.extend(self.skills_prompt.clone().filter(|_| has_skills));
        sections.extend([BRIEFING.into(), role.prompt()?]);
        let on_demand: Vec<_> = tools.on_demand.iter().map(|tool| tool.name()).collect();
        if !on_demand.is_empty() {
            sections.push(format!("More tools, to add with load_tools: {}.", on_demand.join(", ")));
        }
        Ok(sections.join("\n\n"))
    }
}

fn browses(role: &Role) -> bool {
    role.is_built_in() && role.name() == browser::ROLE
}

impl Assignment {
    /// What its parent is told.
    pub async fn carry_out(self) -> Output {
        let (link, started) = (&self.child.link, Instant::now());
        link.emit(Event::Background(self.listing.clone()));
        let crashed = |_| Outcome::failed(&anyhow!("it crashed; this is a bug in the agent"));
        let outcome = AssertUnwindSafe(self.work()).catch_unwind().await.unwrap_or_else(crashed);
        if let Some(browser) = &self.browser {
            browser.stop().await;
        }
        let report = match (&outcome.error, outcome.answer.trim()) {
            (None, "") => Output::text("The subagent finished without a report."),
            (None, answer) => Output::text(answer),
            (Some(error), answer) => {
                let said = if answer.is_empty() { "" } else { "\nThe last it said:\n" };
                let warning = "Anything that it changed stays changed.";
                Output::error(format!(
                    "The subagent stopped early ({error}). {warning}{said}{answer}"
                ))
            }
        };
        let state = match outcome.stop_reason {
            StopReason::Done => TaskState::Succeeded,
            StopReason::Interrupted => TaskState::Killed,
            _ => TaskState::Failed,
        };
        self.child.emit(Event::Done(outcome.into()));
        let elapsed_ms = started.elapsed().as_millis() as u64;
        link.emit(Event::Background(BackgroundTask { state, elapsed_ms, ..self.listing }));
        report
    }

    async fn work(&self) -> Outcome {
        let (child, task) = (&self.child, UserMessage::from_person(&self.task));
        let turn = Turn::new(child.clone(), self.cancel.clone());
        let outcome = run_to_report(&turn, task.clone()).await;
        // A definition that was written for another provider names a model that this one lacks.
        let never_answered = outcome.stop_reason == StopReason::Error && turn.replies() == 0;
        let Some(fallback) = self.fallback.clone().filter(|_| never_answered) else {
            return outcome;
        };
        let (wanted, used) = (child.model(), &fallback.endpoint().model);
        let (wanted, cause) = (&wanted.endpoint().model, outcome.error.unwrap_or_default());
        child.warn(format!("using {used}, since {wanted} failed: {cause}"));
        *child.model.lock() = fallback;
        *child.history() = History::default();
        run_to_report(&turn, task).await
    }
}

/// What a subagent has found is paid for, also when it runs out of steps.
async fn run_to_report(turn: &Turn, task: UserMessage) -> Outcome {
    let mut outcome = turn.run(task).await;
    if outcome.stop_reason == StopReason::MaxIterations {
        let mut request = turn.agent.request();
        let last_word = Message::User(UserMessage::from_program(OUT_OF_STEPS));
        Arc::make_mut(&mut request.messages).push(last_word.into());
        let report = turn.aside(&request).await.map(|completion| completion.reply.text);
        outcome.answer = report.ok().filter(|it| !it.trim().is_empty()).unwrap_or(outcome.answer);
    }
    outcome
}

fn listed<'a>(roles: impl Iterator<Item = &'a Role>) -> String {
    match definitions::within(roles.map(|role| role.definition.line()), MAX_MENU_BYTES) {
        (lines, 0) => lines,
        (lines, left_out) => format!("{lines}\n{left_out} more work if the user names them."),
    }
}
