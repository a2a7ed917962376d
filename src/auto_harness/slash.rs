//! `/auto-harness`.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use clap::error::ErrorKind;
use serde_json::{Map, json};

use super::{Arguments, Host, execute, usage};
use crate::agent::{Agent, Rail, Turn};
use crate::config::Config;
use crate::protocol::{Action, Event, Message, Mode, Stop, UserMessage};
use crate::rails::tokens;
use crate::text;

/// Of the report, for the conversation's own model.
const MAX_TOLD_BYTES: usize = 12_000;

struct SlashCommand(Arc<Config>);

/// The rail that serves `/auto-harness`.
pub fn slash_command(config: Arc<Config>) -> Arc<dyn Rail> {
    Arc::new(SlashCommand(config))
}

impl SlashCommand {
    /// With the model and mode that the conversation has now.
    fn host(&self, turn: &Turn) -> Host {
        let link = turn.agent.link.clone();
        let flags = Map::from_iter([("mode".into(), json!(link.mode()))]);
        Host {
            config: Arc::new(self.0.moved_to(self.0.places.clone(), flags)),
            endpoint: Some(turn.agent.model().endpoint().clone()),
            show: Arc::new(move |event| link.emit(event)),
            cancel: turn.cancel.clone(),
        }
    }
}

#[async_trait]
impl Rail for SlashCommand {
    fn actions(&self) -> Vec<Action> {
        let summary = "Go from a goal to a checked pull request, unattended";
        vec![Action::new("auto-harness", "GOAL | --help", summary)]
    }

    async fn act(&self, turn: &Turn, _: &str, typed: &str) -> Result<Option<UserMessage>> {
        let agent = &turn.agent;
        let arguments = match Arguments::from_typed(typed) {
            Ok(arguments) => arguments,
            Err(help) if typed.is_empty() || help.kind() == ErrorKind::DisplayHelp => {
                agent.emit(Event::Report(text::fenced("", &help.to_string())));
                return Ok(None);
            }
            Err(error) => {
                return Err(usage(error.to_string().trim_start_matches("error: ").trim()));
            }
        };
        ensure!(
            agent.link.mode() != Mode::Plan || !arguments.may_write(),
            usage("plan mode changes nothing; leave it, or add --dry-run")
        );
        let outcome = execute(arguments, &self.host(turn)).await?;
        agent.emit(Event::Report(outcome.answer.clone()));
        if outcome.usage.requests > 0 {
            tokens::add_to_total(agent, outcome.usage).await?;
            remember(agent, typed, &outcome.answer).await?;
        }
        outcome.error.map_or(Ok(None), |error| Err(Stop::new(outcome.stop_reason, error).into()))
    }
}

/// Saves the exchange in the conversation, so that the user can ask about it, also later.
async fn remember(agent: &Agent, typed: &str, report: &str) -> Result<()> {
    // No message may come between a call and its result.
    if !agent.history().open_calls().is_empty() {
        return Ok(());
    }
    let report = text::head(report, MAX_TOLD_BYTES);
    let told =
        format!("/auto-harness {typed}\n\n<auto-harness-report>\n{report}\n</auto-harness-report>");
    agent.record(Message::User(UserMessage::from_person(told))).await
}
