use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use agent::config::PRESETS;
use serde_json::{Value, json};

use super::screen::{DOWN, ESC, Screen, echoing};
use crate::support::{KEY, Provider, Reply, World, assert_has, assert_lacks};

const SETTINGS: &str = "~/.openjiuwen/settings.json";

/// No provider keeps its real address: each leads to a server that serves nothing.
fn first_start(world: &World) -> Command {
    let (mut command, nothing) =
        (world.bare_agent(), Provider::serving(|_| Reply::json(404, json!({}))));
    for preset in PRESETS.iter().filter(|preset| preset.name != "OpenAI") {
        command.env(preset.key_variable.replace("_API_KEY", "_BASE_URL"), &nothing.url);
    }
    // A loopback address here would count as configured, so OpenAI's leads to a proxy instead.
    command.env("HTTPS_PROXY", nothing.url.trim_end_matches("/v1"));
    command
}

fn saved(world: &World) -> Value {
    serde_json::from_str(&world.read(SETTINGS)).unwrap()
}

fn pick(screen: &mut Screen, shown: &str) {
    screen.wait_for(shown);
    screen.press("\r");
}

#[test]
fn a_running_local_server_is_offered_tried_saved_and_used_at_once() {
    let (world, provider) = (World::new(), echoing());
    world.settings(json!({"maxIterations": 7}));
    let mut screen = Screen::of(first_start(&world).env("OLLAMA_BASE_URL", &provider.url), 80);
    screen.wait_for("running here, 2 models");
    pick(&mut screen, "› Ollama");
    screen.wait_for("Which model?");
    screen.send("other");
    screen.wait_for("OpenJiuWen agent");
    screen.exchange("hi", "reply 1");
    let expected = json!({"maxIterations": 7, "provider": "Ollama", "apiBase": provider.url, "model": "other-model"});
    assert_eq!(saved(&world), expected);
    assert_eq!(world.path(SETTINGS).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(provider.requests().len(), 2);
}

#[test]
fn a_key_in_the_environment_is_offered_and_stays_there() {
    let (world, provider) = (World::new(), echoing());
    let mut command = first_start(&world);
    command.env("DEEPSEEK_API_KEY", KEY).env("DEEPSEEK_BASE_URL", &provider.url);
    let mut screen = Screen::of(&command, 80);
    screen.wait_for("key found in DEEPSEEK_API_KEY");
    pick(&mut screen, "› DeepSeek");
    pick(&mut screen, "Which model?");
    screen.wait_for("OpenJiuWen agent");
    screen.exchange("hi", "reply 1");
    assert_eq!(provider.last_request().headers["authorization"], format!("Bearer {KEY}"));
    assert_lacks(&world.read(SETTINGS), KEY);
}

#[test]
fn setup_hides_the_key_asks_again_for_a_wrong_one_and_keeps_the_old_endpoint_apart() {
    let provider = Provider::serving(|request| {
        assert!(!request.headers.contains_key("x-old"));
        match (request.headers["authorization"].ends_with(KEY), &*request.method) {
            (false, _) => Reply::json(401, json!({"error": {"message": "bad key"}})),
            (true, "GET") => Reply::json(200, json!({"data": [{"id": "only-model"}]})),
            (true, _) => Reply::text("OK"),
        }
    });
    let (world, old) = (World::new(), echoing());
    let earlier = json!({"provider": "OpenAI", "apiBase": old.url, "apiKey": "old-key", "headers": {"x-old": "1"}});
    world.settings(earlier.clone());
    let mut screen = Screen::of(first_start(&world).arg("setup"), 80);
    screen.wait_for("Which provider?");
    screen.send("another");
    screen.send(&provider.url);
    screen.wait_for("The API key");
    screen.press("sk-wrong-0123456789\r");
    screen.wait_for("the key from your answer");
    screen.wait_for("What now?");
    assert_lacks(&screen.raw(), PRESETS[0].model);
    pick(&mut screen, "› Enter another key");
    screen.wait_for("The API key");
    screen.press(&format!("{KEY}\r"));
    pick(&mut screen, "only-model");
    assert_eq!(screen.exit_code(), 0);
    assert_lacks(&screen.raw(), "0123456789");
    let expected = json!({
        "provider": "OpenAI", "apiBase": provider.url, "apiKey": KEY, "model": "only-model",
        "profiles": {"earlier-1": earlier},
    });
    assert_eq!(saved(&world), expected);
}

#[test]
fn leaving_the_wizard_saves_nothing() {
    let world = World::new();
    let mut screen = Screen::of(&first_start(&world), 40);
    screen.wait_for("Which provider?");
    screen.press(DOWN);
    screen.wait_for("› OpenRouter");
    screen.press(ESC);
    assert_eq!(screen.exit_code(), 130);
    screen.wait_for("nothing was saved");
    assert_has(&screen.history(), "agent setup");
    assert!(!world.path(SETTINGS).exists());
}
