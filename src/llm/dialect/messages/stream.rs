//! Reading Messages.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::llm::dialect::{Decoder, list, object, parse, placed};
use crate::llm::draft::{CallPiece, Draft};
use crate::llm::trouble::Trouble;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default, borrow)]
    kind: Cow<'a, str>,
    index: Option<i64>,
    delta: Option<Delta>,
    content_block: Option<Value>,
    message: Option<Value>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize, Default)]
struct Delta {
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
}

#[derive(Default)]
pub struct Stream {
    /// Thinking blocks, which must go back exactly as they came.
    reasoning: Vec<Value>,
    /// The input that was neither read from the cache nor put in it.
    plain_input_tokens: u64,
}

impl Decoder for Stream {
    fn decode(&mut self, json: &str, draft: &mut Draft) -> Result<(), Trouble> {
        let event: Event = parse(json)?;
        match &*event.kind {
            _ if event.error.is_some() => return Err(Trouble::in_stream(json)),
            "message_start" => self.read_usage(&event.message.unwrap_or_default()["usage"], draft),
            "content_block_start" => {
                self.open_block(event.index, event.content_block.unwrap_or_default(), draft);
            }
            "content_block_delta" | "message_delta" => {
                self.add(event.index, event.delta.unwrap_or_default(), draft);
                event.usage.inspect(|usage| self.read_usage(usage, draft));
            }
            "message_stop" => draft.close(),
            "message" => {
                let whole: Value = parse(json)?;
                let blocks = whole["content"].as_array().into_iter().flatten().zip(0..);
                blocks.for_each(|(block, at)| self.open_block(Some(at), block.clone(), draft));
                self.read_usage(&whole["usage"], draft);
                draft.stop(whole["stop_reason"].as_str().unwrap_or_default().into());
            }
            _ => {}
        }
        Ok(())
    }

    fn replay(&self, _: &Draft) -> Map<String, Value> {
        object(json!({"reasoning": list(self.reasoning.iter().cloned())}))
    }
}

impl Stream {
    fn open_block(&mut self, index: Option<i64>, block: Value, draft: &mut Draft) {
        let text = |name: &str| block[name].as_str().unwrap_or_default();
        match text("type") {
            "text" => draft.say(text("text").into()),
            "tool_use" => {
                let input = block["input"].as_object().filter(|input| !input.is_empty());
                let arguments = &input.map(|_| block["input"].to_string()).unwrap_or_default();
                draft.calls.add(CallPiece { index, id: text("id"), name: text("name"), arguments });
            }
            "thinking" | "redacted_thinking" => {
                draft.reason(text("thinking").into());
                self.reasoning.push(placed(block, draft));
            }
            _ => {}
        }
    }

    fn add(&mut self, index: Option<i64>, delta: Delta, draft: &mut Draft) {
        for (name, more) in [("thinking", &delta.thinking), ("signature", &delta.signature)] {
            if let Some((more, last)) = more.as_ref().zip(self.reasoning.last_mut()) {
                draft.count_kept(more.len());
                match &mut last["item"][name] {
                    Value::String(text) => text.push_str(more),
                    other => *other = more.as_str().into(),
                }
            }
        }
        if let Some(arguments) = &delta.partial_json {
            draft.calls.add(CallPiece { index, id: "", name: "", arguments });
        }
        delta.thinking.into_iter().for_each(|text| draft.reason(text));
        delta.text.into_iter().for_each(|text| draft.say(text));
        delta.stop_reason.into_iter().for_each(|reason| draft.stop(reason));
    }

    fn read_usage(&mut self, wire: &Value, draft: &mut Draft) {
        let counts = [
            (&mut self.plain_input_tokens, "input_tokens"),
            (&mut draft.usage.cached_tokens, "cache_read_input_tokens"),
            (&mut draft.tokens_put_in_cache, "cache_creation_input_tokens"),
            (&mut draft.usage.output_tokens, "output_tokens"),
        ];
        for (total, name) in counts {
            *total = wire[name].as_u64().filter(|count| *count > 0).unwrap_or(*total);
        }
        let cached = draft.usage.cached_tokens.saturating_add(draft.tokens_put_in_cache);
        draft.usage.input_tokens = self.plain_input_tokens.saturating_add(cached);
    }
}
