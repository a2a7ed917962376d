//! Files and folders that are too large for the file and search tools.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{calling, expect_told, fill, results, results_with, run_capped};
use crate::support::{World, assert_has, assert_lacks};

#[test]
fn a_long_listing_is_cut() {
    let world = World::new();
    fill(&world, "many", 501);
    let listed = results(&world, &[("list_files", json!({"path": "many"}))]).remove(0);
    let (names, note) = listed.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(names.lines().count(), 500);
    assert_has(note, "more");
}

#[test]
fn greps_output_is_cut_however_much_is_asked_for() {
    let world = World::new();
    world.write("a", "short\n".repeat(2001));
    world.write("b", format!("wide{}\n", "w".repeat(400)).repeat(200));
    expect_told(
        &world,
        &[
            ("grep", json!({"pattern": "short", "head_limit": 9999}), "go on with offset=2000."),
            ("grep", json!({"pattern": "wide"}), "go on with offset=100."),
            ("grep", json!({"pattern": "short", "offset": 20_001}), "offset is over 20000"),
        ],
    );
}

#[test]
fn grep_names_a_file_that_it_cannot_hold_and_searches_the_rest() {
    let world = World::new();
    world.write("huge", "a".repeat(33 << 20));
    world.write("small", "needle\n");
    let grep = |multiline| ("grep", json!({"pattern": "needle\\s*", "multiline": multiline}));
    for result in results(&world, &[grep(false), grep(true)]) {
        assert_has(&result, "[huge was not searched: ");
        assert_has(&result, "over 32 MiB");
        assert_has(&result, "small:1:needle");
    }
}

#[test]
fn a_long_diff_is_cut_and_the_file_is_whole() {
    let (world, content) = (World::new(), format!("{}\n", "a".repeat(999)).repeat(300));
    let provider = calling(&[("write_file", json!({"file_path": "a", "content": content}))]);
    let run = run_capped(&world, &provider, &["-f", "stream-json", "go"]).expect_code(0);
    let result = run.json_lines().into_iter().find(|line| line["type"] == "tool_result").unwrap();
    let diff = result["payload"]["diff"].to_string();
    assert_has(&diff, "The rest is too long to show");
    assert!(diff.len() < 258 << 10);
    assert!(world.read("a") == content);

    let shown = run_capped(&world, &provider, &["-c", "/diff"]).expect_code(0).stdout;
    assert_has(&shown, "The rest is too long to show here.");
    assert!(shown.len() < 258 << 10);
}

#[test]
fn a_mistyped_path_is_not_looked_for_without_end() {
    let world = World::new();
    fill(&world, "many", 20_100);
    let last = world.path("many").read_dir().unwrap().last().unwrap().unwrap().file_name();
    let read = ("read_file", json!({"file_path": last.to_str()}));
    assert_has(&results(&world, &[read])[0], "does not exist. Use glob");
}

#[test]
fn a_commands_output_is_cut_however_much_is_asked_for() {
    let call = ("bash", json!({"command": "seq 100000", "max_output_chars": 9_999_999}));
    let result = results(&World::new(), &[call]).remove(0);
    assert!((199_000..201_000).contains(&result.len()), "{} bytes", result.len());
    assert_has(&result, "\n100000");
    assert_lacks(&result, "\n50000\n");
}

#[test]
fn a_snippet_that_is_too_long_is_refused() {
    expect_told(&World::new(), &[("code", json!({"code": "#".repeat(129 << 10)}), "over 128 KiB")]);
}

#[test]
fn a_pdfs_long_page_is_cut() {
    let world = World::new();
    world.write("a.pdf", "%PDF-1.4\n");
    world.write("a.txt", format!("{}\x0csecond\x0c", "Z".repeat(65 << 10)));
    let converter = world.write("~/bin/pdftotext", "#!/bin/sh\ncat a.txt\n");
    std::fs::set_permissions(converter, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", world.path("~/bin").display(), std::env::var("PATH").unwrap());
    let read = [("read_file", json!({"file_path": "a.pdf"}))];
    let result = results_with(&world, &read, |run| run.env("PATH", path)).remove(0);
    assert_eq!(result.matches('Z').count(), 64 << 10);
    assert_has(&result, "[The page is cut at 64 KiB.]\n[More follows. Go on with pages=\"2-21\".]");
}
