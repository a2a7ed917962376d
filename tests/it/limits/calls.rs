//! Arguments that a model stuck in a loop would write.

use serde_json::{Value, json};

use super::run_capped;
use crate::support::{Provider, Reply, World, assert_has};

/// What the model is told of the last of these calls.
#[track_caller]
fn told(world: &World, flags: &[&str], calls: &[(&str, Value)]) -> String {
    let provider = Provider::replying([Reply::calls(calls), Reply::text("done")]);
    run_capped(world, &provider, &[flags, &["go"]].concat()).expect_code(0);
    provider.tool_results().pop().unwrap()
}

#[test]
fn a_command_that_is_too_long_to_run_is_not_parsed() {
    let call = ("bash", json!({"command": "ls;".repeat(1 << 20)}));
    assert_has(&told(&World::new(), &[], &[call]), "the command is over 128 KiB");
}

#[test]
fn a_pipeline_too_long_to_parse_is_still_refused_where_it_must_be() {
    let call = [("bash", json!({"command": format!("shred it\n{}", "cat|".repeat(20_000))}))];
    assert_has(&told(&World::new(), &["--mode", "plan"], &call), "in plan mode");
    assert_has(&told(&World::new(), &["--deny", "bash(shred *)"], &call), "denies it");
}

#[test]
fn a_path_of_endless_folders_is_refused() {
    let read = ("read_file", json!({"file_path": "a/".repeat(100_000)}));
    let write = ("write_file", json!({"file_path": "a/".repeat(1000), "content": ""}));
    for call in [read, write] {
        assert_has(&told(&World::new(), &[], &[call]), "the path is over 4096 bytes or 256 parts");
    }
}

#[test]
fn an_endless_pattern_is_refused() {
    for tool in ["grep", "glob"] {
        let call = (tool, json!({"pattern": "a*".repeat(300_000)}));
        assert_has(&told(&World::new(), &[], &[call]), "the pattern is over 32 KiB");
    }
}

#[test]
fn replacing_everywhere_cannot_multiply_without_bound() {
    let world = World::new();
    let replace = |lines: usize, old: &str, new: String| {
        world.write("file", "a\n".repeat(lines));
        let edit =
            json!({"file_path": "file", "old_string": old, "new_string": new, "replace_all": true});
        let calls = [("read_file", json!({"file_path": "file", "limit": 1})), ("edit_file", edit)];
        let result = told(&world, &[], &calls);
        assert_eq!(world.read("file"), "a\n".repeat(lines));
        result
    };
    for old in ["a", "  a"] {
        assert_has(&replace(100_001, old, "b".into()), "matches in over 100000 places");
        assert_has(&replace(50_000, old, "b".repeat(50_000)), "the new text is over");
    }
}

#[test]
fn placeholders_cannot_multiply_a_commands_arguments_without_bound() {
    let (world, provider) = (World::new(), Provider::replying([]));
    world.write(".claude/commands/echo.md", "$ARGUMENTS".repeat(20_000));
    let run = run_capped(&world, &provider, &[&format!("/echo {}", "a".repeat(100_000))]);
    assert_has(&run.expect_code(1).stderr, "the arguments would add over 32 MiB to /echo");
}
