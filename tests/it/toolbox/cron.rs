use agent::config::Places;
use agent::schedule::{Creator, Job, Schedule, Timetable};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::results_with;
use crate::support::*;

const JOBS: &str = "~/.openjiuwen/cron/jobs.json";

fn time(written: &str) -> Timestamp {
    written.parse().unwrap()
}

fn timetable_with(world: &World, schedule: Schedule, now: &str) -> Timetable {
    let timetable = Timetable::new(&Places::new(world.home.clone(), &world.project).unwrap());
    let creator = Creator { cwd: world.project.clone(), settings: Default::default() };
    timetable.save(Job::new("go".into(), schedule, creator, time(now)).unwrap()).unwrap();
    timetable
}

/// When a job fires if the clock ticks every ten minutes for three days.
fn firings(expression: &str, from: &str) -> Vec<String> {
    let world = World::new();
    let schedule =
        Schedule::Cron { expression: expression.into(), zone: Some("America/New_York".into()) };
    let timetable = timetable_with(&world, schedule, from);
    let ticks = (0..3 * 144).map(|tick| time(from) + SignedDuration::from_mins(10 * tick));
    ticks
        .filter(|now| !timetable.claim_due(*now).unwrap().is_empty())
        .map(|now| now.strftime("%d %H:%M").to_string())
        .collect()
}

fn make_due(world: &World) {
    let mut stored: Value = serde_json::from_str(&world.read(JOBS)).unwrap();
    stored["jobs"][0]["next_run"] = "2020-01-01T00:00:00Z".into();
    world.write(JOBS, stored.to_string());
}

#[test]
fn a_daily_job_fires_once_a_day_across_daylight_saving_changes() {
    // 02:30 does not exist on 10 March, and 01:30 comes twice on 3 November.
    assert_eq!(firings("30 2 * * *", "2030-03-09T00:00Z"), ["09 07:30", "10 07:00", "11 06:30"]);
    assert_eq!(firings("30 1 * * *", "2030-11-02T00:00Z"), ["02 05:30", "03 05:30", "04 06:30"]);
}

#[test]
fn a_job_catches_up_once_and_does_not_overlap_itself() {
    let world = World::new();
    let timetable =
        timetable_with(&world, Schedule::Every(SignedDuration::from_hours(1)), "2030-01-01T00:00Z");
    let running = timetable.claim_due(time("2030-01-09T05:20Z")).unwrap();
    assert_eq!(running.len(), 1);
    assert_eq!(timetable.next_due().unwrap(), Some(time("2030-01-09T06:00Z")));
    assert_eq!(timetable.claim_due(time("2030-01-09T06:00Z")).unwrap().len(), 0);
    drop(running);
    // Another test's child can hold a copy of the lock between its fork and its exec.
    let mut hours = (7..).map(|hour| time("2030-01-09T00:00Z") + SignedDuration::from_hours(hour));
    wait_until("it fires again", || timetable.claim_due(hours.next().unwrap()).unwrap().len() == 1);
}

#[test]
fn a_due_job_fires_while_a_conversation_is_open() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("all is well")));
    world.run(&provider, &["cron", "add", "--every", "1d", "检查构建"]).expect_code(0);
    make_due(&world);
    let _screen = crate::repl::screen::Screen::chat(&world, &provider);
    wait_until("the job runs", || provider.requests().iter().any(|r| r.raw.contains("检查构建")));
}

#[test]
fn a_server_fires_a_job_that_is_added_while_it_runs() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("all is well")));
    let service = crate::web::service::Service::start(&world, &provider);
    world.run(&provider, &["cron", "add", "--every", "2h", "检查构建"]).expect_code(0);
    make_due(&world);
    wait_until("the job has run", || world.read(JOBS).contains("all is well"));
    assert_eq!(service.get("/api/sessions")["sessions"][0]["title"], "检查构建");
}

#[test]
fn a_due_job_is_one_saved_conversation_however_many_processes_tick() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("all is well")));
    world
        .run(
            &provider,
            &["cron", "add", "--cron", "0 9 1 1 *", "--tz", "Asia/Shanghai", "检查构建"],
        )
        .expect_code(0);
    world.run(&provider, &["cron", "tick"]).expect_code(0);
    assert_eq!(provider.requests().len(), 0);
    make_due(&world);
    let tick =
        || Running::of(world.agent(&provider).current_dir(&world.home).args(["cron", "tick"]));
    for tick in [tick(), tick(), tick(), tick()] {
        tick.finish().expect_code(0);
    }
    assert_eq!(provider.requests().len(), 1);
    assert_has(&provider.last_request().contents("system")[0], world.project.to_str().unwrap());
    assert_has(&world.run(&provider, &["sessions", "list"]).stdout, "检查构建");
    let listed = world.run(&provider, &["cron", "list"]).stdout;
    assert_has(&listed, "done: all is well");
    world.run(&provider, &["cron", "run", &listed[..6]]).expect_code(0);
    world.run(&provider, &["cron", "remove", &listed[..6]]).expect_code(0);
    assert_eq!(
        (provider.requests().len(), &*world.run(&provider, &["cron", "list"]).stdout),
        (2, "")
    );
}

#[test]
fn a_job_has_its_creators_rights_and_not_its_runners() {
    let world = World::new();
    let job = json!({"schedule": {"kind": "every", "everyMs": 3_600_000}, "payload": {"kind": "agentTurn", "message": "tidy"}});
    let add = [("cron", json!({"action": "add", "job": job}))];
    world.results_of(&add);
    assert!(!world.path(JOBS).exists());
    results_with(&world, &add, |run| run.args(["--allow", "cron", "--deny", "bash(touch denied)"]));
    make_due(&world);
    let outside = json!({"file_path": world.path("~/outside"), "content": ""});
    let replies = [
        Reply::bash("touch denied"),
        Reply::call("write_file", outside),
        Reply::bash("touch allowed"),
        Reply::text("ok"),
    ];
    let tick =
        world.run(&Provider::replying(replies), &["--mode", "full", "cron", "tick"]).expect_code(0);
    assert_has(&tick.stdout, "2 calls refused");
    assert_eq!(
        ["denied", "~/outside", "allowed"].map(|name| world.path(name).exists()),
        [false, false, true]
    );
    assert_lacks(&world.read(JOBS), KEY);
}

#[test]
fn stored_jobs_of_version_1_are_read_and_managed() {
    let world = World::new();
    let run = json!({"started_at": "2027-01-01T00:00:00Z", "session_id": "abc", "stop_reason": "done", "summary": "fine"});
    let schedules = [
        json!({"every": "PT1H"}),
        json!({"at": "2999-01-01T00:00:00Z"}),
        json!({"cron": {"expression": "0 9 * * *", "zone": "UTC"}}),
    ];
    let jobs = (1..).zip(schedules).map(|(id, schedule)| json!({
        "id": id.to_string(), "name": "n", "prompt": "p", "schedule": schedule, "enabled": true, "delete_after_run": false,
        "creator": {"cwd": world.project, "settings": {"mode": "auto"}}, "next_run": "2999-01-01T00:00:00Z", "runs": [run],
    }));
    world.write(JOBS, json!({"version": 1, "jobs": jobs.collect::<Value>()}).to_string());
    let calls = [
        json!({"action": "update", "jobId": "1", "patch": {"enabled": false}}),
        json!({"action": "remove", "jobId": "2"}),
        json!({"action": "list"}),
        json!({"action": "runs", "jobId": "3"}),
        json!({"action": "status"}),
    ];
    let results = results_with(&world, &calls.map(|call| ("cron", call)), |run| {
        run.args(["--allow", "cron"])
    });
    assert!(
        results[2].starts_with("3  n  \"0 9 * * *\" UTC") && results[2].lines().count() == 1,
        "{results:?}"
    );
    assert_has(&results[3], "conversation abc, done: fine");
    assert_has(&results[4], "Jobs: 2.");
}

#[test]
fn a_bad_schedule_says_what_is_wrong() {
    let cases: [(&[&str], &str); 5] = [
        (&["--cron", "61 * * * *"], "not a cron expression"),
        (&["--cron", "0 0 30 2 *"], "never comes"),
        (&["--cron", "0 9 * * *", "--tz", "Mars/Olympus"], "not a time zone"),
        (&["--every", "5s"], "a minute or more"),
        (&["--at", "2020-01-01T09:00"], "has passed"),
    ];
    for (flags, reason) in cases {
        let run = Finished::of(World::new().bare_agent().args(["cron", "add", "go"]).args(flags));
        assert_has(&run.expect_code(1).stderr, reason);
    }
}
