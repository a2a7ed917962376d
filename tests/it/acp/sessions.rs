//! Opening, listing, loading and closing.

use super::prompts::PNG;
use super::*;

fn opening(world: &World, session: &str) -> Value {
    json!({"sessionId": session, "cwd": world.project, "mcpServers": []})
}

#[test]
fn sessions_run_at_once_each_in_its_own_folder() {
    let provider = Provider::answering(|request| match request.contents("tool").len() {
        0 => Reply::bash(&request.contents("user")[0]),
        _ => Reply::text("done"),
    });
    let (world, other) = (World::new(), World::new());
    let (mut editor, first) = Editor::in_session(&world, &provider, "full");
    let second = editor.new_session(&other);
    let wait = format!("until [ -e {} ]; do sleep 0.01; done; touch a", other.path("b").display());
    let turns = [editor.begin(&first, &wait), editor.begin(&second, "touch b")];
    assert_eq!(turns.map(|turn| editor.end(turn)), ["end_turn", "end_turn"]);
    for (session, own, foreign) in [(first, "a", "b"), (second, "b", "a")] {
        let updates = editor.heard.iter().filter(|it| it["params"]["sessionId"] == session);
        let updates = json!(Vec::from_iter(updates)).to_string();
        assert_has(&updates, &format!("Added    {own}"));
        assert_lacks(&updates, &format!("touch {foreign}"));
    }
}

#[test]
fn a_loaded_conversation_is_replayed_and_goes_on() {
    let world = World::new();
    let file = world.write("a", "old\n");
    let thought = Reply::deltas(vec![json!({"reasoning_content": "hm", "content": "ok"})], "stop");
    let provider = model([read("a"), edit("a", "old", "new"), thought, Reply::text("second")]);
    let (mut editor, session) = Editor::in_session(&world, &provider, "auto");
    let blocks = json!([
        {"type": "text", "text": "fix"},
        {"type": "resource", "resource": {"uri": "note:x", "text": "long"}},
        {"type": "image", "mimeType": "image/png", "data": PNG},
    ]);
    editor.call("session/prompt", prompt(&session, blocks));
    editor.turn(&session, "more");
    editor.quit();

    let mut editor = Editor::able_to(json!({}), &mut world.agent(&provider));
    assert_eq!(
        editor.call("session/load", opening(&world, &session))["modes"]["currentModeId"],
        "ask"
    );
    let kinds = editor.heard.iter().map(|it| string(&it["params"]["update"]["sessionUpdate"]));
    let expected = "user_message_chunk user_message_chunk tool_call tool_call_update tool_call \
        tool_call_update agent_thought_chunk agent_message_chunk user_message_chunk \
        agent_message_chunk";
    assert_eq!(Vec::from_iter(kinds).join(" "), expected);
    assert_eq!(editor.text_of("user_message_chunk"), "fix @note:xmore");
    assert_eq!(editor.updates("user_message_chunk")[1]["content"]["data"], PNG);
    let card = &editor.cards()[1];
    assert_eq!(
        [&card["title"], &card["locations"][0]["path"]],
        [&json!("edit_file a"), &json!(file)]
    );
    assert_has(&card["content"].to_string(), r"-old\n+new");
    editor.turn(&session, "third");
    assert_has(&provider.last_request().raw, "second");
}

#[test]
fn a_call_that_was_waiting_is_not_shown_as_running() {
    let (world, provider) = (World::new(), model([write("a", "")]));
    let flags = ["run", "-f", "json", "--mode=ask", "--on-ask=suspend", "go"];
    let session = string(&world.run(&provider, &flags).expect_code(4).json()["session_id"]);
    let mut editor = Editor::able_to(json!({}), &mut world.agent(&provider));
    editor.call("session/load", opening(&world, &session));
    assert_eq!(editor.cards()[0]["status"], "failed");
    assert_eq!(editor.turn(&session, "never mind"), "end_turn");
    assert_has(&editor.said(), "A call was waiting");
    assert!(!world.path("a").exists());
}

#[test]
fn what_was_summarised_is_replayed_too() {
    let (world, provider) =
        (World::new(), Provider::answering(|_| Reply::text(&"reply ".repeat(500))));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    for text in ["one", "two", "three", "/compact"] {
        editor.turn(&session, text);
    }
    editor.heard.clear();
    editor.call("session/load", opening(&world, &session));
    assert_eq!(editor.text_of("user_message_chunk"), "onetwothree");
}

#[test]
fn what_was_rewound_is_not_replayed() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    for text in ["one", "two", "three", "/rewind 2 conversation", "four"] {
        editor.turn(&session, text);
    }
    editor.heard.clear();
    editor.call("session/load", opening(&world, &session));
    assert_eq!(editor.text_of("user_message_chunk"), "onefour");
}

#[test]
fn a_terminals_conversation_is_listed_resumed_and_released() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    world.write("Cargo.toml", "");
    let inner = world.write("src/a", "").with_file_name("");
    let session = string(&world.run(&provider, &["run", "-f", "json", "早"]).json()["session_id"]);
    let mut editor = Editor::able_to(json!({}), &mut world.agent(&provider));
    for filter in [json!({}), json!({"cwd": inner})] {
        let listed = editor.call("session/list", filter)["sessions"][0].take();
        assert_eq!([&listed["sessionId"], &listed["title"]], [&session, "早"]);
    }
    assert_eq!(editor.call("session/list", json!({"cwd": world.home}))["sessions"], json!([]));
    assert_has(&editor.fail("session/load", opening(&world, "none"), -32603), "no conversation");

    editor.call("session/resume", opening(&world, &session));
    editor.turn(&session, "more");
    assert_eq!(editor.said(), "ok");
    world.run(&provider, &["run", "-c", "again"]).expect_code(1);
    editor.call("session/close", json!({"sessionId": session}));
    editor.fail("session/prompt", prompt(&session, json!([])), -32002);
    world.run(&provider, &["run", "-c", "again"]).expect_code(0);
    assert_eq!(provider.last_request().contents("user"), ["早", "more", "again"]);
}

#[test]
fn a_long_list_comes_in_pages() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    let mut editor = Editor::able_to(json!({}), &mut world.agent(&provider));
    for _ in 0..51 {
        let session = editor.new_session(&world);
        editor.turn(&session, "hi");
    }
    let first = editor.call("session/list", json!({}));
    let last = editor.call("session/list", json!({"cursor": first["nextCursor"]}));
    assert_eq!([&first, &last].map(|page| page["sessions"].as_array().unwrap().len()), [50, 1]);
    assert!(last["nextCursor"].is_null());
    editor.fail("session/list", json!({"cursor": "x"}), -32602);
}

#[test]
fn an_additional_folder_counts_as_the_project() {
    let world = World::beyond_temporary_folders();
    let extra = world.write("../extra/old", "").with_file_name("");
    let provider = model([write("../extra/a", "1")]);
    let mut editor = Editor::able_to(json!({}), world.agent(&provider).arg("--mode=auto"));
    let opened =
        editor.call("session/new", json!({"cwd": world.project, "additionalDirectories": [extra]}));
    editor.turn(&string(&opened["sessionId"]), "go");
    assert_eq!(world.read("../extra/a"), "1");
}

#[test]
fn a_projects_own_settings_wait_to_be_trusted() {
    let (world, provider) = (World::new(), model([]));
    world.write(".openjiuwen/settings.json", r#"{"mode": "full"}"#);
    let mut editor = Editor::able_to(json!({}), &mut world.agent(&provider));
    let opened = editor.call("session/new", json!({"cwd": world.project}));
    assert_eq!(opened["modes"]["currentModeId"], "ask");
    editor.turn(&string(&opened["sessionId"]), "hi");
    assert_has(&editor.said(), "agent trust");
    world.run(&provider, &["trust"]).expect_code(0);
    assert_eq!(
        editor.call("session/new", json!({"cwd": world.project}))["modes"]["currentModeId"],
        "full"
    );
}
