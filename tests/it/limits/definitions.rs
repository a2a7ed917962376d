//! Settings, rules, skills, commands and subagent definitions.

use serde_json::json;

use super::{calling, expect_told, fill, results, run_capped, write_huge};
use crate::support::{Provider, Reply, World, assert_has, assert_lacks};

/// The system prompt of a run, and its warnings.
#[track_caller]
fn prompt_and_warnings(world: &World) -> (String, String) {
    let provider = Provider::replying([Reply::text("ok")]);
    let run = run_capped(world, &provider, &["go"]).expect_code(0);
    (provider.last_request().contents("system").concat(), run.stderr)
}

#[test]
fn a_huge_file_is_named_and_not_read() {
    let cases: [(_, &[&str], _); 7] = [
        ("~/.openjiuwen/settings.json", &[], 1),
        ("huge.yaml", &["--config", "huge.yaml"], 1),
        ("schema.json", &["--output-schema", "schema.json"], 1),
        ("~/.openjiuwen/mcp.json", &[], 0),
        ("AGENTS.md", &[], 0),
        (".claude/skills/huge/SKILL.md", &[], 0),
        (".claude/agents/huge.md", &[], 0),
    ];
    for (file, flags, code) in cases {
        let (world, provider) = (World::new(), Provider::replying([Reply::text("ok")]));
        write_huge(&world, file);
        let run = run_capped(&world, &provider, &[flags, &["go"]].concat()).expect_code(code);
        let name = file.trim_start_matches("~/");
        assert_has(&run.stderr, &format!("{name} is over the limit of 4 MiB"));
    }
}

#[test]
fn a_folder_of_too_many_entries_is_read_in_part() {
    let world = World::new();
    fill(&world, ".claude/skills", 5001);
    world.write("~/.claude/skills/own.md", "Still found.");
    let (prompt, warnings) = prompt_and_warnings(&world);
    assert_has(&warnings, "only the first 5000 entries");
    assert_has(&prompt, "- own: Still found.");
}

#[test]
fn definitions_in_too_deep_a_folder_are_not_read() {
    let world = World::new();
    world.write(".claude/agents/1/2/3/4/near.md", "Within reach.");
    world.write(".claude/agents/1/2/3/4/5/far.md", "Out of reach.");
    let (prompt, _) = prompt_and_warnings(&world);
    assert_has(&prompt, "Within reach.");
    assert_lacks(&prompt, "Out of reach.");
}

#[test]
fn a_long_name_gives_way_to_the_files_and_a_long_description_is_cut() {
    let (world, name, description) = (World::new(), "n".repeat(129), "d".repeat(1025));
    let skill = format!("---\nname: {name}\ndescription: {description}\n---\nBody");
    world.write(".claude/skills/short.md", skill);
    let line = |columns: usize| format!("- short: {}…", &description[..columns - 1]);
    assert_has(&prompt_and_warnings(&world).0, &line(300));
    assert_eq!(results(&world, &[("list_skill", json!({}))]), [line(1024)]);
}

#[test]
fn long_lists_of_skills_and_subagents_are_cut() {
    let world = World::new();
    for number in 100..200 {
        world.write(&format!(".claude/skills/skill{number}.md"), "s".repeat(250));
        world.write(&format!(".claude/agents/agent{number}.md"), "a".repeat(250));
    }
    let provider = calling(&[("list_skill", json!({}))]);
    run_capped(&world, &provider, &["go"]).expect_code(0);
    let prompt = provider.last_request().contents("system").concat();
    let listed = provider.tool_results().remove(0);
    for (text, start, limit, note) in [
        (&prompt, "- skill1", 8000, "Find 70 more"),
        (&listed, "- skill1", 16_000, "[40 more."),
        (&prompt, "- agent1", 8000, "70 more work if the user names them."),
    ] {
        let bytes: usize = text.lines().filter(|line| line.starts_with(start)).map(str::len).sum();
        assert!((limit - 400..=limit).contains(&bytes), "{bytes} bytes of {start}");
        assert_has(text, note);
    }
}

#[test]
fn a_skills_long_file_is_cut() {
    let world = World::new();
    world.write(".claude/skills/long/SKILL.md", format!("Long.\n{}", "a\n".repeat(64 << 10)));
    expect_told(&world, &[("skill_tool", json!({"skill_name": "long"}), "[Cut. Read on in ")]);
}
