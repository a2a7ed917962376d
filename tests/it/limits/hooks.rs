//! Hooks that say too much.

use serde_json::{Value, json};

use super::{calling, run_capped};
use crate::support::{Provider, Reply, World, assert_has};

fn world_with(event: &str, handler: Value) -> World {
    let world = World::new();
    world.settings(json!({"hooks": {event: [{"hooks": [handler]}]}}));
    world
}

/// A command that prints this many `Z`s.
fn flood(bytes: usize) -> String {
    format!("head -c {bytes} /dev/zero | tr '\\0' Z")
}

#[test]
fn a_hooks_text_is_cut() {
    let context = r#"printf '{"hookSpecificOutput": {"additionalContext": "'"#;
    for (event, command) in [
        ("UserPromptSubmit", flood(450 << 20)),
        ("PreToolUse", format!("{} >&2; exit 2", flood(17 << 20))),
        ("PostToolUse", format!("{context}; {}; printf '\"}}}}'", flood(20_001))),
    ] {
        let world = world_with(event, json!({"command": command}));
        let provider = calling(&[("list_files", json!({}))]);
        run_capped(&world, &provider, &["go"]).expect_code(0);
        let request = provider.last_request();
        let told = [request.contents("user"), request.contents("tool")].concat().concat();
        assert_eq!(told.matches("ZZZZ").count(), 20_000 / 4, "{event}");
        assert_has(&told, "[The rest is cut.]");
    }
}

#[test]
fn a_hook_whose_json_is_too_large_has_failed() {
    let long =
        format!(r#"printf '{{"decision": "block", "reason": "'; {}; echo '"}}'"#, flood(17 << 20));
    let zeros = "yes 0, | head -n 5000000";
    let many = format!(
        r#"echo '{{"hookSpecificOutput": {{"updatedInput": {{"a": ['; {zeros}; echo '0]}}}}}}'"#
    );
    for (command, cause) in [(long, "over 16 MiB"), (many, "more than 1000000 values")] {
        let world = world_with("PreToolUse", json!({"command": command, "onFailure": "block"}));
        let provider = Provider::replying([Reply::bash("touch marker"), Reply::text("done")]);
        assert_has(&run_capped(&world, &provider, &["go"]).expect_code(0).stderr, cause);
        assert!(!world.path("marker").exists());
    }
}
