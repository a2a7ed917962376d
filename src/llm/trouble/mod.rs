//! One try that went wrong: what kind of thing it was, in whose words, and what to do about it.

mod refusal;

use std::fmt;
use std::time::Duration;

use super::{Failure, FailureKind};
use crate::config::Endpoint;
use crate::text;

use FailureKind::*;

const MAX_WORDS: usize = 600;
#[derive(Debug, Clone)]
pub struct Trouble {
    pub kind: FailureKind,
    cause: String,
    /// The HTTP status, or the one that an error within a stream stands for.
    pub status: Option<u16>,
    /// The provider's own message, and its codes.
    pub words: String,
    codes: Vec<String>,
    pub retry_after: Option<Duration>,
    fix: Option<String>,
}

impl Trouble {
    pub fn new(kind: FailureKind, cause: impl Into<String>) -> Self {
        let (words, codes) = Default::default();
        Self { kind, cause: cause.into(), status: None, words, codes, retry_after: None, fix: None }
    }

    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn cut_short() -> Self {
        Self::new(Unavailable, "the model's reply was cut short")
    }

    pub fn endless(limit: &str) -> Self {
        Self::new(Other, format!("the model's reply passed the limit of {limit}"))
            .with_fix("The server ignores the output limit; check it, or use another model")
    }

    pub fn malformed(json: &str, cause: &serde_json::Error) -> Self {
        let cause = format!("the endpoint sent a malformed event ({:?} error)", cause.classify());
        Self { words: json.into(), ..Self::new(Unavailable, cause.to_lowercase()) }
    }

    /// The start of the message and the codes, in lower case. Later parts may echo the request.
    pub fn gist(&self) -> String {
        format!("{} {}", text::head(&self.words, MAX_WORDS), self.codes.join(" ")).to_lowercase()
    }

    /// What happened, with the provider's words.
    pub fn reason(&self, endpoint: &Endpoint) -> String {
        let mask = |text: &str| endpoint.secrets.mask(text).into_owned();
        let mut reason = mask(&self.cause);
        if !self.words.is_empty() {
            reason += &format!(": {}", text::one_line(&mask(&self.words), MAX_WORDS));
        }
        let status = self.status.map(|status| status.to_string());
        let mut codes = self.codes.iter().filter(|code| Some(*code) != status.as_ref());
        if let Some(code) = codes.find(|code| !self.words.contains(*code)) {
            reason += &format!(" ({})", text::one_line(&mask(code), 80));
        }
        reason
    }

    pub fn into_failure(self, endpoint: &Endpoint) -> Failure {
        let fix = self.fix.clone().unwrap_or_else(|| self.usual_fix(endpoint));
        let message = format!("{}. {fix}.", self.reason(endpoint).trim_end_matches(['.', '。']));
        Failure { kind: if self.lacks_model() { UnknownModel } else { self.kind }, message }
    }

    fn lacks_model(&self) -> bool {
        let gist = self.gist().replace('_', " ");
        let is_missing = ["not found", "not exist"].iter().any(|words| gist.contains(words));
        self.kind == Other && gist.contains("model") && (is_missing || self.status == Some(404))
    }

    fn usual_fix(&self, endpoint: &Endpoint) -> String {
        let (address, model) = (endpoint.address(), &endpoint.model);
        let fix: &str = match self.kind {
            Key if let Some(source) = &endpoint.key_source => {
                &format!("Check that the key from {source} is valid at {address}")
            }
            Key => &format!("No key was sent to {address}; set OPENJIUWEN_API_KEY or --api-key"),
            Credit if self.codes.iter().any(|code| code == "1113") => {
                "Add credit or, for a coding plan, use the address that ends in /api/coding/paas/v4"
            }
            Credit => "The account has no credit left; add some, or use another key",
            RateLimit => "The provider limits the rate of requests; wait, or raise \"maxRetries\"",
            Blocked => "The provider's content filter stopped it; reword the request",
            Overflow => "Use /compact, or a model with a larger context window",
            Unreachable if endpoint.is_local() => "Start the server, or correct \"apiBase\"",
            Unreachable => "Check the address, the network and HTTPS_PROXY",
            Silence => "Allow it longer with --timeout SECONDS",
            Empty if endpoint.is_local() => {
                "Local servers do this when the prompt is longer than the context they loaded; \
                 raise that, or set \"contextWindow\""
            }
            Unavailable | Empty => "Try again later, or use another model",
            Other if self.gist().contains("model") => {
                &format!("Check \"{model}\" against `agent models`, or run `agent doctor`")
            }
            Other if matches!(self.status, Some(404 | 405)) => {
                &format!("Check that {address} is the API's base URL; most end in /v1")
            }
            Other | UnknownModel => "Run `agent doctor` to check the settings",
        };
        fix.to_owned()
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Trouble {}
