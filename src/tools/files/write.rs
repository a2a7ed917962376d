use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::Change;
use super::locate::destination;
use super::{Files, Reader};
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::protocol::FileDiff;
use crate::tools::off_thread;

pub struct WriteFile(pub Arc<Files>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    #[serde(alias = "path")]
    file_path: String,
    content: String,
}

#[async_trait]
impl TypedTool for WriteFile {
    type Args = Args;
    const NAME: &str = "write_file";

    fn description(&self) -> String {
        "Create a file, or replace one that you have read. Prefer edit_file for changes.".into()
    }

    fn subject(&self, args: Args) -> String {
        self.0.places.show(&destination(&self.0.places, &args.file_path))
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        vec![Effect::Write(destination(&self.0.places, &args.file_path))]
    }

    async fn preview(&self, args: Args, call: &Call<'_>) -> Result<Option<FileDiff>> {
        let (files, reader) = (self.0.clone(), Reader::of(call));
        off_thread(move || Ok(Some(plan(&files, &reader, &args)?.diff))).await
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let (files, reader) = (self.0.clone(), Reader::of(call));
        off_thread(move || files.commit(&reader, || plan(&files, &reader, &args))).await
    }
}

fn plan(files: &Files, reader: &Reader, args: &Args) -> Result<Change> {
    let path = destination(&files.places, &args.file_path);
    // `missing/../file` does not exist as written, yet writing it would reach the file.
    if !crate::os::files::real_path(&path).exists() {
        return files.creation(path, &args.content);
    }
    let current = files.current(reader, &path)?;
    ensure!(
        current.seen.lines == usize::MAX,
        "you have read only part of {}, or part was cut. Read the rest first. If a line is too \
         long to be shown, use edit_file or bash.",
        files.places.show(&path)
    );
    let view = current.source.view();
    let content = args.content.trim_start_matches('\u{feff}');
    // A file with no line end yet has no style to keep.
    let content = if view.contains('\n') { content.replace("\r\n", "\n") } else { content.into() };
    files.change(path, &current, &[(0..view.len(), content)])
}
