use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use reqwest::redirect;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::download::{read, web_builder};
use super::engines::{Engine, Hit};
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::config::Config;
use crate::net::Http;
use crate::text::one_line;

pub const USUAL_RESULTS: usize = 8;
const MAX_BYTES: usize = 4 << 20;
/// Where an engine is blocked, connections hang rather than fail.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

pub struct FreeSearch {
    config: Arc<Config>,
    http: Http,
    /// The engine that answered last is tried first.
    preferred: AtomicUsize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    query: String,
    /// Default 8, at most 20
    max_results: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    timeout_seconds: Option<u64>,
}

#[async_trait]
impl TypedTool for FreeSearch {
    type Args = Args;
    const NAME: &str = "free_search";

    fn description(&self) -> String {
        "Search the web. Gives ranked titles, URLs and snippets.".into()
    }

    fn subject(&self, args: Args) -> String {
        args.query
    }

    fn effects(&self, _: Args) -> Vec<Effect> {
        self.engines().iter().flatten().take(1).map(|(_, address)| reach(address)).collect()
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        ensure!(!args.query.trim().is_empty(), "the query is empty.");
        let mut failures = Vec::new();
        for (engine, address) in self.engines()? {
            if !failures.is_empty() {
                call.need(&reach(&address)).await?;
                self.preferred.fetch_add(1, Ordering::Relaxed);
            }
            match self.search(engine, address, &args).await {
                Ok(hits) => {
                    return Ok(Output::text(list(
                        &hits,
                        args.max_results.unwrap_or(USUAL_RESULTS),
                    )));
                }
                Err(error) => failures.push(format!("{engine:?}: {error:#}")),
            }
        }
        bail!(
            "the search failed. {}. The user can set SEARXNG_URL or WEB_PROXY_URL.",
            failures.join("; ")
        )
    }
}

/// The user chose these addresses, so a private one needs no further leave.
fn reach(address: &Url) -> Effect {
    Effect::Reach { host: address.host_str().unwrap_or_default().into(), private: false }
}

impl FreeSearch {
    pub fn new(config: Arc<Config>, http: Http) -> Self {
        Self { config, http, preferred: AtomicUsize::default() }
    }

    /// In the order in which to try them. Someone with their own SearXNG wants no other.
    fn engines(&self) -> Result<Vec<(Engine, Url)>> {
        if let Some(base) = self.config.settings.get::<String>("searxngUrl")? {
            let base = base.trim_end_matches('/').trim_end_matches("/search");
            let address = format!("{base}/search?format=json").parse();
            return Ok(vec![(Engine::SearXng, address.context("searxngUrl is not a URL")?)]);
        }
        let variable =
            |name: &str, part| self.config.environment.get(&format!("FREE_SEARCH_{name}_{part}"));
        let mut engines = Vec::new();
        for (engine, name, usual) in [
            (Engine::DuckDuckGo, "DDG", "https://html.duckduckgo.com/html/"),
            (Engine::Bing, "BING", "https://www.bing.com/search"),
        ] {
            if variable(name, "ENABLED").and_then(crate::config::as_switch) != Some(false) {
                let address = variable(name, "URL").unwrap_or(usual).parse();
                engines.push((
                    engine,
                    address.with_context(|| format!("FREE_SEARCH_{name}_URL is not a URL"))?,
                ));
            }
        }
        ensure!(!engines.is_empty(), "the user has turned every search engine off.");
        let first = self.preferred.load(Ordering::Relaxed) % engines.len();
        engines.rotate_left(first);
        Ok(engines)
    }

    async fn search(&self, engine: Engine, mut address: Url, args: &Args) -> Result<Vec<Hit>> {
        address.query_pairs_mut().append_pair("q", &args.query);
        let patience = Duration::from_secs(args.timeout_seconds.unwrap_or(20).clamp(5, 60));
        let builder = web_builder(&self.http)?.connect_timeout(CONNECT_PATIENCE);
        let client = builder.redirect(redirect::Policy::custom(within_site)).build()?;
        let fetch = async {
            let response = client.get(address.clone()).send().await;
            read(response.map_err(reqwest::Error::without_url)?, address, MAX_BYTES).await
        };
        let page = tokio::time::timeout(patience, fetch).await.ok();
        let page = page.with_context(|| format!("it took over {} s", patience.as_secs()))??;
        ensure!(page.status.is_success(), "it answered {}", page.status);
        engine.hits(&page.text(), &page.url)
    }
}

/// In China, www.bing.com sends everyone on to cn.bing.com.
fn within_site(attempt: redirect::Attempt) -> redirect::Action {
    let is_bing = |url: &Url| url.domain().is_some_and(|name| name.ends_with(".bing.com"));
    let (first, next) = (&attempt.previous()[0], attempt.url());
    let stays = first.origin() == next.origin() || (is_bing(first) && is_bing(next));
    if stays && attempt.previous().len() <= 5 { attempt.follow() } else { attempt.stop() }
}

fn list(hits: &[Hit], limit: usize) -> String {
    let entries = (1..).zip(hits).take(limit.clamp(1, 20)).map(|(rank, hit)| {
        let (title, snippet) = (one_line(&hit.title, 200), one_line(&hit.snippet, 400));
        format!("{rank}. {title}\n{}\n{snippet}\n", one_line(&hit.url, 1000))
    });
    if hits.is_empty() { "No results.".into() } else { entries.collect() }
}
