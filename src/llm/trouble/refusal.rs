//! Reading an endpoint's error, whatever its shape.

use std::time::Duration;

use serde_json::Value;

use super::Trouble;
use crate::config::{Endpoint, Quirk};
use crate::llm::FailureKind::{self, *};

/// Where a message may be, in an error object or in the body itself.
const MESSAGES: [&str; 7] =
    ["/message", "/error_msg", "/base_resp/status_msg", "/msg", "/detail", "/error", "/title"];
const CODES: [&str; 5] = ["/code", "/type", "/status", "/error_code", "/base_resp/status_code"];

/// Status codes mislead: spent credit comes as 429 and as 401. So these are tried first, in order.
/// A number is a provider's code; anything else is looked for in the message and the codes.
#[rustfmt::skip]
const SIGNS: [(FailureKind, &[&str]); 5] = [
    (Credit, &[
        "1113", "1008", "modelarts.81005", "arrearage", "exceeded_current_quota", "accountoverdue",
        "billing_hard_limit", "credit balance is too low", "insufficient balance",
        "balance is insufficient", "余额不足", "欠费",
    ]),
    (Blocked, &[
        "1301", "1026", "1027", "modelarts.81011", "content_filter", "data_inspection_failed",
        "content exists risk",
    ]),
    (RateLimit, &[
        "1002", "modelarts.81101", "modelarts.81103", "rate limit", "rate_limit",
        "too many requests", "throttling",
    ]),
    (Overflow, &[
        "1261", "context_length_exceeded", "exceeds the context window",
        "maximum context length", "model's context length", "maximum allowed input length",
        "`inputs` tokens +",
        "range of input length should be", "max_seq_len", "max_model_len",
        "than the maximum input length", "input token limit", "exceeded model token limit",
        "prompt exceeds max length", "context window exceeds limit",
        "exceeds the maximum number of tokens", "exceeds the available context size",
        "greater than the context length", "context size has been exceeded", "prompt too long",
        "prompt is too long", "input is too long", "exceed context limit", "no user query found",
        "maximum prompt length is", "reduce the length of the messages",
    ]),
    (Key, &[
        "1004", "2049", "invalid_api_key", "invalid api key", "api key not valid", "valid api key",
        "authentication_error",
    ]),
];

impl Trouble {
    pub fn in_stream(body: &str) -> Self {
        Self::refusal(None, body)
    }

    pub fn refusal(status: Option<u16>, body: &str) -> Self {
        let (words, codes) = read_error(body);
        let implied =
            codes.iter().find_map(|code| code.parse().ok().filter(|n| (400..600).contains(n)));
        let cause = match status {
            Some(status) => format!("the endpoint answered {status}"),
            None => "the endpoint reported an error".into(),
        };
        let retry_after = retry_delay(body);
        let status = status.or(implied);
        let mut trouble = Self { status, words, codes, retry_after, ..Self::new(Other, cause) };
        trouble.kind = trouble.classify();
        trouble
    }

    fn classify(&self) -> FailureKind {
        let gist = self.gist();
        let shows = |sign: &&str| match sign.parse::<u32>() {
            Ok(_) => self.codes.iter().any(|code| code == sign),
            Err(_) => gist.contains(sign),
        };
        let by_sign =
            SIGNS.iter().find(|(_, signs)| signs.iter().any(shows)).map(|(kind, _)| *kind);
        match (self.status, by_sign) {
            (Some(402), _) | (_, Some(Credit)) => Credit,
            _ if shows(&"insufficient_quota") && self.retry_after.is_none() => Credit,
            (Some(429), _) => RateLimit,
            (_, Some(kind)) => kind,
            (Some(401 | 403), _) => Key,
            (Some(413), _) => Overflow,
            (None, _) if gist.contains("invalid") => Other,
            (None | Some(408 | 409 | 500 | 502..), _) => Unavailable,
            _ => Other,
        }
    }

    /// Some providers word a limit for each minute just as OpenAI words an empty account.
    pub fn at(mut self, endpoint: &Endpoint) -> Self {
        let is_throttle = endpoint.is_known_for(Quirk::QuotaIsThrottle);
        if is_throttle && self.codes.iter().any(|code| code == "insufficient_quota") {
            self.kind = RateLimit;
        }
        self
    }
}

/// The message and the codes of an error body of any shape.
fn read_error(body: &str) -> (String, Vec<String>) {
    let body = body.trim().trim_start_matches("data:").trim();
    let Ok(json) = serde_json::from_str::<Value>(body) else {
        let title = body.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
        return (title.map_or(body, |(title, _)| title).into(), Vec::new());
    };
    let root = json.get(0).unwrap_or(&json);
    let places = [&root["error"], &root["choices"][0]["error"], root];
    let found = |pointers: &'static [&str]| {
        places.into_iter().flat_map(move |place| pointers.iter().filter_map(|at| place.pointer(at)))
    };
    let message = found(&MESSAGES).filter_map(Value::as_str).find(|text| !text.is_empty());
    let mut words = message.unwrap_or(body).to_owned();
    let codes = found(&CODES).filter(|code| code.is_string() || code.is_number());
    let codes = codes.map(|code| code.to_string().trim_matches('"').to_owned());
    let mut codes: Vec<_> = codes.filter(|code| !code.is_empty() && code != "error").collect();
    // A router wraps the real provider's answer.
    if let Some(inner) = root["error"]["metadata"]["raw"].as_str() {
        let (inner_words, inner_codes) = read_error(inner);
        words = format!("{words}: {inner_words}");
        codes.extend(inner_codes);
    }
    (words, codes)
}

/// Gemini's `"retryDelay": "7s"`.
fn retry_delay(body: &str) -> Option<Duration> {
    let (_, rest) = body.split_once("retryDelay")?;
    let (seconds, _) = rest.trim_start_matches(['\\', '"', ':', ' ']).split_once('s')?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}
