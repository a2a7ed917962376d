//! The blocks of an editor's prompt, as one message.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::rpc::{Code, Request};
use crate::config::Config;
use crate::protocol::{FILE_OPENING, Image, UserMessage};
use crate::text;

/// An editor embeds a mentioned file whole, however large, and every later request pays for it.
const MAX_EMBEDDED_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct Params {
    prompt: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    Image { data: String },
    ResourceLink { uri: String },
    Resource { resource: Resource },
}

#[derive(Deserialize)]
struct Resource {
    uri: String,
    text: Option<String>,
    blob: Option<String>,
}

pub fn read(request: &Request, config: &Config) -> Result<UserMessage> {
    let Params { prompt } = request.params()?;
    assemble(prompt, config).map_err(|error| Code::BadParams.because(error))
}

/// A mention stays where it is in the sentence, and what it holds follows at the end. A mere link
/// is left for the model to read, under the usual permissions.
fn assemble(blocks: Vec<Block>, config: &Config) -> Result<UserMessage> {
    let (mut message, mut files) = (UserMessage::default(), String::new());
    let mut follows_text = false;
    for block in blocks {
        let is_text = matches!(block, Block::Text { .. });
        match block {
            Block::Text { text } => append(&mut message.text, &text, follows_text),
            Block::Image { data } => message.images.push(Image::checked(&decode(&data)?)?),
            Block::ResourceLink { uri } => {
                append(&mut message.text, &format!("@{}", name_of(&uri, config)), false);
            }
            Block::Resource { resource } => {
                let name = name_of(&resource.uri, config);
                append(&mut message.text, &format!("@{name}"), false);
                let text = embedded(resource, &mut message.images);
                if let Some(text) = text.with_context(|| format!("cannot attach {name}"))? {
                    files += &attachment(&name, &config.secrets()?.mask(&text));
                }
            }
        }
        follows_text = is_text;
    }
    ensure!(!message.text.trim().is_empty() || !message.images.is_empty(), "the prompt is empty");
    message.text += &files;
    Ok(message)
}

/// Keeps the words of two blocks apart.
fn append(text: &mut String, more: &str, is_paragraph: bool) {
    let is_apart = text.ends_with(char::is_whitespace) || more.starts_with(char::is_whitespace);
    if !is_apart && !text.is_empty() {
        text.push(if is_paragraph { '\n' } else { ' ' });
    }
    *text += more;
}

/// A file's path, with the lines if a selection is meant; else the address as it is.
fn name_of(uri: &str, config: &Config) -> String {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    let Some((path, url)) = url.and_then(|url| Some((url.to_file_path().ok()?, url))) else {
        return uri.into();
    };
    config.places.show(&path) + &url.fragment().map(|it| format!("#{it}")).unwrap_or_default()
}

/// Its text, unless it is an image.
fn embedded(resource: Resource, images: &mut Vec<Image>) -> Result<Option<String>> {
    let bytes = match (resource.text, resource.blob) {
        (Some(text), _) => return Ok(Some(text)),
        (None, Some(blob)) => decode(&blob)?,
        (None, None) => bail!("it has no content"),
    };
    if Image::media_type(&bytes).is_some() {
        images.push(Image::checked(&bytes)?);
        return Ok(None);
    }
    ensure!(!text::is_binary(&bytes), "it is neither text nor an image; write its path instead");
    Ok(Some(text::decode_source(&bytes).into()))
}

fn attachment(name: &str, whole: &str) -> String {
    let body = text::head(whole, MAX_EMBEDDED_BYTES);
    let [kept, total] = [body, whole].map(|text| text.lines().count());
    let cut = format!(" cut=\"in line {kept} of {total}\"");
    let cut = if body.len() < whole.len() { &cut } else { "" };
    format!("{FILE_OPENING}{name:?}{cut}>\n{}\n</file>", body.trim_end_matches('\n'))
}

fn decode(base64: &str) -> Result<Vec<u8>> {
    let unwrapped: Vec<_> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD.decode(unwrapped).context("an attachment is not valid base64")
}

pub fn image_block(image: &Image) -> Value {
    json!({"type": "image", "mimeType": image.media_type, "data": image.base64})
}
