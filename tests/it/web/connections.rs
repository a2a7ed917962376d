use serde_json::json;

use super::service::Service;
use super::{held, write};
use crate::support::{Provider, Reply, World, assert_has, chunk, wait_until};

#[test]
fn a_turn_survives_its_connection_and_resuming_catches_up() {
    let (streaming, release) = held("前半", "后半");
    let replies = [Reply::text("earlier"), write("a.txt"), write("b.txt"), streaming];
    let (world, provider) = (World::new(), Provider::replying(replies));
    let service = Service::start(&world, &provider);
    let approve = |request: serde_json::Value| json!({"type": "approval_response", "request_id": request["request_id"], "approved": true});
    let mut first = service.connect();
    let id = first.chat("one")["session_id"].clone();
    first.say("two");
    let request = first.until("approval_request");
    first.send(approve(request));
    first.until("approval_request");
    drop(first);

    let mut second = service.connect();
    let history = second.resume(&id);
    assert_eq!(
        history.iter().map(|message| &message["content"]).collect::<Vec<_>>(),
        ["one", "earlier"]
    );
    assert_eq!(second.until("session")["running"], true);
    assert_eq!(second.until("turn_start")["message"], "two");
    let request = second.until("approval_request");
    assert_eq!(request["args"]["file_path"], "b.txt");
    second.send(approve(request));
    second.until("delta");
    drop(second);

    let mut third = service.connect();
    third.resume(&id);
    third.until("delta");
    drop(release);
    assert_eq!(third.until("done")["finish_reason"], "stop");
    assert_eq!((third.text().as_str(), third.all("approval_request").len()), ("前半后半", 0));
    assert_eq!(world.read("b.txt"), "内容\n");
    let history = service.connect().resume(&id);
    assert_eq!((history.len(), &history[4]["name"]), (8, &json!("write_file")));
    assert_eq!(history[4]["tool_call_id"], history[3]["tool_calls"][0]["id"]);
}

#[test]
fn conversations_run_at_once_each_in_its_own_workspace() {
    let all_asked = std::sync::Barrier::new(8);
    let provider = Provider::answering(move |request| match request.contents("tool").pop() {
        Some(content) => Reply::text(&content),
        None => {
            all_asked.wait();
            Reply::call("read_file", json!({"file_path": "name"}))
        }
    });
    let world = World::new();
    let service = Service::start(&world, &provider);
    let start = |number| {
        let file = world.write(&format!("~/w{number}/name"), format!("folder {number}"));
        let mut client = service.connect();
        client.send(json!({"type": "new_session", "workspace": file.parent()}));
        client.say("who?");
        client
    };
    for (number, mut client) in Vec::from_iter((0..8).map(start)).into_iter().enumerate() {
        let id = client.until("done")["session_id"].clone();
        assert!(
            client.text().trim_end().ends_with(&format!("folder {number}")),
            "{}",
            client.text()
        );
        assert!(client.seen[1..].iter().all(|frame| frame["session_id"] == id));
    }
}

#[test]
fn a_conversation_that_is_left_goes_on_elsewhere_and_comes_back_in_its_folder() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    let folder = world.write("~/other/file", "").parent().unwrap().to_owned();
    let (one, two) = (Service::start(&world, &provider), Service::start(&world, &provider));
    let mut first = one.connect();
    first.send(json!({"type": "new_session", "workspace": folder}));
    let id = first.chat("at one")["session_id"].clone();
    let mut second = two.connect();
    assert_eq!(second.resume(&id).len(), 2);
    assert_has(second.until("error")["message"].as_str().unwrap(), "open in another process");
    drop(first);
    wait_until("the first server lets go", || second.chat("at two")["finish_reason"] == "stop");
    assert_eq!(second.all("session")[0]["workspace"], json!(folder));
    assert_eq!(provider.last_request().contents("user"), ["at one", "at two"]);
    assert!(second.resume(&json!("../../settings")).is_empty());
    assert_eq!(second.until("error")["code"], "session_unknown");
}

#[test]
fn a_suspended_run_that_a_client_answers_keeps_its_limits() {
    let replies = [write("a.txt"), Reply::bash("touch denied"), Reply::text("ok")];
    let (world, provider) = (World::new(), Provider::replying(replies));
    let run = ["run", "--mode=ask", "--deny=bash", "--on-ask=suspend", "-f", "json", "go"];
    let id = world.run(&provider, &run).expect_code(4).json()["session_id"].clone();
    let service = Service::of(world.agent(&provider), &["--mode", "full"]);
    let mut client = service.connect();
    client.resume(&id);
    assert_eq!(client.until("session")["status"]["mode"], "ask");
    let request = client.until("approval_request");
    assert_eq!(request["args"]["file_path"], "a.txt");
    client.send(
        json!({"type": "approval_response", "request_id": request["request_id"], "approved": true}),
    );
    assert_eq!(client.until("done")["finish_reason"], "stop");
    assert_eq!((world.read("a.txt").as_str(), world.path("denied").exists()), ("内容\n", false));
}

#[test]
fn a_conversation_comes_back_in_its_folder_and_never_in_a_freer_mode() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    world.write("Cargo.toml", "");
    let folder = world.write("member/file", "").parent().unwrap().to_owned();
    let start = || Service::of(world.agent(&provider), &["--mode", "auto"]);
    let service = start();
    let mut client = service.connect();
    let [planned, free] = ["plan", "full"].map(|mode| {
        client.send(json!({"type": "new_session", "mode": mode, "workspace": folder}));
        client.chat("go")["session_id"].clone()
    });
    let mut other = service.connect();
    other.send(json!({"type": "resume_session", "session_id": free, "mode": "ask"}));
    assert_eq!(other.until("status")["status"]["mode"], "ask");
    client.send(json!({"type": "new_session"}));
    assert_eq!(client.until("session")["status"]["mode"], "auto");
    drop(service);
    let service = start();
    let mut stale = service.connect();
    stale.send(json!({"type": "resume_session", "session_id": planned, "mode": "full"}));
    assert_eq!(stale.until("session")["status"]["mode"], "plan");
    for (id, mode) in [(planned, "plan"), (free, "auto")] {
        let mut client = service.connect();
        client.resume(&id);
        let session = client.until("session");
        assert_eq!(
            (&session["status"]["mode"], &session["workspace"]),
            (&json!(mode), &json!(folder))
        );
    }
}

#[test]
fn a_client_that_reads_nothing_holds_nobody_up_and_is_dropped() {
    // Each reply waits for the reading client, which therefore never falls behind.
    let (permit, permits) = std::sync::mpsc::channel();
    let permits = std::sync::Mutex::new(permits);
    let provider = Provider::answering(move |request| {
        if request.contents("user").last().unwrap() != "flood" {
            return Reply::text("ok");
        }
        permits.lock().unwrap().recv().unwrap();
        let thought = chunk(json!({"reasoning_content": "\u{1}".repeat(500_000)}), None);
        Reply::stream([thought].into_iter().chain(Reply::text("ok").parts))
    });
    let world = World::new();
    world.settings(json!({"contextWindow": 100_000_000}));
    let service = Service::start(&world, &provider);
    let (mut quick, mut slow) = (service.connect(), service.connect());
    slow.resume(&quick.chat("hello")["session_id"]);
    for _ in 0..12 {
        permit.send(()).unwrap();
        assert_eq!(quick.chat("flood")["finish_reason"], "stop");
        quick.seen.clear();
    }
    assert_eq!(slow.until("error")["code"], "client_too_slow");
}

#[test]
fn receipts_come_back_with_a_saved_conversation() {
    let replies = [write("a.txt"), Reply::text("one"), write("b.txt"), Reply::text("two")];
    let (world, provider) = (World::new(), Provider::replying(replies));
    let service = Service::of(world.agent(&provider), &["--mode", "auto"]);
    let mut client = service.connect();
    let [id, _] = ["first", "second"].map(|prompt| client.chat(prompt)["session_id"].clone());
    drop(client);
    let rewind = ["run", "-r", id.as_str().unwrap(), "/rewind 2 conversation"];
    wait_until("it has closed", || world.run(&provider, &rewind).stdout.contains("before turn 2"));
    let mut client = service.connect();
    client.send(json!({"type": "resume_session", "session_id": id}));
    let history = client.until("history_messages");
    let [kept] = &history["receipts"].as_array().unwrap()[..] else { panic!("{history}") };
    assert_eq!([&kept["after"], &kept["turn"]], [4, 1]);
    assert_eq!(kept["receipt"]["files"][0]["path"], "a.txt");
}
