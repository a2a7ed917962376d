//! The wire formats.

mod chat;
mod messages;
mod responses;
mod step;

use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use step::Step;

use super::Request;
use super::draft::Draft;
use super::plan::Plan;
use super::trouble::Trouble;
use crate::config::ApiStyle;
use crate::protocol::Image;

pub trait Dialect: Sync {
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    /// Every field of the body but the conversation. Null ones are left out.
    fn fields(&self, plan: &Plan, request: &Request) -> Map<String, Value>;

    /// The field that holds the conversation.
    fn list_name(&self) -> &'static str {
        "messages"
    }

    /// What goes in that list before the conversation.
    fn opening(&self, _plan: &Plan, _system: &str) -> Option<Value> {
        None
    }

    fn encode(&self, plan: &Plan, step: &Step, is_last: bool) -> Vec<Value>;

    fn decoder(&self) -> Box<dyn Decoder>;
}

pub trait Decoder: Send {
    /// `json` is one event of a stream, or a whole reply from a server that did not stream.
    fn decode(&mut self, json: &str, draft: &mut Draft) -> Result<(), Trouble>;

    /// What to send back with this reply in later requests. Null fields are left out.
    fn replay(&self, draft: &Draft) -> Map<String, Value>;
}

pub fn of(style: ApiStyle) -> &'static dyn Dialect {
    match style {
        ApiStyle::Chat => &chat::Chat,
        ApiStyle::Responses => &responses::Responses,
        ApiStyle::Messages => &messages::Messages,
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Trouble> {
    serde_json::from_str(json).map_err(|cause| Trouble::malformed(json, &cause))
}

fn object(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}

/// Null for no items, since an empty list is often refused.
fn list(items: impl Iterator<Item = Value>) -> Value {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty()).into()
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

/// The first number found at any of these JSON pointers.
fn count(value: &Value, pointers: &[&str]) -> Option<u64> {
    pointers.iter().find_map(|pointer| value.pointer(pointer)?.as_u64())
}

/// Asks the provider to cache everything up to the end of `part`.
fn mark_for_cache(part: Option<&mut Value>) {
    if let Some(Value::Object(part)) = part {
        part.insert("cache_control".into(), json!({"type": "ephemeral"}));
    }
}

/// A reasoning item as it is stored: with the number of text and call items that came before it.
fn placed(item: Value, draft: &mut Draft) -> Value {
    draft.count_block(&item);
    json!({"after": draft.parts(), "item": item})
}

/// `visible` with the stored reasoning items back in their places.
fn with_reasoning(mut visible: Vec<Value>, stored: &Value) -> Vec<Value> {
    let count = visible.len();
    for entry in stored.as_array().into_iter().flatten().rev() {
        let at = entry["after"].as_u64().unwrap_or_default() as usize;
        // Reasoning that leads to nothing is refused.
        if at < count {
            visible.insert(at, entry["item"].clone());
        }
    }
    visible
}
