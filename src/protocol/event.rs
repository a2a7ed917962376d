use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Action, BackgroundTask, FileDiff, Mode, Outcome, Question, ToolCall, ToolResult, Usage,
};

/// What a session tells its front end. Any text in it may come from a model, a file or a command.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The next piece of the model's reply.
    Text(String),
    Reasoning(String),
    /// The request failed and will be sent again. Text and reasoning of this reply so far are void.
    Retry {
        attempt: u32,
        wait_ms: u64,
        reason: String,
    },
    /// The reply has gone on past this call. The loop takes it, and no front end gets it.
    Foreseen(ToolCall),
    /// A model call ended.
    Usage {
        model: String,
        usage: Usage,
        latency_ms: f64,
        first_token_ms: f64,
    },
    /// `subject` is what the call is about, in a line: a path, a pattern, a command.
    ToolCall {
        id: String,
        name: String,
        arguments: Value,
        subject: String,
    },
    /// Recent output of a running call. Under a flood, older output is skipped.
    ToolOutput {
        id: String,
        text: String,
    },
    ToolResult {
        result: ToolResult,
        diff: Option<FileDiff>,
        exit_code: Option<i32>,
    },
    /// The job waits until `Command::Answer` brings this id.
    Question {
        id: u64,
        question: Question,
        asker: Option<Subagent>,
    },
    /// A `Command::Steer` with this text reached the model.
    Steered(String),
    Notice {
        level: Level,
        text: String,
    },
    /// What an action has to show, in Markdown.
    Report(String),
    Todos(Vec<Todo>),
    Background(BackgroundTask),
    Status(Status),
    /// The session's actions have changed, and are now these.
    Actions(Vec<Action>),
    Subagent {
        subagent: Subagent,
        event: Box<Event>,
    },
    Done(Box<Outcome>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: String,
    pub kind: String,
}

/// The conversation at a glance.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub model: String,
    pub mode: Mode,
    /// None leaves it to the model.
    pub thinking: Option<String>,
    pub context_tokens: u64,
    pub context_window: Option<u64>,
    /// Since the conversation began.
    pub usage: Usage,
}

/// How an MCP server does.
#[derive(Debug, Clone)]
pub struct ServerCondition {
    pub name: String,
    pub is_connected: bool,
    pub words: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub id: String,
    pub content: String,
    pub active_form: String,
    pub description: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}
