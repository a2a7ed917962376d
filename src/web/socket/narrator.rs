//! Tells one client what happens in a conversation, in the public frames.

use std::sync::Arc;

use serde_json::{Value, json};

use super::frames::{Fault, Ids, Kind, Outbox};
use super::shapes;
use crate::config::Endpoint;
use crate::protocol::{
    BackgroundTask, Event, Level, Message, Outcome, ProviderFault, Question, StopReason, Subagent,
};
use crate::web::hub::{Closure, Conversation, Happening, JobKind, Opening, Past, Receipts};

pub struct Narrator {
    conversation: Arc<Conversation>,
    ids: Ids,
    job: Option<Opening>,
    /// The calls that have no result yet.
    calls: Vec<Call>,
    calls_made: usize,
    /// Their ids. A subagent's number is its place here.
    subagents: Vec<String>,
    tasks: Vec<BackgroundTask>,
}

struct Call {
    id: String,
    name: String,
    subject: String,
    arguments: Value,
}

#[derive(Default)]
pub struct Tally {
    turn: u32,
    calls: usize,
    duration_ms: u64,
}

impl Narrator {
    /// Tells how the conversation stands, apart from its messages.
    pub fn begin(conversation: Arc<Conversation>, past: Past, out: &mut Outbox) -> Self {
        let ids = Ids { session_id: conversation.id.clone(), ..Ids::default() };
        let standing = json!({
            "session_id": conversation.id,
            "workspace": conversation.config.places.cwd.to_string_lossy(),
            "running": past.is_running,
            "status": conversation.handle.status(),
            "actions": conversation.handle.actions(),
            "turn": conversation.handle.turn_number(),
            "receipt": past.receipt.filter(|_| !past.is_running),
        });
        out.add(Kind::Session, standing);
        let (job, calls, calls_made, subagents, tasks) = Default::default();
        let mut narrator = Self { conversation, ids, job, calls, calls_made, subagents, tasks };
        let todos = (!past.todos.is_empty()).then_some(Event::Todos(past.todos));
        for event in todos.into_iter().chain(past.tasks.into_iter().map(Event::Background)) {
            narrator.tell_event(event, None, out);
        }
        if let Some(opening) = past.lost_opening {
            narrator.tell(Happening::Began(opening), out);
            let text = "This turn is long, so its start is shown only once it has ended.".into();
            narrator.tell_event(Event::Notice { level: Level::Info, text }, None, out);
        }
        narrator
    }

    pub fn tell(&mut self, happening: Happening, out: &mut Outbox) {
        match happening {
            Happening::Began(opening) => {
                self.ids.turn_id.clone_from(&opening.turn_id);
                self.ids.message_id = format!("{}#m{}", self.ids.session_id, opening.messages + 1);
                if opening.kind != JobKind::Compaction {
                    let is_action = opening.kind == JobKind::Action;
                    self.say(Kind::TurnStart, json!({"message": opening.text, "images": opening.images, "is_action": is_action}), out);
                }
                (self.job, self.calls_made) = (Some(opening), 0);
            }
            Happening::Event(event) => self.tell_event(event, None, out),
            Happening::QuestionClosed { request_id, closure } => {
                self.say(
                    Kind::RequestClosed,
                    json!({"request_id": request_id, "outcome": closure}),
                    out,
                );
                if closure == Closure::Timeout {
                    let fault =
                        Fault::new("approval_timeout", "nobody answered in time, which is a no");
                    self.say(
                        Kind::Error,
                        Fault { request_id: Some(request_id), ..fault }.fields(),
                        out,
                    );
                }
            }
            Happening::Ended { outcome, duration_ms, messages, turn } => {
                match self.job.take() {
                    Some(job) if job.kind == JobKind::Compaction => {
                        self.tell_compaction(&outcome, job.messages, messages, out)
                    }
                    _ => tell_end(
                        &self.ids,
                        &outcome,
                        Tally { turn, calls: self.calls_made, duration_ms },
                        out,
                    ),
                }
                self.calls.clear();
                self.ids = Ids { session_id: self.conversation.id.clone(), ..Ids::default() };
            }
        }
    }

    fn say(&self, kind: Kind, fields: Value, out: &mut Outbox) {
        out.add_with(Some(&self.ids), kind, fields);
    }

    fn tell_event(&mut self, event: Event, mut subagent: Option<Subagent>, out: &mut Outbox) {
        let (kind, mut fields) = match event {
            Event::Subagent { subagent, event } => {
                return self.tell_event(*event, Some(subagent), out);
            }
            Event::ToolCall { id, name, arguments, subject } => {
                let arguments = shapes::object(arguments);
                let fields =
                    json!({"call_id": id, "name": name, "args": arguments, "subject": subject});
                self.calls.push(Call { id, name, subject, arguments });
                self.calls_made += 1;
                (Kind::ToolStart, fields)
            }
            Event::ToolOutput { id, text } => {
                (Kind::ToolOutput, json!({"call_id": id, "text": text}))
            }
            Event::ToolResult { result, diff, exit_code } => {
                self.calls.retain(|call| call.id != result.call_id);
                let mut fields = shapes::tool_result(&result);
                (fields["call_id"], fields["exit_code"]) =
                    (json!(result.call_id), json!(exit_code));
                diff.into_iter().for_each(|diff| fields["diff"] = shapes::diff(diff));
                (Kind::ToolResult, fields)
            }
            Event::Question { id, question, asker } => {
                let Some(request) = self.request(id, question) else { return };
                subagent = asker;
                request
            }
            Event::Notice { level, text } => (Kind::Notice, json!({"level": level, "text": text})),
            // A host would take a subagent's words for the answer, and its todos for the list.
            _ if subagent.is_some() => return,
            Event::Text(text) => (Kind::Delta, json!({"text": text})),
            Event::Reasoning(text) => (Kind::Reasoning, json!({"text": text})),
            Event::Retry { attempt, wait_ms, reason } => {
                (Kind::Retry, json!({"attempt": attempt, "wait_ms": wait_ms, "reason": reason}))
            }
            Event::Steered(text) => (Kind::Steered, json!({"text": text})),
            Event::Report(text) => (Kind::Report, json!({"text": text})),
            Event::Todos(todos) => (Kind::Tasks, shapes::todos(&todos)),
            Event::Background(task) => {
                self.say(Kind::BgTask, shapes::background_task(&task), out);
                task.update(&mut self.tasks);
                (Kind::BgSlots, shapes::slots(&self.tasks))
            }
            Event::Status(status) => (Kind::Status, json!({"status": status})),
            Event::Actions(actions) => (Kind::Actions, json!({"actions": actions})),
            Event::Usage { .. } | Event::Foreseen(_) | Event::Done(_) => return,
        };
        if let Some(Subagent { id, kind }) = subagent {
            let known = self.subagents.iter().position(|other| *other == id);
            let place = known.unwrap_or(self.subagents.len());
            self.subagents.extend(known.is_none().then_some(id));
            (fields["agent_id"], fields["agent_label"]) = (json!(place + 1), json!(kind));
        }
        self.say(kind, fields, out);
    }

    /// None if it has been settled since, as when a client catches up.
    fn request(&self, id: u64, question: Question) -> Option<(Kind, Value)> {
        let (request_id, left) = self.conversation.waiting(id)?;
        let (kind, mut fields) = match question {
            Question::Approval(approval) => {
                let calls = self.calls.iter().filter(|call| call.name == approval.tool);
                let call = calls.min_by_key(|call| call.subject != approval.subject);
                let mut fields = json!({
                    "tool": approval.tool,
                    "args": call.map_or_else(|| self.suspended_arguments(), |call| call.arguments.clone()),
                    "subject": approval.subject,
                    "reason": approval.reason,
                    "rules": approval.rules,
                });
                approval.diff.into_iter().for_each(|diff| fields["diff"] = shapes::diff(diff));
                (Kind::ApprovalRequest, fields)
            }
            Question::Choices(choices) => (Kind::QuestionRequest, json!({"choices": choices})),
            Question::Confirm(text) => (Kind::QuestionRequest, json!({"confirm": text})),
        };
        (fields["request_id"], fields["expires_in_ms"]) =
            (json!(request_id), json!(left.as_millis() as u64));
        Some((kind, fields))
    }

    fn suspended_arguments(&self) -> Value {
        self.conversation.handle.open_calls().first().map_or(json!({}), shapes::arguments)
    }

    fn tell_compaction(&self, outcome: &Outcome, before: usize, after: usize, out: &mut Outbox) {
        if let Some(error) = &outcome.error {
            return self.say(Kind::Error, Fault::new("compact_failed", error).fields(), out);
        }
        let mut fields =
            acknowledgement("compact", &self.conversation, &self.conversation.handle.endpoint());
        fields["compacted"] = json!(outcome.usage.requests > 0 || before != after);
        (fields["messages_before"], fields["messages_after"]) = (json!(before), json!(after));
        out.add(Kind::Ack, fields);
    }
}

pub fn acknowledgement(action: &str, conversation: &Conversation, endpoint: &Endpoint) -> Value {
    let messages = conversation.handle.messages().len();
    json!({
        "action": action,
        "session_id": conversation.id,
        "model": endpoint.model,
        "base_url": endpoint.address(),
        "compacted": false,
        "messages_before": messages,
        "messages_after": messages,
    })
}

pub fn tell_history(id: &str, messages: &[Arc<Message>], receipts: &Receipts, out: &mut Outbox) {
    let messages = Vec::from_iter(messages.iter().map(|message| shapes::message(message)));
    out.add(
        Kind::HistoryMessages,
        json!({"session_id": id, "messages": messages, "receipts": Vec::from_iter(receipts.iter().map(shapes::receipt))}),
    );
}

pub fn tell_end(ids: &Ids, outcome: &Outcome, tally: Tally, out: &mut Outbox) {
    let finish_reason = match outcome.stop_reason {
        StopReason::Done | StopReason::MaxTokens => "stop",
        StopReason::Interrupted => "cancelled",
        _ => "error",
    };
    if let Some(error) = outcome.error.as_ref().filter(|_| finish_reason == "error") {
        let mut fields = Fault::new(code_of(outcome.provider_fault), error).fields();
        if outcome.provider_fault == Some(ProviderFault::Passing) {
            fields["retryable"] = true.into();
        }
        out.add_with(Some(ids), Kind::Error, fields);
    }
    let mut fields = json!({
        "finish_reason": finish_reason,
        "stop_reason": outcome.stop_reason,
        "summary": {
            "rounds": outcome.usage.requests,
            "tools": tally.calls,
            "duration_ms": tally.duration_ms,
            "tokens": outcome.usage.total_tokens(),
            "cached": outcome.usage.cached_tokens,
            "finish_reason": finish_reason,
            "session_id": ids.session_id,
        },
        "turn": tally.turn,
        "usage": outcome.usage,
        "receipt": outcome.receipt,
    });
    if outcome.stop_reason == StopReason::MaxTokens {
        fields["truncated"] = true.into();
    }
    out.add_with(Some(ids), Kind::Done, fields);
}

fn code_of(fault: Option<ProviderFault>) -> &'static str {
    match fault {
        Some(ProviderFault::Key) => "provider_auth_error",
        Some(ProviderFault::RateLimit) => "provider_rate_limited",
        Some(ProviderFault::Unreachable) => "provider_unreachable",
        Some(ProviderFault::UnknownModel) => "model_unavailable",
        Some(ProviderFault::Passing | ProviderFault::Refusal) => "provider_error",
        None => "run_failed",
    }
}
