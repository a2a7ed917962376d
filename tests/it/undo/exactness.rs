//! Undo puts back bytes, modes, links and folders, whatever changed them.

use super::*;

const FILES: &str = r"mkdir -p src/deep empty; printf 'a\r\nb\r\n' > crlf.txt; printf '\0\1\377' > bin
    echo one > src/a.txt; echo two > src/deep/b.txt; echo run > run.sh; chmod 750 run.sh
    chmod 700 src/deep; ln -s src/a.txt link; ln -s nowhere dangling; ln -s src folder-link
    echo 中文 > '笔记 一.md'";

#[test]
fn whatever_a_command_did_is_reversible() {
    for script in [
        "sed -i s/one/1/ src/a.txt; echo new > src/new.txt",
        "rm -r ./*",
        "chmod 644 run.sh; chmod 755 src/deep",
        "ln -sfn crlf.txt link; rm dangling; ln -s /etc outside",
        "rm -r src; echo file > src; rm bin; mkdir bin; echo in > bin/in",
        "rm link; echo plain > link; rm run.sh; ln -s bin run.sh",
        "mv src lib; mv crlf.txt lib/deep/moved.txt; echo more >> lib/a.txt",
        "mkdir -p new/empty/nested; rmdir empty; : > bin",
        "echo x > $'line\\nbreak'; echo y > $'not\\xffutf8'; mv 笔记* 新.md",
        "echo more >> src/a.txt; touch src/deep/new; chmod -R a-w src",
    ] {
        assert_reversible(&project(FILES), script);
    }
}

#[test]
fn a_change_that_keeps_size_and_mtime_is_seen() {
    let script = "cp -p a ../ref; printf bbb 1<> a; touch -r ../ref a";
    let world = project("printf aaa > a");
    assert_reversible(&world, script);
    let_files_age();
    assert_reversible(&world, script);
}

#[test]
fn the_file_tools_edits_and_their_new_folders_are_undone() {
    let world = project("echo old > a.txt; ln -s a.txt link");
    let before = picture(&world);
    let replies = [read("link"), edit("link", "old", "new"), write("x/y/z.txt", "z\n")];
    let receipt = turn_with(&world, &[], replies).json()["receipt"].take();
    assert_eq!(files_on(&receipt), ["changed a.txt", "added x/y/z.txt"]);
    let said = undo(&world);
    assert_eq!(picture(&world), before);
    assert_has(&said, "restored    a.txt");
    assert_has(&said, "removed     x/y/z.txt");
}

#[test]
fn edits_and_commands_on_one_file_are_one_change() {
    let world = project("echo 1 > a");
    let (first, last) = (Reply::bash("echo 2 >> a"), Reply::bash("echo 4 >> a"));
    turn_with(&world, &[], [first, read("a"), edit("a", "2", "3"), last]);
    assert_eq!(world.read("a"), "1\n3\n4\n");
    undo(&world);
    assert_eq!(world.read("a"), "1\n");
}

#[test]
fn each_undo_goes_one_turn_further_back() {
    let world = project("echo 0 > a");
    for n in 1..=3 {
        turn(&world, &format!("echo {n} > a"));
    }
    turn(&world, "cat a");
    for expected in ["2\n", "1\n", "0\n"] {
        undo(&world);
        assert_eq!(world.read("a"), expected);
    }
    assert_has(&command(&world, &["undo"]).expect_code(1).stderr, "nothing to undo");
    for expected in ["1\n", "2\n", "3\n"] {
        redo(&world);
        assert_eq!(world.read("a"), expected);
    }
    assert_has(&command(&world, &["redo"]).expect_code(1).stderr, "nothing to redo");
}

#[test]
fn a_new_ignore_rule_makes_no_file_appear_or_vanish() {
    let world = project("mkdir out src; echo o > out/o; echo s > src/s; echo out/ > .gitignore");
    assert_reversible(&world, "echo src/ > .gitignore; echo changed > src/s");
    assert_eq!(files_on(&turn(&world, "rm .gitignore")), ["deleted .gitignore"]);
}

#[test]
fn restoring_does_not_follow_a_link_out_of_the_project() {
    let world = project("mkdir d ../outside; echo mine > d/old; echo theirs > ../outside/new");
    turn(&world, "rm d/old; echo theirs > d/new; touch top");
    shell(&world, "rm -r d; ln -s ../outside d");
    let outside = picture_of(&world.root.join("outside"));
    assert_has(&undo(&world), "d/old (its folder is now a symlink)");
    assert_eq!(picture_of(&world.root.join("outside")), outside);
}

#[test]
fn what_hooks_do_belongs_to_the_turn() {
    let world = project("echo old | tee a b");
    let hook = |command| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"PostToolUse": hook("sed -i s/new/NEW/ a"), "Stop": hook("echo stop > b")});
    world.settings(json!({"hooks": hooks}));
    turn_with(&world, &[], [read("a"), edit("a", "old", "new")]);
    assert_eq!([world.read("a"), world.read("b")], ["NEW\n", "stop\n"]);
    undo(&world);
    assert_eq!([world.read("a"), world.read("b")], ["old\n", "old\n"]);
}

#[test]
fn what_subagents_do_at_once_belongs_to_the_turn() {
    let world = project("echo old | tee one two");
    let before = picture(&world);
    let provider = Provider::answering(|request| {
        let task =
            |name| ("task", json!({"subagent_type": "code_agent", "task_description": name}));
        match (request.contents("user")[0].as_str(), request.contents("tool").len()) {
            ("go", 0) => Reply::calls(&[task("one"), task("two")]),
            (name, 0) => Reply::bash(&format!("rm {name}")),
            (name, 1) => write(&format!("new/{name}"), "new"),
            _ => Reply::text("done"),
        }
    });
    let run = world.run(&provider, &["run", "--mode", "full", "-f", "json", "go"]).expect_code(0);
    let files = files_on(&run.json()["receipt"]);
    assert_eq!(files, ["added new/one", "added new/two", "deleted one", "deleted two"]);
    undo(&world);
    assert_eq!(picture(&world), before);
}

#[test]
fn both_parts_of_a_suspended_turn_are_undone_together() {
    let world = project("echo old > a");
    let question = json!({"questions": [{"question": "Go on?"}]});
    let replies = [write("b", "1"), Reply::call("ask_user", question), Reply::bash("rm a")];
    let provider = Provider::replying(replies.into_iter().chain([Reply::text("done")]));
    let run = world.run(&provider, &["run", "--on-ask", "suspend", "-f", "json", "go"]);
    let id = run.expect_code(4).json()["session_id"].take();
    world.run(&provider, &["resume", id.as_str().unwrap(), "--answer", "yes"]).expect_code(0);
    assert_eq!(shell(&world, "ls"), "b\n");
    undo(&world);
    assert_eq!(shell(&world, "ls"), "a\n");
}

#[test]
fn a_turn_that_moved_the_projects_root_is_found() {
    let mut world = project("touch go.mod; mkdir web");
    world.project.push("web");
    assert_reversible(&world, "echo {} > package.json");
}

#[test]
fn a_conversation_that_moved_the_projects_root_goes_on_and_is_rewound_whole() {
    let mut world = project("touch go.mod; mkdir web");
    world.project.push("web");
    turn(&world, "echo {} > package.json; touch first");
    turn_with(&world, &["-c"], [Reply::bash("touch second")]);
    assert_has(&command(&world, &["diff", "-c", "all"]).expect_code(0).stdout, "web/first");
    world.run(&Provider::replying([]), &["run", "-c", "/rewind 1 both"]).expect_code(0);
    assert_eq!(picture(&world), Picture::new());
}

#[test]
fn a_repository_inside_the_project_is_a_project_of_its_own() {
    let mut world = project("touch go.mod; git init -q inner");
    let_files_age();
    let feature = world.path("feature");
    turn(&world, "touch feature");
    world.project.push("inner");
    assert_has(&command(&world, &["undo"]).expect_code(1).stderr, "nothing to undo");
    let resumed = world.run(&Provider::replying([]), &["run", "-c", "go"]).expect_code(1);
    assert_has(&resumed.stderr, "no earlier conversation");
    assert!(feature.exists());
}

#[test]
fn ignore_rules_stop_at_a_repository_inside() {
    let world =
        project("echo lib/ > .gitignore; git init -q inner; mkdir inner/lib; touch inner/lib/x");
    assert_reversible(&world, "echo changed > inner/lib/x");
}

#[test]
fn the_mode_of_the_projects_own_folder_is_restored() {
    let world = project("chmod 750 .");
    turn(&world, "chmod 700 .");
    undo(&world);
    assert_eq!(world.project.metadata().unwrap().mode() & 0o777, 0o750);
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_and_its_undo_keep_extended_attributes() {
    let world =
        project(r#"echo 1 > a; python3 -c 'import os; os.setxattr("a", "user.tag", b"red")'"#);
    let tag = || shell(&world, r#"python3 -c 'import os; print(os.getxattr("a", "user.tag"))'"#);
    turn_with(&world, &[], [read("a"), edit("a", "1", "2")]);
    assert_eq!((world.read("a").as_str(), tag().as_str()), ("2\n", "b'red'\n"));
    undo(&world);
    assert_eq!((world.read("a").as_str(), tag().as_str()), ("1\n", "b'red'\n"));
}
