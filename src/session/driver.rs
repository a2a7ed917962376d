//! The task that carries out a session's commands.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, Turn};
use crate::protocol::{Answer, Command, Event, Outcome, Stop, UserMessage};

enum Job {
    Prompt(UserMessage),
    Action { name: String, arguments: String, attached: UserMessage },
    Resume(Answer),
}

struct Driver {
    agent: Arc<Agent>,
    waiting: VecDeque<Job>,
    running: Option<CancellationToken>,
}

pub async fn drive(agent: Arc<Agent>, mut commands: UnboundedReceiver<Command>) {
    agent.rails.iter().for_each(|rail| rail.on_open(&agent));
    let mut driver = Driver { agent, waiting: VecDeque::new(), running: None };
    loop {
        if let Some(job) = driver.waiting.pop_front() {
            driver.carry_out(job, &mut commands).await;
        } else if let Some(command) = commands.recv().await {
            driver.obey(command);
        } else {
            break;
        }
    }
    for rail in driver.agent.rails.iter().rev() {
        rail.on_close().await;
    }
}

impl Driver {
    fn obey(&mut self, command: Command) {
        let link = &self.agent.link;
        match command {
            Command::Prompt(prompt) => self.waiting.push_back(Job::Prompt(prompt)),
            Command::Action { name, arguments, attached } => {
                self.waiting.push_back(Job::Action { name, arguments, attached });
            }
            Command::Resume(answer) => self.waiting.push_back(Job::Resume(answer)),
            Command::Steer(message) if self.running.is_some() => link.post(message),
            Command::Steer(_) => {}
            Command::Answer { id, answer } => link.answer(id, answer),
            Command::SetMode(mode) => {
                link.set_mode(mode);
                link.emit(Event::Status(self.agent.status()));
            }
            Command::Abort => {
                self.running.iter().for_each(CancellationToken::cancel);
                for _ in self.waiting.drain(..) {
                    link.emit(Event::Done(Outcome::failed(&Stop::interrupted().into()).into()));
                }
            }
        }
    }

    async fn carry_out(&mut self, job: Job, commands: &mut UnboundedReceiver<Command>) {
        let turn = Turn::new(self.agent.clone(), CancellationToken::new());
        self.running = Some(turn.cancel.clone());
        let mut work = pin!(AssertUnwindSafe(run(&turn, job)).catch_unwind());
        let outcome = loop {
            tokio::select! {
                outcome = &mut work => break outcome,
                command = commands.recv() => match command {
                    Some(command) => self.obey(command),
                    None => {
                        self.obey(Command::Abort);
                        break work.await;
                    }
                },
            }
        };
        let crashed = |_| Outcome::failed(&anyhow!("the turn crashed; this is a bug in the agent"));
        self.running = None;
        let link = &self.agent.link;
        link.drop_steering();
        link.emit(Event::Status(self.agent.status()));
        link.emit(Event::Done(outcome.unwrap_or_else(crashed).into()));
    }
}

async fn run(turn: &Turn, job: Job) -> Outcome {
    match job {
        Job::Prompt(prompt) => turn.run(prompt).await,
        Job::Resume(answer) => turn.resume(answer).await,
        Job::Action { name, arguments, attached } => {
            let spent_before = turn.agent.status().usage;
            let outcome = match act(turn, &name, arguments.trim()).await {
                Ok(Some(mut prompt)) => {
                    prompt.text += &attached.text;
                    prompt.images.extend(attached.images);
                    return turn.run(prompt).await;
                }
                Ok(None) if attached == UserMessage::default() => Outcome::default(),
                Ok(None) => {
                    turn.agent.warn(format!("/{name} takes no piped input or image"));
                    Outcome::default()
                }
                Err(error) => Outcome::failed(&error),
            };
            Outcome { usage: turn.agent.status().usage.since(spent_before), ..outcome }
        }
    }
}

/// The first rail that offers the name gets it, so built-in actions win over the user's own.
async fn act(turn: &Turn, name: &str, arguments: &str) -> Result<Option<UserMessage>> {
    let mut rails = turn.agent.rails.iter();
    let rail = rails.find(|rail| rail.actions().iter().any(|action| action.name == name));
    rail.with_context(|| format!("there is no /{name}"))?.act(turn, name, arguments).await
}
