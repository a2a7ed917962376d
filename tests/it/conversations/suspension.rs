//! `run --on-ask suspend` and `agent resume`.

use std::fs;

use super::*;
use crate::support::{assert_has, assert_lacks};

fn append(word: &str) -> Reply {
    Reply::bash(&format!("echo {word} >> log"))
}

#[track_caller]
fn suspend(world: &World, provider: &Provider, flags: &[&str]) -> Finished {
    let arguments = ["run", "--mode", "ask", "--on-ask", "suspend", "-f", "json", "go"];
    world.run(provider, &[&arguments, flags].concat()).expect_code(4)
}

#[test]
fn an_approval_goes_on_from_that_very_call() {
    let world = World::new();
    world.write("a", "read before");
    let bash = |command| ("bash", json!({"command": command}));
    let calls =
        [("read_file", json!({"file_path": "a"})), bash("echo 1 >> log"), bash("echo 2 >> log")];
    let provider = Provider::replying([Reply::calls(&calls), Reply::text("done")]);
    let first = suspend(&world, &provider, &[]);
    assert_eq!(first.json()["pending"]["approval"]["subject"], "echo 1 >> log");
    assert!(!world.path("log").exists());

    world.write("a", "changed since");
    let id = session_id(&first);
    let second = world.run(&provider, &["resume", &id[..6], "--approve"]).expect_code(4);
    assert_has(&second.stderr, "echo 2 >> log");
    assert_has(&second.stderr, &format!("agent resume {id}"));
    assert_eq!(world.read("log"), "1\n");
    assert_eq!(world.run(&provider, &["resume", &id, "--approve"]).expect_code(0).stdout, "done\n");
    assert_eq!((world.read("log").as_str(), provider.requests().len()), ("1\n2\n", 2));
    assert_has(&provider.tool_results()[0], "read before");
    assert_has(
        &world.run(&provider, &["resume", &id, "--approve"]).expect_code(1).stderr,
        "not waiting",
    );
}

#[test]
fn the_printed_command_finds_the_same_database_and_model() {
    let (world, provider) = (World::new(), Provider::replying([append("1"), Reply::text("ok")]));
    let params = json!({"model": "from-yaml", "base_url": provider.url});
    world.write("my agent.yaml", json!({"MODEL": {"a": {"params": params}}}).to_string());
    let run = |arguments: &[&str]| {
        Finished::of(world.bare_agent().env("DATABASE_URL", "sqlite:///~/x.db").args(arguments))
    };
    let flags = ["--config", "my agent.yaml", "--mode", "ask"];
    let first = run(&[&flags[..], &["run", "--on-ask", "suspend", "go"]].concat()).expect_code(4);
    let printed = first.stderr.split_once("Go on with: agent ").unwrap().1;
    let words = shell_words::split(printed.split_once(" (or").unwrap().0).unwrap();
    run(&Vec::from_iter(words.iter().map(String::as_str))).expect_code(0);
    assert_eq!(world.read("log"), "1\n");
    assert_eq!(provider.last_request().body["model"], "from-yaml");
}

#[test]
fn the_printed_command_holds_no_key() {
    let (world, provider) = (World::new(), Provider::replying([append("1")]));
    let address = format!("{}?key=hush", provider.url);
    let flags = ["--api-base", &address, "--api-key", "sk-hush", "--mode", "ask"];
    let run = world.run(&provider, &[&flags[..], &["run", "--on-ask", "suspend", "go"]].concat());
    assert_has(&run.stderr, "agent --api-base URL --api-key KEY resume ");
    assert_lacks(&run.stderr, "hush");
}

#[test]
fn a_refusal_holds_even_if_the_rules_no_longer_ask() {
    for answer in [&["--deny"][..], &["--deny", "--mode", "full"], &["--answer", "use a test log"]]
    {
        let (world, provider) =
            (World::new(), Provider::replying([append("1"), Reply::text("ok")]));
        let id = session_id(&suspend(&world, &provider, &[]));
        world.run(&provider, &[&["resume", &id], answer].concat()).expect_code(0);
        assert!(!world.path("log").exists());
        assert_eq!(provider.tool_results()[0].contains("use a test log"), answer[0] == "--answer");
    }
}

#[test]
fn a_question_gets_its_answer() {
    let options =
        json!([{"label": "red", "description": ""}, {"label": "blue", "description": ""}]);
    let questions =
        json!({"questions": [{"header": "Colour", "question": "Which?", "options": options}]});
    let provider = Provider::replying([Reply::call("ask_user", questions), Reply::text("ok")]);
    let world = World::new();
    let id = session_id(&suspend(&world, &provider, &[]));
    world.run(&provider, &["resume", &id, "--answer", "绿色"]).expect_code(0);
    assert_has(&provider.tool_results()[0], "绿色");
}

#[test]
fn an_answer_that_names_its_call_cannot_approve_the_next() {
    let (world, provider) = (World::new(), Provider::replying([append("1"), append("1")]));
    let first = suspend(&world, &provider, &[]);
    let (id, call) =
        (session_id(&first), first.json()["pending_call"].as_str().unwrap().to_owned());
    for code in [4, 1] {
        world.run(&provider, &["resume", &id, "--approve", "--call", &call]).expect_code(code);
    }
    assert_eq!(world.read("log"), "1\n");
}

#[test]
fn an_approval_does_not_run_in_another_folder_unless_told_to() {
    let (world, provider) = (World::new(), Provider::replying([append("1"), Reply::text("ok")]));
    let id = session_id(&suspend(&world, &provider, &[]));
    fs::create_dir(world.path("sub")).unwrap();
    let elsewhere = |flags: &[&str]| {
        let mut agent = world.agent(&provider);
        Finished::of(
            agent.current_dir(world.path("sub")).args(["resume", &id, "--approve"]).args(flags),
        )
    };
    assert_has(
        &elsewhere(&[]).expect_code(1).stderr,
        &format!("suspended in {}.", world.project.display()),
    );
    assert!(!world.path("sub/log").exists());
    elsewhere(&["--here"]).expect_code(0);
    assert_eq!(world.read("sub/log"), "1\n");
}

#[test]
fn the_first_runs_limits_carry_over_and_its_grants_do_not() {
    let replies = [append("1"), Reply::bash("mkdir denied"), Reply::bash("touch granted")];
    let (world, provider) = (
        World::new(),
        Provider::replying(
            replies.into_iter().chain([Reply::bash("mkdir denied"), Reply::text("ok")]),
        ),
    );
    let flags =
        ["--deny", "bash(mkdir*)", "--allow", "bash(touch*)", "--verify", "test -e missing"];
    let id = session_id(&suspend(&world, &provider, &flags));
    let run = world.run(&provider, &["resume", &id, "--approve"]).expect_code(4);
    assert_has(&run.stderr, "as in the first run: mode \"ask\", deny [\"bash(mkdir*)\"], verify");
    assert!(!world.path("granted").exists());
    let mut agent = world.agent(&provider);
    agent.env("OPENJIUWEN_VERIFY_RETRIES", "0").args([
        "resume",
        &id,
        "--approve",
        "--mode",
        "full",
    ]);
    Finished::of(&mut agent).expect_code(5);
    assert!(world.path("granted").exists() && !world.path("denied").exists());
}

#[test]
fn a_limit_on_steps_carries_over_unless_another_is_given() {
    for (flags, code) in [(&[][..], 3), (&["--max-iterations", "9"], 0)] {
        let replies = [append("1"), read_file("a"), read_file("b"), Reply::text("ok")];
        let (world, provider) = (World::new(), Provider::replying(replies));
        let id = session_id(&suspend(&world, &provider, &["--max-iterations", "2"]));
        world.run(&provider, &[&["resume", &id, "--approve"], flags].concat()).expect_code(code);
    }
}

#[test]
fn an_approved_edit_is_made_unless_the_file_has_changed_since() {
    for (meanwhile, expected) in [("a = 1\n", "a = 2\n"), ("a = 1\nb = 1\n", "a = 1\nb = 1\n")] {
        let world = World::new();
        world.write("a", "a = 1\n");
        let edit = json!({"file_path": "a", "old_string": "a = 1", "new_string": "a = 2"});
        let provider =
            Provider::replying([read_file("a"), Reply::call("edit_file", edit), Reply::text("ok")]);
        let id = session_id(&suspend(&world, &provider, &[]));
        world.write("a", meanwhile);
        let run = world.run(&provider, &["resume", &id, "--approve"]);
        assert_eq!(world.read("a"), expected, "{run:?}");
    }
}

#[test]
fn an_approved_overwrite_of_a_file_that_was_read_is_made() {
    let world = World::new();
    world.write("a", "old\n");
    let write = Reply::call("write_file", json!({"file_path": "a", "content": "new\n"}));
    let provider = Provider::replying([read_file("a"), write, Reply::text("ok")]);
    let id = session_id(&suspend(&world, &provider, &[]));
    let run = world.run(&provider, &["resume", &id, "--approve"]).expect_code(0);
    assert_eq!(world.read("a"), "new\n", "{run:?}");
}

#[test]
fn a_new_prompt_drops_the_question() {
    let (world, provider) = (World::new(), Provider::replying([append("1")]));
    let id = session_id(&suspend(&world, &provider, &[]));
    world.run(&provider, &["resume", &id, "--approve", "--fork"]).expect_code(2);
    assert_has(&exchange(&world, &["-c", "never mind"], "ok").1.contents("tool")[0], "Not run");
    world.run(&provider, &["resume", &id, "--approve"]).expect_code(1);
    assert!(!world.path("log").exists());
}

#[test]
fn the_waiting_call_survives_compaction() {
    let world = World::new();
    exchange(&world, &["earlier"], "an earlier answer");
    let provider = Provider::replying([append("1"), Reply::text("a summary"), Reply::text("ok")]);
    let id = session_id(&suspend(&world, &provider, &["-c"]));
    world.run(&provider, &["run", "-c", "/compact"]).expect_code(0);
    world.run(&provider, &["resume", &id, "--approve"]).expect_code(0);
    assert_well_formed(&provider.last_request());
    assert_lacks(&provider.last_request().raw, "an earlier answer");
    assert_eq!(world.read("log"), "1\n");
}
