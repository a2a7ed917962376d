use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{NoProxy, Proxy};

use super::Trust;
use crate::text;

pub const MAX_REDIRECTS: usize = 5;
const NEVER_PROXIED: &str = "localhost,127.0.0.0/8,::1,0.0.0.0";

/// One connection pool, built at first use. Clones share it.
#[derive(Clone, Default)]
pub struct Http {
    trust: Trust,
    pool: Arc<OnceLock<reqwest::Client>>,
}

impl Http {
    /// A pool that checks certificates in another way. This one stays as it is.
    pub fn trusting(&self, trust: Trust) -> Self {
        if trust == self.trust { self.clone() } else { Self { trust, pool: Arc::default() } }
    }

    /// The same certificate checks, for a protocol other than HTTP. It offers no ALPN name.
    pub fn tls_config(&self) -> Result<rustls::ClientConfig> {
        super::tls::client_config(&self.trust)
    }

    /// It follows a redirect only within one origin, since any header may hold a key.
    pub fn client(&self) -> Result<&reqwest::Client> {
        if let Some(client) = self.pool.get() {
            return Ok(client);
        }
        let client = self.builder()?.build().context("cannot set up HTTP")?;
        Ok(self.pool.get_or_init(|| client))
    }

    /// The settings of `client`, for a caller that needs a pool of its own.
    pub fn builder(&self) -> Result<reqwest::ClientBuilder> {
        let mut tls = self.tls_config()?;
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let builder = reqwest::Client::builder()
            .user_agent(concat!("agent/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(tls)
            .connect_timeout(Duration::from_secs(20))
            .redirect(Policy::custom(within_origin))
            .no_proxy();
        Ok(proxies()?.into_iter().fold(builder, reqwest::ClientBuilder::proxy))
    }
}

fn within_origin(attempt: Attempt) -> Action {
    let earlier = attempt.previous();
    let stays = earlier.first().is_some_and(|first| first.origin() == attempt.url().origin());
    if stays && earlier.len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

/// The usual variables, except that this machine is never reached through a proxy.
fn proxies() -> Result<Vec<Proxy>> {
    let variable = |name: &str| {
        let mut spellings = [name.to_lowercase(), name.into()].into_iter();
        spellings.find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()))
    };
    let exempt = variable("NO_PROXY").unwrap_or_default();
    if exempt.trim() == "*" {
        return Ok(Vec::new());
    }
    let kinds: [(_, fn(String) -> _); 3] =
        [("HTTPS_PROXY", Proxy::https), ("HTTP_PROXY", Proxy::http), ("ALL_PROXY", Proxy::all)];
    let set = kinds.into_iter().filter_map(|(name, kind)| Some((name, kind(variable(name)?))));
    set.map(|(name, proxy)| {
        let proxy = proxy.map_err(|_| anyhow!("{name} is not a URL like http://127.0.0.1:7890"))?;
        Ok(proxy.no_proxy(NoProxy::from_string(&format!("{NEVER_PROXIED},{exempt}"))))
    })
    .collect()
}

/// A body's bytes, up to the chunk that passes `limit`.
pub async fn read_up_to<B: AsRef<[u8]>>(
    mut chunks: impl Stream<Item = Result<B>> + Unpin,
    limit: usize,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() <= limit
        && let Some(chunk) = chunks.next().await
    {
        bytes.extend_from_slice(chunk?.as_ref());
    }
    Ok(bytes)
}

/// The body of a reply that is to be parsed as JSON.
pub async fn read_json_body(response: reqwest::Response, limit: usize) -> Result<Vec<u8>> {
    let body = read_up_to(response.bytes_stream().err_into(), limit).await?;
    ensure!(body.len() <= limit, "it is over the limit of {} MiB", limit >> 20);
    text::check_json_size(&body)?;
    Ok(body)
}
