//! One WebSocket to the server.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Method, Upgraded};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::wire::{MAX_FRAME_BYTES, Open, Opened, Received, Sent};
use crate::net::Server;

/// The server pings three times in this span.
const LONGEST_SILENCE: Duration = Duration::from_secs(90);
/// A resumed conversation comes in one frame.
const MAX_RECEIVED_BYTES: usize = 512 << 20;

/// A failure that another connection would meet too.
#[derive(Debug)]
pub struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

pub struct Line(WebSocketStream<Upgraded>);

impl Line {
    pub async fn open(server: &Server, open: &Open) -> Result<(Self, Opened)> {
        let name = server.name();
        let mut line = timeout(LONGEST_SILENCE, Self::connect(server))
            .await
            .with_context(|| format!("the server at {name}: {}", silence()))??;
        line.send(&Sent::Open { open }).await?;
        loop {
            let received = line.next().await.with_context(|| format!("the server at {name}"))?;
            if let Some(opened) = received.opened {
                return Ok((line, opened));
            }
        }
    }

    async fn connect(server: &Server) -> Result<Self> {
        let request = server
            .request(Method::GET, &["ws"])
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let stream = server.send(request).await?.upgrade().await;
        let stream =
            stream.with_context(|| format!("{} is no `agent web` server", server.name()))?;
        let limit = Some(MAX_RECEIVED_BYTES);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        Ok(Self(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await))
    }

    pub async fn send(&mut self, frame: &Sent<'_>) -> Result<()> {
        let text = serde_json::to_string(frame)?;
        let too_large = format!("the message is over a server's {} MiB", MAX_FRAME_BYTES >> 20);
        ensure!(text.len() <= MAX_FRAME_BYTES, Refused(too_large));
        Ok(self.0.send(Message::text(text)).await?)
    }

    /// Frames that this release cannot read are passed over.
    pub async fn next(&mut self) -> Result<Received> {
        loop {
            let message = timeout(LONGEST_SILENCE, self.0.next()).await.with_context(silence)?;
            let Message::Text(text) = message.context("it closed the connection")?? else {
                continue;
            };
            match serde_json::from_str::<Received>(&text) {
                Ok(Received { r#type, message, .. }) if r#type == "error" => {
                    bail!(Refused(message.unwrap_or_default()))
                }
                Ok(received) => return Ok(received),
                Err(_) => {}
            }
        }
    }

    /// Returns once the server has ended the session's processes.
    pub async fn close(mut self) {
        if self.send(&Sent::Close).await.is_ok() {
            while self.next().await.is_ok() {}
        }
    }
}

fn silence() -> String {
    format!("it sent nothing for {} s", LONGEST_SILENCE.as_secs())
}
