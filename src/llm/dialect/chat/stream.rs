//! Reading Chat Completions. Every field is optional, and those whose type varies stay raw until
//! they are needed.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::envelope::Envelope;
use crate::llm::dialect::{Decoder, count, list, object, parse};
use crate::llm::draft::{CallPiece, Draft};
use crate::llm::trouble::Trouble;

/// In place of a field's name, for reasoning that came between `<think>` tags.
pub const IN_TAGS: &str = "tags";
/// How many of the latest reasoning details a further piece may belong to.
const OPEN_DETAILS: usize = 32;

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Box<Value>>,
    error: Option<IgnoredAny>,
    error_msg: Option<IgnoredAny>,
    message: Option<IgnoredAny>,
    msg: Option<IgnoredAny>,
    detail: Option<IgnoredAny>,
    base_resp: Option<Status>,
}

#[derive(Deserialize)]
struct Status {
    status_code: Option<i64>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    #[serde(borrow)]
    message: Option<Box<Delta<'a>>>,
    finish_reason: Option<String>,
    usage: Option<Box<Value>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    #[serde(borrow)]
    reasoning: Option<&'a RawValue>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    #[serde(borrow)]
    tool_calls: Option<Vec<CallDelta<'a>>>,
    extra_content: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<i64>,
    id: Option<Value>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    extra_content: Option<Value>,
}

#[derive(Deserialize, Default)]
struct Function<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub struct Stream {
    envelope: Envelope,
    reasoning_field: Option<&'static str>,
    details: Vec<Map<String, Value>>,
    /// Each call's `extra_content`, by our id.
    extras: Map<String, Value>,
    /// One that came apart from any call.
    lone_extra: Option<Value>,
}

impl Decoder for Stream {
    fn decode(&mut self, json: &str, draft: &mut Draft) -> Result<(), Trouble> {
        if let Some(text) = self.envelope.open(json) {
            draft.say(text);
            return Ok(());
        }
        let chunk: Chunk = parse(json)?;
        if chunk.is_error() {
            return Err(Trouble::in_stream(json));
        }
        if let Some(text) = chunk.text_alone() {
            self.envelope.remember(json, text);
        }
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            match (choice.delta, choice.message) {
                (Some(delta), _) => self.add(delta, draft)?,
                // Some streams end by repeating the whole message.
                (None, Some(whole)) if draft.parts() == 0 => self.add_whole(*whole, draft)?,
                _ => {}
            }
            choice.usage.inspect(|usage| read_usage(usage, draft));
            choice.finish_reason.into_iter().for_each(|reason| draft.stop(reason));
        }
        chunk.usage.inspect(|usage| read_usage(usage, draft));
        Ok(())
    }

    fn replay(&self, draft: &Draft) -> Map<String, Value> {
        let mut extras = self.extras.clone();
        if let Some((extra, first)) = self.lone_extra.clone().zip(draft.calls.first_id()) {
            extras.entry(first).or_insert(extra);
        }
        object(json!({
            "field": self.reasoning_field.or(draft.thought_in_tags().then_some(IN_TAGS)),
            "details": list(self.details.iter().cloned().map(Value::Object)),
            "extras": Some(extras).filter(|extras| !extras.is_empty()),
        }))
    }
}

impl Chunk<'_> {
    /// The JSON string of the content, if there is nothing else to act on.
    fn text_alone(&self) -> Option<&str> {
        let Choice { delta: Some(delta), finish_reason: None, usage: None, .. } =
            self.choices.as_ref()?.first()?
        else {
            return None;
        };
        let Delta {
            content: Some(text),
            refusal: None,
            reasoning_content: None,
            reasoning: None,
            reasoning_details: None,
            tool_calls: None,
            extra_content: None,
        } = delta
        else {
            return None;
        };
        Some(text.get()).filter(|text| text.starts_with('"') && self.usage.is_none())
    }

    fn is_error(&self) -> bool {
        let choices = self.choices.as_deref().unwrap_or_default();
        let has_words = self.error_msg.or(self.message).or(self.msg).or(self.detail).is_some();
        self.error.is_some()
            || (has_words && choices.is_empty() && self.usage.is_none())
            || choices.iter().any(|choice| choice.error.is_some())
            || self.base_resp.as_ref().and_then(|status| status.status_code).unwrap_or(0) != 0
    }
}

impl Stream {
    fn add_whole(&mut self, mut message: Delta, draft: &mut Draft) -> Result<(), Trouble> {
        let calls = message.tool_calls.iter_mut().flatten();
        calls.zip(0..).for_each(|(call, index)| call.index = Some(index));
        self.add(message, draft)
    }

    fn add(&mut self, delta: Delta, draft: &mut Draft) -> Result<(), Trouble> {
        let details = delta.reasoning_details.unwrap_or_default();
        let plain = delta.reasoning.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let named = [("reasoning_content", delta.reasoning_content), ("reasoning", plain)];
        // Servers that use several of these fields put the same text in each.
        match named
            .into_iter()
            .find_map(|(name, text)| Some((name, text.filter(|t| !t.is_empty())?)))
        {
            Some((name, text)) => {
                self.reasoning_field = Some(name);
                draft.reason(text);
            }
            None => details.iter().filter_map(readable).for_each(|text| draft.reason(text.into())),
        }
        details.into_iter().for_each(|detail| self.merge(detail, draft));
        match delta.content.map(RawValue::get) {
            Some(parts) if parts.starts_with('[') => add_parts(parse(parts)?, draft),
            Some(text) => draft.say(parse(text)?),
            None => {}
        }
        delta.refusal.into_iter().for_each(|text| draft.say(text));
        if let Some(extra) = delta.extra_content {
            self.lone_extra = Some(*extra);
        }
        delta.tool_calls.into_iter().flatten().try_for_each(|call| self.add_call(call, draft))
    }

    fn add_call(&mut self, delta: CallDelta, draft: &mut Draft) -> Result<(), Trouble> {
        let Function { name, arguments } = delta.function.unwrap_or_default();
        let arguments: String = match arguments.map_or("\"\"", RawValue::get) {
            text if text.starts_with('"') => parse(text)?,
            object => object.into(),
        };
        let id = delta.id.as_ref().and_then(Value::as_str).unwrap_or_default();
        let name = name.as_deref().unwrap_or_default();
        let piece = CallPiece { index: delta.index, id, name, arguments: &arguments };
        delta.extra_content.iter().for_each(|extra| draft.count_kept(extra.to_string().len()));
        match (draft.calls.add(piece), delta.extra_content) {
            (Some(id), Some(extra)) => drop(self.extras.insert(id.into(), extra)),
            (None, Some(extra)) => self.lone_extra = Some(extra),
            (_, None) => {}
        }
        Ok(())
    }

    /// A detail's text comes in pieces and its signature last. Encrypted ones come whole.
    fn merge(&mut self, piece: Map<String, Value>, draft: &mut Draft) {
        let continues = |detail: &&mut Map<String, Value>| {
            !piece.contains_key("data")
                && ["type", "index"].iter().all(|k| detail.get(*k) == piece.get(*k))
        };
        let Some(detail) = self.details.iter_mut().rev().take(OPEN_DETAILS).find(continues) else {
            draft.count_block(&piece);
            return self.details.push(piece);
        };
        for (name, value) in piece {
            match (detail.get_mut(&name), value) {
                (Some(Value::String(text)), Value::String(more))
                    if name == "text" || name == "summary" =>
                {
                    draft.count_kept(more.len());
                    text.push_str(&more);
                }
                (_, value) if value.is_null() || value == "" => {}
                (Some(known), value) if *known == value => {}
                (_, value) => {
                    draft.count_kept(name.len() + value.to_string().len());
                    detail.insert(name, value);
                }
            }
        }
    }
}

fn readable(detail: &Map<String, Value>) -> Option<&str> {
    detail.get("text").or(detail.get("summary"))?.as_str()
}

fn add_parts(parts: Vec<Value>, draft: &mut Draft) {
    for part in parts {
        let thoughts = part["thinking"].as_array().into_iter().flatten().map(|part| &part["text"]);
        let thoughts = thoughts.chain([&part["thinking"]]).filter_map(Value::as_str);
        thoughts.for_each(|text| draft.reason(text.into()));
        draft.say(part["text"].as_str().unwrap_or_default().into());
    }
}

fn read_usage(wire: &Value, draft: &mut Draft) {
    const CACHED: [&str; 3] =
        ["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"];
    const WRITTEN: [&str; 2] = [
        "/prompt_tokens_details/cache_write_tokens",
        "/prompt_tokens_details/cache_creation_input_tokens",
    ];
    let usage = &mut draft.usage;
    let counts = [
        (&mut usage.input_tokens, &["/prompt_tokens"][..]),
        (&mut usage.output_tokens, &["/completion_tokens"]),
        (&mut usage.reasoning_tokens, &["/completion_tokens_details/reasoning_tokens"]),
        (&mut usage.cached_tokens, &CACHED),
        (&mut draft.tokens_put_in_cache, &WRITTEN),
    ];
    for (total, pointers) in counts {
        *total = count(wire, pointers).filter(|count| *count > 0).unwrap_or(*total);
    }
    usage.cost_usd = wire["cost"].as_f64().filter(|cost| *cost >= 0.0).or(usage.cost_usd);
}
