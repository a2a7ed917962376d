//! One more todo, question, tool, job or subagent than is allowed.

use serde_json::json;

use super::{expect_told, results};
use crate::support::{Provider, Reply, World, assert_has, assert_lacks};

#[test]
fn too_many_todos_are_refused_and_the_list_stays() {
    let create = |count, text: &str| json!({"tasks": vec![json!({"content": text}); count]});
    expect_told(
        &World::new(),
        &[
            ("todo_create", create(200, "Kept"), "Kept"),
            ("todo_create", create(201, "Lost"), "200 todos at most"),
            ("todo_create", create(100, &"a".repeat(700)), "over 64 KiB"),
            ("todo_get", json!({"id": "200"}), "Kept"),
        ],
    );
}

#[test]
fn too_many_questions_or_options_are_refused() {
    let ask = |questions, options| {
        let question =
            json!({"question": "Which?", "options": vec![json!({"label": "a"}); options]});
        json!({"questions": vec![question; questions]})
    };
    expect_told(
        &World::new(),
        &[
            ("ask_user", ask(11, 2), "ask 1 to 10 questions"),
            ("ask_user", ask(1, 21), "at most 20 options"),
            ("ask_user", ask(10, 20), "Nobody is there"),
        ],
    );
}

#[test]
fn one_background_job_too_many_is_refused() {
    let start = ("bash", json!({"command": "sleep 600", "run_in_background": true}));
    let results = results(&World::new(), &vec![start; 33]);
    assert_eq!(results.iter().filter(|result| result.starts_with("Started job")).count(), 32);
    assert_has(&results.concat(), "32 background jobs are running");
}

#[test]
fn the_oldest_ended_job_is_forgotten() {
    let read = |id| ("jobs", json!({"action": "read", "id": id, "wait": 50}));
    let start = ("bash", json!({"command": "sh -c :", "run_in_background": true}));
    let mut calls: Vec<_> = (1..=101).flat_map(|id| [start.clone(), read(id)]).collect();
    calls.extend([read(2), read(1)]);
    let mut results = results(&World::new(), &calls);
    assert_has(&results.pop().unwrap(), "give the id of a job.\n2: ");
    assert_has(&results.pop().unwrap(), "exit code 0");
}

#[test]
fn one_subagent_too_many_in_a_turn_is_refused() {
    let provider = Provider::answering(|request| {
        let done = request.contents("tool").len();
        let task = |n| {
            (
                "task",
                json!({"subagent_type": "research_agent", "task_description": format!("part {n}")}),
            )
        };
        match &*request.contents("user")[0] {
            "go" if done < 101 => Reply::calls(&Vec::from_iter((done..101).take(10).map(task))),
            _ => Reply::text("done"),
        }
    });
    World::new().run(&provider, &["run", "go"]).expect_code(0);
    let results = provider.tool_results();
    assert_eq!(results[..100], ["done"; 100]);
    assert_has(&results[100], "has used its 100 subagents");
}

#[test]
fn tools_are_searched_for_by_the_start_of_a_query() {
    let padded =
        |spaces| ("search_tools", json!({"query": format!("cron{}ocr", " ".repeat(spaces))}));
    let results = results(&World::new(), &[padded(993), padded(996)]);
    assert_has(&results[0], "image_ocr");
    assert_lacks(&results[1], "image_ocr");
}
