//! A running `agent web`, and clients of it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use crate::support::{Provider, Running, World, wait_until};

pub struct Service {
    pub process: Running,
    pub link: String,
    pub port: u16,
    pub token: String,
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub text: String,
    pub body: Value,
}

impl Service {
    pub fn start(world: &World, provider: &Provider) -> Self {
        Self::of(world.agent(provider), &[])
    }

    pub fn of(mut agent: Command, flags: &[&str]) -> Self {
        let process = Running::of(agent.args(["web", "--port", "0"]).args(flags));
        wait_until("the server prints its link", || process.stdout_so_far().ends_with('\n'));
        let link = process.stdout_so_far().trim().to_owned();
        let url = url::Url::parse(&link).unwrap();
        let token = url.fragment().unwrap_or_default().trim_start_matches("token=").into();
        Self { process, port: url.port().unwrap(), token, link }
    }

    pub fn stream(&self) -> TcpStream {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    /// With only these headers, and `Host` unless it is among them.
    pub fn send(&self, request: &str, headers: &[&str], body: &str) -> Answer {
        let mut headers: Vec<_> = headers.iter().map(|header| header.to_string()).collect();
        let usual = [
            format!("Host: 127.0.0.1:{}", self.port),
            format!("Content-Length: {}", body.len()),
            "Connection: close".into(),
        ];
        for header in usual {
            if !headers.iter().any(|given| given.split(':').next() == header.split(':').next()) {
                headers.push(header);
            }
        }
        let (mut stream, mut reply) = (self.stream(), String::new());
        write!(stream, "{request} HTTP/1.1\r\n{}\r\n\r\n{body}", headers.join("\r\n")).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, text) = reply.split_once("\r\n\r\n").unwrap();
        let body = serde_json::from_str(text).unwrap_or_default();
        Answer {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            text: text.into(),
            body,
        }
    }

    pub fn call(&self, request: &str, body: Value) -> Answer {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(request, &[&format!("Authorization: Bearer {}", self.token)], &body)
    }

    #[track_caller]
    pub fn ok(&self, request: &str, body: Value) -> Value {
        let answer = self.call(request, body);
        assert_eq!(answer.status, 200, "{request}: {}", answer.text);
        answer.body
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null)
    }

    #[track_caller]
    pub fn connect(&self) -> Client {
        self.connect_with("")
    }

    #[track_caller]
    pub fn connect_with(&self, query: &str) -> Client {
        let url = format!("ws://127.0.0.1:{}/ws?{query}&token={}", self.port, self.token);
        let socket = tungstenite::client(url, self.stream()).unwrap().0;
        let mut client = Client { socket, seen: Vec::new() };
        assert_eq!(client.next()["type"], "bg_slots");
        client
    }
}

pub struct Client {
    pub socket: WebSocket<TcpStream>,
    /// Every frame so far.
    pub seen: Vec<Value>,
}

impl Client {
    pub fn send(&mut self, frame: Value) {
        self.socket.send(Message::text(frame.to_string())).unwrap();
    }

    pub fn say(&mut self, message: &str) {
        self.send(json!({"type": "chat", "message": message}));
    }

    /// Returns the `done` frame.
    #[track_caller]
    pub fn chat(&mut self, message: &str) -> Value {
        self.say(message);
        self.until("done")
    }

    /// Returns the history.
    #[track_caller]
    pub fn resume(&mut self, id: &Value) -> Vec<Value> {
        self.send(json!({"type": "resume_session", "session_id": id}));
        self.until("history_messages")["messages"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn next(&mut self) -> Value {
        loop {
            match self.socket.read() {
                Ok(Message::Text(text)) => {
                    self.seen.push(serde_json::from_str(&text).unwrap());
                    return self.seen.last().unwrap().clone();
                }
                Ok(_) => {}
                Err(error) => {
                    panic!("{error}, after {:#?}", &self.seen[self.seen.len().saturating_sub(5)..])
                }
            }
        }
    }

    #[track_caller]
    pub fn until(&mut self, kind: &str) -> Value {
        loop {
            let frame = self.next();
            if frame["type"] == kind {
                return frame;
            }
        }
    }

    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.seen.iter().filter(|frame| frame["type"] == kind).collect()
    }

    /// The deltas so far.
    pub fn text(&self) -> String {
        self.all("delta").iter().map(|delta| delta["text"].as_str().unwrap()).collect()
    }
}
