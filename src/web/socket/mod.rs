//! One WebSocket. It reads the client's frames, and sends on what happens in the conversation that
//! it follows.

mod frames;
mod models;
mod narrator;
mod remote;
mod requests;
pub mod shapes;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use strum::VariantNames;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use self::frames::{Fault, Ids, Inbound, Kind, Outbox};
use self::narrator::Narrator;
use super::hub::{Happening, Hub, Viewer};
use crate::config::ModelChoice;
use crate::session::remote::wire::{MAX_FRAME_BYTES, Terms};
use crate::session::{Attendance, Start};

pub const FRAMES_IN: &[&str] = Inbound::VARIANTS;
pub const FRAMES_OUT: &[&str] = Kind::VARIANTS;

/// A frame that is too large is read and dropped. One that is larger still ends the connection.
const MAX_READ_BYTES: usize = 2 * MAX_FRAME_BYTES;
const READ_BUFFER_BYTES: usize = 4 << 10;
/// Writing is how a client that has vanished is found out.
const PING_EVERY: Duration = Duration::from_secs(30);
/// For a few kilobytes. A client that takes none would keep its conversation open for ever.
const LONGEST_WRITE: Duration = Duration::from_secs(120);

type Socket = WebSocketStream<TokioIo<Upgraded>>;

struct Connection {
    hub: Arc<Hub>,
    /// What the conversation is opened on, when one is next needed.
    terms: Terms,
    /// From `switch_model`, if that gave an address or a key.
    own_model: ModelChoice,
    takes_questions: bool,
    following: Option<Following>,
    out: Outbox,
    is_over: bool,
}

struct Following {
    viewer: Viewer,
    /// None for a remote session, which gets events as they are.
    narrator: Option<Narrator>,
}

pub async fn serve(stream: TokioIo<Upgraded>, hub: Arc<Hub>, takes_questions: bool) {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MAX_READ_BYTES))
        .max_frame_size(Some(MAX_READ_BYTES));
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await;
    let terms = Terms::new(Attendance::Present);
    let connection = Connection {
        hub,
        terms,
        own_model: ModelChoice::default(),
        takes_questions,
        following: None,
        out: Outbox::default(),
        is_over: false,
    };
    let _ = connection.run(&mut socket).await;
    let _ = timeout(LONGEST_WRITE, socket.close(None)).await;
}

impl Connection {
    async fn run(mut self, socket: &mut Socket) -> Result<()> {
        self.out.add(Kind::BgSlots, shapes::slots(&[]));
        let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            for frame in self.out.0.drain(..) {
                timeout(LONGEST_WRITE, socket.feed(Message::text(frame))).await??;
            }
            timeout(LONGEST_WRITE, socket.flush()).await??;
            if self.is_over {
                return Ok(());
            }
            let is_following = self.following.is_some();
            tokio::select! {
                biased;
                message = socket.next() => self.receive(message).await,
                batch = next_batch(&mut self.following) => self.pass_on(batch),
                // A conversation closes first, so that its last frames are sent.
                () = self.hub.stopped.cancelled(), if !is_following => return Ok(()),
                _ = pings.tick() => socket.feed(Message::Ping(Default::default())).await?,
            }
        }
    }

    async fn receive(&mut self, message: Option<Result<Message, Error>>) {
        let limit = MAX_FRAME_BYTES >> 20;
        let too_large =
            || Fault::new("frame_too_large", format!("a frame may be {limit} MiB at most"));
        self.is_over = !matches!(message, Some(Ok(_)));
        let result = match message {
            Some(Ok(Message::Text(text))) if text.len() > MAX_FRAME_BYTES => Err(too_large()),
            Some(Ok(Message::Text(text))) => self.read(&text).await,
            Some(Err(Error::Capacity(_))) => Err(too_large()),
            Some(Err(error)) => Err(Fault::new("ws_read_failed", error.to_string())),
            Some(Ok(_)) | None => Ok(()),
        };
        result.unwrap_or_else(|fault| self.complain(fault));
    }

    /// A frame of an unknown type is ignored.
    async fn read(&mut self, text: &str) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Typed {
            r#type: Option<String>,
        }
        let unreadable = |error| Fault::new("bad_frame", format!("cannot read the frame: {error}"));
        crate::text::check_json_size(text.as_bytes()).map_err(unreadable)?;
        let Typed { r#type } = serde_json::from_str(text).map_err(unreadable)?;
        let Some(name) = r#type.filter(|name| FRAMES_IN.contains(&&**name)) else { return Ok(()) };
        match serde_json::from_str(text).map_err(unreadable) {
            Err(fault) if name == "chat" => self.fail_turn(fault),
            frame => self.obey(frame?).await?,
        }
        Ok(())
    }

    fn complain(&mut self, fault: Fault) {
        self.out.add_with(Some(&self.ids()), Kind::Error, fault.fields());
    }

    /// For a frame that belongs to no turn.
    fn ids(&self) -> Ids {
        let followed = self.following.as_ref().map(|following| &following.viewer.conversation);
        Ids {
            session_id: followed.map(|open| open.id.clone()).unwrap_or_default(),
            ..Ids::default()
        }
    }

    fn pass_on(&mut self, batch: Option<Vec<(u64, Happening)>>) {
        let Some(batch) = batch else {
            self.is_over = true;
            let message = "the client fell too far behind; resume the conversation to catch up";
            return self.complain(Fault::new("client_too_slow", message));
        };
        let Some(Following { narrator, .. }) = &mut self.following else { return };
        if batch.is_empty() {
            // It has closed. The next `chat` opens it again, unless it was deleted.
            self.is_over = narrator.is_none();
            self.terms.start = Start::Resume(self.ids().session_id);
            self.following = None;
            return;
        }
        for (number, happening) in batch {
            match narrator {
                Some(narrator) => narrator.tell(happening, &mut self.out),
                None => remote::tell(number, happening, &mut self.out),
            }
        }
    }
}

async fn next_batch(following: &mut Option<Following>) -> Option<Vec<(u64, Happening)>> {
    match following {
        Some(following) => following.viewer.next().await,
        None => std::future::pending().await,
    }
}
