use serde_json::json;

use super::service::Service;
use crate::support::{Provider, Reply, World, assert_has, assert_lacks};

const UPGRADE: [&str; 4] = [
    "Connection: Upgrade, close",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==",
];

#[test]
fn only_health_and_the_page_are_open() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let service = Service::start(&world, &provider);
    let health = service.send("GET /api/health", &[], "").body;
    assert_eq!((&health["status"], &health["web_port"]), (&json!("ok"), &json!(service.port)));
    let page = service.send("GET /", &[], "");
    assert_eq!(page.status, 200);
    assert_has(&page.head, "content-security-policy: default-src 'none'; script-src 'self'");
    let routes = service.get("/api/capabilities")["http"].clone();
    for route in routes.as_array().unwrap().iter().map(|route| route.as_str().unwrap()).skip(1) {
        let route = route.replace("{id}", "x");
        for headers in [&[][..], &["Authorization: Bearer wrong"], &["Authorization: Bearer "]] {
            let refusal = service.send(&route, headers, "{}");
            assert_eq!((refusal.status, &refusal.body["error"]), (401, &json!("unauthorized")));
            assert_has(&refusal.head, "www-authenticate: bearer");
            assert_has(&refusal.text, "PORT.token");
        }
    }
    assert_eq!(service.send("GET /ws", &UPGRADE, "").status, 401);
    let by_query = format!("GET /api/tasks?a=b&token={}", service.token);
    assert_eq!(service.send(&by_query, &[], "").status, 200);
}

#[cfg(unix)]
#[test]
fn the_token_is_in_a_private_file_that_no_tool_reveals() {
    use std::os::unix::fs::PermissionsExt;
    let replies = [Reply::bash("cat ~/.openjiuwen/web/*.token; env"), Reply::text("ok")];
    let (world, provider) = (World::new(), Provider::replying(replies));
    let service = Service::of(world.agent(&provider), &["--mode", "full"]);
    let file = format!("~/.openjiuwen/web/{}.token", service.port);
    assert_eq!(world.read(&file), service.token);
    assert_eq!(world.path(&file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    service.connect().chat("go");
    assert_has(&provider.tool_results()[0], "[secret]");
    assert_lacks(&provider.last_request().raw, &service.token);
    let read = Reply::call("read_file", json!({"file_path": file}));
    let another =
        Provider::replying([read, Reply::bash(&format!("cat {file}")), Reply::text("ok")]);
    world.run(&another, &["run", "go"]).expect_code(0);
    assert_lacks(&another.last_request().raw, &service.token);
    service.process.signal("TERM");
    service.process.finish().expect_code(0);
    assert!(!world.path(&file).exists());
}

#[test]
fn foreign_hosts_and_origins_are_refused_with_or_without_a_token() {
    let (world, provider) = (World::new(), Provider::replying([]));
    for flags in [&["--token", "my-secret"][..], &["--no-auth"]] {
        let service = Service::of(world.agent(&provider), flags);
        assert_lacks(&service.link, "token");
        let port = service.port;
        let token = "Authorization: Bearer my-secret";
        let foreign = [
            format!("Host: evil.example:{port}"),
            format!("Host: localhost.evil.example:{port}"),
            "Origin: http://evil.example".into(),
            "Origin: null".into(),
            "Origin: http://127.0.0.1:1".into(),
        ];
        for header in &foreign {
            for request in
                ["GET /", "GET /api/health", "GET /api/settings", "OPTIONS /api/settings"]
            {
                let refusal = service.send(request, &[token, header], "");
                assert_eq!(refusal.status, 403, "{request} {header}");
                assert_has(&refusal.text, "--allow-origin");
                assert_lacks(&refusal.head, "access-control");
            }
            assert_eq!(
                service.send("GET /ws", &[&UPGRADE[..], &[token, header]].concat(), "").status,
                403
            );
        }
        let own = [token, "Host: localhost:9", "Origin: http://localhost:9"];
        assert_eq!(service.send("GET /api/settings", &own, "").status, 200);
        service.process.signal("KILL");
        let told = service.process.finish().stderr;
        assert_eq!(told.matches("--allow-origin http://evil.example").count(), 1);
    }
}

#[test]
fn a_named_origin_is_let_in_but_still_needs_the_token() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let flags = ["--allow-origin", "tauri://localhost/", "--allow-origin", "https://Agent.example"];
    let service = Service::of(world.agent(&provider), &flags);
    let (origin, token) =
        ("Origin: tauri://localhost", format!("Authorization: Bearer {}", service.token));
    let preflight = service.send("OPTIONS /api/settings", &[origin], "");
    assert_eq!(preflight.status, 204);
    assert_has(&preflight.head, "access-control-allow-origin: tauri://localhost");
    assert_has(&preflight.head, "access-control-allow-headers: authorization");
    assert_eq!(service.send("GET /api/tasks", &[origin], "").status, 401);
    assert_eq!(service.send("GET /api/tasks", &[origin, &token], "").status, 200);
    let proxied = ["Host: agent.example", "Origin: https://agent.example", &token];
    assert_eq!(service.send("GET /api/tasks", &proxied, "").status, 200);
}

#[test]
fn bad_flags_and_a_port_in_use_say_what_to_do() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let service = Service::start(&world, &provider);
    let port = service.port.to_string();
    for (flags, words) in [
        (&["--port", &port][..], "is in use; stop what listens there, or pick another with --port"),
        (&["--port", "0", "--no-auth", "--bind", "0.0.0.0"], "--no-auth is for loopback alone"),
        (&["--port", "0", "--bind", "nowhere"], "give an IP address"),
        (&["--port", "0", "--allow-origin", "*"], "is no origin"),
        (&["--port", "0", "--token", "两个 词"], "only ASCII"),
    ] {
        assert_has(&world.run(&provider, &[&["web"], flags].concat()).expect_code(1).stderr, words);
    }
    assert_eq!(world.read(&format!("~/.openjiuwen/web/{port}.token")), service.token);
}

#[test]
fn bodies_and_frames_have_limits() {
    let (world, provider) = (World::new(), Provider::replying([Reply::text("still here")]));
    let service = Service::start(&world, &provider);
    let token = format!("Authorization: Bearer {}", service.token);
    assert_eq!(
        service.send("POST /api/settings", &[&token, "Content-Length: 2000000"], "").status,
        413
    );
    assert_eq!(service.send("POST /api/settings", &[&token], "{").status, 400);
    assert_eq!(service.send("GET /ws", &[&token], "").status, 400);
    let limit = service.get("/api/capabilities")["features"]["ws"]["max_frame_bytes"].as_u64();
    let mut client = service.connect();
    client.socket.send(" ".repeat(limit.unwrap() as usize + 1).into()).unwrap();
    assert_eq!(client.next()["code"], "frame_too_large");
    for junk in ["{", r#"{"type": "set_mode", "mode": "x"}"#] {
        client.socket.send(junk.into()).unwrap();
        assert_eq!(client.next()["code"], "bad_frame");
    }
    client
        .socket
        .send(format!(r#"{{"type":"ping","x":[{}0]}}"#, "0,".repeat(1_000_000)).into())
        .unwrap();
    assert_has(client.next()["message"].as_str().unwrap(), "more than 1000000 values");
    client.send(json!({"type": "chat", "message": 7}));
    assert_eq!([&client.next()["code"], &client.next()["type"]], ["bad_frame", "done"]);
    for ignored in
        [json!({"type": "from_the_future"}), json!({}), json!({"type": "chat", "images": null})]
    {
        client.send(ignored);
    }
    client.socket.send(vec![0, 1].into()).unwrap();
    client.send(json!({"type": "ping"}));
    assert_eq!(client.next()["type"], "pong");
    client.chat("hello");
    assert_eq!(client.text(), "still here");
}
