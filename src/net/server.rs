//! An `agent web` server, as its clients reach it.

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::{Http, read_up_to};
use crate::text::{Secret, one_line};

const MAX_REFUSAL_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Server {
    base: Url,
    token: Option<Secret>,
    /// The server's folder to work in, if not its current one.
    pub workspace: Option<String>,
    client: reqwest::Client,
}

impl Server {
    /// The link that the server prints will do. Errors quote none of it, since it holds the token.
    pub fn new(link: &str, token: Option<Secret>) -> Result<Self> {
        const EXPECTED: &str = "it is not a URL like http://127.0.0.1:8765";
        let with_scheme = if link.contains("://") { link.into() } else { format!("http://{link}") };
        let mut base = Url::parse(&with_scheme).context(EXPECTED)?;
        ensure!(matches!(base.scheme(), "http" | "https"), EXPECTED);
        let field = |name: &str| {
            let parts = [base.query(), base.fragment()].into_iter().flatten();
            let mut fields = parts.flat_map(|part| url::form_urlencoded::parse(part.as_bytes()));
            fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        let (token, workspace) = (field("token").map(Secret::new).or(token), field("workspace"));
        base.set_query(None);
        base.set_fragment(None);
        // A WebSocket begins as HTTP/1.1.
        let client = Http::default().builder()?.http1_only().build()?;
        Ok(Self { base, token, workspace, client })
    }

    /// The host and port.
    pub fn name(&self) -> &str {
        &self.base[url::Position::BeforeHost..url::Position::AfterPort]
    }

    /// Without the token.
    pub fn address(&self) -> String {
        format!("{}://{}", self.base.scheme(), &self.base[url::Position::BeforeHost..])
    }

    pub fn request(&self, method: Method, route: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(route);
        }
        let request = self.client.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token.expose()),
            None => request,
        }
    }

    /// A refusal becomes an error in the server's own words.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let name = self.name();
        let response =
            request.send().await.map_err(reqwest::Error::without_url).with_context(|| {
                format!(
                    "cannot reach the server at {name}; start `agent web` there, or check --remote"
                )
            })?;
        let status = response.status();
        if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(response);
        }
        ensure!(
            status != StatusCode::UNAUTHORIZED,
            "the server at {name} wants its token; set OPENJIUWEN_SERVER_TOKEN to it, or give \
             --remote the link that the server printed"
        );
        let body = read_up_to(response.bytes_stream().err_into(), MAX_REFUSAL_BYTES).await?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        match body["message"].as_str().or(body["error"].as_str()) {
            Some(words) => bail!("the server at {name} refused: {}", one_line(words, 600)),
            None => bail!("{name} answered {status}; check that it is an `agent web` server"),
        }
    }
}
