use serde_json::{Value, json};

use super::system_prompt;
use crate::support::*;

fn run_with(schema: Value, answers: &[&str]) -> (Finished, Provider) {
    let world = World::new();
    world.write("schema.json", schema.to_string());
    world.write("other.json", "{}");
    let provider = Provider::replying(answers.iter().map(|answer| Reply::text(answer)));
    (world.run(&provider, &["run", "--output-schema", "schema.json", "go"]), provider)
}

fn count_schema() -> Value {
    json!({
        "type": "object",
        "required": ["count"],
        "properties": {"count": {"$ref": "#/$defs/count"}},
        "$defs": {"count": {"type": "integer", "minimum": 0}},
    })
}

#[test]
fn a_fence_costs_no_retry() {
    let json = r#"{"count": 3, "note": "```"}"#;
    for answer in
        [json.into(), format!("```json\n{json}\n```"), format!("好：\n```\n{json}\n```\n")]
    {
        let (run, provider) = run_with(count_schema(), &[&answer]);
        assert_eq!(run.expect_code(0).stdout, format!("{json}\n"));
        assert_has(&system_prompt(&provider.last_request()), &count_schema().to_string());
    }
}

#[test]
fn the_model_is_told_what_is_wrong() {
    let two = "```json\n{\"count\": 1}\n```\nor\n```json\n{\"count\": 2}\n```";
    let (run, provider) = run_with(count_schema(), &[two, r#"{"count": -1}"#, r#"{"count": 1}"#]);
    assert_eq!(run.expect_code(0).json(), json!({"count": 1}));
    let told = provider.last_request().contents("user");
    assert_has(&told[1], "not JSON");
    assert_has(&told[2], "'/count': must be >=0");
}

#[test]
fn an_answer_that_never_fits_fails_the_run() {
    let (run, provider) = run_with(count_schema(), &["{}"; 9]);
    let run = run.expect_code(1);
    assert_eq!((&*run.stdout, provider.requests().len()), ("", 4));
    assert_has(&run.stderr, "missing properties 'count'");
}

#[test]
fn a_bad_schema_fails_before_any_request() {
    let (run, provider) = run_with(json!({"type": "objekt"}), &[]);
    assert_has(&run.expect_code(1).stderr, "at '/type'");
    assert!(provider.requests().is_empty());
}

#[test]
fn references_are_never_loaded() {
    let asked = std::sync::Arc::new(std::sync::atomic::AtomicBool::default());
    let seen = asked.clone();
    let server = Provider::serving(move |_| {
        seen.store(true, std::sync::atomic::Ordering::SeqCst);
        Reply::json(200, json!({}))
    });
    let world = World::new();
    let file = format!("file://{}", world.write("real.json", "{}").display());
    for reference in [&server.url, &file, "other.json"] {
        let (run, _) = run_with(json!({"$ref": reference}), &["1"]);
        assert_has(&run.expect_code(1).stderr, "other files are never loaded");
    }
    assert!(!asked.load(std::sync::atomic::Ordering::SeqCst));
}

#[test]
fn older_drafts_work_without_the_network() {
    let schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "array"});
    assert_eq!(run_with(schema, &["1", "[1]"]).0.expect_code(0).stdout, "[1]\n");
}

#[test]
fn a_run_that_stops_short_prints_no_other_answer() {
    let world = World::new();
    world.write("schema.json", count_schema().to_string());
    let provider =
        Provider::replying([Reply::deltas(vec![json!({"content": "{\"cou"})], "length")]);
    let run = world.run(&provider, &["run", "--output-schema", "schema.json", "go"]);
    assert_eq!(run.expect_code(3).stdout, "");
}
