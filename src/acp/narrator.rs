//! A session's events and stored messages, as `session/update` notifications.

use std::sync::Arc;

use serde_json::{Value, json};

use super::calls::{Cards, text_block};
use super::handshake::Abilities;
use super::prompt;
use super::rpc::Peer;
use crate::config::Config;
use crate::protocol::{
    Action, Author, Event, Level, Message, Outcome, Question, Status, StopReason, Subagent, Todo,
    TodoStatus, as_typed,
};
use crate::text::fenced;

const USER: &str = "user_message_chunk";
const REPLY: &str = "agent_message_chunk";
const THOUGHT: &str = "agent_thought_chunk";

/// A session as the editor shows it.
#[derive(Clone)]
pub struct Thread {
    pub id: String,
    pub peer: Peer,
    pub editor: Abilities,
}

impl Thread {
    pub fn update(&self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let mut params = json!({"sessionId": self.id});
        params["update"] = update;
        self.peer.notify("session/update", params);
    }
}

pub struct Narrator {
    pub thread: Thread,
    cards: Cards,
    /// The kind of the last update.
    last: &'static str,
    /// The id of the message that is being written.
    message: Option<String>,
    unsent: String,
    /// Between turns: the notices that wait for the next. Not every editor shows a message then.
    held: Option<Vec<String>>,
}

impl Narrator {
    pub fn new(thread: Thread, config: Arc<Config>) -> Self {
        let (cards, held) = (Cards::new(config), Some(Vec::new()));
        Self { thread, cards, last: "", message: None, unsent: String::new(), held }
    }

    pub fn begin_turn(&mut self) {
        self.end_message();
        self.last = USER;
        self.held.take().into_iter().flatten().for_each(|notice| self.say(&notice));
    }

    pub fn end_turn(&mut self, outcome: &Outcome) {
        self.abandon_calls();
        // An error goes into the response, and an interruption is the user's own doing.
        let is_told = [StopReason::Error, StopReason::Usage, StopReason::Interrupted];
        if let Some(cause) =
            outcome.error.as_ref().filter(|_| !is_told.contains(&outcome.stop_reason))
        {
            self.say(&fenced("", cause));
        }
        if let Some(receipt) = &outcome.receipt {
            self.say(&fenced("", &receipt.lines().join("\n")));
        }
        self.end_message();
        self.held = Some(Vec::new());
    }

    pub fn tell(&mut self, event: Event) {
        match event {
            Event::Text(text) => self.stream(REPLY, &text),
            Event::Reasoning(text) => self.stream(THOUGHT, &text),
            Event::Usage { .. } => self.end_message(),
            Event::Retry { attempt, wait_ms, reason } => {
                // What has been sent cannot be taken back.
                if self.message.is_some() {
                    self.say("*The reply above broke off. It starts again below.*");
                }
                let seconds = wait_ms as f64 / 1000.0;
                self.notice(Level::Warning, format!("{reason}; retry {attempt} in {seconds:.1} s"));
            }
            Event::Report(text) => self.say(&text),
            Event::Todos(todos) => self.update("plan", plan(&todos)),
            Event::Actions(actions) => self.update("available_commands_update", commands(&actions)),
            Event::Status(status) => {
                usage(&status).into_iter().for_each(|it| self.update("usage_update", it))
            }
            Event::Subagent { subagent, event } => self.tell_of_work(*event, Some(&subagent)),
            event => self.tell_of_work(event, None),
        }
    }

    /// What is shown of a subagent too.
    fn tell_of_work(&mut self, event: Event, by: Option<&Subagent>) {
        match event {
            Event::ToolCall { id, name, arguments, subject } => {
                let card = self.cards.open(&id, &name, &subject, arguments, by);
                self.update("tool_call", card);
            }
            Event::ToolOutput { id, text } => {
                if let Some(card) = self.cards.add_output(&id, &text) {
                    self.update("tool_call_update", card);
                }
            }
            Event::ToolResult { result, diff, exit_code } => {
                if let Some(card) = self.cards.close(&result, diff, exit_code) {
                    self.update("tool_call_update", card);
                }
            }
            Event::Notice { level, text } => self.notice(level, text),
            _ => {}
        }
    }

    fn abandon_calls(&mut self) {
        self.cards.abandon().into_iter().for_each(|card| self.update("tool_call_update", card));
    }

    pub fn replay<'a>(&mut self, messages: impl Iterator<Item = &'a Message>) {
        messages.for_each(|message| self.replay_one(message));
        self.abandon_calls();
    }

    fn replay_one(&mut self, message: &Message) {
        match message {
            Message::User(message) if message.author == Author::Program => {}
            Message::User(message) => {
                self.stream(USER, as_typed(&message.text));
                self.flush();
                message.images.iter().for_each(|image| self.send(prompt::image_block(image)));
            }
            Message::Assistant(reply) => {
                self.stream(THOUGHT, &reply.reasoning);
                self.stream(REPLY, &reply.text);
                for call in &reply.calls {
                    let card = self.cards.reopen(call);
                    self.update("tool_call", card);
                }
            }
            Message::Tool(result) => {
                self.tell(Event::ToolResult {
                    result: result.clone(),
                    diff: None,
                    exit_code: None,
                });
            }
        }
        self.end_message();
    }

    /// The call that `question` is about.
    pub fn card_for(&mut self, question: &Question, asker: Option<&Subagent>) -> Option<Value> {
        self.end_message();
        self.cards.asking(question, asker)
    }

    pub fn inform(&mut self, text: String) {
        self.notice(Level::Info, text);
    }

    fn notice(&mut self, level: Level, text: String) {
        if self.thread.editor.shows_notices {
            self.update("notice", json!({"severity": level, "title": text}));
        } else if let Some(held) = &mut self.held {
            held.push(fenced("", &text));
        } else {
            self.say(&fenced("", &text));
        }
    }

    /// A message of the program's own, in Markdown.
    fn say(&mut self, text: &str) {
        self.end_message();
        self.stream(REPLY, text);
        self.end_message();
    }

    fn stream(&mut self, kind: &'static str, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.last != kind {
            self.end_message();
        } else if self.message.is_none() {
            // An editor that ignores the ids joins messages of one kind.
            self.unsent += "\n\n";
        }
        self.last = kind;
        self.message.get_or_insert_with(crate::store::new_id);
        self.unsent += text;
    }

    fn end_message(&mut self) {
        self.flush();
        self.message = None;
    }

    pub fn flush(&mut self) {
        if !self.unsent.is_empty() {
            let text = std::mem::take(&mut self.unsent);
            self.send(text_block(&text));
        }
    }

    fn send(&self, content: Value) {
        self.thread.update(self.last, json!({"content": content, "messageId": self.message}));
    }

    pub fn update(&mut self, kind: &'static str, update: Value) {
        self.flush();
        if kind == "tool_call" {
            (self.last, self.message) = (kind, None);
        }
        self.thread.update(kind, update);
    }
}

fn plan(todos: &[Todo]) -> Value {
    let entry =
        |it: &Todo| json!({"content": it.content, "priority": "medium", "status": it.status});
    let entries = todos.iter().filter(|todo| todo.status != TodoStatus::Cancelled).map(entry);
    json!({"entries": Vec::from_iter(entries)})
}

fn commands(actions: &[Action]) -> Value {
    let command = |Action { name, arguments, summary }: &Action| {
        let input = (!arguments.is_empty()).then(|| json!({"hint": arguments}));
        json!({"name": name, "description": summary, "input": input})
    };
    json!({"availableCommands": Vec::from_iter(actions.iter().map(command))})
}

fn usage(status: &Status) -> Option<Value> {
    let cost = status.usage.cost_usd.map(|amount| json!({"amount": amount, "currency": "USD"}));
    Some(json!({"used": status.context_tokens, "size": status.context_window?, "cost": cost}))
}
