//! From a reply's events to its draft.

use std::time::Duration;

use futures_util::{FutureExt, Stream, StreamExt, stream};
use tokio::time::timeout;

use super::FailureKind::{Other, Unavailable};
use super::dialect::{self, Decoder};
use super::draft::Draft;
use super::trouble::Trouble;
use super::{Completion, Progress, Request};
use crate::config::ApiStyle;
use crate::net::sse;
use crate::text::check_json_size;

/// How long a server gets, once the model has stopped, to send the usage and end the stream.
pub const LAST_WORDS: Duration = Duration::from_secs(3);

/// A burst is passed on in batches, so that it neither piles up nor keeps a cancel waiting.
const EVENTS_PER_BATCH: usize = 128;

/// The reply that a stream's bytes amount to, if any. This is the way in for `fuzz/`.
pub async fn assemble(
    style: ApiStyle,
    chunks: Vec<Vec<u8>>,
    request: &Request,
    progress: Progress<'_>,
) -> Option<Completion> {
    let (events, mut draft) = (sse::events(stream::iter(chunks).map(Ok)), Draft::new(progress));
    read_events(events, &mut *dialect::of(style).decoder(), &mut draft).await.ok()?;
    draft.finish(request).ok()
}

pub async fn read_events(
    mut events: impl Stream<Item = anyhow::Result<sse::Event>> + Unpin + Send + 'static,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
) -> Result<(), Trouble> {
    let mut count = 0;
    while !draft.is_closed() {
        count += 1;
        if count % EVENTS_PER_BATCH == 0 {
            tokio::task::yield_now().await;
        }
        let next = if draft.has_stopped() {
            timeout(LAST_WORDS, events.next()).await.ok().flatten().and_then(Result::ok)
        } else {
            events.next().await.transpose().map_err(broken)?
        };
        let Some(event) = next else { return Ok(()) };
        if event.event == "error" {
            return Err(Trouble::in_stream(&event.data));
        }
        decode(&event.data, decoder, draft)?;
    }
    // A connection is used again only once its body has been read to the end.
    if events.next().now_or_never().is_none() {
        tokio::spawn(async move { timeout(LAST_WORDS, events.next()).await.is_ok() });
    }
    Ok(())
}

pub fn decode(data: &str, decoder: &mut dyn Decoder, draft: &mut Draft) -> Result<(), Trouble> {
    let data = data.trim();
    check_json_size(data.as_bytes()).map_err(too_large)?;
    // A server that leaves out the blank lines makes one event of many.
    if memchr::memchr(b'\n', data.as_bytes()).is_some()
        && serde_json::from_str::<serde::de::IgnoredAny>(data).is_err()
    {
        return data.lines().try_for_each(|line| decode(line, decoder, draft));
    }
    match data.as_bytes().first() {
        Some(b'{') => decoder.decode(data, draft)?,
        _ if data == "[DONE]" => draft.close(),
        Some(b'[') => return Err(Trouble::in_stream(data)),
        _ => {}
    }
    draft.check()
}

pub fn too_large(cause: serde_json::Error) -> Trouble {
    Trouble::new(Other, format!("the endpoint's message is too large: {cause}"))
}

pub fn broken(error: anyhow::Error) -> Trouble {
    error.downcast().unwrap_or_else(|error| {
        Trouble::new(
            Unavailable,
            format!("the model's reply was cut short: {}", error.root_cause()),
        )
    })
}
