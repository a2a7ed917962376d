use serde_json::json;

use super::screen::{ESC, Screen, echoing, last_message};
use crate::support::{Provider, Reply, World, assert_has, assert_lacks};

fn id_after(mark: &str, screen: &Screen) -> String {
    screen.wait_for(mark);
    screen.history().rsplit_once(mark).unwrap().1.split_whitespace().next().unwrap().into()
}

#[test]
fn help_lists_every_command_and_the_menu_completes_them() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("/help", "Ctrl+D");
    let names = "help exit quit status cost context compact sessions resume fork models model \
                 thinking tools mode permissions init copy export clear output";
    for name in names.split(' ') {
        assert_has(&screen.history(), &format!("\n/{name} "));
    }
    screen.type_in("/sta");
    screen.wait_for("› /status");
    screen.press("\t");
    screen.wait("the completion", |screen| screen.before_caret() == "❯ /status ");
    screen.enter();
    screen.wait_for("Conversation");
    // Its menu also offers /model and /models.
    screen.exchange("/mode", "Never asks");
    assert!(provider.requests().is_empty());
}

#[test]
fn a_slip_gets_a_suggestion_and_a_path_is_a_message() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("/stauts", "Did you mean /status?");
    screen.exchange("/usr/bin/x crashes", "reply 1");
    screen.exchange("/usr is full", "reply 2");
    assert_eq!(provider.last_request().contents("user"), ["/usr/bin/x crashes", "/usr is full"]);
}

#[test]
fn a_shell_command_has_the_real_terminal_and_the_model_hears_nothing() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.send("! test -t 0 && echo name$? && read -r name && printf \"hello $name\"");
    screen.wait_for("name0");
    screen.press("you\r");
    screen.wait_for("hello you");
    screen.wait_until_idle();
    screen.send("! echo nap$?; sleep 600");
    screen.wait_for("nap0");
    screen.press("\x03");
    screen.wait_for("SIGINT");
    screen.exchange("hi", "reply 1");
    assert_has(&screen.history(), "hello you");
    assert_lacks(&provider.last_request().raw, "hello");
}

#[test]
fn clear_starts_afresh_keeps_the_model_and_mode_and_names_the_way_back() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("old topic", "reply 1");
    screen.exchange("/model other-model", "· other-model ·");
    screen.exchange("/mode auto", " auto · ");
    screen.send("/clear");
    let old = id_after("conversation. /resume ", &screen);
    assert_lacks(&screen.visible(), "old topic");
    screen.wait_for(" auto · ");
    screen.send("new topic");
    screen.wait("the reply", |screen| screen.visible().contains("reply 1"));
    screen.wait_until_idle();
    assert_eq!(provider.last_request().body["model"], "other-model");

    screen.exchange("/resume nothing", "no conversation has an id");
    screen.exchange(&format!("/resume {old}"), "Resumed");
    screen.exchange("again", "reply 2");
    assert_has(&provider.last_request().contents("user")[0], "old topic");
}

#[test]
fn ctrl_l_clears_the_screen_alone() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("hi", "reply 1");
    screen.press("\x0c");
    screen.wait("a clear screen", |screen| !screen.visible().contains("reply 1"));
    screen.exchange("more", "reply 2");
    assert_has(&screen.history(), "reply 1");
}

#[test]
fn the_picker_searches_previews_and_cuts_long_titles_between_characters() {
    let (world, provider) = (World::new(), echoing());
    let title = "日本語の長い題名です".repeat(20);
    for prompt in [&*title, "another topic"] {
        world.run(&provider, &["run", prompt]).expect_code(0);
    }
    for (columns, cut) in [(40, "題名です…"), (41, "題名です日…")] {
        let mut screen = Screen::at_prompt(&world.agent(&provider), columns);
        screen.send("/sessions");
        screen.wait_for("❯ another topic");
        screen.type_in("題名");
        screen.wait("one match", |screen| !screen.visible().contains("another"));
        assert_has(&screen.visible(), cut);
        assert_has(&screen.visible(), "reply 1");
        screen.press(if columns == 40 { ESC } else { "\r" });
        screen.wait("the way back", |screen| !screen.look(vt100::Screen::alternate_screen));
        if columns == 41 {
            screen.exchange("more", "reply 2");
        }
    }
    assert_eq!(provider.last_request().contents("user")[0], title);
}

#[test]
fn a_conversation_that_cannot_be_opened_leaves_the_user_in_the_old_one() {
    let (world, provider) = (World::new(), echoing());
    let (mut holder, mut screen) =
        (Screen::chat(&world, &provider), Screen::chat(&world, &provider));
    holder.exchange("theirs", "reply 1");
    holder.send("/status");
    screen.exchange("mine", "reply 1");
    screen.exchange(&format!("/resume {}", id_after("Conversation ", &holder)), "✗ ");
    screen.exchange("still mine", "reply 2");
    assert_eq!(provider.last_request().contents("user"), ["mine", "still mine"]);
}

#[test]
fn a_fork_leaves_the_original_as_it_was() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("shared", "reply 1");
    screen.send("/fork");
    let original = id_after("copy. /resume ", &screen);
    screen.exchange("in the copy", "reply 2");
    world.run(&provider, &["run", "-r", &original, "in the original"]).expect_code(0);
    assert_eq!(provider.last_request().contents("user"), ["shared", "in the original"]);
}

#[test]
fn leaving_a_conversation_names_the_jobs_that_it_stops() {
    let job = Reply::call("bash", json!({"command": "sleep 600", "run_in_background": true}));
    let (world, provider) = (World::new(), Provider::replying([job, Reply::text("started")]));
    world.settings(json!({"mode": "auto"}));
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("go", "Used ");
    screen.exchange("/fork", "Stopped in the background: sleep 600");
}

#[test]
fn init_asks_for_a_rules_file_and_copy_hands_over_the_answer() {
    let (world, provider) =
        (World::new(), Provider::replying([Reply::text("Run:\n```sh\nmake\n```")]));
    let mut screen = Screen::at_prompt(world.agent(&provider).env("PATH", "/nowhere"), 80);
    screen.exchange("/init", "╰─\n");
    assert_has(&last_message(&provider), "OPENJIUWEN.md");
    screen.exchange("/copy code", "1 line");
    assert_has(&screen.raw(), "\x1b]52;c;bWFrZQ==\x07");
}

#[test]
fn a_subagent_shows_as_one_line_of_progress() {
    let provider = Provider::answering(|request| match &*request.contents("user")[0] {
        "go" => Reply::call(
            "task",
            json!({"subagent_type": "research_agent", "task_description": "look"}),
        ),
        _ if request.contents("tool").is_empty() => Reply::call("glob", json!({"pattern": "*.rs"})),
        _ => Reply::stalling_after("its own words"),
    });
    let world = World::new();
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    screen.wait_for("  ↳ research_agent writing · 1 call");
    assert_lacks(&screen.history(), "its own words");
}

#[test]
fn todos_are_a_live_checklist() {
    let tasks = json!([{"content": "读代码", "activeForm": "Reading"}, {"content": "Fix it", "activeForm": "Fixing"}]);
    let provider = Provider::replying([
        Reply::call("todo_create", json!({"tasks": tasks})),
        Reply::stalling_after(""),
    ]);
    let world = World::new();
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    screen.wait_for("读代码\n  ☐ Fix it");
}

#[test]
fn a_new_conversation_keeps_the_level_of_thinking() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("/thinking high", "Thinking is now high");
    screen.send("/clear");
    screen.exchange("/thinking", "Thinking is high");
}

#[test]
fn the_number_typed_at_rewind_is_the_turns_own() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    (1..=3).for_each(|turn| screen.exchange("go", &format!("reply {turn}")));
    screen.send("/rewind");
    screen.wait_for("› 3");
    screen.send("1");
    screen.wait_for("› 1. both");
    screen.press("\r");
    screen.wait_for("as it was before turn 1");
}
