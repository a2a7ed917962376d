use serde_json::json;

use crate::support::{Finished, Provider, Reply, World, assert_has};

#[test]
#[cfg_attr(windows, ignore = "saves a conversation in the real home folder")]
fn on_every_system_a_file_is_written_and_a_command_reads_it() {
    let world = World::new();
    let provider = Provider::replying([
        Reply::call("write_file", json!({"file_path": "a.txt", "content": "你好\n"})),
        Reply::bash("cat a.txt"),
        Reply::text("done"),
    ]);
    let mut agent = world.agent(&provider);
    // Windows opens no socket without it.
    agent.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
    Finished::of(agent.args(["run", "--allow", "bash", "go"])).expect_code(0);
    assert_eq!(world.read("a.txt"), "你好\n");
    assert_has(&provider.tool_results()[1], "你好");
}
