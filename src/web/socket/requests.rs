//! What a client's frames do.

use std::sync::Arc;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::frames::{Chat, Fault, Inbound, Kind, Response};
use super::narrator::{Narrator, Tally, tell_end, tell_history};
use super::{Connection, Following};
use crate::config::ModelChoice;
use crate::protocol::{Answer, Command, Image, Mode, Outcome, StopReason, UserMessage};
use crate::session::Start;
use crate::web::hub::{Conversation, Job, JobKind, Origin, Receipts, UnknownConversation};

impl Connection {
    pub(super) async fn obey(&mut self, frame: Inbound) -> Result<(), Fault> {
        let failed = Fault::coded("session_failed");
        match frame {
            Inbound::Chat(chat) => self.chat(chat, false).await,
            Inbound::Steer(chat) => self.chat(chat, true).await,
            Inbound::Undo { turn } => {
                let turn = turn.as_ref().map(Value::to_string).unwrap_or_default();
                self.slash_command(format!("/undo {}", turn.trim_matches('"'))).await;
            }
            Inbound::Redo => self.slash_command("/redo".into()).await,
            Inbound::Cancel { session_id } | Inbound::Abort { session_id } => {
                self.cancel(session_id)
            }
            Inbound::NewSession { workspace, mode } => {
                self.leave(Start::New, workspace, mode);
                self.conversation().await.map_err(failed)?;
            }
            Inbound::ResumeSession { session_id: Some(id), mode } if !id.is_empty() => {
                self.resume(id, mode).await.map_err(failed)?;
            }
            Inbound::ResumeSession { .. } => {}
            Inbound::ApprovalResponse(response) | Inbound::QuestionResponse(response) => {
                self.answer(response)?
            }
            Inbound::SwitchModel(choice) => {
                self.switch_model(choice).await.map_err(Fault::coded("switch_model_failed"))?;
            }
            Inbound::SetMode { mode } => {
                self.terms.settings.insert("mode".into(), mode.name().into());
                self.conversation().await.map_err(failed)?.handle.send(Command::SetMode(mode));
            }
            Inbound::Compact => self.compact().await.map_err(Fault::coded("compact_failed"))?,
            Inbound::Ping => self.out.add(Kind::Pong, json!({})),
            Inbound::Open { open } => self.open_remotely(open).await.map_err(failed)?,
            Inbound::Command { command } => self.obey_remotely(command).map_err(failed)?,
            Inbound::Close => self.close_remotely().await,
        }
        Ok(())
    }

    pub(super) fn followed(&self) -> Option<Arc<Conversation>> {
        self.following.as_ref().map(|following| following.viewer.conversation.clone())
    }

    /// The one that is followed, which is opened if need be.
    pub(super) async fn conversation(&mut self) -> Result<Arc<Conversation>> {
        if let Some(conversation) = self.followed() {
            return Ok(conversation);
        }
        let mut opened = self.hub.open(&self.terms, Origin::Host).await;
        if opened.as_ref().is_err_and(|error| error.is::<UnknownConversation>()) {
            self.terms.start = Start::New;
            opened = self.hub.open(&self.terms, Origin::Host).await;
        }
        Ok(self.follow(opened?, false))
    }

    pub(super) fn follow(
        &mut self,
        conversation: Arc<Conversation>,
        with_history: bool,
    ) -> Arc<Conversation> {
        if self.takes_questions {
            conversation.allow_questions();
        }
        let (viewer, past) = conversation.view();
        if with_history {
            tell_history(&conversation.id, &past.messages, &past.receipts, &mut self.out);
        }
        let narrator = Some(Narrator::begin(conversation.clone(), past, &mut self.out));
        self.following = Some(Following { viewer, narrator });
        conversation
    }

    fn leave(&mut self, start: Start, workspace: Option<String>, mode: Option<Mode>) {
        self.following = None;
        (self.terms.start, self.terms.workspace) = (start, workspace.filter(|w| !w.is_empty()));
        self.terms.settings = mode.iter().map(|mode| ("mode".into(), mode.name().into())).collect();
    }

    /// A conversation that cannot be opened now can still be read, and the next `chat` tries again.
    async fn resume(&mut self, id: String, mode: Option<Mode>) -> Result<()> {
        self.leave(Start::Resume(id.clone()), None, mode);
        match self.hub.open(&self.terms, Origin::Host).await {
            Ok(conversation) => {
                // If it was open already, a client that comes back must not lift another's limit.
                let stricter = mode.filter(|mode| *mode < conversation.handle.status().mode);
                stricter
                    .into_iter()
                    .for_each(|mode| conversation.handle.send(Command::SetMode(mode)));
                self.follow(conversation, true);
                Ok(())
            }
            Err(error) => {
                let saved = self.hub.saved_messages(&id).await;
                tell_history(&id, &saved.unwrap_or_default(), &Receipts::default(), &mut self.out);
                Err(error)
            }
        }
    }

    async fn slash_command(&mut self, message: String) {
        self.chat(Chat { message: Some(message), ..Chat::default() }, false).await
    }

    async fn chat(&mut self, chat: Chat, steers: bool) {
        let is_blank = chat.message.as_ref().is_none_or(|message| message.trim().is_empty());
        if !is_blank || chat.images.iter().flatten().next().is_some() {
            self.start_turn(chat, steers).await.unwrap_or_else(|fault| self.fail_turn(fault));
        }
    }

    /// Hosts wait for a `done`, unless one is coming anyway.
    pub(super) fn fail_turn(&mut self, fault: Fault) {
        self.complain(fault);
        if self.followed().is_none_or(|conversation| !conversation.is_running()) {
            let outcome = Outcome { stop_reason: StopReason::Error, ..Outcome::default() };
            tell_end(&self.ids(), &outcome, Tally::default(), &mut self.out);
        }
    }

    async fn start_turn(
        &mut self,
        Chat { message, images, choice }: Chat,
        steers: bool,
    ) -> Result<(), Fault> {
        let images = images.iter().flatten().map(checked).collect::<Result<_>>();
        let images = images.map_err(Fault::coded("bad_frame"))?;
        let message =
            UserMessage { images, ..UserMessage::from_person(message.unwrap_or_default()) };
        let (conversation, mut endpoint) =
            self.prepare_job(choice).await.map_err(Fault::coded("session_failed"))?;
        let command = match Command::from_input(message, &conversation.handle.actions()) {
            Command::Prompt(message) if steers => match conversation.steer(message) {
                Some(message) => Command::Prompt(message),
                None => return Ok(()),
            },
            command => command,
        };
        // These change the conversation's own model, which a loan would undo.
        endpoint.take_if(|_| matches!(&command, Command::Action { name, .. } if name == "model" || name == "thinking") && conversation.endpoint().is_some());
        conversation
            .submit(Job { endpoint, ..Job::new(command) })
            .map_err(Fault::coded("queue_full"))
    }

    fn cancel(&mut self, id: Option<String>) {
        let id = id.filter(|id| !id.is_empty()).unwrap_or_else(|| self.ids().session_id);
        let was_running = self.hub.get(&id).is_some_and(|conversation| conversation.abort());
        self.out.add(Kind::Cancelled, json!({"session_id": id, "was_running": was_running}));
    }

    fn answer(&self, response: Response) -> Result<(), Fault> {
        let Response { request_id, approved, allow, always, message, picked, text } = response;
        let missing = || Fault::new("approval_bad_request", "a response needs its request_id");
        let request_id = request_id.filter(|id| !id.is_empty()).ok_or_else(missing)?;
        // Should the two spellings disagree, that is a no.
        let is_yes = [approved, allow].into_iter().flatten().min() == Some(true);
        let answer = match (picked, text) {
            (Some(picked), _) => Answer::Picked(picked),
            (None, Some(text)) => Answer::Text(text),
            _ if is_yes && always == Some(true) => Answer::Always,
            _ if is_yes => Answer::Yes,
            _ => Answer::No(message.unwrap_or_default()),
        };
        let conversation = request_id.split('#').next().and_then(|id| self.hub.get(id));
        if conversation.is_some_and(|conversation| conversation.answer(&request_id, answer)) {
            return Ok(());
        }
        let fault = Fault::new("approval_unknown", "that request is not waiting for an answer");
        Err(Fault { request_id: Some(request_id), ..fault })
    }

    async fn compact(&mut self) -> Result<()> {
        let (conversation, endpoint) = self.prepare_job(ModelChoice::default()).await?;
        let command = Command::action("compact");
        conversation.submit(Job { command, kind: JobKind::Compaction, endpoint })
    }
}

/// A bad image in the history would fail every later request.
fn checked(image: &Image) -> Result<Image> {
    Image::checked(&BASE64_STANDARD.decode(&image.base64).context("an image is not in base64")?)
}
