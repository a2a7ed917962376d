//! The plain data that crosses module boundaries. A front end sends a session [`Command`]s and
//! receives [`Event`]s; a conversation is a list of [`Entry`]s.

mod background;
mod command;
mod entry;
mod event;
mod image;
mod message;
mod outcome;
mod question;
mod receipt;
mod tool_names;
mod usage;

pub use background::{BackgroundTask, TaskKind, TaskState};
pub use command::{Action, Command, Mode};
pub use entry::Entry;
pub use event::{Event, Level, ServerCondition, Status, Subagent, Todo, TodoStatus};
pub use image::Image;
pub use message::{
    Author, FILE_OPENING, FileDiff, Message, Replay, Reply, ToolCall, ToolResult, ToolSpec,
    UserMessage, as_typed, prompt_title,
};
pub use outcome::{Denial, Outcome, ProviderFault, Stop, StopReason};
pub use question::{Answer, Approval, Choice, ChoiceOption, Question};
pub use receipt::{ChangeKind, CommandRun, FileChange, Receipt};
pub use tool_names::{BACKGROUND_TASK, claude_tool_name, our_role_name, our_tool_name};
pub use usage::Usage;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
