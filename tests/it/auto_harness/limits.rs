//! Task files, diffs and the forge's replies that are too large.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;
use crate::limits::{capped, endless, write_huge};

#[track_caller]
fn harness_capped(project: &Project, model: &Provider, arguments: &[&str]) -> Finished {
    Finished::of(capped(project, model).arg("auto-harness").args(arguments))
}

#[test]
fn too_large_a_task_file_is_refused_before_anything_is_spent() {
    let (project, model) = (Project::new(), trying(&[]));
    write_huge(&project, "~/huge.json");
    project.write("~/many.json", json!(vec![json!({"topic": "x"}); 1001]).to_string());
    for (file, limit) in [("~/huge.json", "limit of 4 MiB"), ("~/many.json", "1000 at most")] {
        let run = harness_capped(&project, &model, &["--task-file", file]);
        assert_has(&run.expect_code(1).stderr, limit);
    }
    assert!(model.requests().is_empty());
}

#[test]
fn too_large_a_reply_from_the_forge_is_refused_and_the_branch_is_kept() {
    let zeros = || Reply::stream([format!("[{}0]", "0,".repeat(6_000_000)).into()]);
    let cases: [(fn() -> Reply, _); 2] =
        [(|| endless("{\"url\": \""), "limit of 16 MiB"), (zeros, "more than 1000000 values")];
    for (reply, limit) in cases {
        let (project, forge) = (Project::new(), Provider::answering(move |_| reply()));
        project.publish_to("github", &forge);
        assert_has(
            &harness_capped(&project, &trying(&[FIX]), FIX_ADD).expect_code(1).stderr,
            limit,
        );
        assert_eq!(project.files_changed_on(BRANCH), "calc.py");
    }
}

#[test]
fn only_a_thousand_pull_requests_are_searched() {
    let pages = Arc::new(AtomicUsize::new(0));
    let counter = pages.clone();
    let forge = Provider::serving(move |request| match &*request.method {
        "GET" => {
            counter.fetch_add(1, SeqCst);
            Reply::json(200, json!(vec![json!({"head": {"ref": "other"}}); 100]))
        }
        _ if counter.load(SeqCst) == 0 => Reply::stalling_after(""),
        _ => Reply::json(201, json!({"html_url": "https://forge.example/pull/7"})),
    });
    let (project, model) = (Project::new(), trying(&[FIX]));
    project.publish_to("gitcode", &forge);
    let running = project.start(&model, FIX_ADD);
    wait_until("the forge is asked", || forge.requests().len() == 1);
    running.signal("KILL");
    running.finish();
    assert_has(&project.harness(&model, &["--resume"]).expect_code(0).stdout, "pull/7");
    assert_eq!(pages.load(SeqCst), 10);
}

#[test]
fn the_reviewer_sees_the_start_of_a_long_diff() {
    let (project, model) = (Project::new(), trying(&["seq 9999 > numbers", FIX]));
    project.configure("fix_loop: {phase1_max_retries: 0, phase2_max_retries: 1}");
    harness_capped(&project, &model, FIX_ADD).expect_code(0);
    let shown = requests_of(&model, "Review")[0].contents("user").remove(0);
    assert_has(&shown, "\n+5000\n");
    assert_lacks(&shown, "\n+5200\n");
    assert_has(&shown, "[The rest is left out.]");
    assert_eq!(project.sh(&format!("git show {BRANCH}:numbers | tail -1")), "9999");
}

#[test]
fn each_part_of_a_pull_request_is_cut() {
    let (project, forge) = (Project::new(), forge());
    let model = replying([Reply::bash(FIX), Reply::text(&"述".repeat(6000))]);
    project.publish_to("github", &forge);
    let task = format!("Fix it.\n{}", "务".repeat(6000));
    harness_capped(&project, &model, &["--task", &task]).expect_code(0);
    let body = forge.last_request().body["body"].to_string();
    assert_eq!(['务', '述'].map(|mark| body.matches(mark).count()), [4997, 5000]);
}

#[test]
fn endless_output_from_git_is_refused() {
    let project = Project::new();
    let real = project.sh("command -v git");
    let script =
        format!("#!/bin/sh\ncase \"$*\" in *diff-tree*) exec yes;; esac\nexec {real} \"$@\"\n");
    project.write("~/bin/git", script);
    let path = project.sh("chmod +x ~/bin/git; echo ~/bin:$PATH");
    // The limit itself is above the memory cap.
    let mut agent = project.agent(&trying(&[FIX]));
    let run = Finished::of(agent.env("PATH", path).arg("auto-harness").args(FIX_ADD));
    assert_has(&run.expect_code(1).stderr, "it gave over 512 MiB");
}
