use serde_json::{Value, json};

use super::service::Service;
use crate::support::{Finished, KEY, Provider, Reply, World, assert_lacks, wait_until};

fn agreeable() -> Provider {
    Provider::answering(|_| Reply::text("ok"))
}

fn chat(mut fields: Value) -> Value {
    (fields["type"], fields["message"]) = (json!("chat"), json!("go"));
    fields
}

fn key_of(provider: &Provider) -> Option<String> {
    provider.last_request().headers.get("authorization").cloned()
}

#[test]
fn another_address_never_gets_what_is_stored() {
    let (own, other) = (agreeable(), agreeable());
    let stored = json!({"apiKey": KEY, "headers": {"X-Secret": KEY}, "extraBody": {"k": KEY}});
    let elsewhere = [other.url.clone(), own.url.replace("/v1", "/tenant/v1")];
    for in_file in [true, false] {
        let world = World::new();
        let mut agent = world.bare_agent();
        agent
            .env("OPENJIUWEN_API_BASE", &own.url)
            .env("OPENAI_API_KEY", KEY)
            .env("OPENAI_BASE_URL", &other.url);
        match in_file {
            true => world.settings(stored.clone()),
            false => drop(agent.args(["--api-key", KEY])),
        }
        let service = Service::of(agent, &[]);
        let mut client = service.connect();
        for (url, provider) in elsewhere.iter().zip([&other, &own]) {
            for key in [Value::Null, json!(""), service.get("/api/settings")["apiKey"].clone()] {
                client.send(chat(json!({"base_url": url, "api_key": key})));
                assert_eq!(client.until("done")["finish_reason"], "stop");
                assert_lacks(&format!("{:?}", provider.last_request()), KEY);
            }
        }
        client.send(chat(
            json!({"baseUrl": other.url, "apiKey": "sk-the-hosts-own", "model": "theirs"}),
        ));
        client.until("done");
        assert_eq!(
            (key_of(&other).unwrap().as_str(), &other.last_request().body["model"]),
            ("Bearer sk-the-hosts-own", &json!("theirs"))
        );
        client.send(chat(json!({"base_url": own.url})));
        client.until("done");
        assert_eq!(key_of(&own), Some(format!("Bearer {KEY}")));
        client.send(json!({"type": "switch_model", "model": "m", "base_url": other.url}));
        client.chat("go");
        assert_eq!(key_of(&other), None);
    }
}

#[test]
fn a_model_holds_for_a_turn_a_connection_or_the_server() {
    let (world, provider, other) = (World::new(), agreeable(), agreeable());
    let profile =
        json!({"apiBase": other.url, "model": "far-model", "apiKey": "sk-of-the-profile"});
    world.settings(json!({"profiles": {"far": profile}}));
    let service = Service::start(&world, &provider);
    let models = service.get("/api/models");
    let ids: Vec<_> =
        models["models"].as_array().unwrap().iter().map(|model| &model["id"]).collect();
    assert_eq!(
        (ids, &models["current"]),
        (
            vec![&json!("far-model"), &json!("test-model"), &json!("other-model")],
            &json!("test-model")
        )
    );
    let mut client = service.connect();
    client.send(chat(json!({"model": "once"})));
    client.until("done");
    client.chat("go");
    client.send(json!({"type": "switch_model", "model": "other-model"}));
    assert_eq!(client.until("ack")["model"], "other-model");
    client.chat("go");
    client.send(json!({"type": "new_session"}));
    client.chat("go");
    service.connect().chat("go");
    service.ok("POST /api/model/switch", json!({"model": "for-all"}));
    service.connect().chat("go");
    let asked: Vec<_> =
        provider.requests().iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(
        asked,
        ["once", "test-model", "other-model", "other-model", "test-model", "for-all"]
    );
    client.send(chat(json!({"model": "far-model"})));
    client.until("done");
    assert_eq!(key_of(&other).unwrap(), "Bearer sk-of-the-profile");
    client.send(json!({"type": "switch_model"}));
    assert_eq!(client.until("error")["code"], "switch_model_failed");
}

#[test]
fn a_server_with_no_key_takes_one_from_a_turn_or_from_its_settings() {
    let (world, provider) = (World::new(), agreeable());
    let service = Service::of(world.bare_agent(), &[]);
    let mut client = service.connect();
    let is_refused = |client: &mut super::service::Client| {
        client.chat("go")["finish_reason"] == "error"
            && client.all("error").last().unwrap()["code"] == "not_configured"
    };
    assert!(is_refused(&mut client));
    client
        .send(chat(json!({"base_url": provider.url, "api_key": "sk-for-one-turn", "model": "m"})));
    assert_eq!(client.until("done")["finish_reason"], "stop");
    assert!(is_refused(&mut client));
    for key in ["sk-a-mistyped-key", KEY] {
        service.ok("POST /api/settings", json!({"baseUrl": provider.url, "apiKey": key}));
        assert_eq!(client.chat("go")["finish_reason"], "stop");
        assert_eq!(key_of(&provider), Some(format!("Bearer {key}")));
    }
    let export = [
        "sessions",
        "export",
        "-f",
        "jsonl",
        client.all("session")[0]["session_id"].as_str().unwrap(),
    ];
    assert_lacks(&Finished::of(world.bare_agent().args(export)).expect_code(0).stdout, "sk-");
}

#[test]
fn what_a_client_lends_reaches_no_other_turn_or_client() {
    let (reply, release) = super::held("slow", "");
    let (world, own) = (World::new(), agreeable());
    let other = Provider::replying([reply, Reply::text("ok")]);
    let service = Service::start(&world, &own);
    let mut lender = service.connect();
    lender.send(chat(json!({"base_url": other.url, "api_key": "sk-the-hosts-own"})));
    let id = lender.until("delta")["session_id"].clone();
    lender.send(chat(json!({"model": "queued"})));
    lender.send(json!({"type": "switch_model", "model": "switched"}));
    assert_eq!(lender.until("ack")["base_url"], own.url);
    drop(release);
    lender.until("done");
    lender.until("done");
    lender.send(json!({"type": "switch_model", "model": "far", "base_url": other.url}));
    lender.chat("go");
    service.ok("POST /api/settings", json!({"temperature": 0.5}));
    let mut second = service.connect();
    second.resume(&id);
    second.chat("go");
    let asked = |provider: &Provider| {
        Value::from_iter(provider.requests().iter().map(|r| r.body["model"].clone()))
    };
    assert_eq!(
        (asked(&own), asked(&other)),
        (json!(["queued", "switched"]), json!(["test-model", "far"]))
    );
    assert_eq!(own.last_request().body["temperature"], 0.5);
}

#[test]
fn a_saved_conversation_comes_back_on_its_own_model() {
    let (world, provider) = (World::new(), agreeable());
    let service = Service::start(&world, &provider);
    let ids = [&["/model other-model", "/thinking high"][..], &[]].map(|commands| {
        let mut client = service.connect();
        commands.iter().for_each(|command| drop(client.chat(command)));
        client.send(chat(json!({"model": "once"})));
        client.until("done")["session_id"].as_str().unwrap().to_owned()
    });
    wait_until("the pick is stored", || {
        let journal = world.run(&provider, &["sessions", "export", &ids[0], "--format=jsonl"]);
        journal.stdout.contains("pick_v1")
    });
    drop(service);
    let service = Service::start(&world, &provider);
    service.ok("POST /api/model/switch", json!({"model": "for-new-ones"}));
    let asked = ids.map(|id| {
        let mut client = service.connect();
        client.resume(&json!(id));
        client.chat("go");
        let body = provider.last_request().body;
        json!([body["model"], body["reasoning_effort"]])
    });
    assert_eq!(asked, [json!(["other-model", "high"]), json!(["test-model", null])]);
}

#[test]
fn a_picked_level_of_thinking_lasts_and_a_saved_default_is_no_pick() {
    let (world, provider) = (World::new(), agreeable());
    world.settings(json!({"apiBase": provider.url, "model": "first"}));
    let service = Service::of(world.bare_agent(), &[]);
    let [mut thinking, mut plain] = [(); 2].map(|()| service.connect());
    let plain_id = plain.chat("go")["session_id"].clone();
    service.ok("POST /api/settings", json!({"model": "typo"}));
    plain.chat("go");
    plain.chat("/cost");
    service.ok("POST /api/settings", json!({"model": "mended"}));
    thinking.chat("/thinking high");
    let thinking_id = thinking.chat("go")["session_id"].clone();
    thinking.chat("/cost");
    drop(service);
    for _ in 0..2 {
        let service = Service::of(world.bare_agent(), &[]);
        let asked = [&thinking_id, &plain_id].map(|id| {
            let mut client = service.connect();
            client.resume(id);
            client.chat("go");
            let body = provider.last_request().body;
            client.chat("/cost");
            json!([body["model"], body["reasoning_effort"]])
        });
        assert_eq!(asked, [json!(["mended", "high"]), json!(["mended", null])]);
    }
}
