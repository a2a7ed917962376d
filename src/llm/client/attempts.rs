//! Trying a request until it works: again after a wait if the endpoint was at fault, and
//! differently if it says that the request was.

use std::time::Duration;

use super::Client;
use crate::llm::draft::Draft;
use crate::llm::plan::Plan;
use crate::llm::remedy::{self, Remedy};
use crate::llm::size::Size;
use crate::llm::trouble::Trouble;
use crate::llm::{Completion, FailureKind, Progress, Request, dialect};
use crate::protocol::{Event, Level, Replay};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_LOWERINGS: u32 = 4;
const SMALLEST_GUESSED_WINDOW: u64 = 4096;

struct Attempts<'a> {
    client: &'a Client,
    request: &'a Request,
    progress: Progress<'a>,
    plan: Plan<'a>,
    size: Size,
    /// What each retry so far was for.
    retried: Vec<FailureKind>,
    lowerings: u32,
    /// Whether the last try had shown part of a reply.
    had_begun: bool,
    /// Changes that are kept only if they lead to a reply.
    remedies: Vec<&'static Remedy>,
    lowered_limit: Option<u64>,
}

pub async fn run<'a>(
    client: &'a Client,
    request: &'a Request,
    progress: Progress<'a>,
) -> Result<Completion, Trouble> {
    let mut attempts = Attempts::new(client, request, progress);
    loop {
        match attempts.try_once().await {
            Ok(completion) => {
                attempts.keep_what_worked();
                attempts.notice_dropped_input(completion.usage.input_tokens);
                return Ok(completion);
            }
            Err(trouble) if attempts.adapt_to(&trouble) => {}
            Err(trouble) => attempts.wait_out(trouble.at(client.endpoint())).await?,
        }
    }
}

pub fn limit_note(limit: u64) -> String {
    format!("writes at most {limit} tokens in a reply")
}

impl<'a> Attempts<'a> {
    fn new(client: &'a Client, request: &'a Request, progress: Progress<'a>) -> Self {
        let endpoint = client.endpoint();
        let mut plan = {
            let (facts, passing) = (client.memory.facts(), client.passing.lock());
            let quirks = endpoint.preset.quirks.iter().chain(&facts.quirks).chain(&passing.quirks);
            let stored = facts.max_tokens.filter(|_| !endpoint.max_tokens_is_set);
            let limits = [request.max_tokens, stored, passing.max_tokens].into_iter().flatten();
            let max_tokens = limits.fold(endpoint.max_tokens, u64::min);
            Plan {
                endpoint,
                origin: &client.origin,
                quirks: quirks.copied().collect(),
                max_tokens,
                wanted_thinking: request.thinking.or(endpoint.thinking),
            }
        };
        let size = client.transcripts.size(&plan, request);
        // Many servers want room for the whole output limit. Compaction leaves a quarter free.
        if let Some(window) = client.context_window() {
            let room = window.saturating_sub(size.likely * 5 / 4).max(window / 4);
            plan.max_tokens = plan.max_tokens.min(room);
        }
        Self {
            client,
            request,
            progress,
            plan,
            size,
            retried: Vec::new(),
            lowerings: 0,
            had_begun: false,
            remedies: Vec::new(),
            lowered_limit: None,
        }
    }

    async fn try_once(&mut self) -> Result<Completion, Trouble> {
        let client = self.client;
        self.had_begun = false;
        let response = client.line.post(self.body(&self.plan)).await?;
        client.learn_in_background();
        let mut decoder = dialect::of(client.endpoint().style).decoder();
        let mut draft = Draft::new(self.progress);
        let read = client.line.read(response, &mut *decoder, &mut draft).await;
        self.had_begun = draft.has_begun();
        read?;
        let mut data = decoder.replay(&draft);
        data.retain(|_, value| !value.is_null());
        let mut completion = draft.finish(self.request)?;
        let Completion { reply, usage, .. } = &mut completion;
        if !reply.calls.is_empty() || !data.is_empty() {
            reply.replay = Some(Replay { origin: client.origin.clone(), data: data.into() });
        }
        if usage.cached_tokens > usage.input_tokens {
            usage.input_tokens = usage.input_tokens.saturating_add(usage.cached_tokens);
        }
        let prices = client.prices().filter(|_| usage.total_tokens() > 0);
        let by_list = prices.map(|prices| prices.cost(usage, draft.tokens_put_in_cache));
        usage.cost_usd = usage.cost_usd.or(by_list);
        Ok(completion)
    }

    fn body(&self, plan: &Plan) -> Vec<u8> {
        self.client.transcripts.body(plan, self.request)
    }

    /// Whether the plan has changed.
    fn adapt_to(&mut self, trouble: &Trouble) -> bool {
        let sent = self.plan.max_tokens;
        if trouble.kind == FailureKind::Overflow {
            if let Some(window) = remedy::window(trouble) {
                self.client.memory.change(|facts| facts.meet_window(window));
            }
            let room = remedy::room_for_reply(trouble, sent, self.size.likely);
            return room.is_some_and(|room| self.lower_limit(room));
        }
        for remedy in remedy::suggested_by(trouble) {
            let mut plan = self.plan.clone();
            if plan.quirks.insert(remedy.quirk) && self.switch_to(plan) {
                self.remedies.push(remedy);
                return true;
            }
        }
        let limit = remedy::lower_limit(trouble, sent).filter(|limit| self.lower_limit(*limit));
        self.lowered_limit = limit.or(self.lowered_limit);
        limit.is_some()
    }

    fn lower_limit(&mut self, max_tokens: u64) -> bool {
        self.lowerings += 1;
        self.lowerings <= MAX_LOWERINGS && self.switch_to(Plan { max_tokens, ..self.plan.clone() })
    }

    /// A change that would send the same bytes is no remedy.
    fn switch_to(&mut self, plan: Plan<'a>) -> bool {
        let differs = !self.had_begun && self.body(&plan) != self.body(&self.plan);
        if differs {
            self.plan = plan;
        }
        differs
    }

    async fn wait_out(&mut self, trouble: Trouble) -> Result<(), Trouble> {
        let endpoint = self.client.endpoint();
        let allowed = match trouble.kind {
            FailureKind::RateLimit | FailureKind::Unavailable => endpoint.max_retries,
            // These seldom pass by themselves, and each try costs minutes or the whole prompt.
            FailureKind::Unreachable | FailureKind::Empty => endpoint.max_retries.min(2),
            FailureKind::Silence => endpoint.max_retries.min(1),
            _ => 0,
        };
        let alike = self.retried.iter().filter(|kind| **kind == trouble.kind).count() as u32;
        let retries = self.retried.len() as u32;
        if alike >= allowed || retries >= endpoint.max_retries {
            return Err(trouble);
        }
        // Rate limits are mostly counted by the minute, which five of these waits outlast.
        let first =
            if trouble.kind == FailureKind::RateLimit { FIRST_WAIT * 4 } else { FIRST_WAIT };
        let backoff = (first * (1 << retries.min(8))).mul_f64(1.0 + fastrand::f64() / 4.0);
        let wait = trouble.retry_after.unwrap_or(backoff).min(LONGEST_WAIT);
        self.retried.push(trouble.kind);
        let (wait_ms, reason) = (wait.as_millis() as u64, trouble.reason(endpoint));
        (self.progress)(Event::Retry { attempt: retries + 1, wait_ms, reason });
        tokio::time::sleep(wait).await;
        Ok(())
    }

    fn keep_what_worked(&mut self) {
        let client = self.client;
        for remedy in std::mem::take(&mut self.remedies) {
            client.passing.lock().quirks.insert(remedy.quirk);
            if remedy.is_lasting {
                client.memory.change(|facts| facts.quirks.extend([remedy.quirk]));
            }
            self.tell(remedy.level, remedy.note);
        }
        if let Some(limit) = self.lowered_limit {
            client.passing.lock().max_tokens = Some(limit);
            client.memory.change(|facts| facts.max_tokens = Some(limit));
            self.tell(Level::Info, &limit_note(limit));
        }
    }

    fn notice_dropped_input(&mut self, counted: u64) {
        if !self.size.was_cut_to(counted) {
            return;
        }
        let is_past_known = self.client.context_window().is_some_and(|w| w < self.size.least);
        if !is_past_known {
            let window = counted.max(SMALLEST_GUESSED_WINDOW);
            self.client.memory.change(|facts| facts.meet_window(window));
        }
        let note = format!(
            "read only {counted} of about {} tokens, so the server dropped part of the \
             conversation. Give it a larger context window (in Ollama, num_ctx in a Modelfile or \
             OLLAMA_CONTEXT_LENGTH)",
            self.size.likely
        );
        self.tell(Level::Warning, &note);
    }

    fn tell(&mut self, level: Level, note: &str) {
        let text = format!("{} {note}", self.client.endpoint().model);
        (self.progress)(Event::Notice { level, text });
    }
}
