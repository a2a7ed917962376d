//! MCP servers that offer or say too much.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{calling, expect_told, results, run_capped};
use crate::support::{Provider, Reply, World, assert_has, assert_lacks};

/// Configures a server named `big`. It has one tool and one prompt, both `x`, unless `results`
/// gives another result for the method. One with a `nextCursor` has pages without end.
fn serve(world: &World, results: Value) -> Provider {
    let server = Provider::answering(move |request| {
        let method = request.body["method"].as_str().unwrap();
        let usual = match method {
            "initialize" => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "prompts": {}}})
            }
            _ => json!({"tools": [{"name": "x"}], "prompts": [{"name": "x"}]}),
        };
        let mut result = results.get(method).unwrap_or(&usual).clone();
        if let Some(cursor) = result.get_mut("nextCursor") {
            *cursor = request.body["id"].to_string().into();
        }
        Reply::json(200, json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}))
    });
    let servers = json!({"mcpServers": {"big": {"type": "http", "url": server.url}}});
    world.write("~/.openjiuwen/mcp.json", servers.to_string());
    server
}

/// What the model is sent of this tool, whose name is `x`.
fn offered(tool: Value) -> Value {
    let (world, model) =
        (World::new(), calling(&[("load_tools", json!({"tool_names": ["mcp_big_x"]}))]));
    serve(&world, json!({"tools/list": {"tools": [tool]}}));
    run_capped(&world, &model, &["go"]).expect_code(0);
    model.last_request().body["tools"].as_array().unwrap().last().unwrap()["function"].clone()
}

#[test]
fn too_long_a_list_is_refused() {
    let world = World::new();
    serve(&world, json!({"tools/list": {"tools": vec![json!({"name": "x"}); 10_001]}}));
    expect_told(&world, &[("mcp_big_x", json!({}), "it lists more than 10000 tools")]);
}

#[test]
fn a_request_that_never_has_enough_input_is_given_up() {
    let world = World::new();
    let server = serve(&world, json!({"tools/call": {"resultType": "input_required"}}));
    expect_told(&world, &[("mcp_big_x", json!({}), "keeps asking for input")]);
    assert_eq!(server.requests().iter().filter(|it| it.body["method"] == "tools/call").count(), 10);
}

#[test]
fn images_past_the_limits_are_named_and_left_out() {
    let image = |size| {
        let mut bytes = b"\x89PNG\r\n\x1a\n".to_vec();
        bytes.resize(size, 0);
        json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(bytes)})
    };
    let (world, model) = (World::new(), calling(&[("mcp_big_x", json!({}))]));
    let content = [vec![image(3_932_161)], vec![image(16); 9]].concat();
    serve(&world, json!({"tools/call": {"content": content}}));
    run_capped(&world, &model, &["--mode", "full", "go"]).expect_code(0);
    assert_eq!(model.last_request().raw.matches("data:image/png").count(), 8);
    for size in [3_932_161, 16] {
        assert_has(&model.tool_results()[0], &format!("image/png of {size} bytes left out"));
    }
}

#[test]
fn a_long_description_and_a_wide_or_roundabout_schema_are_shortened() {
    let shown = offered(json!({"name": "x", "description": "d".repeat(4001)}));
    assert_eq!(shown["description"], "d".repeat(4000));

    let link = |n: usize| (n.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)}));
    let mut chain = Value::from_iter((0..20).map(link));
    chain["20"] = json!({"type": "integer"});
    let option =
        |n| json!({"type": "object", "properties": {format!("option{n}"): {"type": "string"}}});
    let properties = json!({
        "near": {"$ref": "#/$defs/10"},
        "far": {"$ref": "#/$defs/9"},
        "wide": {"anyOf": (0..65).map(option).collect::<Value>()},
    });
    let schema = json!({"type": "object", "properties": properties, "$defs": chain});
    let shown = &offered(json!({"name": "x", "inputSchema": schema}))["parameters"]["properties"];
    assert_eq!(shown["near"]["type"], "integer");
    assert_ne!(shown["far"]["type"], "integer");
    assert_has(&shown["wide"].to_string(), "option63");
    assert_lacks(&shown["wide"].to_string(), "option64");
}

#[test]
fn a_search_gives_fifty_tools_at_most() {
    let world = World::new();
    let tools: Value = (0..51).map(|n| json!({"name": format!("widget_{n}")})).collect();
    serve(&world, json!({"tools/list": {"tools": tools}}));
    let calls = [json!({"query": "big widget"}), json!({"query": "big widget", "limit": 99})];
    let found = results(&world, &calls.map(|call| ("search_tools", call)));
    assert_eq!(
        Vec::from_iter(
            found.iter().map(|it| it.lines().filter(|line| line.starts_with("mcp_big_")).count())
        ),
        [6, 50]
    );
}

#[test]
fn too_long_a_prompt_is_not_sent() {
    let (world, model) = (World::new(), Provider::replying([]));
    let message = json!({"role": "user", "content": {"type": "text", "text": "a".repeat(500_001)}});
    serve(&world, json!({"prompts/get": {"messages": [message]}}));
    assert_has(&run_capped(&world, &model, &["/mcp_big_x"]).expect_code(1).stderr, "over 500 kB");
    assert!(model.requests().is_empty());
}

#[test]
fn a_list_of_endless_large_pages_is_refused() {
    for filling in [json!("a".repeat(4 << 20)), json!(vec![0; 200_000])] {
        let (world, tool) = (World::new(), json!({"name": "x", "_meta": filling}));
        serve(&world, json!({"tools/list": {"tools": [tool], "nextCursor": ""}}));
        expect_told(&world, &[("mcp_big_x", json!({}), "over 16 MiB or 1000000 values")]);
    }
}
