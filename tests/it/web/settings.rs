use serde_json::{Value, json};

use super::service::Service;
use crate::support::{KEY, Provider, Reply, World, assert_has, assert_lacks};

const SETTINGS: &str = "~/.openjiuwen/settings.json";
const SERVERS: &str = "~/.openjiuwen/mcp.json";

fn stored(world: &World, file: &str) -> Value {
    serde_json::from_str(&world.read(file)).unwrap()
}

#[test]
fn every_secret_is_masked_and_a_mask_posted_back_keeps_it() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let base = format!("{}?key=hush1", provider.url.replace("//", "//me:hush2@"));
    let mut settings = json!({
        "apiBase": base, "apiKey": "sk-hush3-hush3-hush3-abcd", "webAuthToken": "hush4",
        "headers": {"X-Key": "hush5"}, "profiles": {"p": {"apiKey": "hush6"}}, "ownNote": 1,
    });
    let arguments =
        json!(["-y", "pkg", "--token", "hush7", "--api-key=hush8", "postgres://u:hush9@db/x"]);
    let mut servers = json!({"mcpServers": {
        "local": {"command": "npx", "args": arguments, "env": {"A": "hush10"}, "timeout": 9},
        "far": {"type": "sse", "url": "https://example.com/s/hush11-0123456789abc/mcp?k=hush12", "headers": {"A": "hush13"}},
    }});
    world.settings(settings.clone());
    world.write(SERVERS, servers.to_string());
    let service = Service { token: "hush4".into(), ..Service::of(world.bare_agent(), &[]) };
    let mut shown = service.get("/api/settings");
    assert_lacks(
        &format!("{shown} {} {}", service.get("/api/mcp"), service.get("/api/models")),
        "hush",
    );
    assert_eq!(
        (&shown["apiKey"], &shown["mcpServers"][0]["args"][1]),
        (&json!("sk-h****abcd"), &json!("pkg"))
    );

    shown["temperature"] = json!(0.5);
    shown["mcpServers"][0]["env"]["B"] = json!("new");
    shown["mcpServers"][0]["args"].as_array_mut().unwrap().remove(0);
    assert_eq!(service.ok("POST /api/settings", shown.clone()), json!({"ok": true}));
    service.ok("POST /api/settings", json!({"apiKey": "", "unheardOf": 1}));
    settings["temperature"] = json!(0.5);
    servers["mcpServers"]["local"]["env"]["B"] = json!("new");
    servers["mcpServers"]["local"]["args"].as_array_mut().unwrap().remove(0);
    assert_eq!((stored(&world, SETTINGS), stored(&world, SERVERS)), (settings, servers));

    let moved = json!([{"name": "far", "url": "https://elsewhere.example/mcp"}]);
    service.ok("POST /api/settings", json!({"mcpServers": moved}));
    assert_lacks(&world.read(SERVERS), "hush");
}

#[test]
fn the_key_goes_to_another_server_only_when_it_is_entered_for_it() {
    let world = World::new();
    let settings = json!({"apiBase": "https://a.example/v1", "apiKey": KEY, "model": "m"});
    world.settings(settings.clone());
    let service = Service::of(world.bare_agent(), &[]);
    let post = |address: &str, key: &str| {
        service.call("POST /api/settings", json!({"baseUrl": address, "apiKey": key}))
    };
    for address in ["https://b.example/v1", "http://a.example/v1", ""] {
        let refused = post(address, "****");
        assert_eq!(refused.status, 400);
        assert_has(&refused.body.to_string(), "the saved key is for https://a.example/v1");
        assert_eq!(stored(&world, SETTINGS), settings);
    }
    for (address, key) in [("https://a.example/v2", "****"), ("https://b.example/v1", KEY)] {
        assert_eq!(post(address, key).status, 200);
        let saved = stored(&world, SETTINGS);
        assert_eq!((&saved["apiBase"], &saved["apiKey"]), (&json!(address), &json!(KEY)));
    }
}

#[test]
fn a_bad_value_saves_nothing() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let service = Service::start(&world, &provider);
    let bad = [
        json!({"maxTokens": 1}),
        json!({"maxIterations": "many"}),
        json!({"baseUrl": "no url"}),
        json!({"mode": "wild"}),
        json!({"theme": "pink"}),
        json!({"webPort": 70000}),
        json!({"webFetchEnabled": "no"}),
        json!({"mcpServers": [{"name": "x"}]}),
        json!({"mcpServers": [{"name": "x", "command": "y", "env": {"A": "***"}}]}),
    ];
    for mut fields in bad {
        fields["temperature"] = json!(1);
        assert_eq!(service.call("POST /api/settings", fields.clone()).status, 400, "{fields}");
    }
    assert!(!world.path(SETTINGS).exists() && !world.path(SERVERS).exists());
}

#[test]
fn saved_settings_take_effect_and_variables_stay_out_of_the_file() {
    let fetch = Reply::call("fetch_webpage", json!({"url": "http://127.0.0.1:1/"}));
    let (world, provider) = (World::new(), Provider::replying([fetch, Reply::text("ok")]));
    let service = Service::start(&world, &provider);
    let mut shown = service.get("/api/settings");
    (shown["systemPrompt"], shown["webFetchEnabled"]) = (json!("只说中文"), json!(false));
    (shown["model"], shown["compactKeep"]) = (json!("another"), json!(3));
    let note = service.ok("POST /api/settings", shown)["note"].to_string();
    assert_has(&note, "model is saved, but OPENJIUWEN_MODEL outranks it");
    assert_has(&note, "compactKeep cannot be changed");
    assert_lacks(&world.read(SETTINGS), KEY);
    assert_eq!(service.connect().chat("go")["receipt"]["denied"][0]["tool"], "fetch_webpage");
    assert_has(&provider.last_request().contents("system")[0], "只说中文");
    service.ok("POST /api/settings", json!({"systemPrompt": null, "webFetchEnabled": true}));
    assert_eq!(stored(&world, SETTINGS), json!({"model": "another", "deny": []}));
}

#[test]
fn another_provider_does_not_get_the_saved_key_which_is_not_lost_either() {
    let world = World::new();
    world.settings(json!({"provider": "DeepSeek", "apiKey": KEY}));
    let service = Service::of(world.bare_agent(), &[]);
    let mut shown = service.get("/api/settings");
    shown["provider"] = json!("Moonshot");
    assert_has(&service.ok("POST /api/settings", shown)["note"].to_string(), "earlier-1");
    let profiles = json!({"earlier-1": {"provider": "DeepSeek", "apiKey": KEY}});
    assert_eq!(stored(&world, SETTINGS), json!({"provider": "Moonshot", "profiles": profiles}));
}

#[test]
fn a_new_providers_key_goes_to_the_address_posted_with_it() {
    let (world, relay) = (World::new(), Provider::replying([Reply::text("ok")]));
    world.settings(json!({"apiBase": relay.url, "apiKey": KEY, "model": "small"}));
    let service = Service::of(world.bare_agent(), &[]);
    let mut shown = service.get("/api/settings");
    (shown["provider"], shown["apiKey"]) = (json!("OpenAI"), json!("sk-new"));
    service.ok("POST /api/settings", shown);
    assert_eq!(service.get("/api/settings")["baseUrl"], relay.url);
    service.connect().chat("go");
    assert_eq!(relay.last_request().body["model"], "small");
}
