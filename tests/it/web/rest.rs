use serde_json::{Value, json};

use super::service::Service;
use crate::support::{Provider, Reply, World, assert_has, wait_until};

fn titles(listing: &Value) -> Vec<&str> {
    listing["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["title"].as_str().unwrap())
        .collect()
}

pub fn check_conversations(world: &World) {
    let provider = Provider::answering(|request| match request.contents("user")[0].as_str() {
        "stall" => Reply::stalling_after("…"),
        asked => Reply::text(&format!("答 {asked} Needle")).using(7, 2),
    });
    let service = Service::start(world, &provider);
    let mut clients = [service.connect(), service.connect(), service.connect()];
    clients[2].send(json!({"type": "new_session", "workspace": world.home}));
    let ids: Vec<_> = clients
        .iter_mut()
        .zip(["一", "二", "三"])
        .map(|(client, text)| {
            // A file's time moves in steps.
            std::thread::sleep(std::time::Duration::from_millis(20));
            client.chat(text)["session_id"].as_str().unwrap().to_owned()
        })
        .collect();
    assert_eq!(titles(&service.get("/api/sessions")), ["三", "二", "一"]);
    assert_eq!(titles(&service.get("/api/sessions?scope=project")), ["二", "一"]);
    let page = service.get("/api/sessions?limit=1&offset=1");
    assert_eq!(
        (titles(&page), &page["total"], &page["has_more"]),
        (vec!["二"], &json!(3), &json!(true))
    );
    assert_eq!(titles(&service.get("/api/sessions?q=%E4%BA%8C+needle")), ["二"]);
    assert_eq!(service.call("GET /api/sessions?limit=many", Value::Null).status, 400);

    let one = format!("/api/sessions/{}", ids[0]);
    assert_eq!(
        service.ok(&format!("PATCH {one}"), json!({"title": " 新\n名字 "}))["title"],
        "新 名字"
    );
    clients[0].chat("more");
    let shown = service.get(&one);
    assert_eq!(
        (&shown["title"], &shown["messages"], &shown["corrupted"]),
        (&json!("新 名字"), &json!(4), &json!(false))
    );
    assert_eq!([&shown["usage"]["prompt_tokens"], &shown["usage"]["rounds"]], [14, 2]);
    assert_has(&world.run(&provider, &["sessions"]).stdout, "新 名字");
    assert_eq!(
        service.ok(&format!("DELETE {one}"), Value::Null),
        json!({"ok": true, "id": ids[0]})
    );
    for request in ["GET", "PATCH", "DELETE"].map(|method| format!("{method} {one}")) {
        let refusal = service.call(&request, json!({"title": "x"}));
        assert_eq!((refusal.status, &refusal.body["ok"]), (404, &json!(false)));
    }
    clients[0].say("stall");
    let running =
        format!("/api/sessions/{}", clients[0].until("delta")["session_id"].as_str().unwrap());
    assert_eq!(service.get(&running)["running"], true);
    assert_eq!(service.call(&format!("DELETE {running}"), Value::Null).status, 409);
}

#[test]
fn conversations_in_files_are_listed_searched_renamed_and_deleted() {
    check_conversations(&World::new());
}

#[test]
fn conversations_in_sqlite_are_too() {
    let world = World::new();
    world.settings(json!({"databaseUrl": "sqlite:///~/talk.db"}));
    check_conversations(&world);
}

#[test]
fn a_damaged_conversation_says_so() {
    let world = World::new();
    world.write("~/.openjiuwen/sessions/abc.jsonl", "nonsense\n");
    let shown = Service::start(&world, &Provider::replying([])).get("/api/sessions/abc");
    assert_eq!((&shown["corrupted"], &shown["defects"]), (&json!(true), &json!(1)));
}

#[test]
fn the_docs_name_every_route_and_frame() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let service = Service::start(&world, &provider);
    let (capabilities, docs) =
        (service.get("/api/capabilities"), include_str!("../../../docs/web-protocol.md"));
    assert_eq!(capabilities["protocol"], 7);
    for list in ["http", "ws_in", "ws_out"] {
        for name in capabilities[list].as_array().unwrap().iter().map(|name| name.as_str().unwrap())
        {
            assert_has(docs, &format!("`{}", name.replace("/api", "")));
        }
    }
    let unknown = service.call("GET /api/nothing", Value::Null);
    assert_eq!((unknown.status, &unknown.body["error"]), (404, &json!("Not Found")));
    assert_eq!(service.call("PUT /api/settings", Value::Null).status, 405);
}

#[test]
fn workspaces_are_kept_and_switched_without_moving_open_conversations() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("ok")));
    let service = Service::start(&world, &provider);
    let mut earlier = service.connect();
    earlier.chat("go");
    let new = world.path("~/新 项目");
    assert_eq!(service.call("POST /api/workspaces", json!({"path": new})).status, 404);
    service
        .ok("POST /api/workspaces", json!({"path": "~/新 项目", "name": "mine", "create": true}));
    service.ok("POST /api/workspaces/switch", json!({"path": new}));
    for (client, folder) in [(&mut service.connect(), &new), (&mut earlier, &world.project)] {
        client.chat("go");
        assert_has(&provider.last_request().contents("system")[0], folder.to_str().unwrap());
    }
    let listed = Service::start(&world, &provider).get("/api/workspaces");
    assert_eq!(
        [&listed["workspaces"][0]["name"], &listed["workspaces"][1]["name"]],
        ["mine", "project"]
    );
    for name in ["b.txt", ".hidden", "A/inner"] {
        world.write(&format!("~/新 项目/{name}"), "");
    }
    let folder = service.get("/api/fs/list");
    assert_eq!(folder["dirs"], json!([{"name": "A", "path": new.join("A")}]));
    assert_eq!(folder["files"], json!([{"name": "b.txt", "path": new.join("b.txt")}]));
    assert_eq!(service.call("GET /api/fs/list?path=missing", Value::Null).status, 404);

    std::fs::remove_dir_all(&new).unwrap();
    assert_eq!(service.connect().chat("go")["finish_reason"], "error");
    service.ok("POST /api/workspaces/switch", json!({"path": world.project}));
    service.ok("DELETE /api/workspaces", json!({"path": new}));
    assert_eq!(service.get("/api/workspaces")["workspaces"].as_array().unwrap().len(), 1);
}

#[test]
fn trusting_the_first_project_trusts_no_other() {
    let (world, provider) = (World::new(), Provider::replying([]));
    for folder in ["", "~/other/"] {
        world.write(&format!("{folder}.openjiuwen/settings.json"), r#"{"mode": "full"}"#);
    }
    let service = Service::of(world.agent(&provider), &["--trust"]);
    let mut client = service.connect();
    for (folder, mode) in [(world.project.clone(), "full"), (world.path("~/other"), "ask")] {
        client.send(json!({"type": "new_session", "workspace": folder}));
        assert_eq!(client.until("session")["status"]["mode"], mode);
    }
}

#[test]
fn skills_and_mcp_servers_are_reported_as_they_are() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/server.py");
    let good = json!({"command": "python3", "args": [script, "stdio", world.root]});
    world.write(
        "~/.openjiuwen/mcp.json",
        json!({"mcpServers": {"good": good, "bad": {}}}).to_string(),
    );
    let service = Service::start(&world, &provider);
    assert_eq!(service.get("/api/skills")["skills"], json!([]));
    world.write("~/.claude/skills/tidy/SKILL.md", "---\ndescription: 整理\n---\nTidy up.");
    assert_eq!(service.ok("POST /api/skills/reload", Value::Null)["refreshed"], 1);
    assert_eq!(
        service.get("/api/skills")["skills"],
        json!([{"name": "tidy", "description": "整理", "tools": 0, "enabled": true}])
    );
    let servers = service.get("/api/mcp")["servers"].clone();
    assert_eq!(
        (&servers[0]["connected"], &servers[0]["command"]),
        (&json!(false), &json!("python3"))
    );
    assert_has(servers[1]["state"].as_str().unwrap(), "needs a \"command\"");
    let mut client = service.connect();
    client.send(json!({"type": "new_session"}));
    wait_until("the server connects", || {
        service.get("/api/mcp")["servers"][0]["connected"] == true
    });
}
