//! Scheduled jobs.

use serde_json::{Value, json};

use super::{capped, expect_told};
use crate::support::{Finished, Provider, Reply, World, assert_has};

const JOBS: &str = "~/.openjiuwen/cron/jobs.json";

fn cron(world: &World, arguments: &[&str]) -> Finished {
    Finished::of(capped(world, &Provider::replying([])).arg("cron").args(arguments))
}

fn add(world: &World, prompt: &str) -> Finished {
    cron(world, &["add", "--every", "1h", prompt])
}

fn world_with_jobs(count: usize, prompt: &str) -> World {
    let world = World::new();
    add(&world, prompt).expect_code(0);
    let mut stored: Value = serde_json::from_str(&world.read(JOBS)).unwrap();
    let copy = |id: usize| {
        let mut job = stored["jobs"][0].clone();
        job["id"] = id.to_string().into();
        job
    };
    stored["jobs"] = (0..count).map(copy).collect();
    world.write(JOBS, stored.to_string());
    world
}

#[track_caller]
fn count_listed(world: &World) -> usize {
    cron(world, &["list"]).expect_code(0).stdout.lines().count()
}

#[test]
fn one_job_too_many_or_too_long_is_refused() {
    let world = world_with_jobs(199, "go");
    assert_has(&add(&world, &"a".repeat(8193)).expect_code(1).stderr, "8 KiB at most");
    add(&world, &"a".repeat(8192)).expect_code(0);
    assert_has(&add(&world, "go").expect_code(1).stderr, "there are 200 jobs already");
    assert_eq!(count_listed(&world), 200);
}

#[test]
fn the_file_of_jobs_never_grows_too_large_to_be_read_again() {
    let world = world_with_jobs(1, "go");
    let rename = json!({"action": "update", "jobId": "0", "patch": {"name": "a".repeat(4 << 20)}});
    expect_told(&world, &[("cron", rename, "the jobs would take over 3 MiB")]);
    assert_eq!(count_listed(&world), 1);

    // JSON takes six bytes for each of these.
    let prompt = "\u{1}".repeat(8192);
    let world = world_with_jobs(84, &prompt);
    assert_has(&add(&world, &prompt).expect_code(1).stderr, "the jobs would take over 3 MiB");
    cron(&world, &["remove", "0"]).expect_code(0);
    assert_eq!(count_listed(&world), 83);
}

#[test]
fn only_the_latest_runs_of_a_job_are_remembered() {
    let world = world_with_jobs(1, "go");
    let provider = Provider::replying((0..11).map(|run| Reply::text(&format!("run {run}"))));
    (0..11).for_each(|_| drop(world.run(&provider, &["cron", "run", "0"]).expect_code(0)));
    let stored: Value = serde_json::from_str(&world.read(JOBS)).unwrap();
    let runs = stored["jobs"][0]["runs"].as_array().unwrap();
    let summaries = Vec::from_iter(runs.iter().map(|run| run["summary"].as_str().unwrap()));
    assert_eq!(summaries, Vec::from_iter((1..11).map(|run| format!("run {run}"))));
}
