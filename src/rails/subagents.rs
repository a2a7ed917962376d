//! Ties subagents to the turn that started them. None outlives it, so that the turn's receipt,
//! snapshot and cost cover their work, and their questions reach someone who is listening.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;

use crate::agent::{Agent, Call, NextModel, NextTool, Output, Rail, Turn};
use crate::config::Places;
use crate::definitions::Role;
use crate::llm::Completion;
use crate::permission::Rules;
use crate::protocol::{Outcome, UserMessage};
use crate::rails::permission::matching;
use crate::text;
use crate::tools::subagents::{Background, Crew};

/// Brings in background reports, and holds the turn open for those still to come. It is the
/// outermost rail, so that no check takes the work for finished before then.
pub struct AwaitReports(pub Arc<Background>);

#[async_trait]
impl Rail for AwaitReports {
    async fn around_model(&self, turn: &Turn, next: NextModel<'_>) -> Result<Completion> {
        if !turn.agent.is_subagent() && !next.is_aside() {
            self.0.deliver(&turn.agent).await?;
        }
        next.run(turn).await
    }

    async fn before_finish(&self, turn: &Turn, _: &str) -> Result<Option<UserMessage>> {
        let (agent, running) = (&turn.agent, self.0.running_count());
        if self.0.outstanding(agent).is_empty() {
            return Ok(None);
        }
        if running > 0 {
            agent.inform(format!("Waiting for {}", text::counted(running, "subagent")));
        }
        // Waking the model for each report would cost a request each.
        let news = async {
            tokio::select! {
                () = self.0.all_ended() => "Your subagents have ended. Go on with their reports.",
                () = agent.link.steered() => "Your subagents are still at work.",
            }
        };
        Ok(Some(UserMessage::from_program(turn.unless_cancelled(news).await?)))
    }

    fn reminder(&self, agent: &Agent) -> Option<String> {
        let tasks = self.0.outstanding(agent).join("\n");
        (!tasks.is_empty()).then(|| format!("Background subagents that will report:\n{tasks}"))
    }
}

/// Holds subagents to the calls that their definitions give them, and stops those that still run
/// when a turn ends early. It lies inside the rails that take stock of a turn, so that they have
/// stopped by then.
pub struct Bounds {
    pub crew: Arc<Crew>,
    pub background: Arc<Background>,
    pub places: Arc<Places>,
}

impl Bounds {
    fn check_all(&self, call: &Call<'_>) -> Result<()> {
        let mut lineage = call.turn.agent.lineage.iter().filter(|_| call.effects().is_ok());
        lineage.try_for_each(|subagent| self.check(self.crew.role(&subagent.kind)?, call))
    }

    /// The toolbox has settled which tools it has. This is for rules like `Bash(git diff:*)`.
    fn check(&self, role: &Role, call: &Call<'_>) -> Result<()> {
        let parse = |written: Vec<String>| Rules::parse(&written, &self.places);
        let (given, taken) =
            (parse(role.tools().unwrap_or_default())?, parse(role.disallowed_tools())?);
        let given_here = Vec::from_iter(given.iter().filter(|rule| rule.is_for(&call.name)));
        let is_whole = given_here.is_empty() || given_here.iter().any(|rule| rule.is_whole());
        ensure!(
            is_whole || matching::cover(&given, call, &self.places),
            "{} may only use {}.",
            role.name(),
            Vec::from_iter(given_here.iter().map(|rule| rule.to_string())).join(", ")
        );
        ensure!(!matching::touch(&taken, call, &self.places), "{} may not do this.", role.name());
        Ok(())
    }
}

#[async_trait]
impl Rail for Bounds {
    fn clears_early(&self, call: &mut Call<'_>) -> bool {
        self.check_all(call).is_ok()
    }

    async fn around_tool(&self, call: &mut Call<'_>, next: NextTool<'_>) -> Result<Output> {
        self.check_all(call)?;
        next.run(call).await
    }

    async fn after_turn(&self, _: &Turn, _: &mut Outcome) {
        self.background.cancel_all().await;
        self.crew.end_turn();
    }

    async fn on_close(&self) {
        self.background.cancel_all().await;
    }
}
