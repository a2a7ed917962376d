//! Permissions, questions and modes.

use super::*;

fn kinds(asked: &Value) -> Vec<String> {
    asked["options"].as_array().unwrap().iter().map(|option| string(&option["kind"])).collect()
}

fn ask_user() -> Reply {
    let options = json!([{"label": "red", "description": "warm"}, {"label": "blue"}]);
    let questions = json!([
        {"question": "Which one?", "options": options},
        {"question": "Which more?", "options": options, "multi_select": true},
    ]);
    Reply::call("ask_user", json!({"questions": questions}))
}

#[test]
fn an_edit_is_shown_before_it_is_allowed_or_rejected() {
    let world = World::new();
    let file = world.write("a", "one\ntwo\n");
    let provider = model([read("a"), edit("a", "one", "1"), edit("a", "two", "2")]);
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turn = editor.begin(&session, "go");
    let asked = editor.press("Allow");
    let diff =
        json!({"type": "diff", "path": file, "oldText": "one\ntwo\n", "newText": "1\ntwo\n"});
    assert_eq!(asked["toolCall"]["content"][0], diff);
    assert_eq!(kinds(&asked), ["allow_once", "allow_always", "reject_once"]);
    editor.press("Reject");
    assert_eq!(editor.end(turn), "end_turn");
    assert_eq!(world.read("a"), "1\ntwo\n");
    let cards = editor.cards();
    assert_eq!(cards[1]["toolCallId"], asked["toolCall"]["toolCallId"]);
    assert_eq!([&cards[1]["status"], &cards[2]["status"]], ["completed", "failed"]);
    assert_has(&provider.tool_results()[2], "The user refused");
    assert_has(&editor.said(), "Denied   edit_file a");
}

#[test]
fn always_is_remembered_and_is_not_offered_for_what_destroys() {
    let world = World::new();
    let provider = model(["touch a", "touch a", "rm -rf ."].map(Reply::bash));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turn = editor.begin(&session, "go");
    editor.press("Always allow bash(touch");
    let asked = editor.press("Reject");
    assert_eq!(asked["toolCall"]["title"], "rm -rf .");
    assert_eq!(kinds(&asked), ["allow_once", "reject_once"]);
    editor.end(turn);
    assert!(world.path("a").exists());
}

#[test]
fn all_of_a_long_command_is_shown() {
    let command = format!("touch {}\ntouch hidden", "a ".repeat(200));
    let (world, provider) = (World::new(), model([Reply::bash(&command)]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    editor.begin(&session, "go");
    assert_has(
        &string(&editor.press("Reject")["toolCall"]["content"][0]["content"]["text"]),
        &command,
    );
}

#[test]
fn only_an_offered_option_allows_a_call() {
    let responses = [
        json!({"error": {"code": -32603, "message": "broken"}}),
        json!({"result": {"outcome": {"outcome": "selected", "optionId": "allow"}}}),
        json!({"result": null}),
    ];
    let (world, provider) = (World::new(), model(["a", "b", "c"].map(|name| write(name, ""))));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turn = editor.begin(&session, "go");
    for mut response in responses {
        response["id"] = editor.asked("session/request_permission")["id"].take();
        editor.send(response);
    }
    assert_eq!(editor.end(turn), "end_turn");
    assert_eq!(world.project.read_dir().unwrap().count(), 0);
}

#[test]
fn a_cancel_while_a_permission_waits_runs_nothing() {
    let (world, provider) = (World::new(), model([write("a", ""), write("b", "")]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turn = editor.begin(&session, "go");
    let id = editor.asked("session/request_permission")["id"].take();
    editor.cancel(&session);
    assert_eq!(editor.end(turn), "cancelled");
    assert_eq!(editor.asked("$/cancel_request")["params"]["requestId"], id);

    let turn = editor.begin(&session, "again");
    let next = editor.asked("session/request_permission")["id"].take();
    let late = json!({"outcome": "selected", "optionId": "once"});
    editor.send(json!({"id": id, "result": {"outcome": late}}));
    // Some editors respond first, and cancel afterwards.
    editor.send(json!({"id": next, "result": {"outcome": {"outcome": "cancelled"}}}));
    assert_eq!(editor.end(turn), "cancelled");
    assert_eq!(provider.requests().len(), 2);
    assert_eq!(world.project.read_dir().unwrap().count(), 0);
}

#[test]
fn a_mode_counts_from_when_it_is_set() {
    let (world, provider) =
        (World::new(), model([write("a", ""), Reply::text("no"), write("b", "")]));
    let mut editor = Editor::able_to(json!({}), &mut world.agent(&provider));
    let opened = editor.call("session/new", json!({"cwd": world.project, "mcpServers": []}));
    assert_eq!(opened["modes"]["currentModeId"], "ask");
    let session = string(&opened["sessionId"]);
    editor.fail("session/set_mode", json!({"sessionId": session, "modeId": "other"}), -32602);
    for mode in ["plan", "auto"] {
        editor.call("session/set_mode", json!({"sessionId": session, "modeId": mode}));
        assert_eq!(editor.next_update("current_mode_update")["currentModeId"], mode);
        editor.turn(&session, "go");
    }
    assert_eq!([world.path("a").exists(), world.path("b").exists()], [false, true]);
}

#[test]
fn questions_are_a_form_where_the_editor_has_forms() {
    let (world, provider) = (World::new(), model([ask_user(), ask_user()]));
    let mut editor =
        Editor::able_to(json!({"elicitation": {"form": {}}}), &mut world.agent(&provider));
    let session = editor.new_session(&world);
    let turn = editor.begin(&session, "go");
    let asked = editor.asked("elicitation/create");
    let fields = &asked["params"]["requestedSchema"]["properties"];
    assert_eq!(fields["picked0"]["oneOf"][0]["const"], "red");
    assert_eq!(fields["picked1"]["items"]["anyOf"][1]["const"], "blue");
    let content =
        json!({"picked0": "blue", "typed0": "", "picked1": ["red", "blue"], "typed1": "绿"});
    editor.send(json!({"id": asked["id"], "result": {"action": "accept", "content": content}}));
    let id = editor.asked("elicitation/create")["id"].take();
    editor.send(json!({"id": id, "result": {"action": "decline"}}));
    editor.end(turn);
    let told =
        ["Which one? -> blue\nWhich more? -> red, blue, 绿", "The user chose not to answer."];
    assert_eq!(provider.tool_results(), told);
}

#[test]
fn questions_are_buttons_elsewhere_and_can_be_answered_in_the_chat() {
    let (world, provider) = (World::new(), model([ask_user(), ask_user()]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let turn = editor.begin(&session, "go");
    assert_eq!(editor.press("red: warm")["toolCall"]["title"], "Which one?");
    editor.press("blue");
    editor.press("Answer in the chat");
    editor.end(turn);
    assert_eq!(provider.tool_results(), ["Which one? -> red\nWhich more? -> blue"]);
    assert_eq!(editor.turn(&session, "green"), "end_turn");
    assert_eq!(provider.last_request().contents("user").last().unwrap(), "green");
}
