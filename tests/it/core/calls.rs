//! How the loop treats a reply's calls.

use serde_json::json;

use crate::support::*;

#[test]
fn writes_keep_their_place_among_reads() {
    let world = World::new();
    world.write("f", "0\n");
    let read = ("read_file", json!({"file_path": "f"}));
    let edit =
        |old, new| ("edit_file", json!({"file_path": "f", "old_string": old, "new_string": new}));
    let append = ("bash", json!({"command": "sleep 0.1; echo 3 >> f"}));
    let calls =
        [read.clone(), read.clone(), edit("0", "1"), edit("1", "2"), read.clone(), append, read];
    let provider = Provider::replying([Reply::calls(&calls), Reply::text("ok")]);
    world.run(&provider, &["run", "go"]).expect_code(0);
    let results = provider.tool_results();
    assert_eq!([&results[1], &results[4], &results[6]], ["1\t0\n", "1\t2\n", "1\t2\n2\t3\n"]);

    let request = provider.last_request();
    let asked =
        request.messages()[2]["tool_calls"].as_array().unwrap().iter().map(|call| &call["id"]);
    assert!(asked.eq(request.messages()[3..].iter().map(|result| &result["tool_call_id"])));
}

#[test]
fn reads_of_one_reply_start_together() {
    let world = World::new();
    world.write("f", "line\n".repeat(100_000));
    // Any one of them may be over before the next has begun.
    let calls =
        Vec::from_iter((1..=12).map(|line| {
            ("read_file", json!({"file_path": "f", "offset": 99_000 + line, "limit": 1}))
        }));
    let provider = Provider::replying([Reply::calls(&calls), Reply::text("ok")]);
    let lines = world.run(&provider, &["run", "-f", "stream-json", "go"]).json_lines();
    let kinds = lines.iter().filter_map(|line| line["type"].as_str()?.strip_prefix("tool_"));
    assert_has(&kinds.collect::<Vec<_>>().join(" "), "call call");
}

#[test]
fn a_mistaken_call_is_told_what_to_fix() {
    let results = World::new().results_of(&[
        ("read_fil", json!({})),
        ("teleport", json!({})),
        ("read_file", json!({})),
        ("read_file", json!({"file_path": "f", "limit": "many"})),
        ("bash", json!({"command": "touch made", "directory": "sub"})),
    ]);
    assert_has(&results[0], "Did you mean read_file?");
    assert_has(&results[1], "Use one of: read_file, ");
    assert_has(&results[2], "missing field `file_path`");
    assert_has(&results[3], r#"limit: invalid type: string "many""#);
    assert_has(&results[4], "unknown field `directory`");
}

#[test]
fn quoted_numbers_nulls_and_doubly_encoded_lists_are_understood() {
    let world = World::new();
    world.write("f", "a\nb\n");
    let results = world.results_of(&[
        ("read_file", json!({"path": "f", "offset": "2", "limit": 1.0})),
        ("grep", json!({"pattern": "A", "ignore_case": "True", "path": null})),
        ("load_tools", json!({"tool_names": "[\"jobs\"]"})),
        ("write_file", json!({"file_path": "g", "content": "[1]"})),
    ]);
    assert_eq!(results[..3], ["2\tb\n", "f:1:a\n", "Loaded: jobs."]);
    assert_eq!(world.read("g"), "[1]");
}

#[test]
fn an_interrupt_stops_the_calls_that_follow_and_answers_them_all() {
    let world = World::new();
    let bash = |command| ("bash", json!({"command": command}));
    let calls = [bash("echo partial; touch begun; sleep 600"), bash("touch second")];
    let provider = Provider::replying([Reply::calls(&calls), Reply::text("ok")]);
    let running = Running::of(world.agent(&provider).args(["run", "go"]));
    wait_until("the command runs", || world.path("begun").exists());
    running.signal("INT");
    running.finish().expect_code(130);
    world.run(&provider, &["run", "--continue", "go on"]).expect_code(0);
    assert_eq!(
        provider.tool_results(),
        ["partial\n[Interrupted.]", "Not run: the turn was stopped."]
    );
    assert!(!world.path("second").exists());
}

#[test]
fn a_model_that_falls_silent_after_a_result_is_asked_for_its_answer() {
    let provider = Provider::answering(|request| match request.messages().last().unwrap() {
        last if last["role"] == "tool" => Reply::text(""),
        last if last["content"] == "go" => Reply::call("list_files", json!({})),
        _ => Reply::text("42"),
    });
    let world = World::new();
    world.settings(json!({"maxRetries": 0}));
    assert_eq!(world.run(&provider, &["run", "go"]).expect_code(0).stdout, "42\n");
}
