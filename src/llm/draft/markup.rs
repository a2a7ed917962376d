//! The markup in which models write calls: Qwen's and Hermes' `<tool_call>`, DeepSeek's DSML and
//! MiniMax's `<invoke>`.

use serde_json::{Map, Value};

use crate::protocol::ToolCall;
use crate::text::check_json_size;

const DSML: &str = "｜DSML｜";
pub const OPENERS: [&str; 4] = ["<function=", "<tool_call>", "<｜DSML｜", "<minimax:tool_call>"];
/// Tags around calls. Servers swallow some and leave others, so they are skipped wherever they are.
const WRAPPERS: [&str; 4] =
    ["tool_call>", "minimax:tool_call>", "｜DSML｜tool_calls>", "｜DSML｜function_calls>"];

/// None unless `text` is nothing but whole calls.
pub fn calls(mut text: &str) -> Option<Vec<ToolCall>> {
    check_json_size(text.as_bytes()).ok()?;
    let mut calls = Vec::new();
    loop {
        text = text.trim_start();
        if text.is_empty() {
            return Some(calls);
        }
        let tag = text.strip_prefix("</").or(text.strip_prefix('<')).unwrap_or_default();
        if let Some(rest) = WRAPPERS.iter().find_map(|wrapper| tag.strip_prefix(wrapper)) {
            text = rest;
            continue;
        }
        let (call, rest) = function(text)
            .or_else(|| invoke(text, DSML))
            .or_else(|| invoke(text, ""))
            .or_else(|| json(text))?;
        calls.push(call);
        text = rest;
    }
}

fn call(name: &str, arguments: Map<String, Value>) -> ToolCall {
    ToolCall::new(name.trim(), Value::Object(arguments).to_string())
}

/// `<function=ls><parameter=path>src</parameter></function>`
fn function(text: &str) -> Option<(ToolCall, &str)> {
    let (name, mut rest) = text.strip_prefix("<function=")?.split_once('>')?;
    let mut arguments = Map::new();
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (key, after) = parameter.split_once('>')?;
        let (value, after) = after.split_once("</parameter>")?;
        // The template puts each value on lines of its own.
        let value = value.strip_prefix('\n').unwrap_or(value);
        arguments.insert(key.trim().into(), value.strip_suffix('\n').unwrap_or(value).into());
        rest = after;
    }
    Some((call(name, arguments), rest.trim_start().strip_prefix("</function>")?))
}

/// `<invoke name="ls"><parameter name="path">src</parameter></invoke>`, with `prefix` in each tag.
fn invoke<'a>(text: &'a str, prefix: &str) -> Option<(ToolCall, &'a str)> {
    let (name, mut rest) =
        text.strip_prefix(&format!("<{prefix}invoke name=\""))?.split_once("\">")?;
    let (open, close) = (format!("<{prefix}parameter name=\""), format!("</{prefix}parameter>"));
    let mut arguments = Map::new();
    while let Some(parameter) = rest.trim_start().strip_prefix(&open) {
        let (key, after) = parameter.split_once('"')?;
        let (attributes, after) = after.split_once('>')?;
        let (value, after) = after.split_once(&close)?;
        let is_json = attributes.contains("string=\"false\"");
        arguments.insert(key.into(), if is_json { value.parse().ok()? } else { value.into() });
        rest = after;
    }
    Some((call(name, arguments), rest.trim_start().strip_prefix(&format!("</{prefix}invoke>"))?))
}

/// `{"name": "ls", "arguments": {"path": "src"}}`
fn json(text: &str) -> Option<(ToolCall, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    let arguments = match value.get("arguments").or(value.get("parameters")) {
        Some(Value::String(encoded)) => serde_json::from_str(encoded).ok()?,
        Some(arguments) => arguments.as_object()?.clone(),
        None => Map::new(),
    };
    Some((call(value["name"].as_str()?, arguments), &text[values.byte_offset()..]))
}
