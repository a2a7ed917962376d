//! What a login yields, and the token endpoint that yields it.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::form_urlencoded;

use super::discovery::{exchange, safe_url};
use crate::mcp::string;
use crate::net::Http;
use crate::text;

/// A token this close to its end is renewed first.
const MARGIN_SECONDS: i64 = 30;

/// Stored, so a field may be added but never renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    pub token_endpoint: String,
    pub resource: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Whether the secret goes in the body rather than in a Basic header.
    pub posts_secret: bool,
    pub access_token: Option<String>,
    pub refresh_token: Option<String>,
    /// Seconds since 1970.
    pub expires_at: Option<i64>,
    /// What was asked for, and what the server has since said that it needs too.
    pub scope: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// The authorization server said no, as opposed to being out of reach.
#[derive(Debug)]
pub struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

impl Grant {
    pub fn is_expiring(&self) -> bool {
        self.expires_at.is_some_and(|end| end.saturating_sub(now()) < MARGIN_SECONDS)
    }

    /// Trades a code or a refresh token, which `fields` hold, for tokens.
    pub async fn redeem(&mut self, fields: &[(&str, &str)], http: &Http) -> Result<()> {
        let url = safe_url(&self.token_endpoint)?;
        let mut request = http.client()?.post(url.clone());
        let mut fields = [fields, &[("resource", &self.resource)]].concat();
        match &self.client_secret {
            Some(secret) if !self.posts_secret => {
                request = request.basic_auth(escape(&self.client_id), Some(escape(secret)));
            }
            secret => {
                fields.push(("client_id", &self.client_id));
                fields.extend(secret.as_deref().map(|secret| ("client_secret", secret)));
            }
        }
        let (status, reply) = exchange(&url, request.form(&fields)).await?;
        let Some(token) = reply["access_token"].as_str() else {
            // The description is left out, since servers quote the refused token in it.
            let error = text::one_line(string(&reply["error"]), 60);
            let failure = format!("the authorization server gave no token (HTTP {status}) {error}");
            match error.as_str() {
                "invalid_grant" | "invalid_client" | "unauthorized_client" => {
                    bail!(Refused(failure))
                }
                _ => bail!(failure),
            }
        };
        self.access_token = Some(token.into());
        self.refresh_token =
            reply["refresh_token"].as_str().map(Into::into).or(self.refresh_token.take());
        let lifetime = &reply["expires_in"];
        let lifetime = lifetime.as_i64().or_else(|| lifetime.as_str()?.parse().ok());
        self.expires_at = lifetime.map(|seconds| now().saturating_add(seconds));
        Ok(())
    }
}

/// The scopes of both, each once.
pub fn union(first: &str, second: &str) -> String {
    let mut scopes: Vec<_> = first.split_whitespace().chain(second.split_whitespace()).collect();
    scopes.sort_unstable();
    scopes.dedup();
    scopes.join(" ")
}

fn escape(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
