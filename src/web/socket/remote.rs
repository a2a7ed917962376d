//! The server's side of a remote session.

use anyhow::{Context, Result};
use serde_json::json;

use super::frames::{Kind, Outbox};
use super::{Connection, Following};
use crate::protocol::{Command, Event, Level};
use crate::session::remote::wire::{Open, Opened};
use crate::web::hub::{Closure, Happening, Origin};

impl Connection {
    pub(super) async fn open_remotely(&mut self, open: Open) -> Result<()> {
        let (conversation, next_event) = match open {
            Open::Afresh(terms) => (self.hub.open(&terms, Origin::Remote).await?, None),
            Open::Again { session_id, instance, next_event } => {
                // Any other opening has neither the client's terms nor its count of commands.
                let open = self
                    .hub
                    .get(&session_id)
                    .filter(|open| open.instance == instance && !open.is_closing());
                (open.context("it has closed the conversation meanwhile")?, Some(next_event))
            }
        };
        let handle = &conversation.handle;
        let opened = Opened {
            session_id: conversation.id.clone(),
            instance: conversation.instance,
            workspace: conversation.config.places.cwd.to_string_lossy().into(),
            status: handle.status(),
            actions: handle.actions(),
            messages: if next_event.is_none() { handle.messages() } else { Default::default() },
            pending: handle.pending(),
            commands: conversation.remote_commands(),
        };
        self.out.add(Kind::Opened, json!({"opened": opened}));
        let viewer = conversation.view_from(next_event.unwrap_or_default());
        self.following = Some(Following { viewer, narrator: None });
        Ok(())
    }

    pub(super) fn obey_remotely(&self, command: Command) -> Result<()> {
        self.followed().context("no conversation is open")?.obey(command)
    }

    pub(super) async fn close_remotely(&mut self) {
        if let Some(conversation) = self.followed().filter(|open| open.origin == Origin::Remote) {
            conversation.close().await;
        }
        self.is_over = true;
    }
}

pub fn tell(number: u64, happening: Happening, out: &mut Outbox) {
    let event = match happening {
        Happening::Event(event) => event,
        Happening::Ended { outcome, .. } => Event::Done(outcome),
        Happening::QuestionClosed { closure: Closure::Timeout, .. } => {
            let text = "the server waited no longer for an answer, and took it for a no".into();
            Event::Notice { level: Level::Warning, text }
        }
        Happening::Began(_) | Happening::QuestionClosed { .. } => return,
    };
    out.add(Kind::Event, json!({"number": number, "event": event}));
}
