//! Reading the result pages of search engines.

use anyhow::{Context, Result, ensure};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use url::Url;

use super::html::parse_html;

#[derive(Deserialize)]
pub struct Hit {
    pub title: String,
    pub url: String,
    #[serde(default, rename = "content")]
    pub snippet: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Engine {
    SearXng,
    DuckDuckGo,
    Bing,
}

/// The CSS selectors of a result page.
struct Layout {
    result: &'static str,
    link: &'static str,
    snippet: &'static str,
    no_results: &'static str,
}

const DUCKDUCKGO: Layout = Layout {
    result: ".result:not(.result--ad)",
    link: "a.result__a",
    snippet: ".result__snippet",
    no_results: ".no-results, .result--no-result",
};
const BING: Layout =
    Layout { result: "li.b_algo", link: "h2 a", snippet: "p", no_results: ".b_no" };

impl Engine {
    pub fn hits(self, body: &str, page: &Url) -> Result<Vec<Hit>> {
        #[derive(Deserialize)]
        struct Reply {
            results: Vec<Hit>,
        }
        match self {
            Self::DuckDuckGo => DUCKDUCKGO.hits(body, page),
            Self::Bing => BING.hits(body, page),
            Self::SearXng => {
                let reply = serde_json::from_str::<Reply>(body);
                Ok(reply.context("its reply is not JSON; add json to its search.formats")?.results)
            }
        }
    }
}

impl Layout {
    fn hits(&self, html: &str, page: &Url) -> Result<Vec<Hit>> {
        let document = parse_html(html)?;
        let hits = document.select(self.result).iter().filter_map(|result| {
            let link = result.select_single(self.link);
            let url = destination(page.join(&link.attr("href")?).ok()?);
            let snippet = result.select_single(self.snippet).text().into();
            Some(Hit { title: link.text().into(), url, snippet })
        });
        let hits: Vec<_> = hits.collect();
        // Only the engine's own word counts as "nothing found". Any other page is in the way.
        ensure!(
            !hits.is_empty() || document.select(self.no_results).exists(),
            "it sent a challenge or another page instead of results"
        );
        Ok(hits)
    }
}

/// Both engines send clicks through an address of their own, with the real one in its query.
fn destination(link: Url) -> String {
    let parameter = |name| link.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
    let real = match link.path() {
        "/l/" => parameter("uddg").map(String::from),
        "/ck/a" => parameter("u")
            .and_then(|packed| BASE64_URL_SAFE_NO_PAD.decode(packed.strip_prefix("a1")?).ok())
            .and_then(|bytes| String::from_utf8(bytes).ok()),
        _ => None,
    };
    real.unwrap_or_else(|| link.into())
}
