use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::locate::{correction, locate, open_regular};
use super::page::{Page, numbered_page};
use super::{Files, MAX_EDIT_BYTES, Reader, Seen, image, pdf};
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::os::process::Launcher;
use crate::protocol::Image;
use crate::text;
use crate::tools::off_thread;

/// What is read of a file that is too large to edit, to tell its encoding.
const SAMPLE_BYTES: u64 = 1 << 20;

pub struct ReadFile(pub Arc<Files>, pub Launcher);

enum Content {
    Ready(Output),
    Pdf(PathBuf),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    #[serde(alias = "path")]
    file_path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
    /// For a PDF, like 1-5
    pages: Option<String>,
    /// Has no effect: the model sees an image itself.
    #[serde(rename = "caption")]
    #[schemars(extend("unlisted" = true))]
    _caption: Option<String>,
}

#[async_trait]
impl TypedTool for ReadFile {
    type Args = Args;
    const NAME: &str = "read_file";

    fn description(&self) -> String {
        "Read a text file, image or PDF. Each line of text comes after its number and a tab.".into()
    }

    fn subject(&self, args: Args) -> String {
        self.0.places.show(&self.0.places.resolve(&args.file_path))
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        vec![Effect::Read(locate(&self.0.places, &args.file_path))]
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let (files, reader, cancel) = (self.0.clone(), Reader::of(call), call.turn.cancel.clone());
        let pages = args.pages.clone().filter(|pages| !pages.is_empty());
        let id = call.id.clone();
        match off_thread(move || read(&files, &reader, &args, id, &cancel)).await? {
            Content::Ready(output) => Ok(output),
            Content::Pdf(path) => {
                pdf::text_of(&self.1, &path, pages.as_deref()).await.map(Output::text)
            }
        }
    }
}

fn read(
    files: &Files,
    reader: &Reader,
    args: &Args,
    call_id: String,
    cancel: &CancellationToken,
) -> Result<Content> {
    let places = &files.places;
    let path = locate(places, &args.file_path);
    let (mut file, metadata) = open_regular(places, &path)?;
    let is_editable = metadata.len() <= MAX_EDIT_BYTES;
    let wanted = if is_editable { MAX_EDIT_BYTES } else { SAMPLE_BYTES };
    let mut start = Vec::with_capacity(metadata.len().min(wanted) as usize + 1);
    file.by_ref().take(wanted).read_to_end(&mut start)?;
    if start.starts_with(b"%PDF-") {
        return Ok(Content::Pdf(path));
    } else if Image::media_type(&start).is_some() {
        let shown = Output::text(format!("The image {} follows.", places.show(&path)));
        return Ok(Content::Ready(Output {
            images: vec![image::read_image(places, &path)?],
            ..shown
        }));
    }
    ensure!(
        !text::is_binary(&start),
        "{} is a binary file of {} bytes. Inspect it with bash if you need to.",
        places.show(&path),
        metadata.len()
    );
    let encoding = Some(text::source_encoding(&start)).filter(|encoding| *encoding != UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    let decoded = decoder.encoding(encoding).strip_bom(true).build(start.as_slice().chain(file));
    let lines = BufReader::with_capacity(64 << 10, decoded);
    let Page { text, skipped, shown_whole, is_to_the_end } =
        numbered_page(lines, args.offset, args.limit, cancel)?;

    let content = blake3::hash(&start);
    let before = files.seen(reader, &path).filter(|seen| seen.content == content);
    let mut seen = before.unwrap_or(Seen::new(content, 0));
    let lines = if is_to_the_end { usize::MAX } else { skipped + shown_whole };
    if skipped == 0 && lines >= seen.lines {
        seen = Seen::new(content, 0);
    }
    if skipped <= seen.lines && lines > seen.lines {
        seen.lines = lines;
        seen.shown_by.push(call_id);
    }
    files.note_seen(reader, &path, seen);
    Ok(Content::Ready(Output::text(correction(places, &args.file_path, &path) + &text)))
}
