//! A model that refuses whatever exceeds its window, and what must still work with it.

use std::sync::Mutex;

use super::*;
use crate::support::{assert_has, assert_lacks};

pub const SUMMARY: &str = "SUMMARY: task A is done";

/// Counts more tokens than the program estimates, as real tokenizers can.
pub fn tokens_in(request: &Request) -> u64 {
    request.raw.len() as u64 / 3
}

pub fn overflow() -> Reply {
    let message = "This request exceeds the model's maximum context length.";
    Reply::json(400, json!({"error": {"code": "context_length_exceeded", "message": message}}))
}

/// Gives `replies` in order, and summaries whenever they are asked for.
pub fn model_with_window(window: u64, replies: impl IntoIterator<Item = Reply>) -> Provider {
    let replies = Mutex::new(Vec::from_iter(replies).into_iter());
    Provider::answering(move |request| {
        let reply = match tokens_in(request) {
            tokens if tokens > window => return overflow(),
            _ if is_for_summary(request) => Reply::text(SUMMARY),
            _ => replies.lock().unwrap().next().unwrap_or_else(|| Reply::text("done")),
        };
        reply.using(tokens_in(request), 10)
    })
}

pub fn world_with_window(window: u64) -> World {
    let world = World::new();
    world.settings(json!({"contextWindow": window, "maxIterations": 1000}));
    world
}

#[track_caller]
pub fn assert_all_fit(provider: &Provider, window: u64) {
    for request in provider.requests() {
        assert_well_formed(&request);
        assert!(tokens_in(&request) <= window, "{} tokens were sent", tokens_in(&request));
    }
}

fn huge_text() -> String {
    (0..1500).map(|line| format!("第{line}行 of a long file\n")).collect()
}

#[test]
fn huge_results_are_cut_for_the_model_and_whole_in_the_journal() {
    let world = world_with_window(8192);
    world.write("huge", huge_text());
    world.write("small", "all of the small file");
    let calls = ["huge", "small", "huge"].map(|name| ("read_file", json!({"file_path": name})));
    let provider = model_with_window(8192, [Reply::calls(&calls)]);
    let id = session_id(&world.run(&provider, &["run", "-f", "json", "read"]).expect_code(0));
    assert_all_fit(&provider, 8192);
    let results = provider.tool_results();
    for part in ["第0行", "cut to fit", "第1499行"] {
        assert_has(&results[0], part);
    }
    assert_has(&results[1], "all of the small file");
    assert_has(&sessions(&world, &["export", &id]).stdout, "第700行");
}

#[test]
fn a_huge_call_is_summarised_away_with_its_result() {
    let world = world_with_window(8192);
    let write = Reply::call("write_file", json!({"file_path": "huge", "content": huge_text()}));
    let provider = model_with_window(8192, [write]);
    world.run(&provider, &["run", "write it"]).expect_code(0);
    assert_all_fit(&provider, 8192);
    assert_has(&provider.last_request().raw, SUMMARY);
}

#[test]
fn a_huge_prompt_fails_clearly_and_the_conversation_goes_on() {
    for (world, is_known) in [(world_with_window(8192), true), (World::new(), false)] {
        let provider = model_with_window(8192, []);
        let run = world.run(&provider, &["run", &huge_text()]).expect_code(1);
        assert_has(&run.stderr, "Shorten the prompt");
        assert_eq!(provider.requests().len(), usize::from(!is_known));
        world.run(&provider, &["run", "-c", "a short one"]).expect_code(0);
        assert_eq!(provider.last_request().contents("user").last().unwrap(), "a short one");
        assert_lacks(&provider.last_request().raw, "第700行");
    }
}

#[test]
fn a_history_from_a_larger_window_is_summarised_in_parts_that_fit() {
    let world = World::new();
    exchange(&world, &["topic-0"], "ok");
    for topic in 1..8 {
        exchange(&world, &["-c", &format!("topic-{topic}")], &"a long answer ".repeat(500));
    }
    world.settings(json!({"contextWindow": 8192}));
    let provider = model_with_window(8192, []);
    world.run(&provider, &["run", "-c", "next"]).expect_code(0);
    assert_all_fit(&provider, 8192);
    let parts: Vec<_> =
        provider.requests().into_iter().filter(is_for_summary).map(|r| r.raw).collect();
    (0..8).for_each(|topic| assert_has(&parts.concat(), &format!("topic-{topic}")));
    assert_has(&parts[1], SUMMARY);
}

#[test]
fn an_unknown_window_is_found_by_overflowing_it() {
    let world = World::new();
    world.write("huge", huge_text());
    let read = |step: usize| Reply::call("read_file", json!({"file_path": "huge", "offset": step}));
    let provider = model_with_window(8192, (1..20).map(read));
    assert_eq!(world.run(&provider, &["run", "read"]).expect_code(0).stdout, "done\n");
    let requests = provider.requests();
    requests.iter().for_each(assert_well_formed);
    let refused = requests.iter().filter(|request| tokens_in(request) > 8192).count();
    assert!((1..=4).contains(&refused), "{refused} requests were refused");
}

#[test]
fn a_large_hook_at_the_start_leaves_room_to_work() {
    let world = World::new();
    let hook = json!([{"hooks": [{"type": "command", "command": "cat huge"}]}]);
    world.settings(json!({"contextWindow": 8192, "hooks": {"SessionStart": hook}}));
    world.write("huge", huge_text());
    let provider = model_with_window(8192, (0..5).map(|n| Reply::bash(&format!("echo {n}"))));
    let run = world.run(&provider, &["run", "go"]).expect_code(0);
    assert_has(&run.stderr, "a hook's output is cut to 1024 tokens");
    assert_all_fit(&provider, 8192);
    assert_has(&provider.last_request().raw, "第0行");
    assert_eq!(provider.requests().len(), 6);
}

#[test]
fn a_summary_that_reasoning_crowds_out_is_asked_for_without_thinking() {
    let world = World::new();
    exchange(&world, &["first"], &"a long answer ".repeat(500));
    exchange(&world, &["-c", "second"], "ok");
    let provider = Provider::answering(|request| match request.body["reasoning_effort"].as_str() {
        Some("none") => Reply::text(SUMMARY),
        _ => Reply::deltas(vec![json!({"reasoning_content": "Let me think"})], "length"),
    });
    world.run(&provider, &["run", "-c", "/compact"]).expect_code(0);
    assert_eq!(provider.requests().len(), 2);
    let (_, next) = exchange(&world, &["-c", "third"], "ok");
    assert_has(&next.raw, SUMMARY);
    assert_lacks(&next.raw, "reasoning_effort");
}

#[test]
fn a_summary_names_the_skills_that_were_read() {
    let world = world_with_window(8192);
    for name in ["deploy", "review"] {
        world.write(&format!(".openjiuwen/skills/{name}/SKILL.md"), "Steps to follow");
    }
    let read = Reply::call("skill_tool", json!({"skill_name": "deploy"}));
    let write = Reply::call("write_file", json!({"file_path": "huge", "content": huge_text()}));
    let provider = model_with_window(8192, [read, write]);
    world.run(&provider, &["run", "go"]).expect_code(0);
    let told = provider.last_request().contents("user").concat();
    assert_has(&told, SUMMARY);
    assert_has(&told, "You had read these skills: deploy. ");
}

#[test]
fn an_endpoint_that_refuses_every_size_is_given_up_on() {
    let world = World::new();
    exchange(&world, &["first"], &"a long answer ".repeat(500));
    let long = "a long summary ".repeat(5000);
    let provider = Provider::answering(move |request| match is_for_summary(request) {
        true => Reply::text(&long),
        false => overflow(),
    });
    world.run(&provider, &["run", "-c", "next"]).expect_code(1);
    let tries = provider.requests().iter().filter(|request| !is_for_summary(request)).count();
    assert!((2..=9).contains(&tries), "{tries} requests were refused");
}
