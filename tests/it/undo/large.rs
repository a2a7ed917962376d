//! The ways in which a change can get past the watch that is kept on a large project.

use super::*;

fn large_project(script: &str) -> World {
    project(&format!("{MANY_FILES}; {script}"))
}

/// After `first`, the user saves `file` with `save`, and a command then overwrites it.
#[track_caller]
fn assert_save_is_kept(setup: &str, first: &str, save: &str, file: &str) {
    let world = large_project(setup);
    let overwrite = Reply::bash(&format!("echo agent > {file}"));
    let settle = ("", Reply::bash(NO_CHANGE));
    let steps =
        vec![("", Reply::bash(first)), settle, (save, overwrite), ("", Reply::text("done"))];
    turn_beside_user(&world, steps);
    undo(&world);
    assert_eq!(world.read(file), "user\n");
}

#[test]
fn a_folder_is_watched_wherever_it_came_from() {
    let (setup, save) = ("mkdir -p a/b c/b ../far/b; touch {a,c,../far}/b/f", "echo user > a/b/f");
    assert_save_is_kept(setup, NO_CHANGE, save, "a/b/f");
    assert_save_is_kept(setup, "rm -r a; mkdir -p a/b", save, "a/b/f");
    assert_save_is_kept(setup, "mv a t; mv c a; mv t c", save, "a/b/f");
    assert_save_is_kept(setup, "mv a ../old; mv ../far a", save, "a/b/f");
    assert_save_is_kept(setup, NO_CHANGE, "echo user > ../far/b/f; rm -r a; mv ../far a", "a/b/f");
}

#[test]
fn a_project_that_grows_large_during_a_turn_is_watched_from_then_on() {
    let world = project("mkdir d; echo 0 > d/a");
    let steps = vec![
        ("", Reply::bash(MANY_FILES)),
        ("", Reply::bash(NO_CHANGE)),
        ("echo user > d/a", Reply::bash("rm d/a")),
        ("", Reply::text("done")),
    ];
    turn_beside_user(&world, steps);
    undo(&world);
    assert_eq!(shell(&world, "ls; cat d/a"), "d\nuser\n");
}

#[test]
fn a_save_through_a_hard_link_or_a_memory_map_is_seen() {
    assert_save_is_kept(
        "mkdir d; touch d/f; ln d/f ../link",
        NO_CHANGE,
        "echo user > ../link",
        "d/f",
    );
    let write = "f = open('d/f', 'r+b'); mmap.mmap(f.fileno(), 0)[:4] = b'user'";
    let save = format!(r#"python3 -c "import mmap; {write}""#);
    assert_save_is_kept("mkdir d; echo none > d/f", NO_CHANGE, &save, "d/f");
}

#[test]
fn a_save_is_seen_after_more_changes_than_the_kernel_queues() {
    let flood = "import os\nfor n in range(70000): os.utime(f'many/{n % 2 + 1}')";
    let save = format!("python3 -c \"{flood}\"; echo user > d/f");
    assert_save_is_kept("mkdir d; touch d/f", NO_CHANGE, &save, "d/f");
}

#[test]
fn a_write_through_a_new_hard_link_is_dated_when_it_is_found() {
    let world = large_project("mkdir d e; echo 0 | tee d/agents e/agents d/users");
    let write = |file: &str| format!("ln {file} ../link; echo 1 > ../link; rm ../link");
    let users = format!("sleep 0.1; {}; touch e/new; sleep 0.1", write("d/users"));
    let steps = vec![
        ("", Reply::bash(NO_CHANGE)),
        ("", Reply::bash(&["d/agents", "e/agents"].map(write).join(";"))),
        (&*users, Reply::bash(NO_CHANGE)),
        ("", Reply::text("done")),
    ];
    let receipt = turn_beside_user(&world, steps);
    assert_eq!(files_on(&receipt), ["changed d/agents", "changed e/agents"]);
    undo(&world);
    assert_eq!(shell(&world, "cat d/agents e/agents d/users"), "0\n0\n1\n");
}

#[test]
fn ignore_rules_above_a_changed_folder_count() {
    let world = large_project("mkdir -p a/b/c; echo out > a/.gitignore");
    let commands = [NO_CHANGE, "mkdir a/b/c/out; touch a/b/c/out/f a/b/c/g"].map(Reply::bash);
    let receipt = turn_with(&world, &[], commands).json()["receipt"].take();
    assert_eq!(files_on(&receipt), ["added a/b/c/g", "added a/b/c/out/"]);
}

#[test]
fn a_killed_turn_still_tells_the_users_changes_from_its_own() {
    let world = large_project("mkdir d; echo 0 | tee d/saved d/deleted d/agents");
    let folder = world.path("d");
    let provider = Provider::answering(move |request| match request.contents("tool").len() {
        0 => Reply::bash("rm d/agents"),
        1 => {
            fs::write(folder.join("saved"), "user\n").unwrap();
            Reply::bash("echo agent > d/saved")
        }
        _ => Reply::stalling_after("Next"),
    });
    let running = Running::of(world.agent(&provider).args(["run", "--mode", "full", "go"]));
    wait_until("both commands have run", || provider.requests().len() == 3);
    fs::remove_file(world.path("d/deleted")).unwrap();
    running.signal("KILL");
    running.finish();
    undo(&world);
    assert_eq!(shell(&world, "grep -r . d | sort"), "d/agents:0\nd/saved:user\n");
}
