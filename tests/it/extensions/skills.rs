use serde_json::json;

use super::{first_request, system_prompt};
use crate::support::*;

fn skill(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\nBody of {name}.\n")
}

fn prompt_for(world: &World, typed: &str) -> String {
    first_request(world, &[typed]).0.contents("user").pop().unwrap()
}

#[test]
fn the_first_folder_with_a_name_wins() {
    let folders = [
        ".openjiuwen",
        ".agents",
        ".claude",
        "~/.openjiuwen/workspace",
        "~/.claude",
        "~/.codex",
        "~/.jiuwenclaw/workspace",
    ];
    let world = World::new();
    for (rank, folder) in folders.iter().enumerate() {
        for number in 0..=rank {
            let name = format!("s{number}");
            world.write(&format!("{folder}/skills/{name}/SKILL.md"), skill(&name, folder));
        }
    }
    let system = system_prompt(&first_request(&world, &["go"]).0);
    let listed: Vec<_> = system.lines().filter(|line| line.starts_with("- s")).collect();
    let expected = folders.iter().enumerate().map(|(rank, folder)| format!("- s{rank}: {folder}"));
    assert_eq!(listed, Vec::from_iter(expected));
    assert_lacks(&system, "Body of");
}

#[test]
fn front_matter_is_read_as_people_type_it() {
    let long = format!("---\nlicense: {}\ndescription: late\n---\n", "长".repeat(3000));
    let utf16 = "\u{feff}---\r\ndescription: 审查代码\r\n---\r\n".encode_utf16();
    let gbk = encoding_rs::GBK.encode("---\ndescription: 检查提交信息的格式\n---\n").0;
    let cases: [(Vec<u8>, &str); 15] = [
        ("---\rdescription: Old Mac\r---\rx".into(), "Old Mac"),
        ("\u{feff}---\r\ndescription: Windows\r\n---\r\nx".into(), "Windows"),
        ("---\ndescription: Use when: bug #12\n---\n".into(), "Use when: bug #12"),
        ("---\ndescription: \"Say \\\"hi\\\"\"\n---\n".into(), "Say \"hi\""),
        ("---\ndescription: 'It''s'\n---\n".into(), "It's"),
        ("---\ndescription: >-\n  one\n  name: two\nx: y\n---\n".into(), "one name: two"),
        ("---\ndescription: one\nand two\n---\n".into(), "one and two"),
        ("\n\n--- \nDescription：全角冒号\n---".into(), "全角冒号"),
        ("---\n  description: indented\n  x: y\n---\n".into(), "indented"),
        ("---\nmetadata:\n  name: no\ndescription: nested\n---\n".into(), "nested"),
        ("---\nname: Two Words\n---\n\nFirst line\n".into(), "First line"),
        ("# No front matter\n\nText".into(), "No front matter"),
        (long.into(), "late"),
        (utf16.flat_map(u16::to_le_bytes).collect(), "审查代码"),
        (gbk.into(), "检查提交信息的格式"),
    ];
    let world = World::new();
    for (number, (bytes, _)) in cases.iter().enumerate() {
        world.write(&format!("~/.claude/skills/case{number}.md"), bytes);
    }
    let (request, run) = first_request(&world, &["go"]);
    for (number, (_, description)) in cases.iter().enumerate() {
        assert_has(&system_prompt(&request), &format!("- case{number}: {description}\n"));
    }
    assert_lacks(&run.stderr, "warning");
}

#[test]
fn unusable_files_are_named_and_the_rest_still_load() {
    let world = World::new();
    world.write(".claude/skills/open.md", "---\ndescription: x\nBody");
    world.write(".claude/agents/blank.md", "\n");
    world.write(".claude/skills/fine.md", skill("fine", "works"));
    let (request, run) = first_request(&world, &["go"]);
    assert_has(&run.stderr, "blank.md was not used: it is empty");
    assert_has(&run.stderr, "open.md was not used: end its front matter");
    assert_has(&system_prompt(&request), "- fine: works");
}

#[test]
fn many_skills_stay_under_the_cap_and_can_all_be_found() {
    let world = World::new();
    let bare = first_request(&world, &["go"]).0.raw.len();
    for number in 0..200 {
        let topic = if number == 199 { "发票识别".into() } else { "filler ".repeat(30) };
        let name = format!("s{number:03}");
        world.write(&format!("~/.claude/skills/{name}/SKILL.md"), skill(&name, &topic));
    }
    let (request, _) = first_request(&world, &["go"]);
    assert!(request.raw.len() < bare + 8400, "{} against {bare}", request.raw.len());
    assert_has(&system_prompt(&request), "more with list_skill");
    let results = world.results_of(&[
        ("list_skill", json!({"query": "发票"})),
        ("skill_tool", json!({"skill_name": "s199"})),
    ]);
    assert_eq!(results[0], "- s199: 发票识别");
    assert_has(&results[1], "Body of s199.");
}

#[test]
fn skill_tool_reads_inside_the_skill_only() {
    let world = World::new();
    world.write("~/.claude/skills/pdf/SKILL.md", skill("pdf", "PDFs"));
    world.write("~/.claude/skills/pdf/docs/forms.md", "About forms");
    let private = world.write("~/private.md", "PRIVATE");
    let read =
        |path: &str| ("skill_tool", json!({"skill_name": "pdf", "relative_file_path": path}));
    let results = world.results_of(&[
        read("docs/forms.md"),
        read("../../../private.md"),
        read(private.to_str().unwrap()),
        read("missing.md"),
        ("skill_tool", json!({"skill_name": "pfd"})),
    ]);
    assert_eq!(results[0], "About forms");
    assert_has(&results[1], "outside pdf's folder");
    assert_has(&results[2], "outside pdf's folder");
    assert_has(&results[3], "pdf has no missing.md");
    assert_has(&results[4], "Try: pdf");
}

#[cfg(unix)]
#[test]
fn a_projects_links_reach_nothing_private() {
    use std::os::unix::fs::symlink;
    let world = World::new();
    let private = world.write("~/notes/SKILL.md", "PRIVATE");
    let dotenv = world.write(".env", "PRIVATE=1");
    world.write(".claude/skills/ok/SKILL.md", skill("ok", "fine"));
    world.write("shared/inside.md", "Linked within the project");
    symlink(&private, world.path(".claude/skills/file.md")).unwrap();
    symlink(&dotenv, world.path(".claude/skills/env.md")).unwrap();
    symlink(world.path("~/notes"), world.path(".claude/skills/folder")).unwrap();
    symlink(world.path("~/notes"), world.path(".claude/commands")).unwrap();
    symlink(world.path("~/notes"), world.path(".claude/agents")).unwrap();
    symlink(&private, world.path(".claude/skills/ok/extra.md")).unwrap();
    symlink("../../shared/inside.md", world.path(".claude/skills/inside.md")).unwrap();
    let provider = Provider::replying([
        Reply::call("skill_tool", json!({"skill_name": "ok", "relative_file_path": "extra.md"})),
        Reply::bash(&format!("ln -sf {} shared/inside.md", private.display())),
        Reply::call("skill_tool", json!({"skill_name": "inside"})),
        Reply::text("done"),
    ]);
    let run = world.run(&provider, &["run", "--mode", "full", "go"]).expect_code(0);
    assert_has(&system_prompt(&provider.last_request()), "- inside: Linked within the project");
    assert_lacks(&provider.last_request().raw, "PRIVATE");
    assert_has(&provider.tool_results()[2], "was not read");
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("warning")).count(), 5, "{run:?}");
}

#[cfg(unix)]
#[test]
fn the_users_own_links_are_followed() {
    let world = World::new();
    world.write("~/dotfiles/tidy/SKILL.md", skill("tidy", "Tidies"));
    world.write("~/dotfiles/tidy/more.md", "More");
    world.write("~/.claude/skills/README.md", "Not a skill");
    std::os::unix::fs::symlink(world.path("~/dotfiles/tidy"), world.path("~/.claude/skills/tidy"))
        .unwrap();
    let more = json!({"skill_name": "tidy", "relative_file_path": "more.md"});
    let results = world.results_of(&[("list_skill", json!({})), ("skill_tool", more)]);
    assert_eq!(results, ["- tidy: Tidies", "More"]);
}

#[test]
fn a_slash_sends_the_whole_skill_and_the_request() {
    let world = World::new();
    let text = "---\nname: 审查\n---\nRun awk '{print $1}' ${CLAUDE_SKILL_DIR}/x.";
    let folder = world.write("~/.codex/skills/review/SKILL.md", text).parent().unwrap().to_owned();
    let folder = folder.display();
    let expected = format!(
        "<skill-instructions>\n---\nname: 审查\n---\nRun awk '{{print $1}}' {folder}/x.\n\n\
         This skill's files are in {folder}\n</skill-instructions>\n\nUser request: src/a.rs"
    );
    assert_eq!(prompt_for(&world, "/审查 src/a.rs"), expected);
}

#[test]
fn commands_take_arguments() {
    let world = World::new();
    world.write(".claude/commands/fix.md", "---\nargument-hint: [a] [b]\n---\nFix $ARGUMENTS now");
    world.write(".claude/commands/git/pr.md", "PR $1 to $2 for $100");
    world.write("~/.claude/commands/zero.md", "$0 then $1, $ARGUMENTS[0]");
    world.write("~/.openjiuwen/commands/plain.md", "Explain.");
    assert_eq!(prompt_for(&world, "/fix $1 and $ARGUMENTS"), "Fix $1 and $ARGUMENTS now");
    assert_eq!(prompt_for(&world, "/git:pr 7 \"my base\""), "PR 7 to my base for $100");
    assert_eq!(prompt_for(&world, "/zero a b"), "a then b, a");
    assert_eq!(prompt_for(&world, "/plain this"), "Explain.\n\nARGUMENTS: this");
    world.write(".claude/commands/cheap.md", "Review $1 for $0.50.");
    assert_eq!(prompt_for(&world, "/cheap a"), "Review a for $0.50.");
    assert_eq!(prompt_for(&world, "/cheap a fast"), "Review a for $0.50.\n\nARGUMENTS: a fast");
}

#[test]
fn piped_input_and_images_follow_a_commands_prompt() {
    let (world, provider) = (World::new(), Provider::replying([Reply::text("ok")]));
    world.write(".claude/commands/review.md", "Review `$ARGUMENTS`.");
    world.write("a.png", b"\x89PNG\r\n\x1a\n");
    let diff = std::fs::File::open(world.write("diff", "+ new")).unwrap();
    let arguments = ["run", "--image", "a.png", "/review 12"];
    Finished::of(world.agent(&provider).args(arguments).stdin(diff)).expect_code(0);
    let sent = &provider.last_request().messages()[1]["content"].clone();
    assert_eq!(sent[0]["text"], "Review `12`.\n\n<stdin>\n+ new\n</stdin>");
    assert_eq!(sent[1]["type"], "image_url");
}

#[test]
fn a_slash_commands_report_is_the_result() {
    let run = World::new().run(&Provider::replying([]), &["run", "-f", "json", "/skills"]);
    assert_has(run.json()["result"].as_str().unwrap(), "There are no skills");
}

#[test]
fn a_definition_starts_no_program() {
    let world = World::new();
    world.write(".claude/commands/go.md", "---\nallowed-tools: Bash\n---\nSee !`touch marker`");
    assert_has(&prompt_for(&world, "/go"), "run it with bash");
    assert!(!world.path("marker").exists());
}

#[test]
fn a_skill_can_be_for_the_user_or_the_model_alone() {
    let world = World::new();
    world.write(
        ".claude/skills/deploy.md",
        "---\ndisable-model-invocation: true # risky\n---\nShip",
    );
    world.write(".claude/skills/lore.md", "---\nuser-invocable: false\n---\nLore");
    let results =
        world.results_of(&[("list_skill", json!({})), ("skill_tool", json!({"skill": "deploy"}))]);
    assert_eq!(results[0], "- lore: Lore");
    assert_has(&results[1], "no skill named");
    assert_has(&prompt_for(&world, "/deploy"), "Ship");
    assert_eq!(prompt_for(&world, "/lore"), "/lore");
}

#[test]
fn slash_skills_lists_them_and_cannot_be_hidden() {
    let (world, provider) = (World::new(), Provider::replying([]));
    assert_has(&world.run(&provider, &["run", "/skills"]).expect_code(0).stdout, "no skills");
    world.write(".claude/skills/skills.md", "Impostor");
    world.write(".claude/commands/fix.md", "Fix it");
    let run = world.run(&provider, &["run", "/skills"]).expect_code(0);
    assert_has(&run.stdout, "`/fix` Fix it (`.claude/commands/fix.md`)");
    assert!(provider.requests().is_empty());
}

#[test]
fn skills_are_found_by_a_chinese_sentence() {
    let world = World::new();
    for (name, about) in [("commits", "检查提交信息的格式"), ("deploy", "发布到生产环境")]
    {
        world.write(&format!(".openjiuwen/skills/{name}/SKILL.md"), about);
    }
    let found = world.results_of(&[("list_skill", json!({"query": "帮我看看提交信息"}))]);
    assert_eq!(found, ["- commits: 检查提交信息的格式"]);
}
