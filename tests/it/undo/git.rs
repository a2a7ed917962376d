//! Borrowing from a repository without trusting or touching it.

use super::limits::stored_bytes;
use super::*;

/// More than the cap below has room for, so that the project is borrowed.
const BULK: &str = "for n in 1 2 3; do head -c 300000 /dev/zero | tr '\\0' $n > bulk$n; done";

fn repository(setup: &str) -> World {
    let world = project(&format!("git init -q; {BULK}; {setup}; git add -f .; git commit -qm one"));
    world.settings(json!({"snapshotMegabytes": 1}));
    let_files_age();
    world
}

#[test]
fn a_large_tree_is_borrowed_and_the_repository_is_not_touched() {
    let world = repository("echo kept > a; mkdir out; echo tracked > out/t; echo out > .gitignore");
    shell(&world, "echo uncommitted >> a; echo untracked > b");
    let repository = picture_of(&world.path(".git"));
    turn(&world, NO_CHANGE);
    assert!(stored_bytes(&world) < 100_000);
    assert_reversible(&world, "rm -r a b bulk1 out");
    assert_eq!(picture_of(&world.path(".git")), repository);
}

#[test]
fn line_ending_and_filter_settings_never_give_wrong_bytes() {
    let world = repository(
        r"git config core.autocrlf true; git config filter.rot.clean 'tr a-z n-za-m'
        echo '*.rot filter=rot' > .gitattributes; echo secret > same-size.rot
        printf 'a\r\nb\r\n' > crlf.txt; printf 'a\nb\n' > lf.txt",
    );
    assert_reversible(&world, "rm same-size.rot crlf.txt lf.txt");
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let world = repository("echo a > a; echo '* filter=spy' > .gitattributes");
    shell(
        &world,
        r#"spy=$HOME/spy; printf '#!/bin/sh\ntouch "$0.ran"\n' > "$spy"; chmod +x "$spy"
        for key in core.fsmonitor core.pager filter.spy.clean filter.spy.smudge; do
            git config $key "$spy"; done; cp "$spy" .git/hooks/post-index-change"#,
    );
    assert_reversible(&world, "rm a");
    assert_eq!(shell(&world, "find .. -name '*.ran'"), "");
}

#[test]
fn what_git_prunes_is_copied_in_time() {
    let world = repository("echo one | tee a; echo two > b");
    turn(&world, "rm a");
    shell(&world, "rm -rf .git; git init -q");
    undo(&world);
    assert_eq!(world.read("a"), "one\n");
    assert_reversible(&world, "rm b");
}

#[test]
fn a_borrowed_file_lost_with_the_repository_is_named_and_left() {
    let world = repository("echo one > a");
    let receipt = turn(&world, "rm -rf .git; echo two > a");
    assert_has(&receipt["notes"].to_string(), "undo cannot restore .git/, a");
    assert_has(&command(&world, &["undo"]).expect_code(1).stdout, "a (its snapshot is gone)");
    assert_eq!(world.read("a"), "two\n");
}

#[test]
fn a_small_project_outlives_its_repository() {
    let world = project("git init -q; echo one > a; git add a; git commit -qm one");
    turn(&world, "rm -rf .git a");
    assert_has(&undo(&world), "left alone  .git/");
    assert_eq!(world.read("a"), "one\n");
}

#[test]
fn a_repository_that_ignores_the_whole_project_has_no_say() {
    let mut world =
        project("git init -q; echo '*' > .gitignore; mkdir -p app/src; touch app/go.mod");
    world.project.push("app");
    assert_reversible(&world, "touch src/new");
}
