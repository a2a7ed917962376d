//! The conversations of an `agent web` server. Only the server adds to them.

use std::path::Path;

use anyhow::{Result, bail};
use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;

use super::{Conversation, Header, Journal, Store, Summary, format};
use crate::net::Server;
use crate::protocol::Entry;

const READ_ONLY: &str = "only the server can add to its conversations";

pub struct RemoteStore(pub Server);

#[derive(Deserialize)]
struct Listing {
    sessions: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    title: String,
    workspace: String,
    model: String,
    created_at: i64,
    updated_at: i64,
}

impl Listed {
    fn summary(self) -> Summary {
        let time = |seconds| Timestamp::from_second(seconds).unwrap_or_default();
        let header = Header::new(&self.id, &self.workspace, &self.model, &self.title);
        let header = Header { created_at: time(self.created_at), ..header };
        Summary { header, updated_at: time(self.updated_at) }
    }
}

impl RemoteStore {
    async fn listing(&self, filters: &[(&str, &str)]) -> Result<Vec<Summary>> {
        let request = self.0.request(Method::GET, &["api", "sessions"]).query(&[("brief", "1")]);
        let listing: Listing = self.0.send(request.query(filters)).await?.json().await?;
        Ok(listing.sessions.into_iter().map(Listed::summary).collect())
    }
}

#[async_trait]
impl Store for RemoteStore {
    async fn create(&self, _: &Header, _: &[Entry]) -> Result<Box<dyn Journal>> {
        bail!(READ_ONLY)
    }

    async fn open(&self, _: &str) -> Result<(Conversation, Box<dyn Journal>)> {
        bail!(READ_ONLY)
    }

    async fn read(&self, id: &str) -> Result<Conversation> {
        let request = self.0.request(Method::GET, &["api", "sessions", id, "journal"]);
        let lines = self.0.send(request).await?.bytes().await?;
        format::decode(id, lines.split(|byte| *byte == b'\n'))
    }

    async fn list(&self) -> Result<Vec<Summary>> {
        self.listing(&[]).await
    }

    /// The project is the one that a session would run in there.
    async fn list_in(&self, _: &Path) -> Result<Vec<Summary>> {
        let workspace = self.0.workspace.as_deref().unwrap_or(".");
        self.listing(&[("scope", "project"), ("workspace", workspace)]).await
    }

    async fn ids(&self) -> Result<Vec<String>> {
        Ok(self.list().await?.into_iter().map(|summary| summary.header.id).collect())
    }

    async fn rename(&self, id: &str, title: &str) -> Result<()> {
        let request = self.0.request(Method::PATCH, &["api", "sessions", id]);
        self.0.send(request.json(&serde_json::json!({"title": title}))).await.map(drop)
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.0.send(self.0.request(Method::DELETE, &["api", "sessions", id])).await.map(drop)
    }
}
