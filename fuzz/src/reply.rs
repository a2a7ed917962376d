//! A model's reply is the same however it is split, and no call with broken arguments comes of it.

use std::sync::Arc;

use agent::config::ApiStyle;
use agent::llm::{self, Request};
use agent::protocol::{Event, Reply, ToolSpec};
use serde_json::json;
use serde_json::value::RawValue;

use crate::{block_on, piece_size, pieces};

/// Each line of `data` that opens a JSON object becomes an event. The others stay as they are.
pub fn check_stream(data: &[u8]) {
    let framed = |line: &[u8]| match line.starts_with(b"{") {
        true => [b"data: ", line, b"\n"].concat(),
        false => line.to_vec(),
    };
    let bytes: Vec<_> = data.split_inclusive(|byte| *byte == b'\n').flat_map(framed).collect();
    for style in ApiStyle::ALL {
        let read = |size: usize| assembled(style, bytes.chunks(size).map(Vec::from).collect());
        assert_eq!(read(usize::MAX), read(piece_size(data)));
    }
}

/// `data` is the text of a reply, which may hold reasoning and calls that the server did not parse.
pub fn check_leak(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let read = |size| {
        let event = |piece| json!({"choices": [{"delta": {"content": piece}}]}).to_string();
        let events = pieces(&text, size).into_iter().map(event).chain(["[DONE]".into()]);
        assembled(ApiStyle::Chat, events.map(|data| format!("data: {data}\n\n").into()).collect())
    };
    let whole = read(usize::MAX);
    assert_eq!(whole, read(piece_size(data)));
    let Some((reply, shown)) = whole else { return };
    assert!(reply.calls.iter().all(|call| call.name == "ls"), "a tool that was not offered");
    if reply.calls.is_empty() && !text.contains("think>") {
        assert_eq!((&*reply.text, &*shown), (&*text, &*text), "text was lost");
    }
}

/// The reply without its random ids, and the text that was shown while it came.
fn assembled(style: ApiStyle, chunks: Vec<Vec<u8>>) -> Option<(Reply, String)> {
    let tool = ToolSpec { name: "ls".into(), description: String::new(), parameters: json!({}) };
    let request = Request { tools: vec![Arc::new(tool)], ..Request::default() };
    let mut shown = String::new();
    let mut show = |event| {
        if let Event::Text(text) = event {
            shown.push_str(&text);
        }
    };
    let mut reply = block_on(llm::assemble(style, chunks, &request, &mut show))?.reply;
    for call in &mut reply.calls {
        let arguments: &RawValue = serde_json::from_str(&call.arguments).unwrap();
        assert!(arguments.get().starts_with('{'), "the arguments are no object");
        call.id.clear();
    }
    assert!(shown.contains(&reply.text), "{:?} was not shown", reply.text);
    Some((reply, shown))
}
