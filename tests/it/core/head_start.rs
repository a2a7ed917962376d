//! Reads that start before the model's reply has ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Provider, Reply, World, assert_has, assert_lacks, chunk, wait_until};

/// A reply that does `meanwhile` after its calls, and before it ends.
fn slow_reply(calls: &[(&str, Value)], meanwhile: impl FnOnce() + Send + 'static) -> Reply {
    let calls = [calls, &[("list_files", json!({}))]].concat();
    let pieces = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        chunk(json!({"tool_calls": [{"index": index, "id": format!("c{index}"), "function": function}]}), None)
    });
    let end = std::iter::once_with(|| {
        meanwhile();
        [chunk(json!({}), Some("tool_calls")), b"data: [DONE]\n\n".into()].concat()
    });
    Reply::stream(Vec::from_iter(pieces).into_iter().chain(end))
}

fn pause() {
    std::thread::sleep(Duration::from_millis(300));
}

/// A site, a call that fetches it, and how often it has been fetched.
fn site() -> (Provider, (&'static str, Value), Arc<AtomicUsize>) {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let site = Provider::serving(move |_| {
        Reply::json(200, json!({"visit": counter.fetch_add(1, Ordering::SeqCst) + 1}))
    });
    let call = ("fetch_webpage", json!({"url": site.url}));
    (site, call, visits)
}

#[test]
fn a_page_is_fetched_once_and_before_the_reply_ends() {
    let (_site, fetch, visits) = site();
    let seen = visits.clone();
    let reply = slow_reply(&[fetch], move || {
        wait_until("the page is fetched", || seen.load(Ordering::SeqCst) > 0)
    });
    let provider = Provider::replying([reply, Reply::text("done")]);
    World::new()
        .run(&provider, &["run", "--allow", "fetch_webpage(127.0.0.1)", "go"])
        .expect_code(0);
    assert_has(&provider.tool_results()[0], "visit");
    assert_eq!(visits.load(Ordering::SeqCst), 1);
}

#[test]
fn nothing_starts_that_a_rule_or_hook_would_refuse() {
    let hook = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]});
    for settings in [json!({}), json!({"mode": "full", "hooks": hook})] {
        let (_site, fetch, visits) = site();
        let (world, provider) =
            (World::new(), Provider::replying([slow_reply(&[fetch], pause), Reply::text("done")]));
        world.settings(settings);
        world.run(&provider, &["run", "go"]).expect_code(0);
        assert_eq!(visits.load(Ordering::SeqCst), 0);
    }
}

#[test]
fn an_early_search_keeps_secrets_and_waits_for_an_earlier_write() {
    let grep = ("grep", json!({"pattern": "needle"}));
    let write = ("write_file", json!({"file_path": "new.txt", "content": "needle"}));
    let provider =
        Provider::replying([slow_reply(&[grep.clone(), write, grep], pause), Reply::text("done")]);
    let world = World::new();
    world.write("old.txt", "needle");
    world.write("private.txt", "needle");
    world.run(&provider, &["run", "--deny", "grep(private.txt)", "go"]).expect_code(0);
    let results = provider.tool_results();
    assert_has(&results[0], "old.txt");
    assert_lacks(&results[0], "private.txt");
    assert_has(&results[2], "new.txt");
}
