//! What a remote session and its server say to each other, inside the `open`, `opened`, `command`
//! and `event` frames.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::ModelChoice;
use crate::protocol::{Action, Command, Event, Message, Question, Status};
use crate::session::{Attendance, Start};

/// Above the largest prompt that `agent run` takes, with its images.
pub const MAX_FRAME_BYTES: usize = 32 << 20;

/// The settings that say how a run is to behave. They come along wherever they were set, so that a
/// restriction is never lost on the way.
pub const CONDUCT: [&str; 7] =
    ["mode", "deny", "verify", "verifyRetries", "maxIterations", "maxCost", "maxTime"];
/// The settings that are the server's own affair, unless they were typed for this run.
pub const IF_TYPED: [&str; 10] = [
    "model",
    "provider",
    "profile",
    "thinking",
    "temperature",
    "maxTokens",
    "timeout",
    "allow",
    "addDirs",
    "network",
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Open {
    Afresh(Box<Terms>),
    /// After a dropped connection, to go on with the event of this number.
    Again {
        session_id: String,
        instance: u64,
        next_event: u64,
    },
}

/// What a conversation is to be opened on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub attendance: Attendance,
    pub start: Start,
    pub fork: bool,
    pub output_schema: Option<Value>,
    pub workspace: Option<String>,
    pub settings: Map<String, Value>,
    pub choice: ModelChoice,
}

impl Terms {
    pub fn new(attendance: Attendance) -> Self {
        let (output_schema, workspace, settings, choice) = Default::default();
        Self {
            attendance,
            start: Start::New,
            fork: false,
            output_schema,
            workspace,
            settings,
            choice,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Opened {
    pub session_id: String,
    pub instance: u64,
    pub workspace: String,
    pub status: Status,
    pub actions: Vec<Action>,
    pub messages: Arc<Vec<Arc<Message>>>,
    pub pending: Option<Question>,
    /// How many have arrived, so that the client can send the others again.
    pub commands: u64,
}

/// The server's frames, as far as a remote session heeds them.
#[derive(Deserialize)]
pub struct Received {
    pub r#type: String,
    pub opened: Option<Opened>,
    #[serde(default)]
    pub number: u64,
    pub event: Option<Event>,
    pub message: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Sent<'a> {
    Open { open: &'a Open },
    Command { command: &'a Command },
    Close,
}
