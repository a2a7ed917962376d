//! What goes into a turn, what streams out, and how it stops.

use super::*;

pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";

#[test]
fn thoughts_and_text_stream_before_the_reply_ends() {
    let (go_on, waits) = mpsc::channel();
    let start = [json!({"reasoning_content": "想"}), json!({"content": "你"})];
    let rest = std::iter::once_with(move || {
        let () = waits.recv().unwrap();
        chunk(json!({"content": "好\n"}), Some("stop"))
    });
    let reply = Reply::stream(start.map(|delta| chunk(delta, None)).into_iter().chain(rest));
    let (world, provider) = (World::new(), model([reply]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turn = editor.begin(&session, "hi");
    assert_eq!(editor.next_update("agent_thought_chunk")["content"]["text"], "想");
    let first = editor.next_update("agent_message_chunk");
    assert_eq!(first["content"]["text"], "你");
    go_on.send(()).unwrap();
    assert_eq!(editor.end(turn), "end_turn");
    assert_eq!(editor.said(), "好\n");
    assert_eq!(editor.updates("agent_message_chunk")[0]["messageId"], first["messageId"]);
}

#[test]
fn the_editor_is_told_the_title_and_how_full_the_window_is() {
    let (world, provider) = (World::new(), model([Reply::text("ok").using(5000, 10)]));
    world.settings(json!({"contextWindow": 64000}));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    editor.turn(&session, "first\nprompt");
    let usage = editor.updates("usage_update").pop().unwrap();
    assert!((5000..5100).contains(&usage["used"].as_u64().unwrap()), "{usage}");
    assert_eq!(usage["size"], 64000);
    editor.turn(&session, "second");
    let titles: Vec<_> =
        editor.updates("session_info_update").iter().map(|it| string(&it["title"])).collect();
    assert_eq!(titles, ["first prompt"]);
}

#[test]
fn mentions_stay_in_the_sentence_and_their_content_follows() {
    let (world, provider) = (World::new(), model([]));
    world.write("linked 文.txt", "not sent");
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let uri = |name: &str| format!("file://{}/{name}", world.project.display());
    let blocks = json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "x", "uri": uri("linked%20%E6%96%87.txt")},
        {"type": "text", "text": " with "},
        {"type": "resource", "resource": {"uri": uri("a.py#L2:3"), "text": format!("k = {KEY}\n")}},
        {"type": "resource", "resource": {"uri": "zed:///notes", "blob": "Yg=="}},
        {"type": "image", "mimeType": "image/jpeg", "data": PNG},
    ]);
    editor.call("session/prompt", prompt(&session, blocks));
    let content = provider.last_request().messages().last().unwrap()["content"].clone();
    let text = string(&content[0]["text"]);
    assert!(text.starts_with("Compare @linked 文.txt with @a.py#L2:3 @zed:///notes\n\n"), "{text}");
    assert_has(&text, "<file path=\"a.py#L2:3\">\nk = ");
    assert_has(&text, "<file path=\"zed:///notes\">\nb\n</file>");
    assert_lacks(&text, KEY);
    assert_lacks(&text, "not sent");
    assert_eq!(content[1]["image_url"]["url"], format!("data:image/png;base64,{PNG}"));
}

#[test]
fn a_huge_file_is_cut_and_the_model_is_told() {
    let (world, provider) = (World::new(), model([]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let resource = json!({"uri": "file:///big", "text": "0123456\n".repeat(100_000)});
    editor.call(
        "session/prompt",
        prompt(&session, json!([{"type": "resource", "resource": resource}])),
    );
    assert_has(&provider.last_request().contents("user")[0], "cut=\"in line 32768 of 100000\"");
}

#[test]
fn a_prompt_that_cannot_be_used_is_refused_with_the_cause() {
    let (world, provider) = (World::new(), model([]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let image = |data: &str| json!({"type": "image", "mimeType": "image/png", "data": data});
    let cases = [
        (json!({"type": "text", "text": " "}), "empty"),
        (json!({"type": "audio", "data": "", "mimeType": "audio/wav"}), "audio"),
        (image("!"), "base64"),
        (image("AAAA"), "PNG"),
        (image(&"A".repeat(6 << 20)), "smaller"),
        (json!({"type": "resource", "resource": {"uri": "file:///a.o", "blob": "AAAA"}}), "/a.o"),
    ];
    for (block, cause) in cases {
        assert_has(&editor.fail("session/prompt", prompt(&session, json!([block])), -32602), cause);
    }
    assert!(provider.requests().is_empty());
}

#[test]
fn each_way_to_stop_has_its_reason() {
    let cut = Reply::deltas(vec![json!({"content": "a"})], "length");
    let refusal = Reply::json(400, json!({"error": {"message": "no such thing"}}));
    let (world, provider) = (World::new(), model([refusal, read("a")]));
    let mut editor = Editor::able_to(json!({}), world.agent(&provider).arg("--max-iterations=1"));
    let session = editor.new_session(&world);
    let hi = prompt(&session, json!([{"type": "text", "text": "hi"}]));
    assert_has(&editor.fail("session/prompt", hi, -32603), "no such thing");
    let turn = editor.begin(&session, "again");
    assert_has(&string(&editor.press("No")["toolCall"]["title"]), "Go on?");
    assert_eq!(editor.end(turn), "max_turn_requests");
    assert_has(&editor.said(), "--max-iterations");

    let parts: Vec<_> = cut.parts.collect();
    let provider = Provider::answering(move |_| Reply::stream(parts.clone()));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    assert_eq!(editor.turn(&session, "hi"), "max_tokens");
}

#[test]
fn a_cancel_ends_the_running_prompt_and_those_behind_it() {
    let (world, provider) =
        (World::new(), model([Reply::stalling_after("a"), Reply::stalling_after("b")]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turns = [editor.begin(&session, "one"), editor.begin(&session, "two")];
    editor.next_update("agent_message_chunk");
    editor.cancel(&session);
    let third = editor.begin(&session, "three");
    assert_eq!(turns.map(|turn| editor.end(turn)), ["cancelled", "cancelled"]);
    assert_eq!(editor.next_update("agent_message_chunk")["content"]["text"], "b");
    editor.send(json!({"method": "$/cancel_request", "params": {"requestId": third}}));
    assert_eq!(editor.end(third), "cancelled");
    editor.cancel(&session);
    assert_eq!(editor.turn(&session, "four"), "end_turn");
    assert!(!provider.last_request().contents("user").contains(&"two".into()));
}

#[test]
fn one_waiting_prompt_too_many_is_refused() {
    let (world, provider) = (World::new(), model([Reply::stalling_after("a")]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turns = [(); 17].map(|()| editor.begin(&session, "go"));
    let more = prompt(&session, json!([{"type": "text", "text": "more"}]));
    assert_has(&editor.fail("session/prompt", more, -32603), "16 prompts wait already");
    editor.cancel(&session);
    assert_eq!(turns.map(|turn| editor.end(turn)), ["cancelled"; 17]);
}

#[test]
fn slash_commands_are_offered_and_run() {
    let (world, provider) = (World::new(), model([write("a", "1\n")]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "auto");
    let offered = editor.next_update("available_commands_update")["availableCommands"].take();
    let names: Vec<_> = offered.as_array().unwrap().iter().map(|it| string(&it["name"])).collect();
    assert!(["undo", "compact"].iter().all(|name| names.contains(&name.to_string())), "{names:?}");
    editor.turn(&session, "go");
    assert_has(&editor.said(), "done\n\n```\nAdded    a (+1)\n");
    assert_eq!(editor.turn(&session, "/undo"), "end_turn");
    assert_has(&editor.said(), "removed     a");
    assert!(!world.path("a").exists());
}

#[test]
fn a_warning_is_a_notice_or_else_opens_the_next_turn() {
    let (world, provider) = (World::new(), model([]));
    world.settings(json!({"modle": "x"}));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    editor.turn(&session, "hi");
    assert_has(&editor.said(), "unknown setting");
    let mut editor =
        Editor::able_to(json!({"session": {"notices": {}}}), &mut world.agent(&provider));
    editor.new_session(&world);
    let notice = editor.next_update("notice");
    assert_eq!(notice["severity"], "warning");
    assert_has(&string(&notice["title"]), "unknown setting");
}

#[test]
fn a_reply_that_starts_again_says_so() {
    let broken = Reply::stream([chunk(json!({"content": "first try"}), None)]);
    let (world, provider) = (World::new(), model([broken]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    editor.turn(&session, "hi");
    let said = editor.said();
    assert!(said.starts_with("first try\n\n*The reply above broke off"), "{said}");
    assert!(said.ends_with("\n\ndone"), "{said}");
}
