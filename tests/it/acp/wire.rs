//! The connection itself: the handshake, bad lines, and its end.

use super::*;

#[test]
fn an_editor_with_a_later_version_is_offered_ours() {
    let world = World::new();
    let mut editor = Editor::start(&mut world.bare_agent());
    let result = editor.call("initialize", json!({"protocolVersion": 9}));
    assert_eq!(result["protocolVersion"], 1);
    assert_eq!(result["agentInfo"]["version"], env!("CARGO_PKG_VERSION"));
    assert!(result["authMethods"][0]["type"].is_null());
    let able = json!({"protocolVersion": 1, "clientCapabilities": {"auth": {"terminal": true}}});
    assert_eq!(editor.call("initialize", able)["authMethods"][0]["args"], json!(["--setup"]));
}

#[test]
fn a_missing_key_is_explained_and_can_be_given_without_a_restart() {
    let (world, provider) = (World::new(), model([]));
    let mut editor = Editor::able_to(json!({}), &mut world.bare_agent());
    let (opening, method) = (json!({"cwd": world.project}), json!({"methodId": "settings"}));
    assert_has(&editor.fail("session/new", opening, -32000), "agent setup");
    assert_has(&editor.fail("authenticate", method.clone(), -32000), "no API key");
    world.settings(json!({"apiBase": provider.url, "apiKey": KEY, "model": "test-model"}));
    editor.call("authenticate", method);
    let session = editor.new_session(&world);
    assert_eq!(editor.turn(&session, "hi"), "end_turn");
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    let (world, provider) = (World::new(), model([]));
    let (mut editor, session) = Editor::in_session(&world, &provider, "ask");
    let head = r#"{"jsonrpc":"2.0","id":"x","method":"session/prompt","params":"#;
    let cases = [
        (b"not json".to_vec(), json!(null), -32700),
        (b"\xff\xfe".to_vec(), json!(null), -32700),
        ("[".repeat(100_000).into(), json!(null), -32700),
        (b"[]".to_vec(), json!(null), -32600),
        (br#"{"id": 1, "method": 7}"#.to_vec(), json!(1), -32600),
        (format!(r#"{head}"\ud83d"}}"#).into(), json!("x"), -32700),
        (format!(r#"{head}"{}"}}"#, "a".repeat(33 << 20)).into(), json!("x"), -32600),
        (format!("{head}[{}0]}}", "0,".repeat(1_000_001)).into(), json!("x"), -32700),
        (b"\xef\xbb\xbf{\"id\": 0, \"method\": \"other\"}\r".to_vec(), json!(0), -32601),
    ];
    for (line, id, code) in cases {
        editor.write(&line);
        assert_eq!(editor.response(id)["error"]["code"], code);
    }
    for unanswered in ["", r#"{"method": "_other"}"#, r#"{"id": 77, "result": {}}"#] {
        editor.write(unanswered.as_bytes());
    }
    assert_has(&editor.fail("session/new", json!({"cwd": 3}), -32602), "cwd");
    assert_has(&editor.fail("session/new", json!({"cwd": "."}), -32602), "absolute");
    editor.fail("session/prompt", prompt("other", json!([])), -32002);
    // Lua has one value for an empty list and an empty object.
    editor.call("session/new", json!({"cwd": world.project, "mcpServers": {}}));
    editor.call("session/list", json!([]));
    assert_eq!(editor.turn(&session, "hi"), "end_turn");
    assert!(editor.heard.iter().all(|message| message["method"] == "session/update"));
}

#[test]
fn what_came_before_the_end_of_input_is_answered() {
    let world = World::new();
    let mut editor = Editor::start(&mut world.bare_agent());
    let id = editor.request("initialize", json!({"protocolVersion": 1}));
    editor.stdin = None;
    assert_eq!(editor.response(id)["result"]["protocolVersion"], 1);
    assert_eq!(editor.exit_code(), Some(0));
}

#[test]
fn no_child_outlives_the_connection() {
    for way in ["stdin", "TERM", "HUP"] {
        let marker = format!("sleep 600.{}", fastrand::u32(..));
        let job = Reply::call("bash", json!({"command": marker, "run_in_background": true}));
        let provider = model([job, Reply::bash(&format!("touch begun; {marker}"))]);
        let world = World::new();
        let (mut editor, session) = Editor::in_session(&world, &provider, "auto");
        let turn = editor.begin(&session, "go");
        wait_until("the command has begun", || world.path("begun").exists());
        if way == "stdin" {
            editor.stdin = None;
        } else {
            let kill = format!("kill -{way} {}", editor.child.id());
            Finished::of(world.program("sh").args(["-c", &kill])).expect_code(0);
        }
        assert_eq!(editor.end(turn), "cancelled");
        assert_has(&editor.said(), "Added    begun");
        assert_eq!(editor.exit_code(), Some(0));
        assert!(!is_running(&marker), "{way}");
    }
}

#[test]
fn it_ends_when_the_editor_no_longer_reads() {
    let world = World::new();
    let mut agent = world.bare_agent();
    let mut child = agent.arg("acp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout = None;
    // A process that another test is starting may hold the pipe for a moment.
    wait_until("it ends", || {
        let _ = writeln!(child.stdin.as_ref().unwrap(), r#"{{"id": 1, "method": "initialize"}}"#);
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    let (world, provider) = (World::new(), model([]));
    for flag in ["-c", &format!("--remote={}", provider.url)] {
        assert_eq!(world.run(&provider, &["acp", flag]).expect_code(2).stdout, "");
    }
}

#[test]
fn a_line_longer_than_the_memory_cap_is_refused_and_the_next_is_served() {
    let (world, provider) = (World::new(), model([]));
    let mut editor = Editor::able_to(json!({}), &mut crate::limits::capped(&world, &provider));
    let session = editor.new_session(&world);
    let mut input = editor.stdin.as_ref().unwrap();
    input.write_all(br#"{"id":"x","method":"session/prompt","params":""#).unwrap();
    let mebibyte = vec![b'a'; 1 << 20];
    (0..450).for_each(|_| input.write_all(&mebibyte).unwrap());
    editor.write(br#""}"#);
    assert_has(&string(&editor.response("x")["error"]["message"]), "over 32 MiB");
    assert_eq!(editor.turn(&session, "hi"), "end_turn");
}
