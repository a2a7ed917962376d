//! `/undo`, `/redo`, `/diff` and `/rewind`, and what the model is told.

use super::*;

/// Three turns of one conversation, each of which adds its number to `a`.
fn three_turns() -> World {
    let world = project("echo 0 > a");
    for n in 1..=3 {
        let provider =
            Provider::replying([Reply::bash(&format!("echo {n} >> a")), Reply::text("ok")]);
        let prompt = format!("request {n}");
        let arguments = ["run", "--mode", "full", &prompt, "-c"];
        world.run(&provider, &arguments[..if n == 1 { 4 } else { 5 }]).expect_code(0);
    }
    world
}

fn action(world: &World, typed: &str) -> Finished {
    world.run(&Provider::replying([]), &["run", "-c", typed])
}

/// What the model has from the user at the next turn.
fn heard(world: &World) -> String {
    let provider = Provider::replying([Reply::text("ok")]);
    world.run(&provider, &["run", "-c", "next"]).expect_code(0);
    provider.last_request().contents("user").join("\n")
}

#[test]
fn the_model_is_told_once_of_each_undo_and_redo() {
    let world = three_turns();
    assert_has(&action(&world, "/undo").expect_code(0).stdout, "Undid turn 3: request 3");
    undo(&world);
    assert_has(&action(&world, "/redo").expect_code(0).stdout, "Redid turn 2");
    assert_eq!(world.read("a"), "0\n1\n2\n");
    heard(&world);
    let heard = heard(&world);
    for news in ["Undid turn 3: request 3\n  restored    a", "Undid turn 2", "Redid turn 2"] {
        assert_eq!(heard.matches(news).count(), 1, "{heard}");
    }
}

#[test]
fn an_open_conversation_is_told_of_an_undo_in_another_process() {
    let world = three_turns();
    let (undoing, replies) = (world.bare_agent(), [read("a"), Reply::text("ok")].into_iter());
    let state = std::sync::Mutex::new((Some(undoing), replies));
    let provider = Provider::answering(move |_| {
        let (undoing, replies) = &mut *state.lock().unwrap();
        undoing.take().map(|mut agent| Finished::of(agent.arg("undo")).expect_code(0));
        replies.next().unwrap()
    });
    world.run(&provider, &["run", "-c", "look"]).expect_code(0);
    assert_has(&provider.last_request().contents("user").pop().unwrap(), "Undid turn 3");
}

#[test]
fn slash_undo_keeps_to_its_own_conversation() {
    let world = three_turns();
    turn_with(&world, &[], []);
    assert_has(&action(&world, "/undo").expect_code(0).stdout, "no such changes to undo");
    assert_eq!(world.read("a"), "0\n1\n2\n3\n");
}

#[test]
fn rewind_restores_the_files_the_conversation_or_both() {
    for (scope, content, remembers) in [
        ("both", "0\n1\n", false),
        ("files", "0\n1\n", true),
        ("conversation", "0\n1\n2\n3\n", false),
    ] {
        let world = three_turns();
        action(&world, &format!("/rewind 2 {scope}")).expect_code(0);
        assert_eq!(world.read("a"), content);
        let provider = Provider::replying([Reply::text("ok")]);
        world.run(&provider, &["run", "-c", "next"]).expect_code(0);
        let request = provider.last_request().raw;
        assert_has(&request, "request 1");
        assert_eq!(
            request.contains("request 2") || request.contains("echo 3"),
            remembers,
            "{scope}"
        );
    }
}

#[test]
fn one_redo_reverses_a_whole_rewind() {
    let world = three_turns();
    action(&world, "/rewind 1 files").expect_code(0);
    assert_eq!(world.read("a"), "0\n");
    redo(&world);
    assert_eq!(world.read("a"), "0\n1\n2\n3\n");
}

#[test]
fn bad_arguments_change_nothing() {
    let world = three_turns();
    for (typed, cause) in [
        ("/rewind 9 both", "no turn \"9\""),
        ("/rewind 2 everything", "use files, conversation or both"),
        ("/rewind", "as in /rewind 3 both"),
        ("/undo please", "give a turn's number"),
    ] {
        assert_has(&action(&world, typed).expect_code(1).stderr, cause);
    }
    assert_eq!(world.read("a"), "0\n1\n2\n3\n");
}

#[test]
fn diff_shows_a_turn_or_the_conversation() {
    let world = three_turns();
    let diff = |arguments| command(&world, arguments).expect_code(0).stdout;
    let header = "diff --git a/a b/a\n--- a/a\n+++ b/a\n";
    assert_eq!(diff(&["diff"]), format!("{header}@@ -1,3 +1,4 @@\n 0\n 1\n 2\n+3\n"));
    assert_eq!(diff(&["diff", "1"]), format!("{header}@@ -1 +1,2 @@\n 0\n+1\n"));
    assert_eq!(diff(&["diff", "all"]), format!("{header}@@ -1 +1,4 @@\n 0\n+1\n+2\n+3\n"));
    assert_has(&action(&world, "/diff 1").expect_code(0).stdout, &format!("```diff\n{header}"));
}

#[test]
fn a_diff_of_text_is_a_patch_that_git_applies() {
    let world = project(r"printf 'a\r\nb\r\n' > crlf; echo 1 | tee gone run; printf end > '中 文'");
    turn(
        &world,
        "sed -i s/a/c/ crlf; rm gone; chmod +x run; mkdir d; echo > d/new; echo >> 中*; : > e",
    );
    let (after, patch) = (picture(&world), command(&world, &["diff"]).stdout);
    undo(&world);
    world.write("~/patch", patch);
    shell(&world, "git apply ~/patch");
    assert_eq!(picture(&world), after);
}

#[test]
fn a_diff_applies_to_a_file_with_a_lone_carriage_return() {
    let world = project(r"git init -q; printf 'a\rb\nc\n' > file");
    turn(&world, r"printf 'a\rb\nd\n' > file");
    world.write("~/patch", command(&world, &["diff"]).expect_code(0).stdout);
    shell(&world, "git apply -R ~/patch");
    assert_eq!(world.read("file"), "a\rb\nc\n");
}
