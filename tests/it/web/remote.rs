use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::service::Service;
use super::{held, write};
use crate::support::{
    Finished, Provider, Reply, Running, World, assert_has, assert_lacks, wait_until,
};

/// On a machine of its own, with no key.
fn client(machine: &World, service: &Service, arguments: &[&str]) -> Command {
    let mut agent = machine.bare_agent();
    agent.env("OPENJIUWEN_SERVER_URL", format!("127.0.0.1:{}", service.port));
    agent.env("OPENJIUWEN_SERVER_TOKEN", &service.token).args(arguments);
    agent
}

#[test]
fn a_remote_run_prints_what_a_local_one_does() {
    let provider = Provider::answering(|request| match request.contents("tool").len() {
        0 => Reply::bash("echo 你好; exit 1"),
        1 => write("denied"),
        _ => Reply::text("这是一个 fairly long answer").using(5, 5),
    });
    let (world, machine) = (World::new(), World::new());
    let service = Service::start(&world, &provider);
    let varying = regex::Regex::new(r#"("(\w+_ms|\w*_id)": ?)[^,}\n]+|[\d.]+ s\n"#).unwrap();
    for format in ["text", "json", "stream-json"] {
        let arguments = ["run", "--deny", "write_file", "-f", format, "go"];
        let [here, there] = [
            world.run(&provider, &arguments),
            Finished::of(&mut client(&machine, &service, &arguments)),
        ]
        .map(|run| run.expect_code(0))
        .map(|run| varying.replace_all(&(run.stdout + &run.stderr), "$1").into_owned());
        assert_has(&there, "fairly long answer");
        assert_eq!(here, there);
    }
    assert!(!machine.path("~/.openjiuwen").exists());
}

#[test]
fn a_clients_limits_hold_on_the_server_beside_its_own() {
    let replies = ["a", "b", "c"].map(|name| Reply::bash(&format!("touch {name}")));
    let (world, machine, provider) = (World::new(), World::new(), Provider::replying(replies));
    machine
        .settings(json!({"deny": "bash(touch a)", "model": "the-clients-own", "maxIterations": 3}));
    let service = Service::of(world.agent(&provider), &["--deny", "bash(touch b)"]);
    Finished::of(&mut client(&machine, &service, &["run", "go"])).expect_code(3);
    assert_eq!(["a", "b", "c"].map(|name| world.path(name).exists()), [false, false, true]);
    assert_eq!(provider.last_request().body["model"], "test-model");
    Finished::of(&mut client(&machine, &service, &["run", "-m", "typed", "go"])).expect_code(1);
    assert_eq!(provider.last_request().body["model"], "typed");
}

#[test]
fn remote_conversations_are_continued_suspended_listed_and_undone() {
    let replies = [Reply::text("one"), write("a.txt"), write("b.txt"), Reply::text("two")];
    let (world, machine, provider) = (World::new(), World::new(), Provider::replying(replies));
    let service = Service::start(&world, &provider);
    let run = |arguments: &[&str]| {
        Finished::of(machine.bare_agent().args(["--remote", &service.link]).args(arguments))
    };
    let id = run(&["run", "-f", "json", "第一"]).expect_code(0).json()["session_id"].clone();
    let id = id.as_str().unwrap();
    let waiting =
        run(&["-c", "run", "--mode", "ask", "--on-ask", "suspend", "第二"]).expect_code(4);
    assert_has(
        &waiting.stderr,
        &format!("agent --remote http://127.0.0.1:{}/ resume {id}", service.port),
    );
    run(&["resume", &id[..6], "--approve"]).expect_code(4);
    assert_eq!(run(&["resume", id, "--deny"]).expect_code(0).stdout, "two\n");
    assert_eq!([world.path("a.txt").exists(), world.path("b.txt").exists()], [true, false]);
    assert_has(&run(&["sessions"]).stdout, "第一");
    assert_has(&run(&["sessions", "list", "--here"]).stdout, "第一");
    assert_has(&run(&["sessions", "show", id]).stdout, "第二");
    assert_has(&run(&["undo"]).expect_code(1).stderr, "run /undo");
    run(&["-c", "run", "/undo"]).expect_code(0);
    assert!(!world.path("a.txt").exists());
    run(&["sessions", "rm", id]).expect_code(0);
    assert_eq!(service.get("/api/sessions")["total"], 0);
}

#[test]
fn what_keeps_a_client_out_is_named() {
    let (world, machine, provider) = (World::new(), World::new(), Provider::replying([]));
    let service = Service::start(&world, &provider);
    let (port, link) = (service.port, &service.link);
    let gone = Service::start(&world, &provider).link.clone();
    for (url, words) in [
        (format!("http://127.0.0.1:{port}"), "set OPENJIUWEN_SERVER_TOKEN"),
        (format!("{link}&workspace=/no/such"), "has no folder /no/such"),
        (gone, "cannot reach the server"),
        (provider.url.clone(), "check that it is an `agent web` server"),
        ("ftp://x".into(), "is not a URL like"),
    ] {
        let run = Finished::of(machine.bare_agent().args(["run", "--remote", &url, "go"]));
        assert_lacks(&run.stderr, "token=");
        assert_has(&run.expect_code(1).stderr, words);
    }
}

/// Passes connections on to `port`, and keeps them so that they can be cut.
fn relay_to(port: u16) -> (u16, Arc<Mutex<Vec<TcpStream>>>) {
    let (listener, streams) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
    let result = (listener.local_addr().unwrap().port(), streams.clone());
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = TcpStream::connect(("127.0.0.1", port)) else { continue };
            for (from, to) in [(&near, &far), (&far, &near)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || {
                    std::io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
                });
            }
            streams.lock().unwrap().extend([near, far]);
        }
    });
    result
}

#[test]
fn a_remote_run_outlives_a_dropped_connection_with_nothing_lost_or_repeated() {
    let (reply, release) = held("前半", "后半");
    let (world, machine, provider) = (World::new(), World::new(), Provider::replying([reply]));
    let service = Service::start(&world, &provider);
    let (port, streams) = relay_to(service.port);
    let arguments = ["run", "-f", "stream-json", "--remote", &format!("127.0.0.1:{port}"), "go"];
    let run = Running::of(&mut client(&machine, &service, &arguments));
    wait_until("the reply begins", || run.stdout_so_far().contains("前半"));
    streams.lock().unwrap().drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    drop(release);
    let run = run.finish().expect_code(0);
    assert_has(&run.stderr, "reconnecting");
    let deltas = run.json_lines().into_iter().filter(|line| line["type"] == "llm_output");
    assert_eq!(
        Value::from_iter(deltas.map(|line| line["payload"]["content"].clone())),
        json!(["前半", "后半"])
    );
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn a_client_cannot_come_back_to_a_conversation_that_was_opened_anew() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    let service = Service::start(&world, &provider);
    let terms = json!({"attendance": "absent", "start": "new", "fork": false, "settings": {}, "choice": {}});
    let mut remote = service.connect();
    remote.send(json!({"type": "open", "open": {"afresh": terms}}));
    let mut again = remote.until("opened")["opened"].clone();
    remote.send(json!({"type": "command", "command": {"prompt": {"text": "go"}}}));
    while remote.until("event")["event"].get("done").is_none() {}
    remote.send(json!({"type": "close"}));
    while remote.socket.read().is_ok() {}
    let mut page = service.connect();
    page.resume(&again["session_id"]);
    again["next_event"] = json!(0);
    let mut remote = service.connect();
    remote.send(json!({"type": "open", "open": {"again": again}}));
    assert_has(remote.next()["message"].as_str().unwrap(), "closed the conversation meanwhile");
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_turn_on_the_server() {
    let (world, machine) = (World::new(), World::new());
    let provider = Provider::replying([Reply::stalling_after("begun")]);
    let service = Service::start(&world, &provider);
    let run = Running::of(&mut client(&machine, &service, &["run", "-f", "stream-json", "go"]));
    wait_until("the reply begins", || run.stdout_so_far().contains("begun"));
    run.signal("INT");
    run.finish().expect_code(130);
    assert_eq!(service.get("/api/sessions")["sessions"][0]["running"], false);
}

#[cfg(unix)]
#[test]
fn the_repl_approves_and_changes_conversations_on_the_server() {
    let replies = [write("a.txt"), Reply::text("finished"), Reply::text("anew")];
    let (world, machine, provider) = (World::new(), World::new(), Provider::replying(replies));
    let service = Service::start(&world, &provider);
    let mut screen = crate::repl::screen::Screen::at_prompt(&client(&machine, &service, &[]), 120);
    screen.wait_for(&format!("127.0.0.1:{}:", service.port));
    screen.send("go");
    screen.wait_for("1 + 内容");
    screen.answer('y');
    screen.wait_for("finished");
    assert_eq!((world.read("a.txt").as_str(), machine.path("a.txt").exists()), ("内容\n", false));
    let id = service.get("/api/sessions")["sessions"][0]["id"].as_str().unwrap().to_owned();
    screen.send("/clear");
    screen.wait_for("This is a new conversation");
    screen.send(&format!("/resume {id}"));
    screen.wait_for("Resumed");
    screen.send("more");
    screen.wait_for("anew");
    assert_eq!(provider.last_request().contents("user"), ["go", "more"]);
}
