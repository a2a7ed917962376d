//! One HTTP connection: each request goes to the page's files, the API or a WebSocket.

use std::convert::Infallible;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::{Site, api, assets, socket};

const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a request's head, and again for its body.
const PATIENCE: Duration = Duration::from_secs(30);

const ALWAYS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
];
const FOR_OTHER_ORIGINS: [(HeaderName, &str); 2] = [
    (header::ACCESS_CONTROL_ALLOW_HEADERS, "Authorization, Content-Type"),
    (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PATCH, DELETE"),
];

pub type Response = hyper::Response<Full<Bytes>>;
/// A place among the server's connections, which a WebSocket goes on holding.
type Seat = Arc<OwnedSemaphorePermit>;

#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    error: String,
    advice: Option<String>,
}

pub async fn serve(stream: TcpStream, site: Arc<Site>, seat: OwnedSemaphorePermit) {
    let (Ok(local), Ok(())) = (stream.local_addr(), stream.set_nodelay(true)) else { return };
    let seat = Arc::new(seat);
    let service = service_fn(|request| {
        let (site, seat) = (site.clone(), seat.clone());
        async move { Ok::<_, Infallible>(respond(request, site, local.ip(), seat).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    let _ = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

async fn respond(
    request: Request<Incoming>,
    site: Arc<Site>,
    local: IpAddr,
    seat: Seat,
) -> Response {
    let (head, body) = request.into_parts();
    let (result, origin) = match site.gate.check_source(&head, local) {
        Ok(origin) => (route(Request::from_parts(head, body), site, seat).await, origin),
        Err(refusal) => {
            refusal.advice.iter().for_each(|advice| site.warn_once(advice));
            (Err(refusal), None)
        }
    };
    let mut response = result.unwrap_or_else(Refusal::into_response);
    let fixed = |(name, value)| (name, HeaderValue::from_static(value));
    response.headers_mut().extend(ALWAYS.map(fixed));
    if let Some(origin) = origin {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        response.headers_mut().extend(FOR_OTHER_ORIGINS.map(fixed));
    }
    response
}

async fn route(
    request: Request<Incoming>,
    site: Arc<Site>,
    seat: Seat,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    if head.method == Method::OPTIONS {
        return Ok(reply(StatusCode::NO_CONTENT, "text/plain", ""));
    }
    let is_reading = matches!(head.method, Method::GET | Method::HEAD);
    if let Some((content_type, bytes)) = assets::find(path).filter(|_| is_reading) {
        return Ok(reply(StatusCode::OK, content_type, bytes));
    }
    if path != "/api/health" {
        site.gate.check_token(&head)?;
    }
    if path == "/ws" {
        return upgrade(Request::from_parts(head, body), site, seat);
    }
    Ok(api::answer(site, head, read(body).await?).await)
}

fn upgrade(request: Request<Incoming>, site: Arc<Site>, seat: Seat) -> Result<Response, Refusal> {
    let response = create_response_with_body(&request, Full::default).map_err(|error| {
        Refusal::new(StatusCode::BAD_REQUEST, format!("/ws takes only a WebSocket: {error}"))
    })?;
    let takes_questions = query_field(request.uri(), "questions").is_some();
    site.hub.clone().tasks.spawn(async move {
        if let Ok(stream) = hyper::upgrade::on(request).await {
            socket::serve(TokioIo::new(stream), site.hub.clone(), takes_questions).await;
        }
        drop(seat);
    });
    Ok(response)
}

async fn read(body: Incoming) -> Result<Bytes, Refusal> {
    let too_large = || {
        let error = format!("the body is over the limit of {} MiB", MAX_BODY_BYTES >> 20);
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(PATIENCE, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        _ => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive whole")),
    }
}

pub fn reply(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json_reply(status: StatusCode, body: &Value) -> Response {
    reply(status, "application/json; charset=utf-8", body.to_string())
}

/// Empty means unset.
pub fn query_field(uri: &Uri, name: &str) -> Option<String> {
    let mut fields = url::form_urlencoded::parse(uri.query()?.as_bytes());
    fields.find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into())
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), advice: None }
    }

    pub fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    pub fn into_response(self) -> Response {
        let mut body = json!({"ok": false, "error": self.error});
        if let Some(advice) = self.advice {
            body["message"] = advice.into();
        }
        let mut response = json_reply(self.status, &body);
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error)
    }
}

impl std::error::Error for Refusal {}
