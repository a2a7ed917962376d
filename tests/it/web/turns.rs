use serde_json::{Value, json};

use super::service::Service;
use super::{held, write};
use crate::support::{Provider, Reply, World, assert_has, is_running};

/// The SHA-256 of what `write` writes.
fn written_sha() -> String {
    use sha2::Digest;
    agent::text::hex(&sha2::Sha256::digest("内容\n"))
}

#[test]
fn a_turn_is_told_in_both_spellings_of_the_protocol_and_can_be_undone() {
    let thought = Reply::deltas(
        vec![json!({"reasoning_content": "想"}), json!({"content": "写好了"})],
        "stop",
    );
    let provider = Provider::replying([write("a.txt").using(10, 2), thought.using(20, 3)]);
    let world = World::new();
    let service = Service::start(&world, &provider);
    let mut client = service.connect();
    client.say("写一个文件");
    let request = client.until("approval_request");
    assert_eq!(
        (&request["tool"], &request["args"]["file_path"]),
        (&json!("write_file"), &json!("a.txt"))
    );
    assert!((290_000..=300_000).contains(&request["expires_in_ms"].as_u64().unwrap()));
    assert_has(request["diff"]["unified_diff"].as_str().unwrap(), "+内容");
    assert!(!world.path("a.txt").exists());
    client.send(
        json!({"type": "approval_response", "request_id": request["request_id"], "allow": true}),
    );
    let result = client.until("tool_result");
    assert_eq!(
        (&result["is_error"], &result["call_id"]),
        (&json!(false), &client.all("tool_start")[0]["call_id"])
    );
    assert_eq!(
        (&result["diff"]["before_sha"], &result["diff"]["after_sha"]),
        (&json!(""), &json!(written_sha()))
    );
    let done = client.until("done");
    let id = done["session_id"].as_str().unwrap();
    assert_eq!(
        (client.text().as_str(), &client.all("reasoning")[0]["text"]),
        ("写好了", &json!("想"))
    );
    assert_eq!(
        (&done["finish_reason"], &done["turn_id"]),
        (&json!("stop"), &json!(format!("{id}#t1")))
    );
    let summary = &done["summary"];
    assert_eq!([&summary["finish_reason"], &summary["session_id"]], ["stop", id]);
    assert_eq!([&summary["rounds"], &summary["tools"], &summary["tokens"]], [2, 1, 35]);
    assert_eq!(done["receipt"]["files"][0]["path"], "a.txt");
    client.send(json!({"type": "undo", "turn": done["turn"]}));
    assert_has(client.until("report")["text"].as_str().unwrap(), "a.txt");
    assert!(!world.path("a.txt").exists());
    client.send(json!({"type": "redo"}));
    client.until("report");
    assert_eq!(world.read("a.txt"), "内容\n");
    let listed = service.get("/api/capabilities")["ws_out"].clone();
    assert!(client.seen.iter().all(|frame| listed.as_array().unwrap().contains(&frame["type"])));
}

#[test]
fn only_a_plain_yes_approves() {
    let answers = [
        (json!({"approved": true}), true),
        (json!({}), false),
        (json!({"approved": false, "message": "用别的名字"}), false),
        (json!({"approved": true, "allow": false}), false),
        (json!({"always": true}), false),
        (json!({"text": "yes"}), false),
    ];
    let writes = (0..answers.len()).map(|number| write(&number.to_string()));
    let (world, provider) = (World::new(), Provider::replying(writes.chain([Reply::text("end")])));
    let service = Service::start(&world, &provider);
    let mut client = service.connect();
    client.say("go");
    for (number, (mut answer, is_yes)) in answers.into_iter().enumerate() {
        answer["request_id"] = client.until("approval_request")["request_id"].clone();
        answer["type"] = "approval_response".into();
        client.send(answer);
        client.until("tool_result");
        assert_eq!(world.path(&number.to_string()).exists(), is_yes, "{number}");
    }
    assert_eq!(client.until("done")["finish_reason"], "stop");
    assert_has(&provider.tool_results()[2], "用别的名字");
    let stale = client.all("approval_request")[0]["request_id"].clone();
    client.send(json!({"type": "approval_response", "request_id": stale, "approved": true}));
    let error = client.until("error");
    assert_eq!((&error["code"], &error["request_id"]), (&json!("approval_unknown"), &stale));
    client.send(json!({"type": "approval_response", "approved": true}));
    assert_eq!(client.until("error")["code"], "approval_bad_request");
}

#[test]
fn an_approval_that_times_out_is_a_refusal() {
    let (world, provider) =
        (World::new(), Provider::replying([write("a.txt"), Reply::text("fine")]));
    world.settings(json!({"approvalTimeout": 0.1}));
    let service = Service::start(&world, &provider);
    let mut client = service.connect();
    assert_eq!(client.chat("go")["finish_reason"], "stop");
    assert_eq!(client.all("error")[0]["code"], "approval_timeout");
    assert_eq!(client.all("tool_result")[0]["is_error"], true);
    assert!(!world.path("a.txt").exists());
}

#[test]
fn questions_todos_and_subagents_reach_the_client() {
    let options = json!([{"label": "红"}, {"label": "蓝"}]);
    let todo = |id| json!({"id": id, "content": id, "activeForm": id, "description": id});
    let provider = Provider::replying([
        Reply::call("ask_user", json!({"questions": [{"question": "颜色?", "options": options}]})),
        Reply::call("todo_create", json!({"tasks": [todo("a"), todo("b")]})),
        Reply::call("task", json!({"subagent_type": "research_agent", "task_description": "look"})),
        Reply::call("list_files", json!({})),
        Reply::text("the subagent's report"),
        Reply::text("the answer"),
    ]);
    let world = World::new();
    let service = Service::start(&world, &provider);
    let mut client = service.connect_with("questions=1");
    client.say("go");
    let question = client.until("question_request");
    assert_eq!(question["choices"][0]["options"][1]["label"], "蓝");
    client.send(json!({"type": "question_response", "request_id": question["request_id"], "picked": [["蓝"]]}));
    client.until("done");
    assert_has(&provider.tool_results()[0], "蓝");
    let tasks = &client.all("tasks")[0]["tasks"];
    assert_eq!([&tasks[0]["status"], &tasks[1]["status"]], ["doing", "pending"]);
    assert_eq!((&service.get("/api/tasks")["tasks"], &tasks[1]["id"]), (tasks, &json!(2)));
    let inner = client.all("tool_start")[3];
    assert_eq!((&inner["agent_id"], &inner["agent_label"]), (&json!(1), &json!("research_agent")));
    let used: Vec<_> =
        client.all("bg_slots").iter().map(|slots| slots["agents_used"].clone()).collect();
    assert_eq!((used, client.text().as_str()), (vec![json!(0), json!(1), json!(0)], "the answer"));
}

#[test]
fn a_host_that_cannot_show_a_question_is_not_kept_waiting() {
    let ask = Reply::call("ask_user", json!({"questions": [{"question": "颜色?"}]}));
    let (world, provider) = (World::new(), Provider::replying([ask, Reply::text("ok")]));
    assert_eq!(Service::start(&world, &provider).connect().chat("go")["finish_reason"], "stop");
    assert_has(&provider.tool_results()[0], "Nobody is there");
}

#[test]
fn chats_queue_steering_joins_the_turn_and_cancel_drops_both() {
    let (first, release) = held("one", "");
    let replies =
        [first, Reply::text(" two"), Reply::stalling_after(" three"), Reply::text(" four")];
    let (world, provider) = (World::new(), Provider::replying(replies));
    let service = Service::start(&world, &provider);
    let mut client = service.connect();
    client.say("first");
    client.until("delta");
    client.say("second");
    client.say("dropped");
    client.send(json!({"type": "steer", "message": "also this"}));
    client.send(json!({"type": "ping"}));
    client.until("pong");
    drop(release);
    assert_eq!(client.until("steered")["text"], "also this");
    client.until("done");
    client.until("delta");
    client.send(json!({"type": "abort"}));
    assert_eq!(client.until("cancelled")["was_running"], true);
    assert_eq!(client.until("done")["finish_reason"], "cancelled");
    client.send(json!({"type": "cancel"}));
    assert_eq!(client.until("cancelled")["was_running"], false);
    client.send(json!({"type": "steer", "message": "third"}));
    client.until("done");
    assert_eq!(provider.last_request().contents("user"), ["first", "also this", "second", "third"]);
}

#[test]
fn each_failure_has_its_code_and_then_a_done() {
    let refusal = |status, words: &str| Reply::json(status, json!({"error": {"message": words}}));
    let cases = [
        (refusal(401, "bad key"), "provider_auth_error", false),
        (refusal(429, "slow down"), "provider_rate_limited", true),
        (refusal(404, "The model `test-model` does not exist"), "model_unavailable", false),
        (refusal(400, "no"), "provider_error", false),
        (refusal(503, "busy"), "provider_error", true),
    ];
    for (reply, code, retryable) in cases {
        let (world, provider) = (World::new(), Provider::replying([reply]));
        world.settings(json!({"maxRetries": 0}));
        let service = Service::start(&world, &provider);
        let mut client = service.connect();
        assert_eq!(client.chat("go")["finish_reason"], "error");
        let error = client.all("error")[0];
        assert_eq!(
            (&error["code"], &error["retryable"]),
            (&json!(code), &json!(retryable)),
            "{error}"
        );
    }
    let cut = Reply::deltas(vec![json!({"content": "so far"})], "length");
    let (world, provider) = (World::new(), Provider::replying([cut]));
    let done = Service::start(&world, &provider).connect().chat("go");
    assert_eq!((&done["finish_reason"], &done["truncated"]), (&json!("stop"), &json!(true)));
}

#[test]
fn compact_is_acknowledged_and_is_no_turn() {
    let long = "word ".repeat(20_000);
    let provider = Provider::answering(|_| Reply::text("short"));
    let world = World::new();
    let service = Service::start(&world, &provider);
    let mut client = service.connect();
    for _ in 0..3 {
        client.chat(&long);
    }
    client.send(json!({"type": "compact"}));
    let ack = client.until("ack");
    assert_eq!(
        [&ack["action"], &ack["model"], &ack["base_url"]],
        ["compact", "test-model", &provider.url]
    );
    assert_eq!((&ack["compacted"], &ack["messages_before"]), (&json!(true), &json!(6)));
    assert!(ack["messages_after"].as_u64().unwrap() < 6);
    assert_eq!((client.all("done").len(), client.all("turn_start").len()), (3, 3));
}

#[test]
fn an_image_is_checked_before_it_enters_the_conversation() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("seen")));
    let service = Service::start(&world, &provider);
    let mut client = service.connect();
    let chat = |base64| json!({"type": "chat", "message": "看", "images": [{"media_type": "x", "base64": base64}]});
    client.send(chat("bm90IGFuIGltYWdl"));
    assert_eq!(client.until("done")["finish_reason"], "error");
    assert!(provider.requests().is_empty());
    client.send(chat("iVBORw0KGgoAAAANSUhEUg=="));
    client.until("done");
    assert_has(&provider.last_request().raw, "data:image/png;base64,iVBOR");
}

#[cfg(unix)]
#[test]
fn background_commands_are_reported_and_sigterm_leaves_none() {
    let marker = format!("sleep 9{}", fastrand::u32(1_000_000..));
    let in_background =
        |command: &str| Reply::call("bash", json!({"command": command, "run_in_background": true}));
    let replies = [
        in_background("echo hi; exit 3"),
        Reply::text("a"),
        in_background(&marker),
        Reply::bash(&marker),
    ];
    let (world, provider) = (World::new(), Provider::replying(replies));
    let service = Service::of(world.agent(&provider), &["--mode", "full"]);
    let mut client = service.connect();
    client.say("go");
    assert_eq!(client.until("bg_task")["exit_code"], -1);
    let ended = client.until("bg_task");
    let facts = Value::from_iter(
        ["task_id", "state", "exit_code", "new_output_chars"].map(|f| ended[f].clone()),
    );
    assert_eq!(facts, json!(["bg-1", "failed", 3, 3]));
    client.say("again");
    while client.all("tool_start").len() < 3 {
        client.next();
    }
    assert_eq!(client.all("bg_slots").last().unwrap()["bg_used"], 1);
    crate::support::wait_until("it runs", || is_running(&marker));
    service.process.signal("TERM");
    let done = client.until("done");
    assert_eq!(done["finish_reason"], "cancelled");
    service.process.finish().expect_code(0);
    assert!(!is_running(&marker));
    let saved = world.run(&provider, &["sessions", "show", done["session_id"].as_str().unwrap()]);
    assert_has(&saved.stdout, "again");
}
