//! Our data in the shapes that protocol 7 gives it.

use serde_json::{Value, json};

use crate::protocol::{
    Author, BackgroundTask, FileDiff, Message, TaskKind, Todo, TodoStatus, ToolCall, ToolResult,
    as_typed,
};
use crate::text;
use crate::web::hub::Placed;

pub const MAX_RESULT_BYTES: usize = 20_000;

pub fn message(message: &Message) -> Value {
    match message {
        Message::User(user) => {
            let from_program = user.author == Author::Program;
            let mut fields = json!({"role": "user", "content": user.text, "images": user.images.len(), "from_program": from_program});
            let typed = as_typed(&user.text);
            if typed != user.text {
                fields["typed"] = typed.into();
            }
            fields
        }
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| {
                json!({"id": call.id, "name": call.name, "args": arguments(call), "subject": call.likely_subject()})
            });
            json!({
                "role": "assistant",
                "content": reply.text,
                "reasoning": reply.reasoning,
                "tool_calls": Vec::from_iter(calls),
            })
        }
        Message::Tool(result) => {
            let mut fields = tool_result(result);
            (fields["role"], fields["tool_call_id"]) = (json!("tool"), json!(result.call_id));
            fields
        }
    }
}

pub fn arguments(call: &ToolCall) -> Value {
    object(serde_json::from_str(&call.arguments).unwrap_or_default())
}

/// A model may write anything as a call's arguments, but clients count on an object.
pub fn object(arguments: Value) -> Value {
    if arguments.is_object() { arguments } else { json!({}) }
}

pub fn tool_result(result: &ToolResult) -> Value {
    let shown = text::head(&result.content, MAX_RESULT_BYTES);
    let content =
        if shown.len() < result.content.len() { format!("{shown}…") } else { shown.into() };
    json!({"name": result.name, "content": content, "is_error": result.is_error})
}

pub fn diff(FileDiff { path, hunks, added, removed, sha256, .. }: FileDiff) -> Value {
    let [before, after] = sha256.unwrap_or_default();
    let name = text::one_line(&path, 4096);
    json!({
        "path": path,
        "unified_diff": format!("--- a/{name}\n+++ b/{name}\n{hunks}"),
        "added": added,
        "removed": removed,
        "before_sha": before,
        "after_sha": after,
    })
}

pub fn todos(todos: &[Todo]) -> Value {
    let task = |(todo, id): (&Todo, u32)| {
        let status = match todo.status {
            TodoStatus::Pending => "pending",
            TodoStatus::InProgress => "doing",
            TodoStatus::Completed | TodoStatus::Cancelled => "done",
        };
        let cancelled = todo.status == TodoStatus::Cancelled;
        json!({"id": id, "content": todo.content, "status": status, "cancelled": cancelled})
    };
    json!({"tasks": Vec::from_iter(todos.iter().zip(1..).map(task))})
}

pub fn background_task(task: &BackgroundTask) -> Value {
    json!({
        "task_id": task.task_id,
        "kind": task.kind,
        "label": task.label,
        "state": task.state,
        "exit_code": task.exit_code.unwrap_or(-1),
        "elapsed_ms": task.elapsed_ms,
        "new_output_chars": task.unread_bytes,
    })
}

pub fn slots(running: &[BackgroundTask]) -> Value {
    let used = |kind| running.iter().filter(|task| task.kind == kind).count();
    json!({
        "bg_used": used(TaskKind::Bash),
        "bg_max": TaskKind::Bash.limit(),
        "agents_used": used(TaskKind::Agent),
        "agents_max": TaskKind::Agent.limit(),
    })
}

pub fn receipt(Placed { after, turn, receipt, .. }: &Placed) -> Value {
    json!({"after": after, "turn": turn, "receipt": receipt})
}
