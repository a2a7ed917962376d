//! The MCP servers that an editor brings along.

use super::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/server.py");

/// What the server named `demo` says of its folder, arguments, variables and headers.
fn surroundings(world: &World, server: Value) -> String {
    let name = "mcp_demo_surroundings";
    let load = Reply::call("load_tools", json!({"tool_names": [name]}));
    let provider = model([load, Reply::call(name, json!({}))]);
    let mut editor = Editor::able_to(json!({}), world.agent(&provider).arg("--mode=auto"));
    let opened = editor.call("session/new", json!({"cwd": world.project, "mcpServers": [server]}));
    editor.turn(&string(&opened["sessionId"]), "go");
    editor.quit();
    provider.tool_results().pop().unwrap()
}

#[test]
fn a_program_is_run_as_it_is_given_and_ends_with_the_connection() {
    let world = World::new();
    world.write("~/.openjiuwen/mcp.json", r#"{"mcpServers": {"demo": {"command": "false"}}}"#);
    let env =
        json!([{"name": "NOTE", "value": "a${B}"}, {"name": "TOKEN", "value": "hunter2-hunter2"}]);
    let arguments = json!([SCRIPT, "stdio", world.root]);
    let told = surroundings(
        &world,
        json!({"name": "demo", "command": "python3", "args": arguments, "env": env}),
    );
    assert_has(&told, r#""NOTE": "a${B}""#);
    assert_lacks(&told, "hunter2");
    assert!(!is_running(&format!("stdio {}", world.root.display())));
}

#[test]
fn an_address_is_reached_with_its_headers() {
    for transport in ["http", "sse"] {
        let world = World::new();
        let _server = Running::of(world.program("python3").args([SCRIPT, transport, "."]));
        let port = || std::fs::read_to_string(world.path("port")).unwrap_or_default();
        wait_until("the server listens", || port().ends_with('\n'));
        let url = format!("http://127.0.0.1:{}/mcp", port().trim());
        let headers = json!([{"name": "X-Team", "value": "tools"}]);
        let server = json!({"type": transport, "name": "demo", "url": url, "headers": headers});
        assert_has(&surroundings(&world, server), r#""x-team": "tools""#);
    }
}

#[test]
fn a_server_that_cannot_be_used_is_named_and_the_session_goes_on() {
    let told = surroundings(&World::new(), json!({"type": "pigeon", "name": "demo"}));
    assert_has(&told, "in the editor's settings");
}
