//! The stages, and the ways to ask for them.

use super::*;

fn stages(model: &Provider) -> Vec<&'static str> {
    let mut stages: Vec<_> = model.requests().iter().map(stage_of).collect();
    stages.dedup();
    stages
}

#[test]
fn a_goal_becomes_a_checked_branch_and_the_checkout_is_as_it_was() {
    let (project, model) = (Project::new(), trying(&[FIX]));
    project.sh("git checkout -qb mine && echo '# mine' >> calc.py && git add calc.py && touch new");
    let look = "git status --short --branch; git diff HEAD; git stash list; git worktree list";
    let before = project.sh(look);
    let run = project.harness(&model, &["run", "--goal", "Make the tests pass"]).expect_code(0);
    assert_eq!(stages(&model), ["Assess", "Plan", "Implement", "Record"]);
    assert_has(&requests_of(&model, "Plan")[0].contents("user")[0], "Finding: add subtracts.");
    assert_has(&run.stdout, "1. Fix add: passed at try 1; local branch `auto-harness/fix-add`");
    assert_has(&run.stderr, "[verify] task 1/1: Fix add · try 1/20 · ");
    assert_eq!(project.sh(look), before);
    assert!(!project.path("~/.openjiuwen/workspace/snapshots").exists());
    assert_eq!(project.sh(&format!("git show {BRANCH}:calc.py")), "def add(a, b): return a + b");
    let log = project.sh(&format!("git log --format='%an|%s|%b' main..{BRANCH}; git fsck"));
    assert_eq!(log, "Tester|fix(auto-harness): Fix add|It subtracts.");
}

#[test]
fn a_research_goal_ends_in_a_report() {
    let project = Project::new();
    let model = Provider::answering(|request| match stage_of(request) {
        "Assess" => Reply::text("差距：没有批量修复。"),
        _ => Reply::text(r#"{"tasks": []}"#),
    });
    let run = project.harness(&model, &["--goal", "调研当前的能力差距"]).expect_code(0);
    assert_has(&run.stdout, "差距：没有批量修复。");
    let run = project.harness(&model, &["gap-analyze", "Claude", "Code"]).expect_code(0);
    assert_has(&run.stdout, "差距：没有批量修复。");
    assert_eq!(stages(&model), ["Assess", "Plan", "Assess"]);
    assert_has(&model.last_request().contents("user")[0], "Claude Code");
    assert_eq!(project.read(&format!("{DATA}/runs/latest_assessment.md")), "差距：没有批量修复。");
    assert_eq!(project.branches(), "main");
}

#[test]
fn a_dry_run_plans_within_the_limit_and_stops() {
    let project = Project::new();
    let tasks = ["One", "Two", "Three", "Four"].map(|it| json!({"topic": it, "description": ""}));
    let model = Provider::answering(move |_| Reply::text(&json!({"tasks": tasks}).to_string()));
    let run = project.harness(&model, &["run", "--dry-run"]).expect_code(0);
    assert_has(&run.stdout, "3. Three");
    assert_lacks(&run.stdout, "Four");
    let run = project.harness(&model, &["run", "--task", "Five", "--dry-run"]).expect_code(0);
    assert_has(&run.stdout, "1. Five");
    assert_eq!((stages(&model), project.branches()), (vec!["Assess", "Plan"], "main".into()));
}

#[test]
fn each_stage_runs_alone_and_takes_up_what_the_one_before_left() {
    let (project, model) = (Project::new(), trying(&[BOTCH]));
    project.harness(&model, &["run", "--stage", "implement"]).expect_code(2);
    for (stage, count) in [("assess", 1), ("plan", 2), ("implement", 3)] {
        project.harness(&model, &["run", "--stage", stage]).expect_code(0);
        assert_eq!(stages(&model), ["Assess", "Plan", "Implement"][..count]);
    }
    assert_has(&requests_of(&model, "Plan")[0].contents("user")[0], "Finding: add subtracts.");
    assert_has(&project.sh(&format!("git log -1 {BRANCH}")), "No gate has checked this.");
}

#[test]
fn the_verify_stage_judges_a_copy_of_the_checkout_with_no_model() {
    let (project, model) = (Project::new(), trying(&[]));
    let run = project.harness(&model, &["run", "--stage", "verify"]).expect_code(1);
    assert_has(&run.stdout, "unit: FAILED, exit 1");
    assert_has(&run.stdout, "add is wrong");
    project.sh("echo 'from operator import add' > new.py; echo 'from new import add' > calc.py");
    let arguments = ["run", "--stage", "verify", "--verify", "touch litter"];
    assert_has(&project.harness(&model, &arguments).expect_code(0).stdout, "unit: passed");
    assert_eq!(project.sh("git status --short | xargs"), "M calc.py ?? new.py");
    assert!(model.requests().is_empty());
}

#[test]
fn gates_start_no_mcp_server() {
    let (project, model) = (Project::new(), trying(&[]));
    let server = json!({"command": "sh", "args": ["-c", "touch ~/started; cat"]});
    project.write("~/.openjiuwen/mcp.json", json!({"mcpServers": {"a": server}}).to_string());
    project.harness(&model, &["run", "--stage", "verify", "--verify", "sleep 0.3"]).expect_code(1);
    assert!(!project.path("~/started").exists());
}

#[test]
fn branches_are_named_after_any_topic_and_none_is_replaced() {
    let (project, model) = (Project::new(), trying(&[FIX; 3]));
    project.sh(&format!("git branch {BRANCH}"));
    let topics = ["Fix add", "feat: 修复加法（add）../函数.lock", "?!"];
    project.write("~/tasks.json", json!(topics.map(|topic| json!({"topic": topic}))).to_string());
    project.harness(&model, &["run", "--task-file", "~/tasks.json"]).expect_code(0);
    let listing =
        "git for-each-ref --format='%(refname:lstrip=3)|%(subject)' refs/heads/auto-harness";
    assert_eq!(
        project.sh(listing),
        "feat-修复加法-add-函数-lock|feat: 修复加法（add）../函数.lock\nfix-add|Begin\n\
         fix-add-2|fix(auto-harness): Fix add\ntask|fix(auto-harness): ?!"
    );
}

#[test]
fn experience_is_listed_searched_and_given_to_the_next_plan() {
    let (project, model) = (Project::new(), trying(&[FIX]));
    project.harness(&model, FIX_ADD).expect_code(0);
    let ask = |arguments: &[&str]| {
        Finished::of(project.bare_agent().arg("auto-harness").args(arguments)).expect_code(0).stdout
    };
    assert_has(&ask(&["-v", "history"]), "Fix add: passed at try 1");
    assert_eq!(ask(&["experience", "list"]).lines().count(), 2);
    assert_eq!(ask(&["experience", "list", "--limit", "1"]).lines().count(), 1);
    assert_has(&ask(&["experience", "list", "--type", "insight"]), "check.py tests add.");
    assert_has(&ask(&["experience", "search", "CALC"]), "optimization · Fix add");
    assert_has(&ask(&["experience", "search", "zebra"]), "No experience");
    for (goal, is_relevant) in [("Speed up the tests", true), ("Write the licence", false)] {
        project.harness(&model, &["--stage", "plan", "--goal", goal]).expect_code(0);
        let prompt = &model.last_request().contents("user")[0];
        assert_eq!(prompt.contains("check.py tests add."), is_relevant, "{prompt}");
    }
}

#[test]
fn progress_streams_as_json() {
    let (project, model) = (Project::new(), trying(&[FIX]));
    let run = project.harness(&model, &["run", "--task", "Fix add", "-f", "stream-json"]);
    let lines = run.expect_code(0).json_lines();
    let notices = lines.iter().filter_map(|line| line["payload"]["content"].as_str());
    let stages: Vec<_> =
        notices.filter_map(|it| Some(it.strip_prefix('[')?.split_once(']')?.0)).collect();
    assert_eq!(stages, ["prepare", "implement", "verify", "commit", "learn"]);
    assert!(lines.iter().any(|line| line["payload"]["tool_args"]["command"] == FIX));
    let last = lines.last().unwrap();
    assert_eq!(
        (&last["type"], &last["payload"]["usage"]["requests"]),
        (&json!("answer"), &json!(3))
    );
    assert_has(last["payload"]["output"].as_str().unwrap(), BRANCH);
}

#[test]
fn the_slash_command_takes_a_goal_in_plain_words_or_a_subcommand() {
    let (project, model) = (Project::new(), trying(&[FIX]));
    let typed = |text: &str| project.run(&model, &["run", &format!("/auto-harness {text}")]);
    typed("run the user's tests --fast and fix them --dry-run --budget 90").expect_code(0);
    let prompt = &model.requests()[0].contents("user")[0];
    assert_has(prompt, "<goal>\nrun the user's tests --fast and fix them\n</goal>");
    assert_eq!(project.branches(), "main");
    assert_has(&typed("run --task 'Fix add'").expect_code(0).stdout, BRANCH);
    project.run(&model, &["run", "--continue", "What came of it?"]).expect_code(0);
    assert_has(&model.last_request().contents("user")[0], "Fix add: passed at try 1");
    assert_has(&typed("history --limit 1").expect_code(0).stdout, BRANCH);
    assert_has(&typed("").expect_code(0).stdout, "--task-file");
    assert_has(&typed("run --stage nonsense").expect_code(2).stderr, "nonsense");
    project.run(&model, &["run", "--mode", "plan", "/auto-harness Fix it"]).expect_code(2);
}

#[test]
fn what_cannot_be_done_is_refused_with_a_reason() {
    let (project, model) = (Project::new(), trying(&[]));
    for arguments in [&["run", "--pipeline", "extended"][..], &["verify-ext", "--ext-path", "x"]] {
        let run = project.harness(&model, arguments).expect_code(2);
        assert_has(&run.stderr, "skill");
        assert_has(&run.stderr, "MCP");
    }
    project.harness(&model, &["-v"]).expect_code(2);
    project.harness(&model, &["--no-push", "run"]).expect_code(2);
    project.sh("rm -rf .git");
    assert_has(&project.harness(&model, FIX_ADD).expect_code(1).stderr, "in a git repository");
    project.sh("git init -q");
    assert_has(&project.harness(&model, FIX_ADD).expect_code(1).stderr, "commit something first");
    assert!(model.requests().is_empty());
}
