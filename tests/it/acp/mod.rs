mod asking;
mod calls;
mod prompts;
mod servers;
mod sessions;
mod wire;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

/// The binary, as an editor runs it.
struct Editor {
    child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    /// All that has come, in order, and has not been taken.
    heard: Vec<Value>,
    requests_made: u64,
}

impl Editor {
    fn start(command: &mut Command) -> Self {
        let command = command.arg("acp").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (stdout, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        let mut written = BufReader::new(stdout).lines().map(Result::unwrap);
        std::thread::spawn(move || written.try_for_each(|line| sender.send(line)));
        Self { stdin: child.stdin.take(), child, lines, heard: Vec::new(), requests_made: 0 }
    }

    fn able_to(abilities: Value, command: &mut Command) -> Self {
        let mut editor = Self::start(command);
        editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": abilities}));
        editor
    }

    /// With a session in `mode`, and its id.
    fn in_session(world: &World, provider: &Provider, mode: &str) -> (Self, String) {
        let mut editor = Self::able_to(json!({}), world.agent(provider).args(["--mode", mode]));
        let session = editor.new_session(world);
        (editor, session)
    }

    fn write(&mut self, bytes: &[u8]) {
        self.stdin.as_ref().unwrap().write_all(&[bytes, b"\n"].concat()).unwrap();
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(message.to_string().as_bytes());
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.requests_made += 1;
        self.send(json!({"id": self.requests_made, "method": method, "params": params}));
        self.requests_made
    }

    /// Takes the first message that `is_it`, waiting if need be.
    #[track_caller]
    fn take(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        let mut at = self.heard.iter().position(&is_it);
        while at.is_none() {
            let line = self.lines.recv_timeout(Duration::from_secs(60));
            let line = line.unwrap_or_else(|cause| panic!("{cause} after {:#?}", self.heard));
            let message: Value = serde_json::from_str(&line).expect(&line);
            assert_eq!(message["jsonrpc"], "2.0");
            at = is_it(&message).then_some(self.heard.len());
            self.heard.push(message);
        }
        self.heard.remove(at.unwrap())
    }

    #[track_caller]
    fn response(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.take(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    /// Returns the error's message.
    #[track_caller]
    fn fail(&mut self, method: &str, params: Value, code: i32) -> String {
        let id = self.request(method, params);
        let response = self.response(id);
        assert_eq!(response["error"]["code"], code, "{response}");
        string(&response["error"]["message"])
    }

    #[track_caller]
    fn new_session(&mut self, world: &World) -> String {
        string(
            &self.call("session/new", json!({"cwd": world.project, "mcpServers": []}))["sessionId"],
        )
    }

    fn begin(&mut self, session: &str, text: &str) -> u64 {
        self.request("session/prompt", prompt(session, json!([{"type": "text", "text": text}])))
    }

    /// Returns the stop reason.
    #[track_caller]
    fn end(&mut self, turn: u64) -> String {
        let response = self.response(turn);
        assert!(response["error"].is_null(), "{response}");
        string(&response["result"]["stopReason"])
    }

    #[track_caller]
    fn turn(&mut self, session: &str, text: &str) -> String {
        let turn = self.begin(session, text);
        self.end(turn)
    }

    fn cancel(&mut self, session: &str) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    }

    #[track_caller]
    fn asked(&mut self, method: &str) -> Value {
        self.take(|message| message["method"] == method)
    }

    /// Presses the button whose name starts with `name`, and returns what was asked.
    #[track_caller]
    fn press(&mut self, name: &str) -> Value {
        let mut asked = self.asked("session/request_permission");
        let mut options = asked["params"]["options"].as_array().unwrap().iter();
        let option = options.find(|option| string(&option["name"]).starts_with(name)).unwrap();
        let outcome = json!({"outcome": "selected", "optionId": option["optionId"]});
        self.send(json!({"id": asked["id"], "result": {"outcome": outcome}}));
        asked["params"].take()
    }

    #[track_caller]
    fn next_update(&mut self, kind: &str) -> Value {
        self.take(|it| it["params"]["update"]["sessionUpdate"] == kind)["params"]["update"].take()
    }

    /// Those that have come so far.
    fn updates(&self, kind: &str) -> Vec<Value> {
        let all = self.heard.iter().map(|message| &message["params"]["update"]);
        all.filter(|update| update["sessionUpdate"] == kind).cloned().collect()
    }

    fn text_of(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|it| it["content"]["text"].as_str()).collect()
    }

    fn said(&self) -> String {
        self.text_of("agent_message_chunk")
    }

    /// The calls as the editor now shows them.
    fn cards(&self) -> Vec<Value> {
        let mut cards = self.updates("tool_call");
        for update in self.updates("tool_call_update") {
            let card = cards.iter_mut().find(|card| card["toolCallId"] == update["toolCallId"]);
            card.unwrap().as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
        }
        cards
    }

    #[track_caller]
    fn exit_code(&mut self) -> Option<i32> {
        wait_until("the agent ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    #[track_caller]
    fn quit(mut self) {
        self.stdin = None;
        assert_eq!(self.exit_code(), Some(0));
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
fn string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).into()
}

fn prompt(session: &str, blocks: Value) -> Value {
    json!({"sessionId": session, "prompt": blocks})
}

/// Gives these replies, and is then done.
fn model(replies: impl IntoIterator<Item = Reply>) -> Provider {
    Provider::replying(replies.into_iter().chain([Reply::text("done")]))
}

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"file_path": path}))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"file_path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}))
}
