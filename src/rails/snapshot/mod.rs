//! Tells a [`Recorder`] when tools run, and the model when its changes are undone.

mod actions;
mod rewind;
mod watch;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;

pub use actions::UndoActions;

use self::watch::Watch;
use crate::agent::{Agent, Call, Effect, NextModel, NextTool, Output, Rail, Turn};
use crate::config::Places;
use crate::llm::Completion;
use crate::os::files::real_path;
use crate::permission::shell::Script;
use crate::protocol::{Message, Outcome, UserMessage, prompt_title};
use crate::snapshot::{Recorder, Snapshots};
use crate::text;
use crate::tools::shell::Jobs;

const PROMPT_COLUMNS: usize = 60;
const MAX_REMINDED: usize = 100;
/// In place of a call's id, for the hooks that run when the model says that it is done.
const FINISHING: &str = "finishing hooks";

/// The innermost rail, so that a refused call needs no snapshot.
pub struct Snapshotting {
    snapshots: Snapshots,
    places: Arc<Places>,
    jobs: Arc<Jobs>,
    /// A hook may change any file, after any call.
    has_hooks: bool,
    watch: Mutex<Option<Arc<Watch>>>,
}

/// The outermost rail. A call is over only once the hooks that follow it have run, or what a
/// formatter did would pass for a save of the user's.
pub struct AroundHooks(pub Arc<Snapshotting>);

impl Snapshotting {
    pub fn new(
        snapshots: Snapshots,
        places: Arc<Places>,
        jobs: Arc<Jobs>,
        has_hooks: bool,
    ) -> Self {
        Self { snapshots, places, jobs, has_hooks, watch: Mutex::default() }
    }

    fn watch(&self) -> Option<Arc<Watch>> {
        self.watch.lock().clone()
    }

    /// Such a command waits for no scan, and what changes while it runs is the user's.
    fn only_reads(&self, call: &Call<'_>, command: &str, cwd: &Path) -> bool {
        // The grammar is bash's.
        let is_usual_shell = call.arguments["shell_type"].is_null();
        !self.has_hooks
            && is_usual_shell
            && Script::parse(command, cwd, &self.places.home).only_reads()
    }

    async fn end_command(&self, id: &str) {
        if let Some(watch) = self.watch() {
            watch.end_command(id).await;
        }
    }

    async fn pass_on_notices(&self, agent: &Agent) -> Result<()> {
        let notices = self.snapshots.take_notices(&agent.session_id);
        if notices.is_empty() {
            return Ok(());
        }
        let text = format!(
            "The user has used undo or redo on your changes. Read these files again before you \
             rely on them.\n{}",
            notices.join("\n")
        );
        agent.record(Message::User(UserMessage::from_program(text))).await
    }
}

fn last_prompt_title(agent: &Agent) -> Option<String> {
    let history = agent.history();
    let prompt = history.messages().iter().rev().find_map(|message| message.prompt())?;
    Some(prompt_title(prompt, PROMPT_COLUMNS))
}

#[async_trait]
impl Rail for Snapshotting {
    async fn before_turn(&self, turn: &Turn, prompt: Option<&mut UserMessage>) -> Result<()> {
        let (agent, number) = (&turn.agent, turn.agent.history().turn_number());
        let title = match &prompt {
            Some(prompt) => prompt_title(&prompt.text, PROMPT_COLUMNS),
            None => last_prompt_title(agent).unwrap_or_default(),
        };
        let recorder = Recorder::new(self.snapshots.clone(), &agent.session_id, number, title);
        *self.watch.lock() = Some(Watch::start(recorder, self.jobs.clone()));
        // A resumed turn has calls whose results must come first.
        if prompt.is_some() { self.pass_on_notices(agent).await } else { Ok(()) }
    }

    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        if !turn.agent.is_subagent() && !next.is_aside() {
            self.end_command(FINISHING).await;
            self.pass_on_notices(&turn.agent).await?;
        }
        next.run(turn).await
    }

    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        let (Some(watch), Ok(effects)) = (self.watch(), call.effects()) else {
            return next.run(call).await;
        };
        let (mut written, mut may_change_anything) = (Vec::new(), false);
        for effect in effects {
            match effect {
                Effect::Write(path) => written.push(real_path(&path)),
                Effect::Run { command, cwd, .. } if self.only_reads(call, &command, &cwd) => {}
                Effect::Run { .. } | Effect::External { read_only: false, .. } => {
                    may_change_anything = true;
                }
                _ => {}
            }
        }
        if may_change_anything || (self.has_hooks && !written.is_empty()) {
            call.turn.unless_cancelled(watch.begin_command(&call.id, &call.turn.agent)).await?;
        }
        for path in written.clone() {
            watch.tell(move |recorder| recorder.before_write(&path)).await;
        }
        let output = next.run(call).await;
        for path in written {
            watch.tell(move |recorder| recorder.after_write(&path)).await;
        }
        output
    }

    async fn before_finish(&self, _: &Turn, _: &str) -> Result<Option<UserMessage>> {
        self.end_command(FINISHING).await;
        Ok(None)
    }

    async fn after_turn(&self, _: &Turn, outcome: &mut Outcome) {
        let Some(watch) = self.watch.lock().take() else { return };
        let summary = watch.finish().await;
        if !summary.files.is_empty() || !summary.notes.is_empty() {
            let receipt = outcome.receipt.get_or_insert_default();
            receipt.files = summary.files;
            receipt.notes.extend(summary.notes);
        }
    }

    fn reminder(&self, agent: &Agent) -> Option<String> {
        let this_turn = self.watch().map(|watch| watch.changed_so_far()).unwrap_or_default();
        let earlier = self.snapshots.changed_paths(&agent.session_id);
        let mut listed = BTreeSet::new();
        let latest_first = this_turn.iter().chain(&earlier).filter(|path| listed.insert(*path));
        let paths: Vec<_> = latest_first.map(|path| self.places.show(path)).collect();
        let list = text::some_of(&paths, MAX_REMINDED);
        (!paths.is_empty()).then(|| format!("Files changed in this conversation: {list}"))
    }
}

#[async_trait]
impl Rail for AroundHooks {
    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        let output = next.run(call).await;
        self.0.end_command(&call.id).await;
        output
    }

    async fn before_finish(&self, turn: &Turn, _: &str) -> Result<Option<UserMessage>> {
        if let Some(watch) = self.0.watch().filter(|watch| self.0.has_hooks && watch.is_active()) {
            turn.unless_cancelled(watch.begin_command(FINISHING, &turn.agent)).await?;
        }
        Ok(None)
    }
}
