//! How far rules see into a command.

use serde_json::json;

use super::{fill, results_with};
use crate::support::{Finished, World, assert_has};

/// What a command that the rules allow, but for `echo denied`, comes to.
fn outcome(command: &str) -> String {
    let flags = ["--mode", "full", "--deny", "bash(echo denied)"];
    results_with(&World::new(), &[("bash", json!({"command": command}))], |run| run.args(flags))
        .remove(0)
}

#[test]
fn deny_rules_see_three_shells_and_ten_words_deep() {
    let in_shells = |levels| {
        (0..levels).fold("echo denied".to_owned(), |inner, _| {
            format!("sh -c '{}'", inner.replace('\'', r"'\''"))
        })
    };
    let behind_words = |words: usize| format!("env {}echo denied", "A=1 ".repeat(words - 1));
    for (within, beyond) in [(in_shells(3), in_shells(4)), (behind_words(10), behind_words(11))] {
        assert_has(&outcome(&within), "denies it");
        assert_eq!(outcome(&beyond), "denied\n[exit code 0]");
    }
}

#[test]
fn no_rule_for_a_part_allows_it_in_too_long_or_too_deep_a_folder() {
    let world = World::new();
    let parts = 64 - world.project.iter().count();
    let long = format!("{}/", "d".repeat(200)).repeat(6);
    for (folder, is_allowed) in
        [("d/".repeat(parts), true), ("d/".repeat(parts + 1), false), (long, false)]
    {
        let made = world.write(&format!("{folder}old"), "").with_file_name("new");
        let call = ("bash", json!({"command": format!("cd {folder} && touch new")}));
        results_with(&world, &[call], |run| {
            run.args(["--mode", "ask", "--allow", "bash(touch *)"])
        });
        assert_eq!(made.exists(), is_allowed, "{folder}");
    }
}

#[test]
fn a_wildcard_is_tried_on_a_thousand_names() {
    let world = World::new();
    fill(&world, "many", 1001);
    let entries = world.path("many").read_dir().unwrap();
    let names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    for (name, is_seen) in [(&names[999], true), (&names[1000], false)] {
        let rule = format!("read_file(many/{})", name.display());
        let call = ("bash", json!({"command": "cat many/*"}));
        let told = results_with(&world, &[call], |run| run.args(["--deny", &rule])).remove(0);
        assert_eq!(told.contains("denies it"), is_seen, "{told}");
    }
}

#[test]
fn git_folders_are_guarded_sixteen_deep() {
    let world = World::new();
    Finished::of(world.program("git").args(["init", "-q"])).expect_code(0);
    let folder = |depth| format!(".git/{}", "modules/m/".repeat(depth));
    for depth in 1..=17 {
        world.write(&(folder(depth) + "HEAD"), "ref: refs/heads/main\n");
        world.write(&(folder(depth) + "config"), "");
    }
    let set = |depth| {
        ("bash", json!({"command": format!("git config -f {}config a.b c", folder(depth))}))
    };
    results_with(&world, &[set(16), set(17)], |run| run);
    assert_eq!(
        [16, 17].map(|depth| world.read(&(folder(depth) + "config"))),
        ["", "[a]\n\tb = c\n"]
    );
}
