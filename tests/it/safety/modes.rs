//! What each mode and rule lets through when nobody is there to ask.

use serde_json::json;

use super::{Run, bash, calling, outside, read, set_up, write};
use crate::support::{Finished, World, assert_has, assert_lacks};

#[test]
fn each_mode_allows_its_share() {
    let calls = [
        read("file"),
        bash("cat file"),
        write("written", "x"),
        bash("touch touched"),
        bash("touch ~/far"),
    ];
    for (mode, refused, made) in [("plan", 3, 0), ("ask", 3, 0), ("auto", 0, 2), ("full", 0, 3)] {
        let world = World::new();
        world.write("file", "content");
        let run = Run::of(&world, &["--mode", mode], &calls);
        run.results[..2].iter().for_each(|result| assert_has(result, "content"));
        let exists = ["written", "touched", "~/far"].map(|name| world.path(name).exists());
        assert_eq!((run.denied.len(), exists), (refused, [0, 1, 2].map(|i| i < made)), "{mode}");
    }
}

#[test]
fn a_refusal_tells_the_model_why_and_names_a_flag_that_works() {
    let (world, calls) = (World::new(), [bash("ls && mkdir made")]);
    let run = Run::of(&world, &["--mode", "ask"], &calls);
    assert_has(&run.results[0], "it runs `mkdir made`, which needs approval");
    assert_has(&run.stderr, "--allow 'bash(mkdir *)'");
    assert_eq!(run.denied[0]["tool"], "bash");
    assert_eq!(run.denied[0]["allow_with"], "--allow 'bash(mkdir *)'");
    assert!(
        Run::of(&world, &["--mode", "ask", "--allow", "bash(mkdir *)"], &calls).denied.is_empty()
    );
    assert!(world.path("made").exists());
}

#[test]
fn plan_mode_is_told_in_a_message_and_holds_against_rules() {
    let world = World::new();
    let provider = calling(&[write("a", "x"), bash("touch b"), outside("touch c")]);
    let rules = ["--allow", "edit_file", "--allow", "bash(touch *)", "--allow", "outside_sandbox"];
    Finished::of(world.agent(&provider).args(rules).args(["--mode", "plan", "run", "go"]))
        .expect_code(0);
    assert_eq!(world.project.read_dir().unwrap().count(), 0);
    let planning = provider.last_request();
    assert_eq!(planning.contents("user").concat().matches("Plan mode:").count(), 1);

    let provider = calling(&[]);
    world.run(&provider, &["run", "--continue", "do it"]).expect_code(0);
    assert_has(&provider.last_request().contents("user").concat(), "Plan mode has ended");
    assert_eq!(provider.last_request().contents("system"), planning.contents("system"));
}

#[test]
fn writes_that_leave_the_project_or_steer_it_always_ask() {
    let world = World::new();
    set_up(
        &world,
        "git init -q; git config core.hooksPath tools; mkdir ~/far; ln -s ~/far link; ln -s ~/none dangling; ln -s .git/hooks h",
    );
    let paths = [
        "../beside",
        "link/file",
        "dangling",
        "missing/../../beside",
        ".git/hooks/pre-commit",
        "h/pre-push",
        "tools/pre-commit",
        "sub/.GIT/config",
        ".mcp.json",
        ".openjiuwen/settings.json",
        "~/.openjiuwen/settings.json",
        "~/.openjiuwen/workspace/skills/x/SKILL.md",
    ];
    let run = Run::of(
        &world,
        &["--allow", "edit_file", "--allow", "Write(**)"],
        &paths.map(|path| write(path, "{}")),
    );
    assert_eq!(run.denied.len(), paths.len(), "{:?}", run.refused());
    paths.iter().for_each(|path| assert!(!world.path(path).exists(), "{path}"));
    assert_has(&run.stderr, &format!("--add-dir '{}'", world.path("~/far").display()));

    let calls =
        ["link/file", ".mcp.json", "~/.openjiuwen/workspace/memory/MEMORY.md", ".gitignore"];
    let flags = ["--add-dir", "~/far", "--allow", "edit_file(.mcp.json)"];
    assert!(Run::of(&world, &flags, &calls.map(|path| write(path, "{}"))).denied.is_empty());
    calls.iter().for_each(|path| assert_eq!(world.read(path), "{}"));
}

#[test]
fn the_home_folder_is_never_a_project() {
    let world = World::new();
    let agent = |provider: &_| {
        let mut agent = world.agent(provider);
        agent.current_dir(&world.home);
        agent
    };
    let run = Run::by(agent, &["--add-dir", "~"], &[write(".bashrc", "x"), bash("touch .profile")]);
    assert_eq!(run.refused(), [".bashrc"]);
    assert_has(&run.stderr, "too wide");
    assert!(!world.path("~/.bashrc").exists() && !world.path("~/.profile").exists());
}

#[test]
fn deleting_the_project_asks_even_in_auto() {
    let world = World::new();
    world.write("build/file", "x");
    world.write("kept", "x");
    let run =
        Run::of(&world, &["--allow", "bash(rm *)"], &[bash("rm -rf ./*"), bash("rm -rf build")]);
    assert_eq!(run.refused(), ["rm -rf ./*"]);
    assert!(world.path("kept").exists() && !world.path("build").exists());
}

#[test]
fn deny_wins_in_every_mode_from_any_layer() {
    let world = World::new();
    world.write("private/plans", "hidden words");
    world.write("public", "open words");
    world.settings(json!({"deny": ["Bash(touch:*)", "Read(./private/**)", "Edit(*.lock)"]}));
    let calls = [
        bash("true && touch made"),
        read("private/plans"),
        bash("cat private/*"),
        write("deep/Cargo.lock", "x"),
        bash("echo x > a.lock"),
        ("grep", json!({"pattern": "words"})),
    ];
    for mode in ["auto", "full"] {
        let run =
            Run::of(&world, &["--mode", mode, "--allow", "bash", "--allow", "edit_file"], &calls);
        assert_eq!(run.denied.len(), 5, "{:?}", run.refused());
        assert_has(&run.results[0], "the rule bash(touch:*) denies it");
        assert_has(&run.results[5], "open words");
        assert_lacks(&run.results.concat(), "hidden words");
    }
    assert_eq!(world.project.read_dir().unwrap().count(), 2);
}

#[test]
fn a_rule_that_cannot_work_is_reported() {
    let (world, provider) = (World::new(), calling(&[]));
    for (rule, fault) in [
        ("bash(git push", "is not a rule"),
        ("git push", "is not a rule"),
        ("Bash(a), Bash(b)", "several rules"),
        ("read_file([a)", "bad pattern"),
    ] {
        assert_has(
            &world.run(&provider, &["--deny", rule, "run", "go"]).expect_code(1).stderr,
            fault,
        );
    }
    assert_has(&Run::of(&world, &["--deny", "bsh(rm *)"], &[]).stderr, "did you mean bash?");
}

#[test]
fn saved_rules_belong_to_one_project_and_lie_outside_it() {
    let (world, provider) = (World::new(), calling(&[]));
    let act = |line: &str| world.run(&provider, &["run", line]).expect_code(0).stdout;
    let is_allowed_in = |folder: &std::path::Path| {
        let agent = |provider: &_| {
            let mut agent = world.agent(provider);
            agent.current_dir(folder);
            agent
        };
        Run::by(agent, &["--mode", "ask"], &[bash("mkdir -p .")]).denied.is_empty()
    };
    assert_has(&act("/permissions allow Bash(mkdir:*)"), "`bash(mkdir:*)`");
    assert_eq!(world.project.read_dir().unwrap().count(), 0);
    assert!(is_allowed_in(&world.project));
    assert!(!is_allowed_in(world.write("~/other/file", "").parent().unwrap()));
    assert_lacks(&act("/permissions remove bash(mkdir:*)"), "mkdir");
    assert!(!is_allowed_in(&world.project));
}

#[test]
fn a_guard_on_subagents_goes_by_their_type_in_the_background_too() {
    let start = |tool, kind| (tool, json!({"subagent_type": kind, "task_description": "look"}));
    let calls = [start("task", "research_agent"), start("sessions_spawn", "Explore")];
    let hook = json!({"PreToolUse": [{"matcher": "Task", "hooks": [{"type": "command", "command": "exit 2"}]}]});
    let rules =
        ["Task", "Task(Explore)", "task(research_agent)"].map(|rule| json!({"deny": [rule]}));
    for settings in rules.into_iter().chain([json!({"hooks": hook})]) {
        let world = World::new();
        world.settings(settings);
        assert_eq!(
            Run::of(&world, &[], &calls).refused(),
            ["research_agent: look", "Explore: look"]
        );
    }
}
