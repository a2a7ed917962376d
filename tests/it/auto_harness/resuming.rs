//! Going on after Ctrl+C, a kill or a failure.

use std::sync::Arc;

use super::*;

/// It makes one file, and then hangs.
fn start_and_hang(project: &Project, more: &[&str]) -> Running {
    let model = replying([Reply::bash("echo kept > half.txt"), Reply::stalling_after("Now")]);
    let running = project.start(&model, &[&["--goal", "Fix it"], more].concat());
    wait_until("the implementer hangs", || requests_of(&model, "Implement").len() == 2);
    running
}

#[test]
fn a_run_goes_on_in_the_same_conversation_with_its_work_and_its_rules() {
    for signal in ["INT", "KILL"] {
        let (project, forge) = (Project::new(), forge());
        project.publish_to("github", &forge);
        let running = start_and_hang(&project, &["--deny", "bash(date)"]);
        let model = replying([Reply::bash("date"), Reply::bash(FIX)]);
        assert_has(&project.start(&model, &["--resume"]).finish().stderr, "in another process");
        running.signal(signal);
        let stopped = running.finish();
        if signal == "INT" {
            assert_has(&stopped.expect_code(130).stdout, "agent auto-harness --resume ");
            assert!(project.worktrees().is_empty());
        }
        project.harness(&model, &["--resume"]).expect_code(0);
        assert_eq!(stage_of(&model.requests()[0]), "Implement");
        assert_has(&model.requests()[0].raw, "echo kept");
        assert_has(&model.requests()[1].contents("tool")[1], "denies it");
        assert_eq!(project.files_changed_on(BRANCH), "calc.py half.txt");
        assert_eq!(project.sh(&format!("git rev-list --count main..{BRANCH}")), "1");
        assert_eq!(forge.requests().len(), 1);
    }
}

#[test]
fn any_later_run_removes_the_worktree_of_a_killed_one_and_keeps_its_work() {
    let (project, model) = (Project::new(), trying(&[FIX; 2]));
    let running = start_and_hang(&project, &[]);
    running.signal("KILL");
    running.finish();
    assert_eq!(project.worktrees().len(), 1);
    project.harness(&model, &["--task", "Other"]).expect_code(0);
    project.harness(&model, &["--resume"]).expect_code(0);
    assert_eq!(project.files_changed_on(BRANCH), "calc.py half.txt");
}

#[test]
fn a_kill_during_the_gates_asks_the_model_nothing_again() {
    let (project, model) = (Project::new(), trying(&[FIX]));
    let gate = format!("touch litter; test -e {}/go || sleep 600", project.root.display());
    let running = project.start(&model, &["--task", "Fix add", "--verify", &gate]);
    wait_until("the gate runs", || project.worktrees().iter().any(|it| it.join("litter").exists()));
    running.signal("KILL");
    running.finish();
    project.sh("touch ../go");
    project.harness(&model, &["--resume"]).expect_code(0);
    assert_eq!(requests_of(&model, "Implement").len(), 2);
    assert_eq!(project.files_changed_on(BRANCH), "calc.py");
}

#[test]
fn a_pull_request_whose_answer_was_lost_is_found_and_not_opened_twice() {
    for (name, was_opened) in [("github", true), ("gitcode", true), ("gitcode", false)] {
        let older = json!({"head": {"ref": BRANCH, "sha": "0"}, "state": "closed", "html_url": "http://x/1"});
        let (pulls, posts) = (Arc::new(Mutex::new(vec![older])), Mutex::new(0));
        let listed = pulls.clone();
        let forge = Provider::serving(move |request| {
            let pull = json!({"head": {"ref": BRANCH}, "state": "open", "html_url": "http://x/2"});
            if request.method == "GET" {
                return Reply::json(200, json!(*listed.lock().unwrap()));
            }
            let is_first = std::mem::replace(&mut *posts.lock().unwrap(), 1) == 0;
            listed.lock().unwrap().extend((was_opened || !is_first).then(|| pull.clone()));
            if is_first { Reply::stalling_after("") } else { Reply::json(201, pull) }
        });
        let (project, model) = (Project::new(), trying(&[FIX]));
        project.publish_to(name, &forge);
        let running = project.start(&model, FIX_ADD);
        wait_until("the forge is asked", || forge.requests().len() == 1);
        running.signal("KILL");
        running.finish();
        let commit = project.sh(&format!("git rev-parse {BRANCH}"));
        assert_has(&project.harness(&model, &["--resume"]).expect_code(0).stdout, "http://x/2");
        assert_eq!(pulls.lock().unwrap().len(), 2);
        assert_eq!(project.sh("git rev-parse --branches=auto-harness"), commit);
    }
}

#[test]
fn a_model_error_stops_the_run_and_loses_nothing() {
    let refusal = Reply::json(401, json!({"error": {"message": "expired"}}));
    let (project, model) = (Project::new(), replying([Reply::bash(FIX), refusal]));
    assert_has(&project.harness(&model, FIX_ADD).expect_code(1).stderr, "expired");
    assert_eq!(project.branches(), "main");
    project.harness(&model, &["--resume"]).expect_code(0);
    assert_eq!(project.files_changed_on(BRANCH), "calc.py");
}
