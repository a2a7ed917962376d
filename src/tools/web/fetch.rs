use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::download::{download, parse_url, reach};
use super::page::Page;
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::net::Http;
use crate::tools::off_thread;

const MAX_BYTES: usize = 8 << 20;
pub const USUAL_CHARS: usize = 20_000;
const MAX_CHARS: usize = 200_000;
const USUAL_SECONDS: u64 = 45;
const MAX_SECONDS: u64 = 300;

pub struct FetchWebpage {
    http: Http,
    /// Kept so that a later part of a page is of the same text, and needs no download.
    latest: Mutex<Option<Arc<Fetched>>>,
}

struct Fetched {
    asked: Url,
    reached: Url,
    status: StatusCode,
    page: Page,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    url: String,
    /// Default 20000
    max_chars: Option<usize>,
    /// Characters to skip
    #[serde(default)]
    offset: usize,
    #[schemars(extend("unlisted" = true))]
    timeout_seconds: Option<u64>,
}

#[async_trait]
impl TypedTool for FetchWebpage {
    type Args = Args;
    const NAME: &str = "fetch_webpage";

    fn description(&self) -> String {
        "Fetch a web page by URL: its status, title and readable text as Markdown.".into()
    }

    fn subject(&self, args: Args) -> String {
        args.url
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        parse_url(&args.url).iter().map(reach).collect()
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let url = parse_url(&args.url)?;
        let known = self.latest.lock().clone().filter(|last| args.offset > 0 && last.asked == url);
        let fetched = match known {
            Some(fetched) => fetched,
            None => self.fetch(url, &args, call).await.context("cannot fetch the page")?,
        };
        let limit = args.max_chars.filter(|limit| *limit > 0).unwrap_or(USUAL_CHARS).min(MAX_CHARS);
        let content = fetched.part(args.offset, limit)?;
        Ok(Output { is_error: !fetched.status.is_success(), ..Output::text(content) })
    }
}

impl FetchWebpage {
    pub fn new(http: Http) -> Self {
        Self { http, latest: Mutex::default() }
    }

    async fn fetch(&self, asked: Url, args: &Args, call: &Call<'_>) -> Result<Arc<Fetched>> {
        let seconds = args.timeout_seconds.unwrap_or(USUAL_SECONDS).clamp(1, MAX_SECONDS);
        let patience = Duration::from_secs(seconds);
        let got = download(&self.http, call, asked.clone(), MAX_BYTES, patience).await?;
        let reading = off_thread(move || {
            Ok(Fetched { page: got.page()?, asked, reached: got.url, status: got.status })
        });
        let fetched =
            tokio::time::timeout(patience, reading).await.context("it is too intricate to read")?;
        Ok(self.latest.lock().insert(Arc::new(fetched?)).clone())
    }
}

impl Fetched {
    fn part(&self, offset: usize, limit: usize) -> Result<String> {
        let Page { title, text } = &self.page;
        let total = text.chars().count();
        ensure!(offset == 0 || offset < total, "offset {offset} is past the end, at {total}.");
        let mut lines = vec![format!("Status: {}", self.status)];
        lines.extend(
            (self.reached != self.asked).then(|| format!("Redirected to: {}", self.reached)),
        );
        lines.extend((!title.is_empty()).then(|| format!("Title: {title}")));
        lines.push(String::new());
        lines.push(match text.trim() {
            "" => "[The page has no text. It may need JavaScript.]".into(),
            _ => text.chars().skip(offset).take(limit).collect(),
        });
        if offset + limit < total {
            lines.push(format!(
                "[{total} characters in all. Go on with offset={}.]",
                offset + limit
            ));
        }
        Ok(lines.join("\n"))
    }
}
