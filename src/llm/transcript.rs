//! Request bodies. A conversation's messages are encoded once, so a late step costs no more than an
//! early one, and each body extends the one before it.

use std::collections::BTreeSet;
use std::ops::Add;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::Value;

use super::Request;
use super::dialect::{self, Step};
use super::plan::Plan;
use super::size::Size;
use crate::config::{Quirk, Thinking};
use crate::protocol::Message;

/// One client serves a conversation and its subagents at once.
const MAX_TRANSCRIPTS: usize = 32;

#[derive(Default)]
pub struct Transcripts(Mutex<Vec<Transcript>>);

/// All steps but the last, which may still gain results and may carry a cache mark.
#[derive(Default)]
struct Transcript {
    head: Head,
    quirks: BTreeSet<Quirk>,
    /// A weak reference keeps an address from being reused, and frees the message's text.
    messages: Vec<Weak<Message>>,
    ends: Vec<End>,
    bytes: Vec<u8>,
}

/// The totals at the end of a step.
#[derive(Clone, Copy, Default)]
struct End {
    messages: usize,
    bytes: usize,
    size: Size,
}

/// All that comes before the conversation.
#[derive(Default)]
struct Head {
    /// With no messages.
    request: Request,
    size: Size,
    /// The quirks, the output limit and the thinking that `bytes` were written for.
    written_for: Option<(BTreeSet<Quirk>, u64, Option<Thinking>)>,
    bytes: Vec<u8>,
}

impl Transcripts {
    pub fn size(&self, plan: &Plan, request: &Request) -> Size {
        self.with(plan, request, |settled, last| {
            settled.head.size + settled.end().size + size_of(last)
        })
    }

    pub fn body(&self, plan: &Plan, request: &Request) -> Vec<u8> {
        let mut body = self.with(plan, request, |settled, last| {
            let mut tail = Vec::new();
            append(&mut tail, encode(plan, last, true));
            [settled.head.bytes(plan), &settled.bytes, &tail, b"]}"].concat()
        });
        if body.ends_with(b",]}") {
            body.remove(body.len() - ",]}".len());
        }
        body
    }

    /// Hands `work` the request's transcript, up to date, and the messages of the last step.
    fn with<T>(
        &self,
        plan: &Plan,
        request: &Request,
        work: impl FnOnce(&mut Transcript, &[Arc<Message>]) -> T,
    ) -> T {
        let messages = &request.messages[..];
        let (settled, last) = messages.split_at(messages.iter().rposition(opens_step).unwrap_or(0));
        let mut all = self.0.lock();
        all.retain(|kept| kept.messages.first().is_some_and(|first| first.strong_count() > 0));
        let found =
            all.iter().position(|kept| kept.shared_with(&settled[..settled.len().min(1)]) > 0);
        let mut transcript = found.map(|at| all.remove(at)).unwrap_or_default();
        transcript.head.update(request);
        transcript.update(plan, settled);
        let result = work(&mut transcript, last);
        all.truncate(MAX_TRANSCRIPTS - 1);
        all.insert(0, transcript);
        result
    }
}

impl Transcript {
    fn end(&self) -> End {
        self.ends.last().copied().unwrap_or_default()
    }

    fn shared_with(&self, messages: &[Arc<Message>]) -> usize {
        let pairs = self.messages.iter().zip(messages);
        pairs.take_while(|(kept, message)| kept.as_ptr() == Arc::as_ptr(message)).count()
    }

    fn update(&mut self, plan: &Plan, settled: &[Arc<Message>]) {
        let shared = if self.quirks == plan.quirks { self.shared_with(settled) } else { 0 };
        let still_holds =
            |end: &End| end.messages <= shared && settled.get(end.messages).is_none_or(opens_step);
        while self.ends.pop_if(|end| !still_holds(end)).is_some() {}
        let mut end = self.end();
        self.quirks.clone_from(&plan.quirks);
        self.messages.truncate(end.messages);
        self.bytes.truncate(end.bytes);
        for step in settled[end.messages..].chunk_by(|_, next| !opens_step(next)) {
            append(&mut self.bytes, encode(plan, step, false));
            self.messages.extend(step.iter().map(Arc::downgrade));
            let size = end.size + size_of(step);
            end = End { messages: self.messages.len(), bytes: self.bytes.len(), size };
            self.ends.push(end);
        }
    }
}

impl Head {
    fn update(&mut self, request: &Request) {
        let (Request { system, tools, .. }, kept) = (request, &self.request);
        if *system == kept.system
            && tools.iter().map(Arc::as_ptr).eq(kept.tools.iter().map(Arc::as_ptr))
        {
            return;
        }
        let size =
            tools.iter().map(|tool| Size::of_tool(tool)).fold(Size::of_text(system), Add::add);
        let request = Request { messages: Arc::default(), ..request.clone() };
        *self = Self { request, size, ..Self::default() };
    }

    /// The body up to its first message. The conversation comes last, so that it can grow.
    fn bytes(&mut self, plan: &Plan) -> &[u8] {
        let wanted = Some((plan.quirks.clone(), plan.max_tokens, plan.thinking()));
        if self.written_for != wanted {
            let dialect = dialect::of(plan.endpoint.style);
            let mut fields = dialect.fields(plan, &self.request);
            fields.extend(plan.endpoint.extra_body.clone());
            fields.retain(|name, value| !value.is_null() && name != dialect.list_name());
            fields.insert(dialect.list_name().into(), Value::Array(Vec::new()));
            (self.bytes, self.written_for) = (Value::Object(fields).to_string().into(), wanted);
            self.bytes.truncate(self.bytes.len() - "]}".len());
            append(&mut self.bytes, dialect.opening(plan, &self.request.system));
        }
        &self.bytes
    }
}

fn opens_step(message: &Arc<Message>) -> bool {
    !matches!(**message, Message::Tool(_))
}

fn size_of(messages: &[Arc<Message>]) -> Size {
    messages.iter().map(|message| Size::of_message(message)).fold(Size::default(), Add::add)
}

fn encode(plan: &Plan, messages: &[Arc<Message>], is_last: bool) -> Vec<Value> {
    let dialect = dialect::of(plan.endpoint.style);
    Step::of(plan, messages).map(|step| dialect.encode(plan, &step, is_last)).unwrap_or_default()
}

fn append(bytes: &mut Vec<u8>, items: impl IntoIterator<Item = Value>) {
    for item in items {
        serde_json::to_writer(&mut *bytes, &item).expect("a JSON value can be written to memory");
        bytes.push(b',');
    }
}
