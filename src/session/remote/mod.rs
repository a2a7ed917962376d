//! A session that runs on an `agent web` server. To a front end it is like any other: commands and
//! events are relayed, and a dropped connection is mended without the loss of either.

mod line;
pub mod wire;

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::{Instant, sleep, timeout};

use self::line::{Line, Refused};
use self::wire::{CONDUCT, IF_TYPED, Open, Sent, Terms};
use super::{Options, Session};
use crate::config::{Config, ModelChoice, Source};
use crate::net::Server;
use crate::protocol::{Command, Event, Level, Outcome, Stop};

const RECONNECT_FOR: Duration = Duration::from_secs(60);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
const CLOSE_WAIT: Duration = Duration::from_secs(10);
/// More than can be on their way at once.
const COMMANDS_KEPT: usize = 16;

pub(super) async fn open(server: Server, config: &Config, options: Options) -> Result<Session> {
    let terms = terms(&server, config, options)?;
    let (line, opened) = Line::open(&server, &Open::Afresh(terms.into())).await?;
    let (event_sender, events) = mpsc::unbounded_channel();
    let (commands, command_receiver) = mpsc::unbounded_channel();
    let unused = |source| format!("the hooks from {source} do not run on a server; its own do");
    for text in config.warnings.iter().cloned().chain(config.settings.source("hooks").map(unused)) {
        let _ = event_sender.send(Event::Notice { level: Level::Warning, text });
    }
    let remote_place = Some(format!("{}:{}", server.name(), opened.workspace));
    let is_typed = config.settings.source("serverUrl") == Some(&Source::Flag);
    let flag = if is_typed { format!(" --remote {}", server.address()) } else { String::new() };
    let invocation = config.invocation.clone() + &flag;
    let relay = Relay {
        server,
        session_id: opened.session_id.clone(),
        instance: opened.instance,
        events: event_sender,
        commands: command_receiver,
        next_event: 0,
        sent: VecDeque::new(),
        sent_count: 0,
    };
    Ok(Session {
        id: opened.session_id,
        remote_place,
        invocation,
        status: opened.status,
        actions: opened.actions,
        earlier_messages: opened.messages,
        pending: opened.pending,
        events,
        commands,
        driver: tokio::spawn(relay.run(line)),
    })
}

fn terms(server: &Server, config: &Config, options: Options) -> Result<Terms> {
    let is_typed = |key: &&str| config.settings.source(key) == Some(&Source::Flag);
    let mut settings = Map::new();
    for key in CONDUCT.into_iter().chain(IF_TYPED.into_iter().filter(is_typed)) {
        let value: Option<Value> = match key {
            "deny" | "verify" => Some(config.settings.strings(key)?.into()),
            _ => config.settings.get(key)?,
        };
        settings.extend(value.map(|value| (key.into(), value)));
    }
    let typed = |key| if is_typed(&key) { config.settings.get(key) } else { Ok(None) };
    let choice =
        ModelChoice { model: None, base_url: typed("apiBase")?, api_key: typed("apiKey")? };
    let Options { attendance, start, fork, output_schema, .. } = options;
    let workspace = server.workspace.clone();
    Ok(Terms { attendance, start, fork, output_schema, workspace, settings, choice })
}

struct Relay {
    server: Server,
    session_id: String,
    instance: u64,
    events: UnboundedSender<Event>,
    commands: UnboundedReceiver<Command>,
    next_event: u64,
    /// The latest commands, some of which may not have arrived.
    sent: VecDeque<Command>,
    sent_count: u64,
}

impl Relay {
    async fn run(mut self, mut line: Line) {
        while let Err(cause) = self.relay(&mut line).await {
            let mended = if cause.is::<Refused>() { Err(cause) } else { self.reconnect().await };
            match mended {
                Ok(new) => line = new,
                Err(error) => return self.emit(Event::Done(Outcome::failed(&error).into())),
            }
        }
        let _ = timeout(CLOSE_WAIT, line.close()).await;
    }

    /// Until the front end closes the session.
    async fn relay(&mut self, line: &mut Line) -> Result<()> {
        loop {
            tokio::select! {
                received = line.next() => {
                    let received = received?;
                    if let Some(event) = received.event {
                        self.next_event = received.number + 1;
                        self.emit(event);
                    }
                }
                command = self.commands.recv() => {
                    let Some(command) = command else { return Ok(()) };
                    self.remember(command.clone());
                    line.send(&Sent::Command { command: &command }).await?;
                }
            }
        }
    }

    fn remember(&mut self, command: Command) {
        self.sent.drain(..self.sent.len().saturating_sub(COMMANDS_KEPT));
        self.sent.push_back(command);
        self.sent_count += 1;
    }

    async fn reconnect(&mut self) -> Result<Line> {
        let text = format!("lost the connection to {}; reconnecting", self.server.name());
        self.emit(Event::Notice { level: Level::Warning, text });
        let (server, id) = (self.server.clone(), self.session_id.clone());
        let again = Open::Again {
            session_id: id.clone(),
            instance: self.instance,
            next_event: self.next_event,
        };
        let began = Instant::now();
        let attempts = async {
            loop {
                match Line::open(&server, &again).await {
                    Err(error) if !error.is::<Refused>() && began.elapsed() < RECONNECT_FOR => {
                        sleep(RECONNECT_PAUSE).await;
                    }
                    result => return result,
                }
            }
        };
        let result = tokio::select! {
            result = attempts => result,
            () = self.until_aborted() => Err(Stop::interrupted().into()),
        };
        let advice = || format!("lost conversation {id}, which may still run; go on with -r {id}");
        let (mut line, opened) = result.with_context(advice)?;
        let missing = self.sent_count.saturating_sub(opened.commands) as usize;
        for command in self.sent.iter().skip(self.sent.len().saturating_sub(missing)) {
            line.send(&Sent::Command { command }).await?;
        }
        Ok(line)
    }

    async fn until_aborted(&mut self) {
        while let Some(command) = self.commands.recv().await {
            if matches!(command, Command::Abort) {
                return;
            }
            self.remember(command);
        }
    }

    fn emit(&self, event: Event) {
        let _ = self.events.send(event);
    }
}
