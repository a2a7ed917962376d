//! Sending the user to a page, and the loopback address that the browser comes back to.

use std::net::Ipv4Addr;
use std::process::Stdio;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use crate::config::Environment;
use crate::os::terminal::USUAL_BROWSER;

const MAX_REQUEST_BYTES: usize = 64 << 10;

/// A browser must outlive the agent, so it is not started by the launcher. The caller shows the
/// address too, which is all there is to do if this fails.
pub fn open_browser(url: &Url, environment: &Environment) {
    let command = environment.get("BROWSER").unwrap_or(USUAL_BROWSER);
    let is_path = std::path::Path::new(command).is_file();
    let words: Vec<_> = if is_path { vec![command] } else { command.split_whitespace().collect() };
    if let [program, arguments @ ..] = words.as_slice() {
        let mut browser = tokio::process::Command::new(program);
        browser.args(arguments).arg(url.as_str());
        let _ = browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}

pub struct Callback {
    pub url: String,
    listener: TcpListener,
}

impl Callback {
    pub async fn listen(fixed_port: Option<u16>) -> Result<Self> {
        let port = fixed_port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        // A fixed port was registered by hand, most likely in the form that Claude Code uses.
        let host = if fixed_port.is_some() { "localhost" } else { "127.0.0.1" };
        Ok(Self {
            url: format!("http://{host}:{}/callback", listener.local_addr()?.port()),
            listener,
        })
    }

    /// Browsers also open connections that stay silent, and ask for icons.
    pub async fn wait_for(&self, state: &str) -> Result<Url> {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.push(self.answer(accepted?.0, state)),
                Some(visit) = visits.next() => if let Some(redirect) = visit {
                    return Ok(redirect);
                },
            }
        }
    }

    async fn answer(&self, stream: TcpStream, state: &str) -> Option<Url> {
        let redirect = OnceLock::new();
        let service = service_fn(|request: Request<Incoming>| {
            let url = Url::parse(&self.url).and_then(|base| base.join(&request.uri().to_string()));
            let is_ours =
                |url: &Url| url.query_pairs().any(|pair| pair == ("state".into(), state.into()));
            let (status, text) = match url.ok().filter(is_ours).map(|url| redirect.set(url)) {
                Some(_) => (200, "You can close this page and go back to the terminal."),
                None => (404, "This is not the login that the agent is waiting for."),
            };
            let response = Response::builder().status(status).header(CONTENT_TYPE, "text/plain");
            std::future::ready(response.body(text.to_owned()))
        });
        let mut server = http1::Builder::new();
        server.keep_alive(false).max_buf_size(MAX_REQUEST_BYTES);
        let _ = server.serve_connection(TokioIo::new(stream), service).await;
        redirect.into_inner()
    }
}
