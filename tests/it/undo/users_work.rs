//! What the user did, during a turn or after it, is never lost.

use super::*;

#[test]
fn a_later_change_is_merged_and_the_merge_can_be_redone() {
    let world = project(r"printf '1\r\n2\r\n3\r\n4\r\n\326\320\r\n' > a");
    turn(&world, "sed -i s/1/one/ a");
    shell(&world, "sed -i s/4/four/ a; chmod 600 a");
    let later = picture(&world);
    assert_has(&undo(&world), "merged      a");
    assert_eq!(fs::read(world.path("a")).unwrap(), b"1\r\n2\r\n3\r\nfour\r\n\xd6\xd0\r\n");
    redo(&world);
    assert_eq!(picture(&world), later);
}

#[test]
fn what_cannot_be_merged_is_left_alone_and_named() {
    let world =
        project(r"echo 1 > same-line; echo old > deleted; echo 1 > gone; printf '\0a' > bin");
    turn(
        &world,
        r"echo 2 | tee same-line gone made; rm deleted; mkdir d; touch d/a; printf '\0b' > bin",
    );
    shell(&world, "echo mine | tee -a made deleted d/mine bin; echo 3 > same-line; rm gone");
    let mut expected = picture(&world);
    let said = undo(&world);
    expected.remove(Path::new("d/a"));
    assert_eq!(picture(&world), expected);
    for name in ["same-line", "deleted", "gone", "made", "d/", "bin"] {
        assert_has(&said, &format!("left alone  {name} ("));
    }
}

#[test]
fn an_undo_that_could_do_nothing_fails_and_can_be_tried_again() {
    let world = project("echo 1 > a");
    turn(&world, "echo 2 > a");
    world.write("a", "3\n");
    assert_has(&command(&world, &["undo"]).expect_code(1).stdout, "left alone  a");
    world.write("a", "2\n");
    command(&world, &["undo", "1"]).expect_code(0);
    assert_eq!(world.read("a"), "1\n");
}

#[test]
fn a_save_between_tools_is_the_users() {
    for more in [":", MANY_FILES] {
        let world = project(&format!("echo 0 | tee early middle late both agents; {more}"));
        let receipt = turn_beside_user(
            &world,
            vec![
                ("echo user > early", Reply::bash("echo agent | tee agents both")),
                ("echo user | tee middle new", Reply::bash(NO_CHANGE)),
                ("echo user | tee late both", Reply::text("done")),
            ],
        );
        assert_eq!(files_on(&receipt), ["changed agents"]);
        undo(&world);
        assert_eq!(world.read("agents"), "0\n");
        for name in ["early", "middle", "new", "late", "both"] {
            assert_eq!(world.read(name), "user\n", "{name}");
        }
    }
}

#[test]
fn a_save_that_the_agent_then_changes_is_what_undo_goes_back_to() {
    for more in [":", MANY_FILES] {
        let world = project(&format!("mkdir d; echo 0 | tee first d/by-shell by-tool; {more}"));
        let steps = vec![
            ("sleep 0.1; echo user > first", Reply::bash("echo agent > first")),
            ("echo user | tee d/by-shell d/new", Reply::bash("rm d/by-shell; echo agent >> d/new")),
            ("echo user > by-tool", read("by-tool")),
            ("", edit("by-tool", "user", "agent")),
            ("", Reply::text("done")),
        ];
        // The second turn's first scan is taken while the model thinks.
        turn(&world, NO_CHANGE);
        let files = files_on(&turn_beside_user(&world, steps));
        assert_eq!(
            files,
            ["changed by-tool", "deleted d/by-shell", "changed d/new", "changed first"]
        );
        undo(&world);
        for name in ["first", "d/by-shell", "d/new", "by-tool"] {
            assert_eq!(world.read(name), "user\n", "{name}");
        }
    }
}

#[test]
fn what_the_user_deletes_after_a_command_stays_deleted() {
    for more in [":", MANY_FILES] {
        let world = project(&format!("mkdir -p d/e; touch d/agents d/e/f d/middle d/late; {more}"));
        let steps = vec![
            ("", Reply::bash("rm d/agents")),
            ("rm -r d/middle d/e", Reply::bash(NO_CHANGE)),
            ("rm d/late", Reply::text("done")),
        ];
        assert_eq!(files_on(&turn_beside_user(&world, steps)), ["deleted d/agents"]);
        undo(&world);
        assert_eq!(shell(&world, "ls d"), "agents\n");
    }
}

#[test]
fn a_save_while_a_command_only_reads_is_the_users() {
    let world = project("mkfifo ../pipe; echo 0 > a");
    let save = "(exec 3> ../pipe; echo user > a) &";
    let steps = vec![(save, Reply::bash("cat ../pipe")), ("", Reply::text("done"))];
    let receipt = turn_beside_user(&world, steps);
    assert_eq!(world.read("a"), "user\n");
    assert_eq!(receipt["files"], json!([]));
}

#[test]
fn a_save_beside_a_deletion_does_not_hide_it() {
    let world = project(&format!("mkdir d; echo work | tee d/a d/b; {MANY_FILES}"));
    let steps = vec![("", Reply::bash("rm d/a; mv d/b d/c")), ("touch d/new", Reply::text("done"))];
    turn_beside_user(&world, steps);
    undo(&world);
    assert_eq!(shell(&world, "ls d"), "a\nb\nnew\n");
}

#[test]
fn a_file_moved_in_from_beyond_the_snapshot_is_not_deleted() {
    let world = project("mkdir out; echo out > .gitignore; echo only | tee ../far out/near");
    let_files_age();
    turn(&world, "mv ../far out/near .; touch made");
    assert_has(&undo(&world), "far (it was moved here from outside the snapshot)");
    assert_eq!(shell(&world, "ls"), "far\nnear\nout\n");
}

#[test]
fn a_file_that_a_tool_wrote_before_the_first_scan_is_not_taken_for_one_moved_in() {
    let world = project("mkdir out; echo out > .gitignore");
    let before = picture(&world);
    let append = Reply::bash("echo 2 >> out/a");
    let steps = vec![("", write("out/a", "1")), ("sleep 0.1", append), ("", Reply::text("done"))];
    turn_beside_user(&world, steps);
    let said = undo(&world);
    assert_eq!(picture(&world), before, "{said}");
}

#[test]
fn a_background_job_counts_as_the_agent() {
    let world = World::new();
    let job = "until [ -e ../go ]; do sleep 0.01; done; touch by-job ../done; sleep 60";
    let start = Reply::call("bash", json!({"command": job, "run_in_background": true}));
    let wait = "touch ../go; until [ -e ../done ]; do sleep 0.01; done";
    let receipt = turn_beside_user(&world, vec![("", start), (wait, Reply::text("done"))]);
    assert_eq!(files_on(&receipt), ["added by-job"]);
    assert_eq!(receipt["jobs"], json!([job]));
}

#[test]
fn trying_a_failed_undo_or_redo_again_stays_with_the_same_turn() {
    let world = project("echo 1 > a");
    turn(&world, "touch good");
    turn(&world, "echo 2 > a");
    for (action, from, to) in [("undo", "2\n", "1\n"), ("redo", "1\n", "2\n")] {
        world.write("a", "mine\n");
        assert_has(&command(&world, &[action]).expect_code(1).stdout, "Could not");
        world.write("a", from);
        command(&world, &[action]).expect_code(0);
        assert_eq!((world.read("a").as_str(), world.path("good").exists()), (to, true));
    }
}

#[test]
fn undoing_again_finishes_the_rest_and_merges_nothing_twice() {
    for again in ["1", "all"] {
        let world = project(r"printf 'a\nb\nc\nd\n\ne\n}\n}\n' > braces; echo 1 > stuck");
        turn(&world, "echo } >> braces; echo 2 > stuck");
        shell(&world, "sed -i /^c/d braces; echo mine > stuck");
        assert_has(&undo(&world), "`undo 1` tries the rest again");
        world.write("stuck", "2\n");
        command(&world, &["undo", again]).expect_code(0);
        let braces = || world.read("braces").matches('}').count();
        assert_eq!((braces(), world.read("stuck").as_str()), (2, "1\n"));
        redo(&world);
        assert_eq!((braces(), world.read("stuck").as_str()), (3, "2\n"));
    }
}

#[test]
fn a_database_that_is_open_is_left_alone() {
    let world = project("echo 1 > a");
    let connect = || rusqlite::Connection::open(world.path("dev.db")).unwrap();
    connect().execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE old(n)").unwrap();
    let migrate = "import sqlite3; c = sqlite3.connect('dev.db'); c.execute('CREATE TABLE new(n)'); c.close()";
    turn(&world, &format!("echo 2 > a; python3 -c \"{migrate}\""));
    let app = connect();
    app.execute_batch("INSERT INTO new VALUES (zeroblob(9000))").unwrap();
    assert_has(&undo(&world), "left alone  dev.db (a program may have this database open)");
    drop(app);
    let rows = connect().query_row("SELECT count(*) FROM new", [], |row| row.get::<_, i64>(0));
    assert_eq!((rows.unwrap(), world.read("a").as_str()), (1, "1\n"));
}

#[test]
fn what_may_be_the_last_copy_of_a_lost_file_stays() {
    for (script, copy) in [
        ("gzip big.csv", "big.csv.gz"),
        ("tr , ' ' < big.csv > big.txt; rm big.csv", "big.txt"),
        (r"printf '\0\1' > small.bin; rm big.csv", "small.bin"),
        ("tar czf backup.tgz data; rm -r data", "backup.tgz"),
    ] {
        let ignored = r"printf '*.csv\ndata/\n' > .gitignore; mkdir data; echo 1 > data/only";
        let world = project(&format!("{ignored}; seq 400000 > big.csv"));
        turn(&world, &format!("{script}; echo notes > notes.md"));
        assert_has(&undo(&world), &format!("left alone  {copy} (it may be all that is left of"));
        assert!(world.path(copy).exists() && !world.path("notes.md").exists());
    }
}

#[test]
fn a_turn_that_can_never_be_undone_is_not_in_the_way() {
    for script in ["rm -r dist", "mv dist out"] {
        let world = project("echo dist/ > .gitignore; mkdir dist; touch dist/x");
        turn(&world, "touch first");
        turn(&world, script);
        assert_lacks(&command(&world, &["undo"]).expect_code(1).stdout, "tries the rest again");
        assert_has(&undo(&world), "removed     first");
    }
}

#[test]
fn removing_files_beside_a_lost_folder_points_to_redo() {
    let world = project("echo data/ > .gitignore; mkdir data; echo 1 > data/only");
    turn(&world, "cp -r data out; rm -r data");
    assert_has(&undo(&world), "if that removed a copy of data/, `redo` brings it back");
    redo(&world);
    assert_eq!(world.read("out/only"), "1\n");
}

#[test]
fn the_hint_to_try_again_keeps_to_its_conversation() {
    let world = project("echo old > b");
    turn(&world, "echo new > b; touch c");
    turn(&world, "touch d");
    world.write("b", "mine\n");
    undo(&world);
    let told = undo(&world);
    world.write("b", "new\n");
    let hint = Vec::from_iter(told.split('`').nth(1).unwrap().split(' '));
    assert_has(&command(&world, &hint).expect_code(0).stdout, "restored    b");
    redo(&world);
    world.write("b", "mine again\n");
    assert_has(&command(&world, &hint).stdout, &hint.join(" "));
}
