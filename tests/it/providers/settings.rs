//! Which address, dialect and key the settings come to. Nothing here that names a real host connects.

use agent::config::{Endpoint, Overrides, PRESETS, Unconfigured};
use serde_json::{Value, json};

use super::fixture::*;
use super::transcript::config;
use crate::support::*;

const RELAY: &str = "https://relay.test/v1";
const OTHER: &str = "https://other.test/v1";

fn resolve(file: Value, variables: &[(&str, &str)], flags: Value) -> anyhow::Result<Endpoint> {
    let world = World::new();
    world.settings(file);
    let typed =
        Overrides { settings: serde_json::from_value(flags).unwrap(), ..Default::default() };
    config(&world, variables, &typed)?.endpoint()
}

/// Where requests would go, and with which key.
fn route(file: Value, variables: &[(&str, &str)], flags: Value) -> String {
    match resolve(file, variables, flags) {
        Ok(endpoint) => {
            let key = endpoint.key.as_ref().map_or("none", |key| key.expose());
            format!("{} {key}", endpoint.url(endpoint.style.route()))
        }
        Err(error) if error.is::<Unconfigured>() => "no key".into(),
        Err(error) => format!("{error:#}"),
    }
}

#[test]
fn a_provider_in_any_case_implies_its_address_and_key_variable() {
    for preset in PRESETS.iter().filter(|preset| !preset.base.is_empty()) {
        let found = route(
            json!({}),
            &[(preset.key_variable, "k")],
            json!({"provider": preset.name.to_uppercase()}),
        );
        assert_eq!(found, format!("{}/{} k", preset.base, preset.style.route()));
    }
    let named = |provider| route(json!({}), &[], json!({"provider": provider}));
    assert_eq!(named("lmstudio"), "http://localhost:1234/v1/chat/completions none");
    assert_eq!(named("kimi"), "no key");
    assert_has(&named("deepsek"), "Did you mean DeepSeek?");
    assert_has(&named("azure"), "set --api-base or AZURE_BASE_URL");
}

#[test]
fn a_base_url_works_as_people_type_it() {
    for (typed, meant) in [
        ("https://relay.test/v1/", "https://relay.test/v1/chat/completions"),
        (" https://relay.test/v1/chat/completions/ ", "https://relay.test/v1/chat/completions"),
        ("relay.test/api", "https://relay.test/api/chat/completions"),
        ("https://relay.test/v1/responses", "https://relay.test/v1/responses"),
        ("localhost:11434", "http://localhost:11434/v1/chat/completions"),
        ("https://api.openai.com", "https://api.openai.com/v1/responses"),
        (
            "https://api.openai.com.relay.test/v1",
            "https://api.openai.com.relay.test/v1/chat/completions",
        ),
        (
            "https://a.openai.azure.com/openai/deployments/d?api-version=1",
            "https://a.openai.azure.com/openai/deployments/d/chat/completions?api-version=1",
        ),
    ] {
        let flags = json!({"provider": "OpenAI", "apiBase": typed, "apiKey": "k"});
        assert_eq!(route(json!({}), &[], flags), format!("{meant} k"));
    }
}

#[test]
fn a_key_goes_only_where_it_was_meant_to() {
    let saved = || json!({"provider": "OpenAI", "apiBase": RELAY, "apiKey": "saved"});
    let profiles = json!({"work": {"apiBase": OTHER, "apiKey": "work"}, "bare": {"apiBase": OTHER}, "ds": {"provider": "deepseek"}, "fast": {"model": "m"}});
    let with_profiles = || json!({"apiBase": RELAY, "apiKey": "saved", "profiles": profiles});
    let [relay, other, deepseek] = [RELAY, OTHER, "https://api.deepseek.com"]
        .map(|base| move |key| format!("{base}/chat/completions {key}"));
    let none = || "no key".to_owned();
    type Row = (Value, &'static [(&'static str, &'static str)], Value, String);
    let rows: [Row; 20] = [
        (saved(), &[], json!({"apiBase": OTHER}), none()),
        (saved(), &[("AGENT_BASE_URL", OTHER)], json!({}), none()),
        (
            saved(),
            &[],
            json!({"apiBase": "https://relay.test/v2"}),
            "https://relay.test/v2/chat/completions saved".into(),
        ),
        (saved(), &[], json!({"provider": "deepseek"}), none()),
        (saved(), &[("DEEPSEEK_API_KEY", "ds")], json!({"provider": "deepseek"}), deepseek("ds")),
        (saved(), &[("OPENJIUWEN_API_KEY", "env")], json!({"apiBase": OTHER}), other("env")),
        (json!({"apiKey": "saved"}), &[("OPENJIUWEN_API_BASE", OTHER)], json!({}), other("saved")),
        (json!({"apiKey": "saved"}), &[], json!({"provider": "deepseek"}), none()),
        (
            json!({"provider": "deepseek"}),
            &[("DEEPSEEK_API_KEY", "ds")],
            json!({"apiBase": OTHER}),
            none(),
        ),
        (
            json!({}),
            &[("DEEPSEEK_API_KEY", "ds")],
            json!({"apiBase": "https://api.deepseek.com"}),
            deepseek("ds"),
        ),
        (
            json!({}),
            &[("OPENAI_API_KEY", "oa")],
            json!({"provider": "OpenAI", "apiBase": OTHER}),
            none(),
        ),
        (
            json!({}),
            &[("OPENAI_API_KEY", "oa"), ("OPENAI_BASE_URL", OTHER)],
            json!({}),
            other("oa"),
        ),
        (
            json!({}),
            &[("MY_LAB_API_KEY", "lab"), ("MY_LAB_BASE_URL", OTHER)],
            json!({"provider": "my-lab"}),
            other("lab"),
        ),
        (
            saved(),
            &[("AGENT_BASE_URL", OTHER), ("AGENT_API_KEY", "agent")],
            json!({}),
            other("agent"),
        ),
        (
            json!({}),
            &[
                ("AGENT_BASE_URL", OTHER),
                ("AGENT_API_KEY", "agent"),
                ("OPENJIUWEN_API_BASE", RELAY),
            ],
            json!({}),
            none(),
        ),
        (
            with_profiles(),
            &[("OPENJIUWEN_API_KEY", "env")],
            json!({"profile": "work"}),
            other("work"),
        ),
        (with_profiles(), &[("OPENJIUWEN_API_KEY", "env")], json!({"profile": "bare"}), none()),
        (
            with_profiles(),
            &[("OPENJIUWEN_PROFILE", "ds"), ("DEEPSEEK_API_KEY", "ds")],
            json!({}),
            deepseek("ds"),
        ),
        (with_profiles(), &[], json!({"profile": "fast"}), relay("saved")),
        (
            with_profiles(),
            &[],
            json!({"profile": "wrok"}),
            "there is no profile \"wrok\"; use one of: work, bare, ds, fast".into(),
        ),
    ];
    for (at, (file, variables, flags, expected)) in rows.into_iter().enumerate() {
        assert_eq!(route(file, variables, flags), expected, "entry {at}");
    }
}

#[test]
fn another_provider_gets_neither_the_saved_model_nor_the_saved_headers() {
    let file = json!({"provider": "DashScope", "model": "qwen-max", "headers": {"X-Token": "t"}});
    let endpoint = resolve(file, &[], json!({"provider": "ollama"})).unwrap();
    assert_eq!((endpoint.model.as_str(), endpoint.headers.len()), ("qwen3", 0));
}

#[test]
fn variables_and_settings_shape_the_request() {
    let (world, provider) = (World::new(), Provider::replying([Reply::text("Hi")]));
    world.settings(json!({"temperature": 0.3, "headers": {"X-Team": "search"}, "extraBody": {"top_k": 5, "stream_options": null}}));
    let variables = [
        ("AGENT_BASE_URL", &*provider.url),
        ("AGENT_API_KEY", KEY),
        ("AGENT_MODEL", "weaker"),
        ("OPENJIUWEN_MODEL", "m"),
        ("AGENT_THINKING", "1"),
    ];
    Finished::of(proxied(&world, &provider).envs(variables).args(["run", "go"])).expect_code(0);
    let Request { body, headers, .. } = provider.last_request();
    assert_eq!(
        [&body["model"], &body["temperature"], &body["top_k"], &body["reasoning_effort"]],
        [&json!("m"), &json!(0.3), &json!(5), &json!("medium")]
    );
    assert_eq!(body.get("stream_options"), None);
    assert_eq!(
        [&headers["x-team"], &headers["authorization"]],
        ["search", &format!("Bearer {KEY}")]
    );
}

const YAML: &str = "\
AGENT_CONFIG:
  backend: openjiuwen
  max_iter: 10
  checkpoint_postgres_table: points
MODEL:
  embedder:
    model_type: embedding
    params: {model: e, api_key: embedder-key-0123}
  main:
    model_type: chat
    provider: lab
    params:
      base_url: https://relay.test/v1
      model: 深度
      temperature: 0.1
TOOLS: {}
";

#[test]
fn a_yaml_file_gives_the_model_and_names_what_it_ignores() {
    let world = World::new();
    let typed =
        Overrides { config_file: Some(world.write("agent.yaml", YAML)), ..Default::default() };
    let variables =
        [("DATABASE_URL", "sqlite:///x.db"), ("OPENAI_API_KEY", "oa"), ("LAB_API_KEY", "lab")];
    let loaded = config(&world, &variables, &typed).unwrap();
    let endpoint = loaded.endpoint().unwrap();
    assert_eq!(
        (format!("{endpoint:?}"), endpoint.temperature),
        (format!("深度 at {RELAY}"), Some(0.1))
    );
    assert_eq!(endpoint.key.unwrap().expose(), "lab");
    let setting = |name| loaded.settings.get::<Value>(name).unwrap().unwrap();
    assert_eq!(
        ["maxIterations", "databaseTable", "databaseUrl"].map(setting),
        [json!(10), json!("points"), json!("sqlite:///x.db")]
    );
    assert_has(&loaded.warnings[0], "ignoring TOOLS, AGENT_CONFIG.backend, MODEL.embedder");
    assert!(loaded.secrets().unwrap().appear_in("embedder-key-0123"));
    assert_eq!(
        config(&world, &variables[..2], &typed).unwrap().endpoint().unwrap().key.unwrap().expose(),
        "oa"
    );
    assert_eq!(
        config(&world, &variables, &Overrides::default()).unwrap().settings.source("databaseUrl"),
        None
    );
}

#[test]
fn a_misspelt_address_is_not_passed_over() {
    for name in ["baseUrl", "base_url", "api_base", "apiURL", "endpoint"] {
        let refusal = route(json!({name: RELAY, "apiKey": "k"}), &[], json!({}));
        assert_has(&refusal, "the model's address is \"apiBase\"");
    }
    for (name, key, right) in [
        ("OPENJIUWEN_BASE_URL", "OPENJIUWEN_API_KEY", "is OPENJIUWEN_API_BASE"),
        ("AGENT_API_BASE", "AGENT_API_KEY", "is AGENT_BASE_URL"),
    ] {
        assert_has(&route(json!({}), &[(name, RELAY), (key, "k")], json!({})), right);
    }
    let saved_key = route(json!({"apiKey": "k"}), &[("OPENJIUWEN_BASE_URL", RELAY)], json!({}));
    assert_has(&saved_key, "is OPENJIUWEN_API_BASE");
    let another_programs =
        [("AGENT_ENDPOINT", OTHER), ("AGENT_API_KEY", "theirs"), ("OPENJIUWEN_API_KEY", "k")];
    assert_has(&route(json!({}), &another_programs, json!({})), "api.openai.com");
    let both = json!({"baseUrl": OTHER, "apiBase": RELAY, "apiKey": "k"});
    assert_has(&route(both, &[], json!({})), RELAY);
}

#[test]
fn a_slip_in_a_yaml_file_is_named() {
    let world = World::new();
    let load = |text: &str| {
        let config_file = Some(world.write("agent.yaml", text));
        config(&world, &[], &Overrides { config_file, ..Default::default() })
    };
    let alone = |line| format!("AGENT_CONFIG:\n  {line}\n{}", &YAML[YAML.find("MODEL").unwrap()..]);
    let tenfold = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    for (text, cause) in [
        (format!("a0: &a0 x\n{}", String::from_iter((1..10).map(tenfold))), "100000 values"),
        (YAML.replace("base_url", "baseurl"), "the model's address is base_url"),
        (YAML.replace("max_iter: ", "max_iter："), "line 3 has a full-width colon"),
        (YAML.replace("  ", "\u{a0}\u{a0}"), "line 2 is indented with no-break"),
        (YAML.replace("  ", "\u{3000}"), "line 2 is indented with no-break or full-width"),
        (alone("max_iter：2"), "an ASCII colon and a space"),
        (alone("max_iter:2"), "an ASCII colon and a space"),
    ] {
        assert_has(&format!("{:#}", load(&text).err().unwrap()), cause);
    }
    load(&format!("{YAML}PROMPT: |\n  \u{3000}\u{3000}段落\n  SQL：只读\n")).unwrap();
}

#[test]
fn no_error_repeats_a_key() {
    let (world, provider) = (World::new(), Provider::replying([]));
    let fails = |arguments: &[&str], cause| {
        let run = Finished::of(proxied(&world, &provider).args(["run", "go"]).args(arguments))
            .expect_code(1);
        assert_has(&run.stderr, cause);
        assert_lacks(&run.stderr, "123456789");
    };
    for (file, cause) in [
        (json!({"apiKey": 123_456_789}), "expected a string"),
        (json!({"apiKey": format!("{KEY}　x")}), "non-ASCII"),
        (json!({"apiBase": KEY}), "is not a URL"),
        (json!({"headers": KEY}), "expected a map"),
        (json!({"headers": {format!("Bearer {KEY}"): ""}}), "no valid HTTP header"),
        (json!({"profile": "a", "profiles": {"a": KEY}}), "expected settings"),
        (json!(KEY), "expected settings"),
    ] {
        world.settings(file);
        fails(&[], cause);
    }
    world.settings(json!({}));
    world.write("broken.yaml", format!("MODEL:\n  a:\n    api_key: \"{KEY}\n\tb"));
    fails(&["--config", "broken.yaml"], "broken.yaml is not valid YAML at line");
    fails(&["--config", "absent.yaml"], "there is no file");
}

#[test]
fn every_secret_is_listed_in_use_or_not() {
    let world = World::new();
    let headers = json!({"Authorization": "Bearer header-secret", "X-Title": "no-secret-at-all"});
    let profile = json!({"provider": "lab", "apiKey": "profile-secret", "headers": headers});
    world.settings(
        json!({"profiles": {"a": profile}, "databaseUrl": "postgres://me:data%40base-secret@db/x"}),
    );
    let variables = [
        ("LAB_API_KEY", "variable-secret"),
        ("KIMI_API_KEY", "preset-secret"),
        ("AGENT_API_KEY", "agent-secret"),
    ];
    let secrets = config(&world, &variables, &Overrides::default()).unwrap().secrets().unwrap();
    for secret in ["header", "profile", "data@base", "data%40base", "variable", "preset", "agent"] {
        assert_eq!(secrets.mask(&format!("{secret}-secret")), "[secret]");
    }
    assert!(!secrets.appear_in("no-secret-at-all"));
}
