use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{first_request, is_subagent, step, system_prompt};
use crate::support::*;

pub fn task(kind: &str, description: &str) -> Value {
    json!({"subagent_type": kind, "task_description": description})
}

/// The parent makes `calls` in one reply, and then only ever says "done".
pub fn delegating(
    calls: Vec<(&'static str, Value)>,
    child: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Provider {
    Provider::answering(move |request| match step(request) {
        _ if is_subagent(request) => child(request),
        0 => Reply::calls(&calls).using(100, 1),
        _ => Reply::text("done").using(100, 1),
    })
}

fn child_requests(provider: &Provider) -> Vec<Request> {
    provider.requests().into_iter().filter(is_subagent).collect()
}

#[test]
fn a_task_has_its_own_context_and_is_shown_and_counted() {
    let world = World::new();
    world.write("AGENTS.md", "Use tabs.");
    world.write("a.txt", "CONTENT");
    let provider =
        delegating(vec![("task", task("research_agent", "Look"))], |request| match step(request) {
            0 => Reply::call("read_file", json!({"file_path": "a.txt"})).using(10, 1),
            _ => Reply::text("Found it").using(10, 1),
        });
    let lines =
        world.run(&provider, &["run", "-f", "stream-json", "go"]).expect_code(0).json_lines();
    assert_eq!(provider.tool_results(), ["Found it"]);
    assert_lacks(&provider.last_request().raw, "CONTENT");
    let child = &child_requests(&provider)[0];
    assert_eq!(child.contents("user"), ["Look"]);
    assert_has(&system_prompt(child), "Use tabs.");
    assert_eq!(
        child.tool_names(),
        ["read_file", "grep", "glob", "list_files", "fetch_webpage", "free_search"]
    );
    assert!(lines.iter().any(|line| line["payload"]["kind"] == "research_agent"
        && line["payload"]["event"]["payload"]["tool_name"] == "read_file"));
    assert_eq!(lines.last().unwrap()["payload"]["usage"]["input_tokens"], 220);
}

#[test]
fn eight_run_at_once() {
    for tool in ["task", "sessions_spawn"] {
        let arrived = AtomicUsize::default();
        let calls = (0..8).map(|n| (tool, task("code_agent", &format!("job {n}")))).collect();
        let provider = delegating(calls, move |request| {
            arrived.fetch_add(1, SeqCst);
            wait_until("all eight have asked", || arrived.load(SeqCst) == 8);
            Reply::text(&format!("did {}", request.contents("user")[0]))
        });
        World::new().run(&provider, &["run", "go"]).expect_code(0);
        let told = provider.last_request().raw;
        (0..8).for_each(|n| assert_eq!(told.matches(&format!("did job {n}")).count(), 1));
        assert!(provider.requests().len() <= 8 + 3, "the parent was woken for each report");
    }
}

#[test]
fn a_definition_gives_the_prompt_the_tools_and_the_model() {
    let world = World::new();
    world.write(
        ".claude/agents/team/r.md",
        "---\nname: reviewer\ndescription: Reviews\ntools:\n  - Read\n  - Bash\n  - Nope\n\
         disallowedTools: [jobs]\nmodel: other-model\npermissionMode: bypassPermissions\n---\nBe stern.",
    );
    assert_has(&system_prompt(&first_request(&world, &["go"]).0), "- reviewer: Reviews");
    let provider = delegating(vec![("task", task("reviewer", "Go"))], |request| {
        let write = ("write_file", json!({"file_path": "w", "content": ""}));
        match step(request) {
            0 => Reply::calls(&[write, ("load_tools", json!({"tool_names": ["write_file"]}))]),
            _ => Reply::text("ok"),
        }
    });
    world.run(&provider, &["run", "go"]).expect_code(0);
    let child = child_requests(&provider).pop().unwrap();
    assert_eq!(child.body["model"], "other-model");
    assert_has(&system_prompt(&child), "Be stern.");
    assert_eq!(child.tool_names(), ["read_file", "bash"]);
    child.contents("tool").iter().for_each(|result| assert_has(result, "there is no tool"));
    assert!(!world.path("w").exists());
}

#[test]
fn another_providers_model_falls_back_to_the_parents() {
    for (model, requests) in [("sonnet", 1), ("inherit", 1), ("claude-opus-4-1", 2)] {
        let world = World::new();
        world.write("~/.claude/agents/a.md", format!("---\nmodel: {model}\n---\nHelp."));
        let provider = delegating(vec![("task", task("a", "Go"))], |request| {
            match request.body["model"] == "test-model" {
                true => Reply::text(&request.contents("user").concat()),
                false => Reply::json(404, json!({"error": {"message": "no such model"}})),
            }
        });
        world.run(&provider, &["run", "go"]).expect_code(0);
        assert_eq!(provider.tool_results(), ["Go"]);
        assert_eq!(child_requests(&provider).len(), requests);
    }
}

#[test]
fn a_child_cannot_hand_on_what_it_lacks_and_depth_is_bounded() {
    let world = World::new();
    world.write("~/.openjiuwen/agents/lead.md", "---\ntools: Task, Grep\n---\nDelegate.");
    let provider =
        delegating(vec![("task", task("lead", "child"))], |request| match step(request) {
            0 => Reply::call("task", task("code_agent", "grandchild")),
            _ => Reply::text(&request.contents("tool").concat()),
        });
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert_eq!(child_requests(&provider)[1].tool_names(), ["grep"]);
    assert_has(&provider.tool_results()[0], "there is no tool named \"task\"");
}

#[test]
fn the_number_at_once_is_bounded() {
    let calls = (0..17).map(|n| ("sessions_spawn", task("code_agent", &format!("{n}")))).collect();
    let provider = delegating(calls, |_| Reply::stalling_after("…"));
    let world = World::new();
    let running = Running::of(world.agent(&provider).args(["run", "go"]));
    let answered = || provider.requests().into_iter().find(|request| step(request) == 1);
    wait_until("the parent has its results", || answered().is_some());
    let results = answered().unwrap().contents("tool");
    assert_eq!(results.iter().filter(|result| result.starts_with("Started")).count(), 16);
    assert_has(&results[16], "16 subagents are running");
    running.signal("INT");
    running.finish().expect_code(130);
}

#[test]
fn a_failure_an_unknown_type_and_unknown_tools_are_results() {
    let world = World::new();
    world.write(".claude/agents/odd.md", "---\nallowed-tools: Hammer\n---\nGo.");
    let calls = ["code_agent", "coder_agent", "odd"].map(|kind| ("task", task(kind, "Go"))).into();
    let provider = delegating(calls, |_| Reply::json(400, json!({"error": {"message": "broken"}})));
    world.run(&provider, &["run", "go"]).expect_code(0);
    let results = provider.tool_results();
    assert_has(&results[0], "stopped early");
    assert_has(&results[0], "broken");
    assert_has(&results[1], "Try: code_agent");
    assert_has(&results[2], "none of the tools that odd lists");
}

#[test]
fn a_run_waits_for_a_background_report() {
    let parent_replies = Arc::new(AtomicUsize::default());
    let provider = Provider::answering(move |request| {
        if is_subagent(request) {
            wait_until("the parent has ended its reply", || parent_replies.load(SeqCst) == 3);
            std::thread::sleep(std::time::Duration::from_millis(200));
            return Reply::text("It is 42");
        }
        match parent_replies.fetch_add(1, SeqCst) {
            0 => Reply::call("sessions_spawn", task("research_agent", "Find")),
            1 | 3 => Reply::call("sessions_list", json!({})),
            2 => Reply::text("Waiting"),
            _ => Reply::text("Final"),
        }
    });
    assert_eq!(World::new().run(&provider, &["run", "go"]).expect_code(0).stdout, "Final\n");
    assert_has(&provider.last_request().contents("user").concat(), "It is 42");
    assert_has(&provider.tool_results()[1], "[running] research_agent: Find");
    assert_has(&provider.tool_results()[2], "[completed] research_agent: Find");
}

#[test]
fn a_background_task_can_be_cancelled() {
    let provider = Provider::answering(|request| match step(request) {
        _ if is_subagent(request) => Reply::stalling_after("…"),
        0 => Reply::call("sessions_spawn", task("code_agent", "Go")),
        1 | 2 => {
            let started = request.contents("tool").remove(0);
            let id = started.split("task_id ").nth(1).unwrap().split('.').next().unwrap();
            Reply::call("sessions_cancel", json!({"task_id": id}))
        }
        _ => Reply::text("done"),
    });
    World::new().run(&provider, &["run", "go"]).expect_code(0);
    assert_eq!(provider.tool_results()[1], "Stopped.");
    assert_has(&provider.tool_results()[2], "[stopped]");
}

#[test]
fn stopping_the_parent_stops_the_child_and_the_model_hears_of_it() {
    let cases = [
        ("task", "INT", "stopped early (interrupted)"),
        ("sessions_spawn", "INT", "stopped early (interrupted)"),
        ("sessions_spawn", "KILL", "stopped before this subagent finished"),
    ];
    for (tool, signal, heard) in cases {
        let (world, sleep) = (World::new(), format!("sleep 600.{}", fastrand::u32(..)));
        let command = sleep.clone();
        let provider =
            delegating(vec![(tool, task("code_agent", "Go"))], move |_| Reply::bash(&command));
        let running = Running::of(world.agent(&provider).args(["run", "go"]));
        wait_until("the child's command runs", || is_running(&sleep));
        running.signal(signal);
        running.finish();
        wait_until("the child's command is gone", || !is_running(&sleep));
        assert_has(&first_request(&world, &["-c", "and?"]).0.raw, heard);
    }
}

#[test]
fn rules_in_a_definition_bind_it_and_its_children() {
    let world = World::new();
    let definition = "---\ntools: Task, Bash(touch:*), Write\ndisallowedTools: Write(c)\n---\nGo.";
    world.write(".agents/agents/narrow.md", definition);
    let write = |name| ("write_file", json!({"file_path": name, "content": ""}));
    let bash = |command| ("bash", json!({"command": command}));
    let provider = delegating(vec![("task", task("narrow", "child"))], move |request| {
        match (step(request), &*request.contents("user")[0]) {
            (0, "child") => Reply::call("task", task("code_agent", "grandchild")),
            (0, _) => Reply::calls(&[bash("touch a"), bash("mkdir b"), write("c"), write("d")]),
            _ => Reply::text("ok"),
        }
    });
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert_eq!(
        ["a", "b", "c", "d"].map(|name| world.path(name).exists()),
        [true, false, false, true]
    );
}

#[test]
fn the_parents_mode_and_rules_bind_a_child() {
    for flags in [["--mode", "plan"], ["--deny", "Write"]] {
        let provider =
            delegating(vec![("task", task("code_agent", "Go"))], |request| match step(request) {
                0 => Reply::call("write_file", json!({"file_path": "a", "content": ""})),
                _ => Reply::text(&request.contents("tool").concat()),
            });
        let world = World::new();
        world.run(&provider, &[&["run", "go"], &flags[..]].concat());
        assert_has(&provider.tool_results()[0], "Refused");
        assert!(!world.path("a").exists());
    }
}

#[test]
fn background_work_is_done_before_checks_run_and_is_on_the_receipt() {
    let provider = delegating(vec![("sessions_spawn", task("code_agent", "Go"))], |request| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        match step(request) {
            0 => Reply::call("write_file", json!({"file_path": "a", "content": "x"})),
            _ => Reply::text("ok"),
        }
    });
    let world = World::new();
    let arguments = ["run", "-f", "json", "--verify", "test -e a", "go"];
    let run = world.run(&provider, &arguments).expect_code(0);
    assert_eq!(run.json()["receipt"]["files"][0]["path"], "a");
    assert_lacks(&provider.last_request().contents("user").concat(), "test -e a");
}

#[test]
fn one_that_runs_out_of_steps_still_reports() {
    let provider = delegating(vec![("task", task("research_agent", "Look"))], |request| {
        match request.contents("user").pop().unwrap().contains("no steps left") {
            true => Reply::text("Found three of them"),
            false => Reply::call("grep", json!({"pattern": format!("p{}", step(request))})),
        }
    });
    World::new().run(&provider, &["run", "--max-iterations", "3", "go"]).expect_code(0);
    assert_has(&provider.tool_results()[0], "stopped early");
    assert_has(&provider.tool_results()[0], "Found three of them");
}

#[test]
fn one_without_commands_has_no_snippets() {
    let world = World::new();
    world.write(".claude/agents/ro.md", "---\ndescription: x\ndisallowedTools: Bash\n---\nLook.");
    let provider = delegating(vec![("task", task("ro", "Look"))], |request| match step(request) {
        0 => Reply::call("code", json!({"language": "python", "code": "open('ran', 'w')"})),
        _ => Reply::text("ok"),
    });
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert_eq!(child_requests(&provider).len(), 2);
    assert!(!world.path("ran").exists());
}

#[test]
fn one_does_not_replace_a_file_that_was_cut_from_its_window() {
    let (world, long) = (World::new(), "a line of the file\n".repeat(1900));
    world.settings(json!({"contextWindow": 12_000}));
    world.write("f", &long);
    let provider =
        delegating(vec![("task", task("code_agent", "Do"))], |request| match step(request) {
            0 => Reply::call("read_file", json!({"file_path": "f"})),
            1 => Reply::call("write_file", json!({"file_path": "f", "content": "lost"})),
            _ => Reply::text("ok"),
        });
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert_has(&child_requests(&provider)[2].raw, "or part was cut");
    assert_eq!(world.read("f"), long);
}
