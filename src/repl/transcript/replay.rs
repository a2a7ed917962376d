//! Stored messages, shown as they looked when they came.

use std::sync::Arc;

use super::Transcript;
use super::calls::Running;
use crate::protocol::{Author, Event, Message, ToolCall, as_typed};
use crate::text::counted;

const REPLAYED_MESSAGES: usize = 40;

impl Transcript {
    /// The end of a conversation that is taken up again.
    pub fn replay(&mut self, messages: &[Arc<Message>]) {
        let skipped = messages.len().saturating_sub(REPLAYED_MESSAGES);
        if skipped > 0 {
            self.inform(&format!("… {}; /export saves all", counted(skipped, "earlier message")));
        }
        for message in &messages[skipped..] {
            match &**message {
                Message::User(message) if message.author == Author::Program => {}
                Message::User(message) => self.user(as_typed(&message.text)),
                Message::Assistant(reply) => {
                    self.report(&reply.text);
                    self.last_answer.clone_from(&reply.text);
                    self.running.extend(reply.calls.iter().map(replayed));
                }
                Message::Tool(result) => {
                    let result = result.clone();
                    self.show(Event::ToolResult { result, diff: None, exit_code: None });
                }
            }
        }
        self.running.clear();
    }
}

fn replayed(call: &ToolCall) -> Running {
    Running::new(call.id.clone(), call.name.clone(), call.likely_subject())
}
