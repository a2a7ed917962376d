use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Change, NO_CHANGE};
use super::locate::{correction, destination, locate};
use super::{Files, Reader, matching};
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::config::Places;
use crate::os::files::real_path;
use crate::protocol::FileDiff;
use crate::tools::off_thread;

pub struct EditFile(pub Arc<Files>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    #[serde(alias = "path")]
    file_path: String,
    /// Exact text, without line numbers. Must be unique unless replace_all
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Args {
    fn path(&self, places: &Places) -> std::path::PathBuf {
        // An empty search creates the file, under exactly the name given.
        match self.old_string.as_str() {
            "" => destination(places, &self.file_path),
            _ => locate(places, &self.file_path),
        }
    }
}

#[async_trait]
impl TypedTool for EditFile {
    type Args = Args;
    const NAME: &str = "edit_file";

    fn description(&self) -> String {
        "Replace text in a file that you have read. Encoding and line ends are kept.".into()
    }

    fn subject(&self, args: Args) -> String {
        self.0.places.show(&args.path(&self.0.places))
    }

    fn effects(&self, args: Args) -> Vec<Effect> {
        vec![Effect::Write(args.path(&self.0.places))]
    }

    async fn preview(&self, args: Args, call: &Call<'_>) -> Result<Option<FileDiff>> {
        let (files, reader) = (self.0.clone(), Reader::of(call));
        off_thread(move || Ok(Some(plan(&files, &reader, &args)?.diff))).await
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        let (files, reader) = (self.0.clone(), Reader::of(call));
        off_thread(move || {
            let note = correction(&files.places, &args.file_path, &args.path(&files.places));
            let mut output = files.commit(&reader, || plan(&files, &reader, &args))?;
            output.content.insert_str(0, &note);
            Ok(output)
        })
        .await
    }
}

fn plan(files: &Files, reader: &Reader, args: &Args) -> Result<Change> {
    let path = args.path(&files.places);
    if args.old_string.is_empty() && !real_path(&path).exists() {
        return files.creation(path, &args.new_string);
    }
    let current = files.current(reader, &path)?;
    let view = current.source.view();
    let [old, new] = [&args.old_string, &args.new_string].map(|text| text.replace("\r\n", "\n"));
    ensure!(old != new, NO_CHANGE);
    ensure!(
        !old.is_empty() || view.is_empty(),
        "old_string is empty, but the file already exists. Give the text to replace."
    );
    let replacements = matching::find_replacements(view, &old, &new, args.replace_all)?;
    files.change(path, &current, &replacements)
}
