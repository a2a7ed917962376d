use serde::{Deserialize, Serialize};

use super::{Answer, UserMessage};

/// `Prompt`, `Action` and `Resume` are jobs: they run one at a time, in order, and each ends with
/// one `Event::Done`. The rest take effect at once.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Prompt(UserMessage),
    /// Runs one of the session's [`Action`]s.
    Action {
        name: String,
        arguments: String,
        /// Piped text and images, for the prompt that the action may give.
        #[serde(default)]
        attached: UserMessage,
    },
    /// Answers the question that the conversation was suspended on, and goes on from that call.
    Resume(Answer),
    /// Reaches the model at the running turn's next step, which `Event::Steered` confirms. One
    /// that is not confirmed by `Event::Done` came too late and was dropped.
    Steer(UserMessage),
    Answer {
        id: u64,
        answer: Answer,
    },
    SetMode(Mode),
    /// Stops the running job and drops those that wait.
    Abort,
}

impl Command {
    /// `/name arguments` for one of `actions`; anything else, such as `/usr/bin/x`, is a prompt.
    pub fn from_input(input: UserMessage, actions: &[Action]) -> Self {
        let typed = input.text.strip_prefix('/').unwrap_or_default();
        let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        if actions.iter().any(|action| action.name == name) {
            let (name, arguments) = (name.into(), arguments.into());
            let attached = UserMessage { images: input.images, ..UserMessage::default() };
            return Self::Action { name, arguments, attached };
        }
        Self::Prompt(input)
    }

    /// With no arguments.
    pub fn action(name: &str) -> Self {
        Self::Action {
            name: name.into(),
            arguments: String::new(),
            attached: UserMessage::default(),
        }
    }

    /// Adds text that is for the model, and no argument of an action.
    pub fn attach(&mut self, text: &str) {
        if let Self::Prompt(message) | Self::Action { attached: message, .. } = self {
            message.text += text;
        }
    }
}

/// Something a session can do on request. Front ends offer it as a slash command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub name: String,
    /// How its arguments are written, such as `[focus]`.
    pub arguments: String,
    pub summary: String,
}

impl Action {
    pub fn new(name: &str, arguments: &str, summary: &str) -> Self {
        Self { name: name.into(), arguments: arguments.into(), summary: summary.into() }
    }
}

/// How much the agent may do without asking, least first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Plan,
    #[default]
    Ask,
    Auto,
    Full,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Plan, Self::Ask, Self::Auto, Self::Full];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Ask => "ask",
            Self::Auto => "auto",
            Self::Full => "full",
        }
    }
}
