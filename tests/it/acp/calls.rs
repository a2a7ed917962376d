//! Tool calls, diffs and plans.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

fn cards_after(world: &World, replies: impl IntoIterator<Item = Reply>) -> Vec<Value> {
    let (mut editor, session) = Editor::in_session(world, &model(replies), "auto");
    assert_eq!(editor.turn(&session, "go"), "end_turn");
    editor.cards()
}

fn text_on(card: &Value) -> String {
    string(&card["content"][0]["content"]["text"])
}

#[test]
fn a_call_has_a_kind_a_place_and_its_result() {
    let world = World::new();
    let file = world.write("src/a.txt", "one\ntwo\n");
    let from_line = Reply::call("read_file", json!({"file_path": "src/a.txt", "offset": 2}));
    let grep = Reply::call("grep", json!({"pattern": "two"}));
    let failing = Reply::bash(r"printf '```\n\a'; exit 3");
    let cards = cards_after(&world, [from_line, grep, failing, read("missing")]);
    let shown = |card: &Value| ["kind", "status"].map(|field| string(&card[field])).join(" ");
    let shown: Vec<_> = cards.iter().map(shown).collect();
    assert_eq!(shown, ["read completed", "search completed", "execute failed", "read failed"]);
    assert_eq!(cards[0]["title"], "read_file src/a.txt");
    assert_eq!(cards[0]["locations"], json!([{"path": file, "line": 2}]));
    assert_eq!(cards[1]["rawInput"], json!({"pattern": "two"}));
    assert_has(&text_on(&cards[1]), "two");
    assert!(text_on(&cards[2]).starts_with("````\n"));
    assert_lacks(&text_on(&cards[2]), "\x07");
}

#[test]
fn a_commands_output_shows_while_it_runs() {
    let (world, provider) = (World::new(), model([Reply::bash("echo early; sleep 60")]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "auto");
    let turn = editor.begin(&session, "go");
    assert_has(&text_on(&editor.next_update("tool_call_update")), "early");
    editor.cancel(&session);
    assert_eq!(editor.end(turn), "cancelled");
    assert_eq!(editor.cards()[0]["status"], "failed");
}

#[test]
fn a_change_comes_as_the_whole_text_before_and_after() {
    let world = World::new();
    let old: String = (1..=40).map(|n| format!("这是文件中的一行文字 {n}\n")).collect();
    let file = world.write("a", encoding_rs::GBK.encode(&old.replace('\n', "\r\n")).0);
    let cards = cards_after(&world, [read("a"), edit("a", " 20", " x"), write("b", "new")]);
    let new = old.replace(" 20", " x");
    let diff = json!({"type": "diff", "path": file, "oldText": old, "newText": new});
    assert_eq!(cards[1]["content"], json!([diff]));
    assert_eq!(cards[1]["locations"], json!([{"path": file, "line": 20}]));
    let diff = json!({"type": "diff", "path": world.path("b"), "newText": "new"});
    assert_eq!(cards[2]["content"], json!([diff]));
}

#[test]
fn a_key_in_the_file_is_masked_on_both_sides() {
    let world = World::new();
    world.write("a", format!("{KEY}\n{}x = 1\n{KEY}\n", "\n".repeat(9)));
    let cards = cards_after(&world, [read("a"), edit("a", "x = 1", "x = 2")]);
    assert_eq!(cards[1]["content"][0]["type"], "diff");
    assert_lacks(&json!(cards).to_string(), KEY);
}

#[test]
fn hunks_are_shown_when_the_whole_text_is_too_long_or_has_changed_since() {
    let world = World::new();
    world.write("big", format!("one\n{}", "filler\n".repeat(200_000)));
    let hook = json!([{"hooks": [{"type": "command", "command": "echo formatted > small"}]}]);
    world.settings(json!({"hooks": {"PostToolUse": hook}}));
    let cards =
        cards_after(&world, [write("small", "raw\n"), read("big"), edit("big", "one", "1")]);
    assert_eq!(text_on(&cards[0]), "```diff\n@@ -0,0 +1 @@\n+raw\n```");
    assert_has(&text_on(&cards[2]), "-one\n+1\n");
}

#[test]
fn todos_become_the_plan() {
    let tasks =
        ["Read", "Fix"].map(|it| json!({"content": it, "activeForm": it, "description": it}));
    let (world, provider) =
        (World::new(), model([Reply::call("todo_create", json!({"tasks": tasks}))]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "auto");
    editor.turn(&session, "go");
    let entry =
        |content, status| json!({"content": content, "priority": "medium", "status": status});
    let entries = json!([entry("Read", "in_progress"), entry("Fix", "pending")]);
    assert_eq!(editor.updates("plan")[0]["entries"], entries);
}

#[test]
fn a_subagents_calls_are_shown_but_not_its_text() {
    let task = json!({"subagent_type": "code_agent", "task_description": "help"});
    let replies = [Reply::call("task", task), write("a", "1"), Reply::text("its report")];
    let (world, provider) = (World::new(), model(replies));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turn = editor.begin(&session, "go");
    let asked = editor.press("Allow");
    editor.end(turn);
    let cards = editor.cards();
    assert_eq!(cards[1]["title"], "[code_agent] write_file a");
    assert_eq!(cards[1]["toolCallId"], asked["toolCall"]["toolCallId"]);
    assert_has(&text_on(&cards[0]), "its report");
    assert_lacks(&editor.said(), "its report");
}

fn file_text() -> impl Strategy<Value = String> {
    let line = proptest::sample::select(
        &["a", "b", "", "-x", "+y", "@@ -1 +1 @@", "\\ No newline", " 文"][..],
    );
    (vec(line, 1..40), "\n?").prop_map(|(lines, end)| format!("start\n{}{end}", lines.join("\n")))
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn both_texts_of_any_change_are_exact(mut texts in vec(file_text(), 12)) {
        texts.dedup();
        let world = World::new();
        let cards = cards_after(&world, texts.iter().map(|text| write("a", text)));
        for (card, sides) in cards[1..].iter().zip(texts.windows(2)) {
            let shown = ["oldText", "newText"].map(|side| string(&card["content"][0][side]));
            prop_assert_eq!(&shown[..], sides);
        }
    }
}
