//! `audio_metadata`, which is worked out here and sends nothing anywhere.

use std::io::{BufReader, Cursor, Read, Seek};

use anyhow::{Context, Result};
use async_trait::async_trait;
use lofty::config::ParseOptions;
use lofty::prelude::{Accessor, AudioFile, TaggedFileExt};
use lofty::probe::Probe;

use super::audio::{AudioArgs, MAX_BYTES};
use super::clip;
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::text::one_line;
use crate::tools::files::open_regular;
use crate::tools::off_thread;
use crate::tools::service::Service;

pub struct AudioMetadata(pub Service);

#[async_trait]
impl TypedTool for AudioMetadata {
    type Args = AudioArgs;
    const NAME: &str = "audio_metadata";

    fn description(&self) -> String {
        "Give an audio file's format, duration, sample rate and tags.".into()
    }

    fn subject(&self, args: AudioArgs) -> String {
        args.audio_path_or_url
    }

    fn effects(&self, args: AudioArgs) -> Vec<Effect> {
        clip::effects(&self.0, &args.audio_path_or_url)
    }

    async fn run(&self, args: AudioArgs, call: &Call<'_>) -> Result<Output> {
        let source = &args.audio_path_or_url;
        // Only the headers of a local file are read, so it may be of any size.
        let facts = if let Some(Effect::Read(path)) = clip::effects(&self.0, source).pop() {
            let (file, _) = open_regular(&self.0.config.places, &path)?;
            off_thread(|| describe(&mut BufReader::new(file))).await
        } else {
            let bytes = clip::load(&self.0, call, source, MAX_BYTES).await?;
            off_thread(|| describe(&mut Cursor::new(bytes))).await
        };
        facts.map(Output::text).with_context(|| format!("cannot read {source} as audio"))
    }
}

/// One type for every source, since each compiles all of lofty's parsers again.
trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

fn describe(reader: &mut dyn Source) -> Result<String> {
    let options = ParseOptions::new().read_cover_art(false);
    let file = Probe::new(reader).options(options).guess_file_type()?.read()?;
    let (sound, tag) = (file.properties(), file.primary_tag().or(file.first_tag()));
    let facts = [
        ("format", Some(format!("{:?}", file.file_type()))),
        ("duration", Some(format!("{:.2} s", sound.duration().as_secs_f64()))),
        ("sample rate", sound.sample_rate().map(|rate| format!("{rate} Hz"))),
        ("channels", sound.channels().map(|count| count.to_string())),
        ("bit rate", sound.audio_bitrate().map(|rate| format!("{rate} kbit/s"))),
        ("title", tag.and_then(Accessor::title).map(String::from)),
        ("artist", tag.and_then(Accessor::artist).map(String::from)),
        ("album", tag.and_then(Accessor::album).map(String::from)),
        ("genre", tag.and_then(Accessor::genre).map(String::from)),
    ];
    let lines = facts
        .into_iter()
        .filter_map(|(name, fact)| Some(format!("{name}: {}\n", one_line(&fact?, 300))));
    Ok(lines.collect())
}
