use serde_json::{Value, json};

use crate::support::*;

fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({"command": command}))
}

/// A long `sleep` that no other test runs, so that it can be told apart among all processes.
fn unique_sleep() -> (String, String) {
    let seconds = format!("600.{}", fastrand::u32(..));
    // The quotes keep the shell's own command line from matching.
    (format!("sleep '{seconds}'"), format!("sleep {seconds}"))
}

#[test]
fn output_and_exit_code_are_reported() {
    let world = World::new();
    world.write("sub/here", "");
    let results = world.results_of(&[
        bash("echo out; echo err > /dev/stderr; exit 3"),
        (
            "bash",
            json!({"command": "ls", "workdir": "sub", "description": "list", "shell_type": "sh"}),
        ),
        bash(r"printf '\033[31mred\033[0m\tx\n10%%\r100%%\r\n\xff'"),
        bash("kill -9 $$"),
        bash("yes | head -n 1"),
    ]);
    assert_has(&results[0], "out\nerr\n[exit code 3]");
    assert_eq!(results[1], "here\n[exit code 0]");
    assert_eq!(results[2], "red\tx\n10%␍100%\n\u{fffd}\n[exit code 0]");
    assert_has(&results[3], "[exit code 137]");
    assert_eq!(results[4], "y\n[exit code 0]");
}

#[test]
fn a_flood_gives_head_and_tail_and_a_file_with_the_rest() {
    let world = World::new();
    let result = world.results_of(&[bash("seq 300000")]).remove(0);
    assert!(result.len() < 20_500 && result.starts_with("1\n2\n"));
    assert!(result.ends_with("\n300000\n[exit code 0]"));
    let file = result.split("All of it is in ").nth(1).unwrap().split(" …]").next().unwrap();
    assert!(file.starts_with(world.home.to_str().unwrap()));
    let read = json!({"file_path": file, "offset": 150_000, "limit": 1});
    assert_has(&world.results_of(&[("read_file", read)])[0], "150000\t150000\n");

    let result = world.results_of(&[bash("yes | head -c 40000000")]).remove(0);
    let file =
        result.split("The first 32 MiB are in ").nth(1).unwrap().split(" …]").next().unwrap();
    assert_eq!(std::fs::metadata(file).unwrap().len(), 32 << 20);
}

#[test]
fn nothing_waits_for_a_person() {
    let world = World::new();
    let git = "git init -q . && git config user.email a@example.com && git config user.name a \
        && for n in 1 2; do git commit -q --allow-empty -m $n; done";
    Finished::of(world.program("sh").args(["-c", git])).expect_code(0);
    let results = world.results_of(&[
        bash("git rebase -i HEAD~1"),
        bash("git commit --allow-empty --amend"),
        bash("read -r password < /dev/tty"),
        bash("cat; echo $PAGER"),
    ]);
    assert_has(&results[0], "[exit code 0]");
    assert_has(&results[1], "[exit code 0]");
    assert_has(&results[2], "[exit code 1]");
    assert_eq!(results[3], "cat\n[exit code 0]");
}

#[test]
fn a_timeout_kills_even_what_ignores_signals() {
    let (sleep, marker) = unique_sleep();
    let command = format!("trap '' TERM; echo begun; setsid {sleep} & {sleep}");
    let provider = Provider::answering(move |request| match request.contents("tool").len() {
        0 => Reply::call("bash", json!({"command": command, "timeout": 2})),
        _ => Reply::text(if is_running(&marker) { "alive" } else { "gone" }),
    });
    assert_eq!(World::new().run(&provider, &["run", "go"]).stdout, "gone\n");
    assert_has(&provider.tool_results()[0], "begun\n[Timed out after 2 s.");
}

#[test]
fn a_survivor_becomes_a_job_and_ends_with_the_agent() {
    for prefix in ["", "setsid "] {
        let (sleep, marker) = unique_sleep();
        let calls =
            [bash(&format!("{prefix}{sleep} & echo ok")), ("jobs", json!({"action": "list"}))];
        let results = World::new().results_of(&calls);
        assert_has(&results[0], "ok\n[exit code 0]\n[What it started is still running as job 1.");
        assert_has(&results[1], "[running]");
        assert!(!is_running(&marker));
    }
}

#[test]
fn background_jobs_are_read_and_stopped() {
    let background = |command| ("bash", json!({"command": command, "run_in_background": true}));
    let results = World::new().results_of(&[
        background("until [ -e go ]; do sleep 0.01; done; echo finished; exit 4"),
        background("sleep 600"),
        bash("touch go"),
        ("jobs", json!({"action": "read", "id": 1, "wait": 50})),
        ("jobs", json!({"action": "stop", "id": 2})),
        ("jobs", json!({"action": "read", "id": 1})),
        ("jobs", json!({"action": "read", "id": 9})),
    ]);
    assert_eq!(results[3], "finished\n[ended, exit code 4]");
    assert_eq!(results[4], "[ended, exit code 143]");
    assert_eq!(results[5], "[ended, exit code 4]");
    assert_has(&results[6], "2: sleep 600");
}

#[test]
fn no_child_outlives_the_agent() {
    for signal in ["INT", "TERM", "HUP", "KILL"] {
        let [(plain, plain_marker), (daemon, daemon_marker)] = [unique_sleep(), unique_sleep()];
        let provider =
            Provider::replying([Reply::bash(&format!("(setsid nohup {daemon} &); {plain}"))]);
        let world = World::new();
        let running = Running::of(world.agent(&provider).args(["run", "go"]));
        wait_until("both run", || is_running(&plain_marker) && is_running(&daemon_marker));
        running.signal(signal);
        assert_eq!(running.finish().code, (signal != "KILL").then_some(130));
        wait_until("both are gone", || !is_running(&plain_marker) && !is_running(&daemon_marker));
    }
}

#[test]
fn output_streams_while_the_command_runs() {
    let world = World::new();
    let command = "echo ear''ly; until [ -e go ]; do sleep 0.01; done";
    let provider = Provider::replying([Reply::bash(command), Reply::text("ok")]);
    let running = Running::of(world.agent(&provider).args(["run", "-f", "stream-json", "go"]));
    wait_until("the line shows", || running.stdout_so_far().contains("early"));
    world.write("go", "");
    running.finish().expect_code(0);
}

#[test]
fn the_key_is_not_in_a_commands_environment() {
    let results = World::new().results_of(&[bash("env")]);
    assert_has(&results[0], "OPENJIUWEN_MODEL=");
    assert_lacks(&results[0], "OPENJIUWEN_API_KEY");
}

#[test]
fn output_loses_colours_and_progress_but_no_text() {
    let cases = [
        (r"printf '\033[32m+new\r\033[m\n'", "+new"),
        (r"printf 'a,b\r\n' | awk -F, '{print $2, $1}'", "b␍ a"),
        (r"printf 'a\0b\tc'", "a␀b\tc"),
        (r"printf 'a\377b'", "a\u{fffd}b"),
        (r"printf '%s%%\r' $(seq 100)", "[written over 99 times] 100%"),
    ];
    let results = World::new().results_of(&cases.map(|(command, _)| bash(command)));
    for (result, (_, expected)) in results.iter().zip(cases) {
        assert_eq!(result.lines().next(), Some(expected));
    }
}
