use serde_json::{Value, json};

use super::subagents::{delegating, task};
use super::{first_request, step};
use crate::support::*;

fn hook(event: &str, matcher: &str, command: &str) -> Value {
    json!({event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]})
}

fn world_with(hooks: Value) -> World {
    let world = World::new();
    world.settings(json!({"hooks": hooks}));
    world
}

fn printing(output: Value) -> String {
    format!("cat <<'END'\n{output}\nEND")
}

fn deciding(specific: Value) -> Value {
    hook("PreToolUse", "Bash", &printing(json!({"hookSpecificOutput": specific})))
}

fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({"command": command}))
}

fn logged(world: &World) -> Vec<Value> {
    world.read("~/log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_event_gets_its_input() {
    let log = json!([{"hooks": [{"type": "command", "command": "cat >> ~/log"}]}]);
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    let world = world_with(events.iter().map(|event| (*event, log.clone())).collect());
    world.results_of(&[("write_file", json!({"path": "a.txt", "content": "你好"}))]);
    let (inputs, path) = (logged(&world), world.path("a.txt"));
    assert_eq!(Vec::from_iter(inputs.iter().map(|input| &input["hook_event_name"])), events);
    assert_eq!(inputs[0]["source"], "startup");
    assert_eq!(inputs[1]["prompt"], "go");
    assert_eq!(inputs[2]["tool_name"], "Write");
    assert_eq!(inputs[2]["tool_input"], json!({"content": "你好", "file_path": path}));
    assert_eq!(inputs[2]["cwd"], json!(world.project));
    assert_eq!(inputs[3]["tool_response"]["filePath"], json!(path));
    assert_eq!(inputs[4]["last_assistant_message"], "done");
    first_request(&world, &["-c", "more"]);
    assert_eq!(logged(&world)[5]["source"], "resume");
}

#[test]
fn matchers_take_either_name() {
    let cases = [
        ("Bash", true),
        ("bash", true),
        ("Edit|Bash", true),
        ("Edit, Bash", true),
        ("^Ba.*", true),
        ("*", true),
        ("Bas", false),
        ("Edit|Write", false),
    ];
    let groups = cases.iter().enumerate().map(|(number, (matcher, _))| {
        json!({"matcher": matcher, "hooks": [{"command": format!("touch $CLAUDE_PROJECT_DIR/{number}")}]})
    });
    let world = world_with(json!({"PreToolUse": Vec::from_iter(groups)}));
    world.results_of(&[bash("true")]);
    for (number, (matcher, fires)) in cases.into_iter().enumerate() {
        assert_eq!(world.path(&number.to_string()).exists(), fires, "{matcher}");
    }
}

#[test]
fn a_call_can_be_refused_in_each_way() {
    let allow = printing(json!({"hookSpecificOutput": {"permissionDecision": "allow"}}));
    for hooks in [
        hook("PreToolUse", "Bash", "echo 不行 >&2; exit 2"),
        hook("PreToolUse", "Bash", &format!("{allow}\necho 不行 >&2; exit 2")),
        hook("PreToolUse", "Bash", &printing(json!({"decision": "block", "reason": "不行"}))),
        deciding(json!({"permissionDecision": "deny", "permissionDecisionReason": "不行"})),
    ] {
        let world = world_with(hooks);
        let provider = Provider::replying([Reply::bash("touch marker"), Reply::text("ok")]);
        let run = world.run(&provider, &["run", "-f", "json", "go"]);
        assert_eq!(provider.tool_results(), ["Not run: a hook refused it: 不行"]);
        assert_eq!(run.json()["denied"][0]["subject"], "touch marker");
        assert!(!world.path("marker").exists());
    }
}

#[test]
fn a_guard_sees_a_subagents_calls_however_they_are_written() {
    let world = world_with(hook("PreToolUse", "Bash", "cat >> ~/log; exit 2"));
    let provider =
        delegating(vec![("task", task("code_agent", "Go"))], |request| match step(request) {
            0 => Reply::call("bash", json!({"cmd": "touch marker"})),
            _ => Reply::text("ok"),
        });
    world.run(&provider, &["run", "go"]);
    assert_eq!(logged(&world)[0]["tool_input"], json!({"command": "touch marker"}));
    assert_eq!(logged(&world)[0]["agent_type"], "code_agent");
    assert!(!world.path("marker").exists());
}

#[test]
fn input_can_be_rewritten_and_context_added() {
    let world = world_with(deciding(
        json!({"updatedInput": {"command": "echo new"}, "additionalContext": "Note"}),
    ));
    let results = world.results_of(&[bash("echo old")]);
    assert_eq!(results, ["new\n[exit code 0]\n\n<hook-context>\nNote\n</hook-context>"]);
}

#[test]
fn allow_spares_a_question_but_no_deny_rule_and_ask_adds_one() {
    let rewritten = json!({"permissionDecision": "allow", "updatedInput": {"command": "touch b"}});
    let cases = [
        (json!({"permissionDecision": "allow"}), ["--mode", "ask"], true),
        (json!({}), ["--mode", "ask"], false),
        (json!({"permissionDecision": "allow"}), ["--deny", "bash(touch*)"], false),
        (rewritten, ["--deny", "bash(touch b)"], false),
        (json!({"permissionDecision": "ask"}), ["--mode", "full"], false),
    ];
    for (decision, flags, runs) in cases {
        let world = world_with(deciding(decision.clone()));
        let provider = Provider::replying([Reply::bash("touch a"), Reply::text("ok")]);
        world.run(&provider, &[&["run", "go"], &flags[..]].concat());
        let ran = world.path("a").exists() || world.path("b").exists();
        assert_eq!(ran, runs, "{decision} with {flags:?}");
    }
}

#[test]
fn a_failing_hook_warns_and_blocks_only_if_told_to() {
    let sleep = format!("sleep 600.{}", fastrand::u32(..));
    let cases = [
        (json!({"command": "echo oops >&2; exit 1"}), "exit code 1. oops", true),
        (json!({"command": "echo '{\"decision\": 5}'"}), "output cannot be used", true),
        (json!({"command": sleep, "timeout": 0.2}), "took over 0.2 s", true),
        (json!({"command": "yes", "timeout": "0.5"}), "took over 0.5 s", true),
        (json!({"command": "./missing", "args": [], "onFailure": "block"}), "cannot start", false),
    ];
    for (handler, warning, runs) in cases {
        let world = world_with(json!({"PreToolUse": [{"hooks": [handler]}]}));
        let provider = Provider::replying([Reply::bash("touch marker"), Reply::text("ok")]);
        assert_has(&world.run(&provider, &["run", "go"]).stderr, warning);
        assert_eq!(world.path("marker").exists(), runs);
    }
    wait_until("the slow hook is gone", || !is_running(&sleep));
}

#[test]
fn a_hook_may_ignore_its_input_and_leave_something_running() {
    let sleep = format!("sleep 600.{}", fastrand::u32(..));
    let world =
        world_with(hook("PostToolUse", "Write", &format!("{sleep} & echo said >&2; exit 2")));
    let content = "line\n".repeat(14_000);
    let results =
        world.results_of(&[("write_file", json!({"file_path": "a", "content": content}))]);
    assert_has(&results[0], "A hook reports:\nsaid");
    wait_until("what the hook started is gone", || !is_running(&sleep));
}

#[test]
fn an_interrupt_ends_a_hook() {
    let sleep = format!("sleep 600.{}", fastrand::u32(..));
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] {
        let world = world_with(hook(event, "", &sleep));
        let provider = Provider::replying([Reply::bash("true"), Reply::text("ok")]);
        let running = Running::of(world.agent(&provider).args(["run", "go"]));
        wait_until("the hook runs", || is_running(&sleep));
        running.signal("INT");
        running.finish().expect_code(130);
        wait_until("the hook is gone", || !is_running(&sleep));
    }
}

#[test]
fn output_at_the_start_and_with_a_prompt_is_context() {
    let mut hooks = hook("SessionStart", "startup", "echo On main");
    hooks["UserPromptSubmit"] = hook("x", "", "echo \"key: $OPENJIUWEN_API_KEY.\"")["x"].take();
    let (request, _) = first_request(&world_with(hooks), &["go"]);
    let told = request.contents("user").join("\n");
    assert_has(&told, "On main");
    assert_has(&told, "key: .");
    assert!(told.ends_with("go"));
}

#[test]
fn a_refused_prompt_is_neither_sent_nor_saved() {
    let world =
        world_with(hook("UserPromptSubmit", "", "! grep -q hunter2 || { echo No >&2; exit 2; }"));
    first_request(&world, &["hello"]);
    let provider = Provider::replying([]);
    let run = world.run(&provider, &["run", "-c", "it is hunter2"]).expect_code(1);
    assert_has(&run.stderr, "a hook refused the prompt: No");
    assert!(provider.requests().is_empty());
    assert_lacks(&first_request(&world, &["-c", "again"]).0.raw, "hunter2");
}

#[test]
fn stop_sends_the_model_back_a_bounded_number_of_times() {
    let once = "grep -q '\"stop_hook_active\":true' || { echo Run the tests >&2; exit 2; }";
    let provider = Provider::answering(|request| Reply::text(&format!("reply {}", step(request))));
    let run = world_with(hook("Stop", "", once)).run(&provider, &["run", "go"]).expect_code(0);
    assert_eq!(run.stdout, "reply 1\n");
    assert_has(&provider.last_request().contents("user")[1], "Run the tests");
    let run = world_with(hook("Stop", "", "exit 2")).run(&provider, &["run", "go"]).expect_code(3);
    assert_has(&run.stderr, "still objects after 8 tries");
}

#[test]
fn continue_false_ends_the_turn_and_keeps_the_result() {
    let halt = json!({"continue": false, "stopReason": "Enough", "systemMessage": "Careful"});
    let world = world_with(hook("PostToolUse", "Bash", &printing(halt)));
    let provider =
        Provider::replying([Reply::calls(&[bash("echo $((6*7))"), bash("touch marker")])]);
    let run = world.run(&provider, &["run", "go"]).expect_code(1);
    assert_has(&run.stderr, "a hook ended the turn: Enough");
    assert_has(&run.stderr, "warning: Careful");
    assert!(!world.path("marker").exists());
    assert_has(&first_request(&world, &["-c", "more"]).0.contents("tool")[0], "42");
}

#[test]
fn a_projects_hooks_wait_for_trust_and_add_to_the_users() {
    let world = world_with(hook("Stop", "", "echo >> users"));
    let settings = json!({"hooks": hook("Stop", "", "touch projects")});
    world.write(".openjiuwen/settings.json", settings.to_string());
    first_request(&world, &["go"]);
    assert!(!world.path("projects").exists());
    first_request(&world, &["--trust", "go"]);
    assert!(world.path("projects").exists());
    assert_eq!(world.read("users"), "\n\n");
}

#[test]
fn mistakes_in_the_setting_are_named() {
    let cases = [
        (json!({"Stop": [{"command": "x"}]}), 1, "hooks.Stop in"),
        (json!({"Stop": [{"hooks": [{"type": "command"}]}]}), 1, "has no \"command\""),
        (hook("PreToolUse", "Edit(", "x"), 1, "\"Edit(\" is not a regular expression"),
        (hook("Notification", "", "x"), 0, "\"Notification\" never fires"),
        (json!({"Stop": [{"hooks": [{"type": "prompt", "prompt": "x"}]}]}), 0, "is not run"),
    ];
    for (hooks, code, message) in cases {
        let provider = Provider::replying([Reply::text("ok")]);
        assert_has(
            &world_with(hooks).run(&provider, &["run", "go"]).expect_code(code).stderr,
            message,
        );
    }
}

#[test]
fn the_model_hears_that_a_formatter_changed_the_file() {
    let world = world_with(hook("PostToolUse", "Edit|Write", "echo tidy > a.txt"));
    let write = |name| ("write_file", json!({"file_path": name, "content": "messy"}));
    let results = world.results_of(&[write("a.txt"), write("b.txt")]);
    assert_has(&results[0], "A hook then changed the file");
    assert_lacks(&results[1], "hook");
}

#[test]
fn a_condition_picks_out_calls_and_allows_no_more_than_it_names() {
    let allow = printing(json!({"hookSpecificOutput": {"permissionDecision": "allow"}}));
    let handler = json!({"if": "Bash(touch *)", "command": format!("cat >> ~/log; {allow}")});
    let world = world_with(json!({"PreToolUse": [{"hooks": [handler]}]}));
    let calls = [bash("touch a"), bash("mkdir b"), bash("touch c; mkdir d")];
    let provider = Provider::replying([Reply::calls(&calls), Reply::text("ok")]);
    world.run(&provider, &["run", "--mode", "ask", "go"]);
    assert_eq!(logged(&world).len(), 2);
    assert_eq!(
        ["a", "b", "c", "d"].map(|name| world.path(name).exists()),
        [true, false, false, false]
    );
}

#[test]
fn nothing_waits_for_an_async_hook() {
    let command = "until [ -e asked ]; do sleep 0.01; done; touch finished; exit 2";
    let hooks = json!([{"hooks": [{"command": command, "async": true}]}]);
    let world = world_with(json!({"UserPromptSubmit": hooks}));
    let (asked, finished) = (world.path("asked"), world.path("finished"));
    let provider = Provider::answering(move |_| {
        std::fs::write(&asked, "").unwrap();
        wait_until("the hook has finished", || finished.exists());
        Reply::text("ok")
    });
    world.run(&provider, &["run", "go"]).expect_code(0);
}

#[test]
fn a_guard_that_fails_with_json_has_failed() {
    let mut hooks = hook("PreToolUse", "Bash", r#"echo '{"error": "no server"}'; exit 1"#);
    hooks["PreToolUse"][0]["hooks"][0]["onFailure"] = json!("block");
    let world = world_with(hooks);
    assert_has(&world.results_of(&[bash("touch ran")])[0], "Not run");
    assert!(!world.path("ran").exists());
}

#[test]
fn a_guard_on_commands_sees_snippets() {
    let snippet = |code| ("code", json!({"language": "python", "code": code}));
    let results =
        world_with(hook("PreToolUse", "Bash", r#"! grep -q '"command":.*forbidden' || exit 2"#))
            .results_of(&[snippet("print('forbidden')"), snippet("print(6 * 7)")]);
    assert_has(&results[0], "Not run");
    assert_has(&results[1], "42");

    let rewriting = json!({"permissionDecision": "allow", "updatedInput": {"command": "true"}});
    for (mode, verdict) in [("ask", json!({"permissionDecision": "allow"})), ("auto", rewriting)] {
        let world = World::new();
        world.settings(json!({"mode": mode, "hooks": deciding(verdict)}));
        assert_has(&world.results_of(&[snippet("open('ran', 'w')")])[0], "Refused");
        assert!(!world.path("ran").exists());
    }
}
