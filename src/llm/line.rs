//! One HTTP round trip.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, Response};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::FailureKind::{Other, Silence, Unavailable, Unreachable};
use super::dialect::{self, Decoder};
use super::draft::Draft;
use super::events::{LAST_WORDS, broken, decode, read_events, too_large};
use super::trouble::Trouble;
use crate::config::{Endpoint, Quirk};
use crate::net::{Http, Trust, read_up_to, sse};
use crate::text::check_json_size;

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_JSON_BYTES: usize = 32 << 20;
const MAX_STREAM_BYTES: usize = 256 << 20;
type Chunks = BoxStream<'static, anyhow::Result<Bytes>>;

pub struct Line {
    pub endpoint: Endpoint,
    pub http: Http,
}

impl Line {
    pub fn new(endpoint: Endpoint, http: &Http) -> Self {
        Self { http: http.trusting(trust_of(&endpoint)), endpoint }
    }

    pub async fn get(&self, url: Url) -> Result<Value, Trouble> {
        let response = self.send(Method::GET, url, None).await?;
        let body = read_json(self.chunks(response)).await?;
        check_json_size(body.as_bytes()).map_err(too_large)?;
        serde_json::from_str(&body).map_err(|_| self.not_an_api(&body))
    }

    pub async fn post(&self, body: Vec<u8>) -> Result<Response, Trouble> {
        self.send(Method::POST, self.endpoint.url(self.endpoint.style.route()), Some(body)).await
    }

    /// The body decides whether it is a stream, since the content type is often wrong.
    pub async fn read(
        &self,
        response: Response,
        decoder: &mut dyn Decoder,
        draft: &mut Draft<'_>,
    ) -> Result<(), Trouble> {
        let mut chunks = self.chunks(response);
        let is_filler =
            |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
        let start = loop {
            let Some(chunk) = chunks.next().await.transpose().map_err(broken)? else {
                draft.close();
                return Ok(());
            };
            if let Some(at) = chunk.iter().position(|byte| !is_filler(byte)) {
                break chunk.slice(at..);
            }
        };
        let first = start[0];
        let chunks = stream::iter([Ok(start)]).chain(chunks).boxed();
        match first {
            b'<' => Err(self.not_an_api(&error_text(chunks).await)),
            b'[' => Err(Trouble::in_stream(&error_text(chunks).await)),
            b'{' => {
                decode(&read_json(chunks).await?, decoder, draft)?;
                draft.close();
                Ok(())
            }
            _ => read_events(sse::events(chunks), decoder, draft).await,
        }
    }

    async fn send(
        &self,
        method: Method,
        url: Url,
        body: Option<Vec<u8>>,
    ) -> Result<Response, Trouble> {
        let client = self.http.client().map_err(|error| {
            Trouble::new(Other, format!("{error:#}"))
                .with_fix("Correct LLM_SSL_CERT or the proxy variable")
        })?;
        let mut request = client.request(method, url).headers(self.headers()?);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body);
        }
        let limit = self.endpoint.timeout;
        let sent = timeout(limit, request.send()).await.map_err(|_| silence(limit))?;
        let response = sent.map_err(|error| self.unreachable(error))?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(self.refusal(response).await)
        }
    }

    fn headers(&self) -> Result<HeaderMap, Trouble> {
        let endpoint = &self.endpoint;
        let key = endpoint.key.as_ref().map(|key| key.expose());
        let mut usual = dialect::of(endpoint.style).headers(key);
        usual.extend(
            key.filter(|_| endpoint.is_known_for(Quirk::ApiKeyHeader))
                .map(|key| ("api-key", key.into())),
        );
        let usual = usual.iter().map(|(name, value)| (*name, value.as_str()));
        let extra = endpoint.headers.iter().map(|(name, value)| (name.as_str(), value.expose()));
        let mut headers = HeaderMap::new();
        for (name, value) in usual.chain(extra) {
            let (Ok(name), Ok(mut value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value.trim()))
            else {
                let trouble =
                    Trouble::new(Other, "an entry of \"headers\" is no valid HTTP header");
                return Err(trouble.with_fix("Write them like {\"X-Team\": \"search\"}"));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Any bytes, even a keep-alive comment, show that the server is still at work.
    fn chunks(&self, response: Response) -> Chunks {
        let limit = self.endpoint.timeout;
        let next = move |(mut response, total): (Response, usize)| async move {
            if total > MAX_STREAM_BYTES {
                return Err(Trouble::endless(&format!("{} MiB", MAX_STREAM_BYTES >> 20)).into());
            }
            let chunk = timeout(limit, response.chunk()).await.map_err(|_| silence(limit))?;
            let chunk = chunk.map_err(reqwest::Error::without_url)?;
            Ok(chunk.map(|chunk| (chunk.clone(), (response, total + chunk.len()))))
        };
        stream::try_unfold((response, 0), next).boxed()
    }

    async fn refusal(&self, response: Response) -> Trouble {
        let (status, wait) = (response.status(), retry_after(response.headers()));
        let elsewhere = header(response.headers(), LOCATION.as_str()).map(String::from);
        let target = elsewhere.as_ref().and_then(|url| response.url().join(url).ok());
        let is_circling = target.is_some_and(|url| url.origin() == response.url().origin());
        let text = error_text(self.chunks(response)).await;
        let mut trouble = Trouble::refusal(Some(status.as_u16()), &text);
        trouble.retry_after = wait.or(trouble.retry_after);
        match elsewhere.as_deref().and_then(|url| url.split('?').next()) {
            _ if status.is_redirection() && is_circling => trouble.with_fix(format!(
                "It redirects more than {} times; check \"apiBase\"",
                crate::net::MAX_REDIRECTS
            )),
            Some(url) if status.is_redirection() => trouble.with_fix(format!(
                "It redirects to {}, where the key is not sent; if right, put that in \"apiBase\"",
                crate::text::one_line(&self.endpoint.secrets.mask(url), 200)
            )),
            _ => trouble,
        }
    }

    fn unreachable(&self, error: reqwest::Error) -> Trouble {
        let kind = if error.is_connect() { Unreachable } else { Unavailable };
        let error = anyhow::Error::from(error.without_url());
        let cause = format!("cannot reach {}: {}", self.endpoint.address(), error.root_cause());
        match tls_fault(&error) {
            Some(rustls::Error::InvalidCertificate(_)) => {
                let cause =
                    cause.replace("Other(OtherError(CaUsedAsEndEntity))", "it is self-signed");
                let fix = "If the server has its own CA, set LLM_SSL_CERT to that CA's PEM file";
                Trouble::new(Other, cause).with_fix(fix)
            }
            Some(rustls::Error::InvalidMessage(_)) => {
                Trouble::new(Other, cause).with_fix("The server does not speak TLS; try http://")
            }
            _ => Trouble::new(kind, cause),
        }
    }

    fn not_an_api(&self, page: &str) -> Trouble {
        let address = self.endpoint.address();
        let mut trouble = Trouble::new(Other, format!("{address} answered with a web page"));
        trouble.words = super::provider_words(page);
        trouble.with_fix("Check that this is the API's base URL; most end in /v1")
    }
}

fn tls_fault(error: &anyhow::Error) -> Option<&rustls::Error> {
    let mut cause = error.root_cause();
    // An I/O error does not list what it wraps among its causes.
    while let Some(inner) = cause.downcast_ref().and_then(std::io::Error::get_ref) {
        cause = inner;
    }
    cause.downcast_ref()
}

/// Which certificates the settings accept from the endpoint.
pub fn trust_of(endpoint: &Endpoint) -> Trust {
    match &endpoint.extra_ca {
        _ if !endpoint.verifies_tls => Trust::Any,
        Some(file) => Trust::Also(file.clone()),
        None => Trust::Usual,
    }
}

async fn read_json(chunks: Chunks) -> Result<String, Trouble> {
    let body = read_up_to(chunks, MAX_JSON_BYTES).await.map_err(broken)?;
    if body.len() > MAX_JSON_BYTES {
        return Err(Trouble::endless(&format!("{} MiB", MAX_JSON_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&body).into())
}

/// As much as comes promptly. The status has told the main thing already.
async fn error_text(chunks: Chunks) -> String {
    let prompt = chunks.take_until(Box::pin(tokio::time::sleep(LAST_WORDS)));
    String::from_utf8_lossy(&read_up_to(prompt, MAX_ERROR_BYTES).await.unwrap_or_default()).into()
}

fn silence(limit: Duration) -> Trouble {
    Trouble::new(Silence, format!("the model sent nothing for {} s", limit.as_secs_f64()))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    match number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after")) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => {
            let moment = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
            moment.duration_since(SystemTime::now()).ok()
        }
    }
}
