use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::protocol::{Entry, Message, ToolCall, ToolResult, ToolSpec};

/// A conversation as it stands: the sum of its entries.
#[derive(Debug, Clone, Default)]
pub struct History {
    messages: Arc<Vec<Arc<Message>>>,
    loaded_tools: Vec<Arc<ToolSpec>>,
    state: BTreeMap<String, Value>,
    turn_number: u32,
}

impl History {
    pub(super) fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Turn { number, .. } => self.turn_number = number,
            Entry::Message(message) => Arc::make_mut(&mut self.messages).push(message),
            Entry::Window(messages) => self.messages = Arc::new(messages),
            Entry::Mask { results, with } => {
                results.into_iter().for_each(|at| self.mask(at, &with))
            }
            Entry::Tools(specs) => self.loaded_tools.extend(specs.into_iter().map(Arc::new)),
            Entry::State { key, value: Value::Null } => drop(self.state.remove(&key)),
            Entry::State { key, value } => drop(self.state.insert(key, value)),
        }
    }

    /// The calls whose results `entry` would cut or drop.
    pub(super) fn results_lost_by(&self, entry: &Entry) -> HashSet<String> {
        match entry {
            Entry::Mask { results, .. } => {
                answered(results.iter().filter_map(|at| self.messages.get(*at)))
            }
            Entry::Window(kept) => &answered(&**self.messages) - &answered(kept),
            _ => HashSet::new(),
        }
    }

    fn mask(&mut self, at: usize, with: &str) {
        if let Some(message) = Arc::make_mut(&mut self.messages).get_mut(at)
            && let Message::Tool(result) = &**message
        {
            let masked = ToolResult { content: with.into(), images: Vec::new(), ..result.clone() };
            *message = Arc::new(Message::Tool(masked));
        }
    }

    /// The model's window.
    pub fn messages(&self) -> &Arc<Vec<Arc<Message>>> {
        &self.messages
    }

    pub fn loaded_tools(&self) -> &[Arc<ToolSpec>] {
        &self.loaded_tools
    }

    /// What `Agent::keep` last stored under `key`.
    pub fn kept<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.state.get(key)?).ok()
    }

    /// Of the latest turn; 0 before the first.
    pub fn turn_number(&self) -> u32 {
        self.turn_number
    }

    /// The calls of the last reply that have no result yet. Results keep call order.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let mut latest_first = self.messages.iter().rev().enumerate();
        match latest_first.find(|(_, message)| !matches!(***message, Message::Tool(_))) {
            Some((answered, message)) if let Message::Assistant(reply) = &**message => {
                reply.calls.iter().skip(answered).cloned().collect()
            }
            _ => Vec::new(),
        }
    }
}

impl FromIterator<Entry> for History {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut history = Self::default();
        entries.into_iter().for_each(|entry| history.apply(entry));
        history
    }
}

/// The calls whose results are among these.
fn answered<'a>(messages: impl IntoIterator<Item = &'a Arc<Message>>) -> HashSet<String> {
    let call = |message: &Arc<Message>| match &**message {
        Message::Tool(result) => Some(result.call_id.clone()),
        _ => None,
    };
    messages.into_iter().filter_map(call).collect()
}
