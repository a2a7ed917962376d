//! Messages in no vendor's shape. They are stored in journals, so a field may be added, with a
//! default, but never renamed or removed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Image, is_default};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(UserMessage),
    Assistant(Reply),
    Tool(ToolResult),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UserMessage {
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub author: Author,
}

/// The model sees both as the user; transcripts and compaction tell them apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    #[default]
    Person,
    Program,
}

/// What comes before each file that is attached to a prompt.
pub const FILE_OPENING: &str = "\n\n<file path=";

/// A prompt without the skill before it or the files attached after it.
pub fn as_typed(prompt: &str) -> &str {
    let skill = prompt.split_once("</skill-instructions>\n\nUser request: ");
    let request = skill.map_or(prompt, |(_, request)| request);
    request.split(FILE_OPENING).next().unwrap_or_default()
}

/// A prompt as it was typed, in one line and without piped input.
pub fn prompt_title(prompt: &str, columns: usize) -> String {
    let request = as_typed(prompt).trim_start().split("\n\n<").next();
    crate::text::one_line(request.unwrap_or_default(), columns)
}

impl Message {
    /// Its text, if a person wrote it.
    pub fn prompt(&self) -> Option<&str> {
        match self {
            Self::User(user) if user.author == Author::Person => Some(&user.text),
            _ => None,
        }
    }
}

impl UserMessage {
    pub fn from_person(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn from_program(text: impl Into<String>) -> Self {
        Self { author: Author::Program, ..Self::from_person(text) }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "is_default")]
    pub replay: Option<Replay>,
}

/// What an endpoint wants sent back with its own reply, such as reasoning signatures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// The endpoint and model that wrote `data`, which means nothing to any other.
    pub origin: String,
    pub data: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Ours, and unique. Some endpoints send no id, or the same one in every reply.
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wire_id: Option<String>,
    pub name: String,
    /// A JSON object, as the model wrote it.
    pub arguments: String,
    /// Why the call must not run, such as arguments that were cut off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<String>,
}

impl ToolCall {
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        // Nine letters and digits is the one shape of id that every endpoint accepts.
        let id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        Self { id, name: name.into(), arguments: arguments.into(), ..Self::default() }
    }

    /// A journal keeps no subjects, and a call's first text argument is most often its subject.
    pub fn likely_subject(&self) -> String {
        let arguments: serde_json::Map<_, _> =
            serde_json::from_str(&self.arguments).unwrap_or_default();
        arguments.values().find_map(Value::as_str).unwrap_or_default().into()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub content: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: Vec<Image>,
}

/// A tool as the model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    /// Unified-diff hunks, with no file header.
    pub hunks: String,
    pub added: usize,
    pub removed: usize,
    /// The SHA-256 of the file's bytes before and after, once the change is written.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sha256: Option<[String; 2]>,
}
