//! The web server's counts and sizes.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite;

use super::{calling, capped, run_capped};
use crate::support::{Provider, Reply, World, assert_has};
use crate::web::service::Service;

fn serve(world: &World, provider: &Provider) -> Service {
    Service::of(capped(world, provider), &[])
}

/// The server may hang up before all is sent, so only its answer counts.
fn answer_to(service: &Service, request: &str) -> String {
    let (mut stream, mut answer) = (service.stream(), Vec::new());
    let _ = stream.write_all(request.as_bytes());
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8(answer).unwrap()
}

#[test]
fn a_long_head_and_a_long_body_of_no_stated_length_are_refused() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let service = serve(&world, &provider);
    let head = format!(
        "POST /api/settings HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n",
        service.token
    );
    let long_head = format!("{head}Padding: {}", "a".repeat(64 << 10));
    assert_has(&answer_to(&service, &long_head), "431 Request Header Fields Too Large");
    let body = " ".repeat(0x100001);
    let long_body = format!("{head}Transfer-Encoding: chunked\r\n\r\n100001\r\n{body}");
    assert_has(&answer_to(&service, &long_body), "the body is over the limit of 1 MiB");
    assert_eq!(service.get("/api/health")["status"], "ok");
}

#[test]
fn a_frame_of_twice_the_limit_ends_its_connection_alone() {
    let (world, provider) = (World::new(), Provider::replying([Reply::text("still here")]));
    let service = serve(&world, &provider);
    let (mut client, mut other) = (service.connect(), service.connect());
    let header = [&[0x81, 0xff][..], &((64u64 << 20) + 1).to_be_bytes(), &[0; 4]].concat();
    client.socket.get_mut().write_all(&header).unwrap();
    assert_has(client.next()["message"].as_str().unwrap(), "32 MiB at most");
    assert!(client.socket.read().unwrap().is_close());
    assert_eq!(other.chat("go")["finish_reason"], "stop");
}

#[test]
fn one_message_too_many_is_refused_and_those_that_wait_are_kept() {
    let (release, first) = crate::repl::screen::paced();
    let provider =
        Provider::replying([first].into_iter().chain((0..16).map(|_| Reply::text("ok"))));
    let world = World::new();
    let service = serve(&world, &provider);
    let mut client = service.connect();
    let messages: Vec<_> = (0..18).map(|number| number.to_string()).collect();
    messages.iter().for_each(|message| client.say(message));
    assert_has(client.until("error")["message"].as_str().unwrap(), "16 messages wait already");
    release.send("ok".into()).unwrap();
    drop(release);
    while client.all("done").iter().filter(|done| done["finish_reason"] == "stop").count() < 17 {
        client.until("done");
    }
    assert_eq!(provider.last_request().contents("user"), messages[..17]);
}

#[test]
fn a_long_result_is_cut_for_the_client_and_whole_for_the_model() {
    let (world, provider) = (World::new(), calling(&[("read_file", json!({"file_path": "a"}))]));
    world.write("a", "a line of thirty bytes or so\n".repeat(1000));
    let service = serve(&world, &provider);
    let mut client = service.connect();
    client.chat("go");
    let whole = provider.tool_results().remove(0);
    assert_eq!(client.all("tool_result")[0]["content"], format!("{}…", &whole[..20_000]));
    assert_has(&whole, "1000\ta line");
}

#[test]
fn a_huge_folder_is_listed_in_part() {
    let (world, provider) = (World::new(), Provider::replying([]));
    super::fill(&world, "many", 10_001);
    let listing = serve(&world, &provider).get("/api/fs/list?path=many");
    assert_eq!(listing["files"].as_array().unwrap().len(), 10_000);
}

#[test]
fn the_project_that_was_used_longest_ago_is_forgotten() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let project =
        |n: usize| json!({"path": world.path(&n.to_string()), "name": "", "lastAccess": 0});
    let stored = json!({"version": 1, "workspaces": (0..500).map(project).collect::<Value>()});
    world.write("~/.openjiuwen/web/workspaces.json", stored.to_string());
    let service = serve(&world, &provider);
    service.ok("POST /api/workspaces", json!({"path": world.project}));
    let listed = service.get("/api/workspaces")["workspaces"].take();
    assert_eq!(listed[0]["path"], json!(world.project));
    assert_eq!(listed.as_array().unwrap()[1..], Vec::from_iter((0..499).map(project)));
}

#[test]
fn one_connection_too_many_waits_for_another_to_end() {
    agent::os::allow_open_files(8192);
    let (world, provider) = (World::new(), Provider::replying([]));
    let service = serve(&world, &provider);
    let mut seated: Vec<_> = (0..2000).map(|_| service.connect()).collect();
    let mut waiting = service.stream();
    waiting.write_all(b"GET /api/health HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let mut status = [0; 12];
    waiting.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!(waiting.read(&mut status).is_err());
    seated.pop();
    waiting.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    waiting.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
}

#[test]
#[ignore = "takes over 10 s in a debug build"]
fn one_conversation_too_many_is_refused() {
    agent::os::allow_open_files(8192);
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    let service = serve(&world, &provider);
    let mut clients: Vec<_> = (0..1001).map(|_| service.connect()).collect();
    for client in &mut clients[..1000] {
        assert_eq!(client.chat("go")["finish_reason"], "stop");
    }
    assert_eq!(clients[1000].chat("go")["finish_reason"], "error");
    assert_has(&clients[1000].all("error")[0].to_string(), "1000 conversations are open");
    assert_eq!(clients[0].chat("more")["finish_reason"], "stop");
}

#[test]
fn a_remote_session_refuses_a_huge_frame() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
        let header = [&[0x81, 0x7f][..], &((512u64 << 20) + 1).to_be_bytes()].concat();
        socket.get_mut().write_all(&header).unwrap();
        while socket.read().is_ok() {}
    });
    let run = run_capped(&World::new(), &Provider::replying([]), &["--remote", &address, "go"]);
    assert_has(&run.expect_code(1).stderr, "536870913 > 536870912");
}
