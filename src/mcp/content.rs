//! A server's results as text and images that a model can be sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::{list, string};
use crate::protocol::Image;
use crate::text;

const MAX_IMAGES: usize = 8;

#[derive(Debug, Default)]
pub struct Content {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

impl Content {
    pub(super) fn of_call(result: &Value) -> Self {
        let mut content = Self { is_error: result["isError"] == true, ..Self::default() };
        let blocks = list(&result["content"]);
        blocks.iter().for_each(|block| content.add_block(block));
        // Most servers repeat structured content as text, which would double its cost.
        let structured = &result["structuredContent"];
        let is_json = |block: &Value| string(&block["text"]).trim_start().starts_with(['{', '[']);
        let is_told = !content.text.is_empty()
            && (blocks.iter().any(is_json) || appears_in(structured, &content.text, 0));
        if !structured.is_null() && !is_told {
            content.add_line(&structured.to_string());
        }
        content
    }

    pub(super) fn of_resource(result: &Value) -> Self {
        let mut content = Self::default();
        list(&result["contents"]).iter().for_each(|resource| content.add_resource(resource));
        content
    }

    pub(super) fn of_resource_list(resources: &[Value]) -> Self {
        let mut content = Self::default();
        resources.iter().for_each(|resource| content.add_link(resource));
        content
    }

    pub(super) fn of_prompt(result: &Value) -> Self {
        let (mut content, messages) = (Self::default(), list(&result["messages"]));
        let is_dialogue = messages.iter().any(|message| message["role"] == "assistant");
        for message in messages {
            if is_dialogue {
                content.add_line(&format!("[{}]", string(&message["role"])));
            }
            content.add_block(&message["content"]);
        }
        content
    }

    fn add_block(&mut self, block: &Value) {
        match string(&block["type"]) {
            "text" => self.add_line(string(&block["text"])),
            "image" | "audio" => self.add_data(string(&block["data"]), string(&block["mimeType"])),
            "resource" => {
                self.add_line(&format!("Resource {}:", string(&block["resource"]["uri"])));
                self.add_resource(&block["resource"]);
            }
            "resource_link" => self.add_link(block),
            _ => self.add_line(&block.to_string()),
        }
    }

    fn add_link(&mut self, link: &Value) {
        let uri = string(link.get("uri").unwrap_or(&link["uriTemplate"]));
        let about = format!("{}. {}", string(&link["name"]), string(&link["description"]));
        self.add_line(&format!("{uri} - {}", text::one_line(&about, 200)));
    }

    fn add_resource(&mut self, resource: &Value) {
        match resource["text"].as_str() {
            Some(text) => self.add_line(text),
            None => self.add_data(string(&resource["blob"]), string(&resource["mimeType"])),
        }
    }

    /// An image that a provider refuses would fail every later request, so each is checked.
    fn add_data(&mut self, base64: &str, stated_type: &str) {
        let base64 = base64.rsplit(',').next().unwrap_or_default().replace(['\r', '\n'], "");
        let Ok(bytes) = STANDARD.decode(&base64) else {
            return self
                .add_line(&format!("[{stated_type} data left out: it is not valid base64]"));
        };
        let size = bytes.len();
        match (Image::media_type(&bytes), std::str::from_utf8(&bytes)) {
            (Some(kind), _) if size > Image::MAX_BYTES || self.images.len() == MAX_IMAGES => {
                self.add_line(&format!("[{kind} of {size} bytes left out: over the image limits]"));
            }
            (Some(kind), _) => {
                self.add_line(&format!("[{kind} attached]"));
                self.images.push(Image { media_type: kind.into(), base64 });
            }
            (None, Ok(text)) if !text.contains('\0') => self.add_line(text),
            (None, _) => self.add_line(&format!("[{size} bytes of {stated_type} data left out]")),
        }
    }

    fn add_line(&mut self, line: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

/// Whether the strings and numbers of `value` are in `text`, judged by a few at each level.
fn appears_in(value: &Value, text: &str, depth: usize) -> bool {
    const SAMPLE: usize = 4;
    let appears = |inner| depth == SAMPLE || appears_in(inner, text, depth + 1);
    match value {
        Value::String(string) => text.contains(string.trim()),
        Value::Number(number) => text.contains(&number.to_string()),
        Value::Array(items) => items.iter().take(SAMPLE).all(appears),
        Value::Object(fields) => fields.values().take(SAMPLE).all(appears),
        Value::Null | Value::Bool(_) => true,
    }
}
