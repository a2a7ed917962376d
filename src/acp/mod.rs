//! The front end for editors: version 1 of the Agent Client Protocol, on standard input and output.
//!
//! Each session has a task of its own, a [`conversation`], and this module hands it the editor's
//! requests. `docs/editors.md` says what is supported.

mod calls;
mod conversation;
mod diff;
mod handshake;
mod launch;
mod narrator;
mod prompt;
mod questions;
mod rpc;
mod stdio;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use launch::Launch;

use self::conversation::{Conversation, Order};
use self::handshake::Abilities;
use self::rpc::{Code, Incoming, Peer, Request};
use crate::os::signals::StopSignals;

/// How long an editor that is going away gets to read what is left.
const LAST_WORDS: Duration = Duration::from_secs(5);

#[derive(Clone)]
struct Server {
    launch: Arc<Launch>,
    peer: Peer,
    abilities: Abilities,
    conversations: Arc<Mutex<HashMap<String, UnboundedSender<Order>>>>,
    tasks: TaskTracker,
    closing: CancellationToken,
}

/// Returns when the editor has gone or a signal has come, and every session has closed.
pub async fn serve(launch: Launch) -> Result<()> {
    let mut signals = StopSignals::listen()?;
    let (mut input, (output, mut written)) = (stdio::read_lines(), stdio::write_lines());
    let (abilities, conversations, tasks, closing) = Default::default();
    let (launch, peer) = (Arc::new(launch), Peer::new(output));
    let mut server = Server { launch, peer, abilities, conversations, tasks, closing };
    let failure = loop {
        tokio::select! {
            line = input.recv() => match line {
                Some(line) => server.receive(line),
                None => break None,
            },
            failure = &mut written => break failure.ok(),
            () = signals.next() => break None,
        }
    };
    server.close().await;
    if let Some(error) = failure {
        return Err(error).context("cannot write to the editor");
    }
    let _ = tokio::time::timeout(LAST_WORDS, written).await;
    Ok(())
}

impl Server {
    fn receive(&mut self, line: stdio::Line) {
        match self.peer.receive(line) {
            Some(Incoming::Request(request)) => self.serve(request),
            Some(Incoming::Notification { method, params }) => self.heed(&method, &params),
            None => {}
        }
    }

    fn serve(&mut self, request: Request) {
        match request.method.as_str() {
            "initialize" => {
                self.abilities = Abilities::of(&request.params);
                request.answer(Ok(handshake::introduction(self.abilities)));
            }
            "authenticate" => request.answer(self.launch.check_key().map(|()| json!({}))),
            "session/list" => {
                let launch = self.launch.clone();
                self.tasks.spawn(async move {
                    let listing = launch.list(&request).await;
                    request.answer(listing);
                });
            }
            "session/load" | "session/resume" if self.find(&request.params).is_some() => {
                self.forward(request, Order::Reopen);
            }
            "session/new" | "session/load" | "session/resume" => {
                self.tasks.spawn(self.clone().converse(request));
            }
            "session/prompt" => self.forward(request, Order::Prompt),
            "session/set_mode" => self.forward(request, Order::SetMode),
            "session/close" => self.forward(request, Order::Close),
            other => {
                let fault = Code::NoSuchMethod.because(format!("there is no method {other:.80}"));
                request.answer(Err(fault));
            }
        }
    }

    fn heed(&self, method: &str, params: &Value) {
        match method {
            "session/cancel" if let Some(orders) = self.find(params) => {
                let _ = orders.send(Order::Cancel);
            }
            "$/cancel_request" => {
                for orders in self.conversations.lock().values() {
                    let _ = orders.send(Order::Withdraw(params["requestId"].clone()));
                }
            }
            _ => {}
        }
    }

    fn find(&self, params: &Value) -> Option<UnboundedSender<Order>> {
        self.conversations.lock().get(params["sessionId"].as_str()?).cloned()
    }

    fn forward(&self, request: Request, order: fn(Request) -> Order) {
        match self.find(&request.params) {
            // A request that is dropped answers for itself.
            Some(orders) => drop(orders.send(order(request))),
            None => {
                let cause = "no open session has this sessionId; use session/new or session/load";
                request.answer(Err(Code::NotFound.because(cause)));
            }
        }
    }

    async fn converse(self, request: Request) {
        let opening = tokio::select! {
            biased;
            opened = self.launch.open(&request) => opened,
            () = self.closing.cancelled() => return,
        };
        let opened = match opening {
            Ok(opened) => opened,
            Err(error) => return request.answer(Err(error)),
        };
        let (id, (sender, orders)) = (opened.id.clone(), mpsc::unbounded_channel());
        self.conversations.lock().insert(id.clone(), sender);
        let conversation = Conversation::new(opened, self.peer, self.abilities);
        let farewell = conversation.run(request, orders, self.closing).await;
        self.conversations.lock().remove(&id);
        farewell.into_iter().for_each(|request| request.answer(Ok(json!({}))));
    }

    async fn close(self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
