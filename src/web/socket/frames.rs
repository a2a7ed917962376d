//! The frames that the WebSocket takes and sends. `/api/capabilities` lists them from here.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::VariantNames;

use crate::config::{ModelChoice, Unconfigured};
use crate::protocol::{Command, Image, Mode};
use crate::session::remote::wire::Open;
use crate::web::hub::UnknownConversation;

#[derive(Deserialize, VariantNames)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Inbound {
    Chat(Chat),
    Steer(Chat),
    Cancel { session_id: Option<String> },
    Abort { session_id: Option<String> },
    NewSession { workspace: Option<String>, mode: Option<Mode> },
    ResumeSession { session_id: Option<String>, mode: Option<Mode> },
    ApprovalResponse(Response),
    QuestionResponse(Response),
    SwitchModel(ModelChoice),
    SetMode { mode: Mode },
    Compact,
    Undo { turn: Option<Value> },
    Redo,
    Ping,
    Open { open: Open },
    Command { command: Command },
    Close,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub message: Option<String>,
    pub images: Option<Vec<Image>>,
    #[serde(flatten)]
    pub choice: ModelChoice,
}

#[derive(Deserialize)]
pub struct Response {
    pub request_id: Option<String>,
    pub approved: Option<bool>,
    pub allow: Option<bool>,
    pub always: Option<bool>,
    pub message: Option<String>,
    pub picked: Option<Vec<Vec<String>>>,
    pub text: Option<String>,
}

#[derive(Clone, Copy, Serialize, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Session,
    HistoryMessages,
    TurnStart,
    Delta,
    Reasoning,
    Retry,
    ToolStart,
    ToolOutput,
    ToolResult,
    ApprovalRequest,
    QuestionRequest,
    RequestClosed,
    Steered,
    Notice,
    Report,
    Tasks,
    BgTask,
    BgSlots,
    Status,
    Actions,
    Ack,
    Cancelled,
    Error,
    Done,
    Pong,
    Opened,
    Event,
}

/// Empty where they do not apply.
#[derive(Default, Serialize)]
pub struct Ids {
    pub session_id: String,
    pub turn_id: String,
    pub message_id: String,
}

/// Frames that are ready to be sent.
#[derive(Default)]
pub struct Outbox(pub Vec<String>);

impl Outbox {
    /// `fields` is an object.
    pub fn add(&mut self, kind: Kind, fields: Value) {
        self.add_with(None, kind, fields);
    }

    pub fn add_with(&mut self, ids: Option<&Ids>, r#type: Kind, fields: Value) {
        #[derive(Serialize)]
        struct Frame<'a> {
            r#type: Kind,
            #[serde(flatten)]
            fields: Value,
            #[serde(flatten)]
            ids: Option<&'a Ids>,
        }
        self.0.extend(serde_json::to_string(&Frame { r#type, fields, ids }));
    }
}

/// What an `error` frame says.
pub struct Fault {
    pub code: &'static str,
    pub message: String,
    pub request_id: Option<String>,
}

impl Fault {
    const RETRYABLE: &str = "provider_rate_limited provider_unreachable run_failed compact_failed \
        session_failed queue_full client_too_slow";

    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), request_id: None }
    }

    /// For `map_err`. An error that has a code of its own keeps it.
    pub fn coded(code: &'static str) -> impl Fn(anyhow::Error) -> Self {
        move |error| {
            let code = match &error {
                error if error.is::<Unconfigured>() => "not_configured",
                error if error.is::<UnknownConversation>() => "session_unknown",
                _ => code,
            };
            Self::new(code, format!("{error:#}"))
        }
    }

    pub fn fields(self) -> Value {
        let retryable = crate::text::is_among(self.code, Self::RETRYABLE);
        let mut fields =
            json!({"message": self.message, "code": self.code, "retryable": retryable});
        if let Some(request_id) = self.request_id {
            fields["request_id"] = request_id.into();
        }
        fields
    }
}
