use std::os::unix::fs::PermissionsExt;

use super::screen::{DOWN, ESC, LEFT, Screen, UP, echoing, last_message, paced};
use crate::support::{Provider, Reply, World, assert_lacks, wait_until};

fn bracketed(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

#[test]
fn the_real_cursor_sits_at_the_caret_counting_wide_cells_also_during_a_turn() {
    let (world, provider) = (World::new(), Provider::replying([Reply::stalling_after("thinking")]));
    let mut screen = Screen::at_prompt(&world.agent(&provider), 40);
    let column = |screen: &Screen| screen.look(|s| (s.cursor_position().1, s.hide_cursor()));
    for _ in ["between turns", "during one"] {
        screen.type_in("天气a");
        screen.wait("the end", |screen| column(screen) == (7, false));
        screen.press(&LEFT.repeat(2));
        screen.wait("before 气", |screen| column(screen) == (4, false));
        screen.press(&"好".repeat(18));
        screen.wait("the next row", |s| column(s) == (2, false) && s.history().contains("\n  气a"));
        screen.press("\r");
        screen.wait_for("Type to steer");
    }
}

#[test]
fn a_paste_without_brackets_is_one_draft_and_nothing_is_sent() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.press("问题:\r- a\n- b\r");
    screen.wait_for("❯ 问题:\n  - a\n  - b\n");
    assert!(provider.requests().is_empty());
    screen.exchange("end", "reply 1");
    assert_eq!(last_message(&provider), "问题:\n- a\n- b\nend");

    screen.press(&"a long line of a log\r".repeat(150));
    screen.wait_for("[paste 1: 150 lines]");
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn a_short_paste_stays_editable_and_a_long_one_expands() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.press(&bracketed("One sentence.\r\nAnd another."));
    screen.wait_for("❯ One sentence.\n  And another.");
    screen.press("\x7f");
    screen.exchange("!", "reply 1");
    assert_eq!(last_message(&provider), "One sentence.\nAnd another!");

    let long = (1..=100).map(|n| format!("line {n}")).collect::<Vec<_>>().join("\n");
    screen.press(&bracketed(&long));
    screen.wait_for("❯ [paste 1: 100 lines]");
    screen.exchange(" why?", "reply 2");
    assert_eq!(last_message(&provider), format!("{long} why?"));

    screen.press(&(bracketed(&long) + "\t"));
    screen.wait_for_row("  line 100");
    assert_eq!(screen.history().matches("reply 1").count(), 1, "a tall draft erases nothing");
}

#[test]
fn lines_can_be_added_and_edited() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.send("one\\");
    screen.press("two\x1b\rthree junk\x17\x7f");
    screen.wait_for_row("  three");
    screen.press(&format!("{UP}\x01"));
    screen.exchange("and ", "reply 1");
    assert_eq!(last_message(&provider), "one\nand two\nthree");
}

#[test]
fn the_history_lasts_is_private_and_can_be_searched() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("第一 question", "reply 1");
    screen.exchange("second question", "reply 2");
    let file = world.path("~/.openjiuwen/history-v1.txt");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut screen = Screen::chat(&world, &provider);
    screen.type_in("draft");
    screen.press(UP);
    screen.wait_for_row("❯ second question");
    screen.press(DOWN);
    screen.wait_for_row("❯ draft");
    screen.press("\x12");
    screen.send("第一");
    screen.wait_for_row("❯ 第一 question");
}

#[test]
fn the_editor_gets_the_draft_and_gives_it_back() {
    let (world, provider) = (World::new(), echoing());
    let editor = world.write("~/editor.sh", "read -r word; echo \" $word\" >> \"$1\"");
    let mut command = world.agent(&provider);
    let mut screen =
        Screen::at_prompt(command.env("EDITOR", format!("sh {}", editor.display())), 80);
    screen.type_in("draft");
    screen.press("\x07");
    screen.wait("the editor", |screen| !screen.look(vt100::Screen::bracketed_paste));
    std::thread::sleep(std::time::Duration::from_millis(200));
    screen.press("edited\r");
    screen.wait_for_row("❯ draft edited");
}

#[test]
fn a_file_is_completed_fuzzily_and_attached() {
    let (world, provider) = (World::new(), echoing());
    world.write("src/天气 预报.txt", b"\xd5\xe2\xca\xc7\xd6\xd0\xce\xc4\xce\xc4\xb1\xbe\r\n");
    world.write("src/parser.rs", "one\ntwo\nthree\n");
    world.write("target/parser.rs", "");
    world.write(".gitignore", "target\n");
    let mut screen = Screen::chat(&world, &provider);
    screen.type_in("看看@sprs");
    screen.wait_for_row("  › src/parser.rs");
    screen.press("\t\x7f");
    screen.type_in(":2-3和 @预报");
    screen.wait_for_row("  › src/天气 预报.txt");
    screen.enter();
    screen.exchange("a@b.c @Override", "reply 1");
    assert_eq!(
        last_message(&provider),
        "看看@src/parser.rs:2-3和 @\"src/天气 预报.txt\" a@b.c @Override\n\n\
         <file path=\"src/parser.rs\" lines=\"2-3 of 3\">\ntwo\nthree\n</file>\n\n\
         <file path=\"src/天气 预报.txt\">\n这是中文文本\n</file>"
    );
    screen.type_in("@parser");
    screen.wait_for_row("  › src/parser.rs");
    assert_lacks(&screen.visible(), "target");
}

#[test]
fn an_image_is_attached_as_an_image() {
    let (world, provider) = (World::new(), echoing());
    let path = world.write("shot.png", b"\x89PNG\r\n\x1a\n\0\0");
    let mut screen = Screen::chat(&world, &provider);
    screen.exchange("see @shot.png", "reply 1");
    screen.press(&bracketed(&format!("'{}' ", path.display())));
    screen.exchange("was dropped", "reply 2");
    let sent = provider.last_request().raw;
    assert_eq!(sent.matches("data:image/png;base64,iVBORw0KGgoAAA==").count(), 2);
}

#[test]
fn a_mention_that_cannot_be_attached_sends_nothing_and_keeps_the_draft() {
    let (world, provider) = (World::new(), echoing());
    world.write("a.txt", "one\n");
    let mut screen = Screen::chat(&world, &provider);
    screen.press("explain @a.txt:5-9\r");
    screen.wait_for("cannot attach a.txt: it has 1 line, so there is no range 5-9");
    screen.wait_for_row("❯ explain @a.txt:5-9");
    assert!(provider.requests().is_empty());
}

#[test]
fn enter_steers_the_running_turn_and_the_draft_outlives_it() {
    let (text, first) = paced();
    let (world, provider) = (World::new(), Provider::replying([first, Reply::text("steered")]));
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    wait_until("the model is asked", || provider.requests().len() == 1);
    text.send("working".into()).unwrap();
    screen.send("用中文");
    screen.wait_for("next step: 用中文");
    screen.type_in("half a thought");
    drop(text);
    screen.wait_for("working\n\n❯ 用中文\n\nsteered");
    screen.wait_until_idle();
    assert_eq!(provider.last_request().contents("user"), ["go", "用中文"]);
    assert_eq!(screen.before_caret(), "❯ half a thought");
}

#[test]
fn after_esc_what_was_not_delivered_is_back_in_the_draft() {
    let (world, provider) = (World::new(), Provider::replying([Reply::stalling_after("working")]));
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    screen.wait_for("working");
    screen.send("too late");
    screen.press(ESC);
    screen.wait_for("Interrupted.");
    screen.wait_for_row("❯ too late");
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn so_is_what_waited_for_a_command() {
    let provider = Provider::replying([Reply::bash("echo began; sleep 30"), Reply::text("fine")]);
    let world = World::new();
    world.settings(serde_json::json!({"mode": "full"}));
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    screen.wait_for("sleep 30");
    screen.send("drop the table");
    screen.press(ESC);
    screen.wait_for("Interrupted.");
    screen.wait_for_row("❯ drop the table");
    screen.press("\x15");
    screen.exchange("something else", "fine");
    assert_eq!(provider.last_request().contents("user"), ["go", "something else"]);
}

#[test]
fn a_paste_that_starts_like_a_command_is_a_message() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    for (paste, reply) in [("!touch ran\ntouch ran", "reply 1"), ("![a](b); touch ran", "reply 2")]
    {
        screen.press(&bracketed(paste));
        screen.exchange(" why?", reply);
        assert_eq!(last_message(&provider).trim(), format!("{paste} why?"));
    }
    screen.press("\x1b[A");
    screen.exchange("?", "reply 3");
    assert!(!world.path("ran").exists());
}
