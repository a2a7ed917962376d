//! `task`, which runs a subagent and waits, and the `sessions_` tools, which run them in the
//! background.

mod background;
mod crew;
mod selection;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

pub use background::Background;
pub use crew::Crew;

use crate::agent::{Call, Effect, Output, TypedTool};
use crate::text;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskArgs {
    subagent_type: String,
    /// All that it needs to know, and what to report
    #[serde(alias = "prompt")]
    task_description: String,
    #[serde(rename = "description")]
    #[schemars(extend("unlisted" = true))]
    _title: Option<String>,
    #[serde(rename = "browser_capabilities")]
    #[schemars(extend("unlisted" = true))]
    _browser_capabilities: Option<Vec<String>>,
}

impl TaskArgs {
    fn subject(&self) -> String {
        format!("{}: {}", self.subagent_type, text::one_line(&self.task_description, 200))
    }
}

pub struct Task(pub Arc<Crew>);

#[async_trait]
impl TypedTool for Task {
    type Args = TaskArgs;
    const NAME: &str = "task";

    fn description(&self) -> String {
        format!(
            "Hand a large, self-contained job to a subagent, and get its report. It sees none of \
             this conversation. Calls in one reply run at once. Types:\n{}",
            self.0.menu()
        )
    }

    fn subject(&self, args: TaskArgs) -> String {
        args.subject()
    }

    fn effects(&self, _: TaskArgs) -> Vec<Effect> {
        vec![Effect::Delegate]
    }

    async fn run(&self, args: TaskArgs, call: &Call<'_>) -> Result<Output> {
        Ok(self.0.assign(args, call).await?.carry_out().await)
    }
}

pub struct SessionsSpawn(pub Arc<Crew>, pub Arc<Background>);

#[async_trait]
impl TypedTool for SessionsSpawn {
    type Args = TaskArgs;
    const NAME: &str = crate::protocol::BACKGROUND_TASK;

    fn description(&self) -> String {
        format!(
            "Start a subagent in the background, and go on with other work. It sees none of this \
             conversation. Its report comes to you by itself. Types:\n{}",
            self.0.menu()
        )
    }

    fn subject(&self, args: TaskArgs) -> String {
        args.subject()
    }

    fn effects(&self, _: TaskArgs) -> Vec<Effect> {
        vec![Effect::Delegate]
    }

    async fn run(&self, args: TaskArgs, call: &Call<'_>) -> Result<Output> {
        let subject = args.subject();
        let assignment = self.0.assign(args, call).await?;
        self.1.start(&call.turn.agent, &call.id, subject, assignment).await?;
        Ok(Output::text(format!(
            "Started, with task_id {}. Do not poll: to wait for its report, end your reply.",
            call.id
        )))
    }
}

pub struct SessionsList(pub Arc<Background>);

#[derive(Deserialize, JsonSchema)]
pub struct ListArgs {}

#[async_trait]
impl TypedTool for SessionsList {
    type Args = ListArgs;
    const NAME: &str = "sessions_list";

    fn description(&self) -> String {
        "List the background subagents and their states.".into()
    }

    fn subject(&self, _: ListArgs) -> String {
        String::new()
    }

    fn effects(&self, _: ListArgs) -> Vec<Effect> {
        Vec::new()
    }

    async fn run(&self, _: ListArgs, call: &Call<'_>) -> Result<Output> {
        Ok(Output::text(self.0.list(&call.turn.agent)))
    }
}

pub struct SessionsCancel(pub Arc<Background>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelArgs {
    task_id: String,
}

#[async_trait]
impl TypedTool for SessionsCancel {
    type Args = CancelArgs;
    const NAME: &str = "sessions_cancel";

    fn description(&self) -> String {
        "Stop a background subagent. What it has changed stays.".into()
    }

    fn subject(&self, args: CancelArgs) -> String {
        args.task_id
    }

    fn effects(&self, _: CancelArgs) -> Vec<Effect> {
        Vec::new()
    }

    async fn run(&self, args: CancelArgs, call: &Call<'_>) -> Result<Output> {
        self.0.cancel(&call.turn.agent, &args.task_id).await?;
        Ok(Output::text("Stopped."))
    }
}
