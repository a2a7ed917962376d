//! Messages of few bytes and very many values.

use serde_json::json;

use super::run_capped;
use crate::support::{Provider, Reply, World, assert_has};

const TOO_MANY: &str = "it has more than 1000000 values";

fn zeros(count: usize) -> String {
    format!("[{}0]", "0,".repeat(count))
}

#[test]
fn an_event_of_too_many_values_is_refused() {
    let event = format!("data: {{\"usage\": {}}}\n\n", zeros(5_000_000));
    let run =
        run_capped(&World::new(), &Provider::replying([Reply::stream([event.into()])]), &["go"]);
    assert_has(&run.expect_code(1).stderr, TOO_MANY);
}

#[test]
fn arguments_of_too_many_values_are_refused_but_commas_in_text_are_no_values() {
    let (world, many) = (World::new(), zeros(1_000_000));
    let function = json!({"name": "grep", "arguments": format!("{{\"pattern\": {many}}}")});
    let provider = Provider::replying([
        Reply::deltas(vec![json!({"tool_calls": [{"function": function}]})], "tool_calls"),
        Reply::call("write_file", json!({"file_path": "data", "content": format!("\"{many}")})),
        Reply::text("done"),
    ]);
    run_capped(&world, &provider, &["go"]).expect_code(0);
    assert_has(&provider.tool_results()[0], TOO_MANY);
    assert_eq!(world.read("data").len(), many.len() + 1);
}

#[test]
fn a_servers_reply_of_too_many_values_is_refused() {
    let server = r#"
import json, sys
for line in sys.stdin:
    print('{"id": %s, "result": [%s0]}' % (json.dumps(json.loads(line).get("id")), "0," * 10**6), flush=True)
"#;
    let world = World::new();
    let servers = json!({"mcpServers": {"big": {"command": "python3", "args": ["-c", server]}}});
    world.write("~/.openjiuwen/mcp.json", servers.to_string());
    assert_has(&world.results_of(&[("mcp_big_x", json!({}))])[0], TOO_MANY);
}

#[test]
fn arguments_that_are_nested_too_deep_are_refused() {
    let deep = format!("{{\"pattern\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let call = json!({"tool_calls": [{"function": {"name": "grep", "arguments": deep}}]});
    let provider =
        Provider::replying([Reply::deltas(vec![call], "tool_calls"), Reply::text("done")]);
    run_capped(&World::new(), &provider, &["go"]).expect_code(0);
    assert_has(&provider.tool_results()[0], "recursion limit");
}
