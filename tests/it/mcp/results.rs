//! What the model is given of a server's results.

use serde_json::{Value, json};

use super::{Server, calling};
use crate::support::{World, assert_has, assert_lacks};

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

#[test]
fn each_kind_of_content_is_readable() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let cases: [(Value, &str); 9] = [
        (
            json!({"content": [text("a"), text("b")], "structuredContent": {"result": ["a", "b"]}}),
            "a\nb",
        ),
        (
            json!({"content": [text(r#"{"n": 1.0}"#)], "structuredContent": {"n": 1}}),
            r#"{"n": 1.0}"#,
        ),
        (
            json!({"content": [text("Found one.")], "structuredContent": {"id": 7}}),
            "Found one.\n{\"id\":7}",
        ),
        (json!({"content": [], "structuredContent": {"n": 1}}), r#"{"n":1}"#),
        (json!({}), "(no content)"),
        (
            json!({"content": [{"type": "resource", "resource": {"uri": "x://1", "blob": "5aSp"}}]}),
            "Resource x://1:\n天",
        ),
        (
            json!({"content": [{"type": "resource_link", "uri": "x://2", "name": "Two"}]}),
            "x://2 - Two.",
        ),
        (
            json!({"content": [{"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}]}),
            "[3 bytes of audio/wav data left out]",
        ),
        (
            json!({"content": [{"type": "image", "data": "?", "mimeType": "image/png"}]}),
            "[image/png data left out: it is not valid base64]",
        ),
    ];
    let world = World::new();
    let _server = Server::configured(&world, "stdio", &[]);
    let calls = cases.clone().map(|(result, _)| ("mcp_demo_result", result));
    assert_eq!(world.results_of(&calls), cases.map(|(_, expected)| expected));
}

#[test]
fn an_image_reaches_the_model_under_its_true_type() {
    let world = World::new();
    let _server = Server::configured(&world, "stdio", &[]);
    let image = json!({"content": [{"type": "image", "data": PNG, "mimeType": "image/jpeg"}]});
    for call in
        [("mcp_demo_result", image), ("mcp_demo_read_resource", json!({"uri": "note://picture"}))]
    {
        let provider = calling(&[call]);
        world.run(&provider, &["run", "go"]).expect_code(0);
        assert_has(&provider.last_request().raw, &format!("data:image/png;base64,{PNG}"));
    }
}

#[test]
fn resources_are_listed_and_read() {
    let world = World::new();
    let _server = Server::configured(&world, "stdio", &[]);
    let results = world.results_of(&[
        ("mcp_demo_list_resources", json!({})),
        ("mcp_demo_read_resource", json!({"uri": "note://4"})),
    ]);
    assert_eq!(results[0].lines().count(), 5);
    assert_has(&results[0], "note://4 - Note 4");
    assert_eq!(results[1], "Text of note://4");
}

#[test]
fn a_long_result_is_cut_and_saved_whole() {
    let world = World::new();
    let _server = Server::configured(&world, "stdio", &[]);
    let result = &world.results_of(&[("mcp_demo_echo", json!({"repeat": 20_000}))])[0];
    assert!(result.len() < 51_000 && result.ends_with("the end"), "{} bytes", result.len());
    let path = result.split_once("All of it is in ").unwrap().1.split(" …]").next().unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap().lines().count(), 20_001);
}

#[test]
fn a_reply_that_cannot_be_read_fails_at_once() {
    let world = World::new();
    let _server = Server::configured(&world, "stdio", &[]);
    let result = &world.results_of(&[("mcp_demo_echo", json!({"half_a_pair": true}))])[0];
    assert_has(result, "its reply is not valid JSON");
}

#[test]
fn the_mode_decides_which_calls_need_a_person() {
    for (mode, expected) in [("ask", 0), ("auto", 2), ("full", 3)] {
        let world = World::new();
        let server = Server::configured(&world, "stdio", &[]);
        let provider =
            calling(&["mcp_demo_peek", "mcp_demo_echo", "mcp_demo_wipe"].map(|n| (n, json!({}))));
        world.run(&provider, &["run", "--mode", mode, "go"]);
        assert_eq!(server.heard("tools/call").len(), expected, "{mode}");
        let results = provider.tool_results();
        results[..expected].iter().for_each(|result| assert_has(result, " got "));
        results[expected..].iter().for_each(|result| assert_lacks(result, " got "));
    }
}
