use serde_json::json;

use crate::support::*;

const FILE: &str = "~/.openjiuwen/settings.json";

fn obliging() -> Provider {
    Provider::answering(|_| Reply::text("ok"))
}

#[test]
fn a_flag_beats_a_variable_beats_the_file_beats_the_default() {
    let (world, provider) = (World::new(), obliging());
    let model_with = |in_file: &str, variable: &str, arguments: &[&str]| {
        world.settings(json!({"apiBase": provider.url, "model": in_file}));
        Finished::of(world.bare_agent().env("OPENJIUWEN_MODEL", variable).args(arguments))
            .expect_code(0);
        provider.last_request().body["model"].clone()
    };
    assert_eq!(model_with("file", "variable", &["-m", "flag", "run", "hi"]), "flag");
    assert_eq!(model_with("file", "variable", &["run", "hi", "--model", "flag"]), "flag");
    assert_eq!(model_with("file", "variable", &["run", "hi", "--model", ""]), "variable");
    assert_eq!(model_with("file", "", &["run", "hi"]), "file");
    assert_eq!(model_with("", "", &["run", "hi"]), "gpt-4o");
}

#[test]
fn a_file_as_windows_saves_it_is_read() {
    let (world, provider) = (World::new(), obliging());
    let settings = json!({
        "provider": "OpenAI", "model": "模型", "apiKey": format!("{KEY}\n"), "apiBase": provider.url,
        "maxTokens": "999", "maxIterations": 5, "serverUrl": "", "workspace": "~/data",
    });
    let text = format!("\u{feff}{settings:#}").replace('\n', "\r\n");
    for bytes in
        [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.clone().into_bytes()]
    {
        world.write(FILE, bytes);
        let run = Finished::of(world.bare_agent().args(["run", "hi"])).expect_code(0);
        let request = provider.last_request();
        assert_eq!(
            (&request.body["model"], &request.body["max_tokens"]),
            (&json!("模型"), &json!(999))
        );
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn a_broken_file_gives_its_path_line_and_cause() {
    let world = World::new();
    let path = world.write(FILE, "{\n  \"model\": \"m\"\n  \"apiKey\": \"k\"\n}");
    let run = world.run(&obliging(), &["run", "-f", "json", "hi"]).expect_code(1);
    for part in [path.to_str().unwrap(), "line 3", "expected `,`"] {
        assert_has(run.json()["error"].as_str().unwrap(), part);
    }
}

#[test]
fn what_people_write_that_json_lacks_is_named() {
    for (text, cause) in [
        ("{\n  // mine\n}", "line 2 column 3; JSON has no comments"),
        (
            "{\"deny\": [\"bash\"],\n\"deny\": []}",
            "merge the two \"deny\"; the second is at line 2",
        ),
        ("```json\n{}\n```", "JSON has no '`' outside"),
        ("{\"model\": \"通义\"，\"mode\": \"ask\"}", "JSON has no '，' outside"),
        ("{\"model\": “m”}", "JSON has no '“' outside"),
    ] {
        let world = World::new();
        world.write("~/.openjiuwen/settings.json", text);
        assert_has(&world.run(&obliging(), &["run", "go"]).expect_code(1).stderr, cause);
    }
}

#[test]
fn utf16_with_no_mark_is_named_and_never_sent() {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let (world, provider) = (World::new(), obliging());
    world.write("OPENJIUWEN.md", [b"Be brief.\n".to_vec(), wide("Be kind.\r\n")].concat());
    world.write("~/.claude/skills/a/SKILL.md", wide("---\nname: a\n---\nDo it.\n"));
    let marked_twice = "\u{feff}\u{feff}---\nname: b\ndescription: the second\n---\nDo it.\n";
    world.write("~/.claude/skills/b/SKILL.md", marked_twice);
    let run = world.run(&provider, &["run", "hi"]).expect_code(0);
    assert_eq!(run.stderr.matches("save it as UTF-8").count(), 2, "{}", run.stderr);
    assert_lacks(&provider.last_request().raw, "\\u0000");
    assert_has(&provider.last_request().raw, "b: the second");
    world.write(FILE, wide("{}"));
    assert_has(&world.run(&provider, &["run", "hi"]).expect_code(1).stderr, "save it as UTF-8");
}

#[test]
fn a_task_or_a_level_in_a_subcommands_place_gets_a_tip() {
    for (arguments, tip) in [
        (&["fix the bug"][..], "agent run 'fix the bug'"),
        (&["--thinking", "high"], "--thinking=high"),
        (&["sesions"], "'sessions'"),
    ] {
        let run = Finished::of(World::new().bare_agent().args(arguments));
        assert_has(&run.expect_code(2).stderr, tip);
    }
}

#[test]
fn a_bad_value_names_where_it_was_set() {
    let (world, provider) = (World::new(), obliging());
    let run = Finished::of(
        world.agent(&provider).env("OPENJIUWEN_MAX_TOKENS", "lots").args(["run", "hi"]),
    );
    assert_has(&run.expect_code(1).stderr, "OPENJIUWEN_MAX_TOKENS");
    world.settings(json!({"maxIterations": 0}));
    assert_has(
        &world.run(&provider, &["run", "hi"]).expect_code(1).stderr,
        "settings.json is 0; use 1 or more",
    );
}

#[test]
fn a_misspelt_key_is_warned_of() {
    let world = World::new();
    world.settings(json!({"max_tokens": 1000}));
    assert_has(
        &world.run(&obliging(), &["run", "hi"]).expect_code(0).stderr,
        "did you mean \"maxTokens\"?",
    );
}

#[test]
fn with_no_key_it_says_what_to_set() {
    let run = Finished::of(World::new().bare_agent().args(["run", "hi"])).expect_code(1);
    assert_has(&run.stderr, "OPENJIUWEN_API_KEY");
}

#[test]
fn the_workspace_holds_the_agents_data_and_tools_stay_in_the_project() {
    let world = World::new();
    let provider = Provider::replying([Reply::bash("pwd; seq 100000"), Reply::text("ok")]);
    world.run(&provider, &["-w", "~/data", "run", "go"]).expect_code(0);
    assert!(provider.tool_results()[0].starts_with(world.project.to_str().unwrap()));
    assert_eq!(world.path("~/data/output").read_dir().unwrap().count(), 1);
    assert_eq!(world.project.read_dir().unwrap().count(), 0);
}
