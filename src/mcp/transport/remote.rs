//! What both HTTP transports do with each request: add the headers and the token, renew a token
//! that is refused, and turn a failure into a `Fault`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{Stream, TryStreamExt};
use reqwest::header::{AUTHORIZATION, HeaderMap};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tokio::io::AsyncReadExt;
use url::Url;

use crate::mcp::Means;
use crate::mcp::config::{Address, Setup};
use crate::mcp::fault::Fault;
use crate::mcp::oauth::{Challenge, Login};
use crate::net::{Http, sse};
use crate::os::process::{Launch, Streams};
use crate::os::shell::Shell;
use crate::text::{self, Secrets};

const HELPER_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    http: Http,
    headers: HeaderMap,
    /// None if the user's own headers authorise.
    login: Option<Arc<Login>>,
    secrets: [Secrets; 2],
}

impl Remote {
    pub async fn new(
        address: &Address,
        setup: &Setup,
        means: &Means,
        login: Option<Arc<Login>>,
    ) -> Result<Self> {
        let (mut headers, mut printed) = (address.headers.clone(), Vec::new());
        if let Some(command) = &address.headers_helper {
            let output = tokio::time::timeout(HELPER_TIMEOUT, run_helper(command, setup, means));
            let too_slow = |_| Err(anyhow!("it did not finish in {} s", HELPER_TIMEOUT.as_secs()));
            let output = output.await.unwrap_or_else(too_slow);
            printed = output
                .and_then(|output| Address::add_printed(&mut headers, &output))
                .context("its \"headersHelper\" failed")?;
        }
        Ok(Self {
            url: address.url.clone(),
            http: means.http.clone(),
            login: login.filter(|_| !headers.contains_key(AUTHORIZATION)),
            secrets: [setup.secrets.clone(), printed.into_iter().collect()],
            headers,
        })
    }

    pub fn mask(&self, text: &str) -> String {
        let tokens = self.login.as_ref().map(|login| login.secrets());
        let secrets = self.secrets.iter().chain(&tokens);
        secrets.fold(text.into(), |text, secrets| secrets.mask(&text).into_owned())
    }

    pub async fn send(&self, build: impl Fn(&Client) -> RequestBuilder) -> Result<Response> {
        let mut refused = None;
        loop {
            let token = match &self.login {
                Some(login) => login.token(refused.clone()).await?,
                None => None,
            };
            let mut request = build(self.http.client()?).headers(self.headers.clone());
            if let Some(token) = &token {
                request = request.bearer_auth(token.expose());
            }
            let response = request.send().await.map_err(|error| unreachable(&self.url, error))?;
            match response.status() {
                status if status.is_success() => return Ok(response),
                StatusCode::UNAUTHORIZED if refused.is_none() && token.is_some() => refused = token,
                _ => return Err(self.failure(response).await),
            }
        }
    }

    async fn failure(&self, response: Response) -> anyhow::Error {
        let (status, challenge) = (response.status(), Challenge::of(response.headers()));
        if status.is_redirection() {
            return anyhow!("it redirects to another host; put that address in its \"url\"");
        }
        let lacks_scope = status == StatusCode::FORBIDDEN && challenge.lacks_scope;
        if let Some(login) = &self.login
            && (status == StatusCode::UNAUTHORIZED || lacks_scope)
        {
            if let Some(scope) = challenge.scope.as_deref().filter(|_| lacks_scope) {
                // At worst, the next login asks for too little and this happens again.
                let _ = login.want_scope(scope).await;
            }
            return Fault::NeedsLogin(challenge).into();
        }
        let body = self.mask(&read_body(response).await.unwrap_or_default());
        let reply: Value = serde_json::from_str(&body).unwrap_or_default();
        if status == StatusCode::BAD_REQUEST && reply["error"]["code"].is_i64() {
            return Fault::rpc(&reply["error"]).into();
        }
        let is_page = body.trim_start().starts_with('<');
        let body = if is_page { "" } else { reply["error"]["message"].as_str().unwrap_or(&body) };
        Fault::Http { status, body: text::one_line(body, 200) }.into()
    }
}

async fn run_helper(command: &str, setup: &Setup, means: &Means) -> Result<Vec<u8>> {
    let launch = Launch { streams: Streams::Separate, ..Shell::find().launch(command, &setup.cwd) };
    let mut child = means.launcher.spawn(launch).await?;
    child.stdin = None;
    let mut output = Vec::new();
    (&mut child.stdout).take(64 << 10).read_to_end(&mut output).await?;
    match child.process.wait().await? {
        0 => Ok(output),
        code => bail!("it exited with code {code}"),
    }
}

/// Without the path and the query, which may hold a key.
pub fn unreachable(url: &Url, error: reqwest::Error) -> anyhow::Error {
    let error = anyhow!(error.without_url());
    anyhow!("cannot reach {}: {}", url.origin().ascii_serialization(), error.root_cause())
}

pub async fn read_body(mut response: Response) -> Result<String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        let limit = sse::MAX_EVENT_BYTES;
        ensure!(body.len() <= limit, "it sent a message of over {} MiB", limit >> 20);
    }
    Ok(encoding_rs::UTF_8.decode(&body).0.into_owned())
}

pub fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(reqwest::header::CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().to_ascii_lowercase().starts_with(b"text/event-stream"))
}

pub fn events(response: Response) -> impl Stream<Item = Result<sse::Event>> + Unpin {
    sse::events(response.bytes_stream().map_err(|error| error.without_url().into()))
}
