//! Replies that never end.

use serde_json::{Value, json};

use super::{capped, endless, run_capped};
use crate::support::{Finished, Provider, Reply, World, assert_has};

/// The model sends `event(0)`, `event(1)` and so on.
#[track_caller]
fn expect_ended(style: &str, event: impl Fn(usize) -> Value + Send + 'static) {
    let world = World::new();
    world.settings(json!({"apiStyle": style}));
    let events = (0..).map(move |number| format!("data: {}\n\n", event(number)).into_bytes());
    let run = run_capped(&world, &Provider::replying([Reply::stream(events)]), &["go"]);
    assert_has(&run.expect_code(1).stderr, "passed the limit of 8 MiB or 512 calls");
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn much() -> String {
    "a".repeat(1 << 20)
}

#[test]
fn endless_reasoning_arguments_and_calls_are_ended() {
    expect_ended("chat", |_| delta(json!({"reasoning_content": much()})));
    expect_ended("chat", |_| delta(json!({"tool_calls": [{"function": {"arguments": much()}}]})));
    expect_ended("chat", |index| delta(json!({"tool_calls": [{"index": index, "id": "a"}]})));
}

#[test]
fn what_is_only_kept_to_be_sent_back_counts_too() {
    let details = |details: Vec<Value>| delta(json!({"reasoning_details": details}));
    expect_ended("chat", move |_| details(vec![json!({"data": "a"}); 100]));
    expect_ended("chat", move |number| details(vec![json!({number.to_string(): much()})]));
    expect_ended("messages", |number| match number {
        0 => json!({"type": "content_block_start", "content_block": {"type": "thinking"}}),
        _ => json!({"type": "content_block_delta", "delta": {"signature": much()}}),
    });
    expect_ended("responses", |_| {
        let item = json!({"type": "reasoning", "encrypted_content": much()});
        json!({"type": "response.output_item.done", "item": item})
    });
}

#[test]
fn an_endless_event_body_or_list_is_ended() {
    let with_type =
        |kind: &str, reply| Reply { headers: vec![("Content-Type".into(), kind.into())], ..reply };

    for (reply, limit) in [
        (with_type("text/event-stream", endless("data: ")), "16 MiB"),
        (with_type("application/json", endless("{\"id\": \"")), "32 MiB"),
    ] {
        let run = run_capped(&World::new(), &Provider::replying([reply]), &["go"]);
        assert_has(&run.expect_code(1).stderr, limit);
    }
    let (world, provider) = (World::new(), Provider::serving(|_| endless("{\"data\": \"")));
    assert_has(
        &Finished::of(capped(&world, &provider).arg("models")).expect_code(1).stderr,
        "32 MiB",
    );
}

#[test]
fn endless_redirects_are_ended() {
    let provider = Provider::answering(|_| Reply {
        status: 307,
        headers: vec![("Location".into(), "/v1/again".into())],
        ..Reply::stream([])
    });
    let run = run_capped(&World::new(), &provider, &["go"]).expect_code(1);
    assert_eq!(provider.requests().len(), 6);
    assert_has(&run.stderr, "redirects");
}

#[test]
#[ignore = "takes over 10 s in a debug build"]
fn endless_comments_are_ended() {
    let comments = Reply::stream(std::iter::repeat(format!(":{}\n\n", much()).into_bytes()));
    let run = run_capped(&World::new(), &Provider::replying([comments]), &["go"]);
    assert_has(&run.expect_code(1).stderr, "256 MiB");
}
