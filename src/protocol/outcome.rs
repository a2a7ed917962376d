use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Question, Receipt, Usage};

/// How a job ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The text of the model's last reply.
    pub answer: String,
    pub stop_reason: StopReason,
    /// The cause and the fix, for every reason but `Done`.
    pub error: Option<String>,
    /// If the error was the endpoint's.
    pub provider_fault: Option<ProviderFault>,
    pub usage: Usage,
    pub denied: Vec<Denial>,
    pub receipt: Option<Receipt>,
    /// What a suspended turn waits on.
    pub pending: Option<Question>,
    /// The id of the call that waits.
    pub pending_call: Option<String>,
}

impl Outcome {
    pub fn failed(error: &anyhow::Error) -> Self {
        let stop_reason = error.downcast_ref::<Stop>().map_or(StopReason::Error, |s| s.reason);
        Self { stop_reason, error: Some(format!("{error:#}")), ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProviderFault {
    Key,
    RateLimit,
    Unreachable,
    UnknownModel,
    /// The same request may work later.
    Passing,
    Refusal,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[default]
    Done,
    Error,
    Usage,
    MaxIterations,
    MaxTokens,
    MaxCost,
    MaxTime,
    Loop,
    Waiting,
    VerifyFailed,
    Interrupted,
}

impl StopReason {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Error => 1,
            Self::Usage => 2,
            Self::MaxIterations | Self::MaxTokens | Self::MaxCost | Self::MaxTime | Self::Loop => 3,
            Self::Waiting => 4,
            Self::VerifyFailed => 5,
            Self::Interrupted => 130,
        }
    }
}

/// The error with which a rail or tool ends the whole turn.
#[derive(Debug, Clone)]
pub struct Stop {
    pub reason: StopReason,
    pub message: String,
}

impl Stop {
    pub fn new(reason: StopReason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub fn interrupted() -> Self {
        Self::new(StopReason::Interrupted, "interrupted")
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Stop {}

/// A call that was refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub tool: String,
    pub subject: String,
    pub reason: String,
    /// The flags that would allow it, if any would.
    pub allow_with: Option<String>,
}
