//! Folders that are gone, outputs that are closed, and names that are not text.

use std::fs;

use serde_json::json;

use super::agent_after;
use crate::support::{Finished, Provider, Reply, World, assert_has};

fn writing() -> Provider {
    let call = Reply::call("write_file", json!({"file_path": "new", "content": "hello"}));
    Provider::replying([call, Reply::text("done")])
}

#[track_caller]
fn run_after(setup: &str, world: &World, provider: &Provider) -> Finished {
    Finished::of(agent_after(setup, world, provider).arg("go"))
}

#[test]
fn the_work_is_done_with_no_home_yet_and_with_nobody_listening() {
    for setup in ["rmdir \"$HOME\"", "exec <&- >&- 2>&-"] {
        let world = World::new();
        run_after(setup, &world, &writing()).expect_code(0);
        assert_eq!(world.read("new"), "hello");
        let listed = Finished::of(world.bare_agent().args(["sessions", "list"])).expect_code(0);
        assert_eq!((listed.stdout.lines().count(), &*listed.stderr), (1, ""));
    }
}

#[test]
fn nothing_is_asked_of_the_model_where_nothing_could_be_kept() {
    for (setup, cause) in [
        ("touch \"$HOME/.openjiuwen\"", "cannot save the conversation in"),
        ("rmdir \"$PWD\"", "the working directory is gone"),
    ] {
        let provider = writing();
        assert_has(&run_after(setup, &World::new(), &provider).expect_code(1).stderr, cause);
        assert!(provider.requests().is_empty());
    }
}

#[test]
fn the_model_is_told_when_the_working_directory_is_deleted_under_it() {
    let world = World::new();
    let project = world.project.clone();
    let provider = Provider::answering(move |_| match fs::remove_dir(&project) {
        Ok(()) => Reply::call("list_files", json!({})),
        Err(_) => Reply::text("done"),
    });
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert_has(&provider.tool_results()[0], "has been deleted");
}

#[test]
fn a_conversation_outlives_the_deletion_of_the_folder_that_it_is_saved_in() {
    let world = World::new();
    let data = world.home.join(".openjiuwen");
    let write = |name| Reply::call("write_file", json!({"file_path": name, "content": "hello"}));
    let provider = Provider::answering(move |request| match request.contents("tool").len() {
        0 => write("first"),
        1 => {
            fs::remove_dir_all(&data).unwrap();
            write("second")
        }
        _ => Reply::text("both written"),
    });
    world.run(&provider, &["run", "write two files"]).expect_code(0);
    let later = Provider::replying([Reply::text("yes")]);
    world.run(&later, &["run", "--continue", "done?"]).expect_code(0);
    let sent = later.requests()[0].body.to_string();
    for part in ["write two files", "first", "second", "both written"] {
        assert_has(&sent, part);
    }
    assert_has(&world.run(&later, &["undo"]).expect_code(1).stderr, "no such changes are kept");
}

#[test]
fn a_limit_on_file_size_fails_the_write_and_not_the_agent() {
    let world = World::new();
    world.write("small", "a\n".repeat(10_000));
    let grow = json!({"file_path": "small", "old_string": "a", "new_string": "a".repeat(100),
        "replace_all": true});
    let provider = Provider::replying([
        Reply::call("read_file", json!({"file_path": "small", "limit": 1})),
        Reply::call("edit_file", grow),
        Reply::call("bash", json!({"command": "head -c 900000 /dev/zero > big; kill -l $?"})),
        Reply::text("done"),
    ]);
    run_after("ulimit -f 500", &world, &provider).expect_code(0);
    assert_has(&provider.tool_results()[1], "File too large");
    assert_has(&provider.tool_results()[2], "XFSZ");
    assert_eq!(world.read("small"), "a\n".repeat(10_000));
}

#[cfg(target_os = "linux")]
#[test]
fn output_to_a_full_disk_is_reported_once() {
    for format in ["text", "json", "stream-json"] {
        let (world, provider) = (World::new(), writing());
        let mut agent = agent_after("exec >/dev/full", &world, &provider);
        let run = Finished::of(agent.args(["-f", format, "go"])).expect_code(1);
        assert_eq!(run.stderr.matches("cannot write the output").count(), 1, "{}", run.stderr);
    }
}

/// macOS refuses such names.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_reached_as_it_was_shown() {
    use std::os::unix::ffi::OsStrExt;

    let world = World::new();
    let path = |name: &[u8]| world.project.join(std::ffi::OsStr::from_bytes(name));
    fs::create_dir(path(b"d\xff")).unwrap();
    for name in [&b"d\xff/caf\xe9"[..], b"twin\xfe", b"twin\xff"] {
        fs::write(path(name), "old\n").unwrap();
    }
    let shown = "d\u{fffd}/caf\u{fffd}";
    let results = world.results_of(&[
        ("glob", json!({"pattern": "caf*"})),
        ("read_file", json!({"file_path": shown})),
        ("edit_file", json!({"file_path": shown, "old_string": "old", "new_string": "edited"})),
        ("write_file", json!({"file_path": shown, "content": "written\n"})),
        ("write_file", json!({"file_path": "d\u{fffd}/new", "content": "new\n"})),
        ("read_file", json!({"file_path": "twin\u{fffd}"})),
    ]);
    assert_eq!(results[..2], [shown, "1\told\n"]);
    assert_has(&results[2], "Changed");
    assert_has(&results[5], "bytes that are not UTF-8");
    assert_eq!(fs::read(path(b"d\xff/caf\xe9")).unwrap(), b"written\n");
    assert_eq!(fs::read(path(b"d\xff/new")).unwrap(), b"new\n");
    assert_eq!(world.project.read_dir().unwrap().count(), 3);
}
