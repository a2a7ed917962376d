//! What snapshots leave out, and where they are kept.

use super::*;

const STORE: &str = "~/.openjiuwen/workspace/snapshots";

pub fn stored_bytes(world: &World) -> u64 {
    let store = world.path(STORE);
    let files = picture_of(&store).into_keys().map(|path| store.join(path).metadata().unwrap());
    files.filter(|file| file.is_file()).map(|file| file.len()).sum()
}

#[test]
fn small_ignored_files_are_covered_and_the_rest_is_named() {
    let world = project(
        r"printf '.env\nout/\n*.log\n' > .gitignore; echo KEY=1 > .env; mkdir out; echo 1 > out/a
        truncate -s 2M big.log; truncate -s 40M huge.bin",
    );
    let receipt = turn(&world, "rm .env big.log; echo 2 > out/a; mv huge.bin moved.bin");
    assert_has(&receipt["notes"].to_string(), "undo cannot restore big.log, huge.bin");
    let said = undo(&world);
    assert_eq!([world.read(".env"), world.read("out/a")], ["KEY=1\n", "2\n"]);
    assert!(world.path("moved.bin").exists());
    for part in ["left alone  big.log", "left alone  huge.bin", "not covered: out/"] {
        assert_has(&said, part);
    }
}

#[test]
fn the_file_tools_are_covered_in_ignored_folders() {
    let world = project("echo out > .gitignore; mkdir out; echo old > out/a");
    turn_with(&world, &[], [Reply::bash(NO_CHANGE), read("out/a"), edit("out/a", "old", "new")]);
    undo(&world);
    assert_eq!(world.read("out/a"), "old\n");
}

#[test]
fn a_home_folder_is_not_crawled() {
    let mut world = World::new();
    world.project = world.home.clone();
    world.write("private.txt", "not to be copied");
    let run = turn_with(&world, &[], [write("a", "1"), Reply::bash("touch b")]).json();
    assert_has(&run["warnings"].to_string(), "undo covers only the file tools' edits");
    assert_eq!(files_on(&run["receipt"]), ["added a"]);
    assert_lacks(&format!("{:?}", picture_of(&world.path(STORE))), "not to be copied");
    undo(&world);
    assert_eq!(shell(&world, "ls"), "b\nprivate.txt\n");
}

#[track_caller]
fn assert_not_copied(setup: &str, entries: usize) {
    let world = project(&format!("{setup}; echo 'not to be copied' > a"));
    for n in 0..entries {
        // Links are the cheapest entries to make, but one file can have only so many.
        let original = world.path(&format!("original{}", n / 20_000));
        if n % 20_000 == 0 {
            fs::write(original, "").unwrap();
        } else {
            fs::hard_link(original, world.path(&n.to_string())).unwrap();
        }
    }
    assert_has(&turn(&world, NO_CHANGE)["notes"].to_string(), "too many files");
    assert_lacks(&format!("{:?}", picture_of(&world.path(STORE))), "not to be copied");
}

#[test]
fn a_huge_tree_is_not_copied() {
    assert_not_copied(":", 100_001);
}

#[test]
#[ignore = "takes over 10 s in a debug build"]
fn nor_is_a_larger_one_in_a_repository() {
    assert_not_copied("git init -q", 500_001);
}

#[test]
fn folders_nested_past_the_limit_are_named_and_left() {
    let world = World::new();
    let [covered, beyond] = [100, 1500].map(|depth| "d/".repeat(depth));
    let receipt = turn(&world, &format!("mkdir -p {beyond}; touch {covered}a {beyond}b"));
    assert_eq!(files_on(&receipt), [format!("added {covered}a"), format!("added {covered}d/")]);
    assert_has(&undo(&world), &format!("left alone  {covered}d/ ("));
    assert_eq!(shell(&world, "find -type f -printf %f"), "b");
}

#[test]
fn snapshots_are_private_and_deduplicated() {
    let world = project("head -c 300000 /dev/urandom > a; cp a b; cp a c");
    turn(&world, "cp a d");
    assert!((300_000..400_000).contains(&stored_bytes(&world)));
    for (path, (mode, _)) in picture_of(&world.path(STORE)) {
        assert!(mode.ends_with("00"), "{path:?} has mode {mode}");
    }
}

#[test]
fn the_cap_drops_the_oldest_turns_first() {
    let world = project("echo 0 > a");
    world.settings(json!({"snapshotMegabytes": 1}));
    let mut pictures = Vec::new();
    for _ in 0..8 {
        pictures.push(picture(&world));
        turn(&world, "head -c 200000 /dev/urandom > a");
        assert!(stored_bytes(&world) <= 1 << 20);
    }
    while command(&world, &["undo"]).code == Some(0) {
        assert_eq!(Some(picture(&world)), pictures.pop());
    }
    assert!((3..=6).contains(&pictures.len()), "{} turns were dropped", pictures.len());
}

#[test]
fn a_tree_over_the_cap_is_copied_smallest_first() {
    let world =
        project("echo small > a; for n in 1 2 3; do head -c 500000 /dev/urandom > $n; done");
    world.settings(json!({"snapshotMegabytes": 1}));
    turn(&world, "rm a 1 2 3");
    assert!(stored_bytes(&world) <= 1 << 20);
    assert_eq!(undo(&world).matches("left alone").count(), 2);
    assert_eq!(world.read("a"), "small\n");
}

#[test]
fn a_workspace_inside_the_project_is_not_snapshotted() {
    let world = project("mkdir -p data/snapshots");
    let run = turn_with(&world, &["-w", "data"], [Reply::bash("touch a"), Reply::bash(NO_CHANGE)]);
    assert_eq!(files_on(&run.json()["receipt"]), ["added a"]);
}

#[test]
fn reading_in_a_folder_that_is_no_repository_copies_nothing() {
    let world = project("echo letter > a");
    let provider = Provider::answering(|request| {
        let_files_age();
        match request.contents("tool").len() {
            0 => read("a"),
            1 => Reply::bash("ls -l; grep -r letter . | head"),
            _ => Reply::text("done"),
        }
    });
    world.run(&provider, &["run", "go"]).expect_code(0);
    assert!(!world.path(STORE).exists());
}

#[test]
fn a_folder_that_was_made_unreadable_is_named() {
    let world = World::new();
    world.write("Cargo.toml", "");
    world.write("inner/file", "text");
    let provider = Provider::replying([Reply::bash("chmod 0 inner"), Reply::text("done")]);
    let receipt = &world.run(&provider, &["run", "-f", "json", "go"]).json()["receipt"];
    assert_has(&receipt["notes"].to_string(), "may miss changes inside inner/");
    world.run(&provider, &["undo"]).expect_code(0);
    assert_eq!(world.read("inner/file"), "text");
}
