//! From a goal to a checked pull request. `agent auto-harness` and `/auto-harness` share one parser
//! and one pipeline, in which each stage is an ordinary session. `docs/auto-harness.md` is the manual.

mod arguments;
mod budget;
mod document;
mod experience;
mod fix_loop;
mod forge;
mod gates;
mod git;
mod litter;
mod pipeline;
mod prompts;
mod publish;
mod remote;
mod report;
mod repository;
mod run;
mod settings;
mod slash;
mod stage;
mod start;
mod state;
mod task;
mod toolchain;
mod worktree;

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub use arguments::Arguments;
pub use slash::slash_command;

use self::arguments::{Pipeline, Request, RunFlags};
use self::settings::Settings;
use crate::config::{Config, Endpoint};
use crate::protocol::{Event, Level, Outcome, Stop, StopReason};

const NO_EXTENSIONS: &str = "the extended pipeline and verify-ext build and load Python \
    extensions, which this agent does not have. Extend it with a skill (docs/skills.md) or an MCP \
    server (`agent mcp add`), or use --pipeline meta";

/// The front end that a request comes from.
#[derive(Clone)]
pub struct Host {
    pub config: Arc<Config>,
    /// In place of the configured one.
    pub endpoint: Option<Endpoint>,
    pub show: Arc<dyn Fn(Event) + Send + Sync>,
    pub cancel: CancellationToken,
}

impl Host {
    fn inform(&self, text: impl Into<String>) {
        (self.show)(Event::Notice { level: Level::Info, text: text.into() });
    }

    pub fn warn(&self, text: impl Into<String>) {
        (self.show)(Event::Notice { level: Level::Warning, text: text.into() });
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(Stop::interrupted)?
    }
}

/// The outcome's answer is a report in Markdown, which a run that failed half way has too.
pub async fn execute(arguments: Arguments, host: &Host) -> Result<Outcome> {
    let settings = Settings::load(host)?;
    let told = |answer| Ok(Outcome { answer, ..Outcome::default() });
    let flags = match arguments.request()? {
        Request::Run(flags) if flags.pipeline.or(settings.pipeline) != Some(Pipeline::Extended) => {
            flags
        }
        Request::Run(_) | Request::VerifyExt { .. } => return Err(usage(NO_EXTENSIONS)),
        Request::GapAnalyze { subject } => RunFlags::assessing(prompts::gaps(&subject.join(" "))),
        Request::History { limit } => {
            return told(report::history(&state::newest_first(&settings.folder, host), limit));
        }
        Request::Experience(recall) => {
            let all = experience::newest_first(&settings, host)?;
            return told(report::experiences(&recall.select(all)));
        }
    };
    Ok(start::open(&flags, settings, host).await?.carry_out().await)
}

fn usage(message: impl Into<String>) -> anyhow::Error {
    Stop::new(StopReason::Usage, message).into()
}
