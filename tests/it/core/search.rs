use serde_json::{Value, json};

use crate::support::*;

fn project() -> World {
    let world = World::new();
    world.write(".gitignore", "build/\n");
    world.write(".git/config", "needle\n");
    world.write(".github/ci.yml", "needle\n");
    world.write("build/out.rs", "needle\n");
    world.write("blob.bin", "needle\0");
    world.write("src/a.rs", "one\r\nNeedle\r\nneedle\r\n");
    world.write("src/deep/b.py", encoding_rs::GBK.encode("needle # 合计\n").0);
    world
}

#[track_caller]
fn assert_results(world: &World, tool: &str, cases: &[(Value, &str)]) {
    let calls: Vec<_> = cases.iter().map(|(arguments, _)| (tool, arguments.clone())).collect();
    for (result, (arguments, expected)) in world.results_of(&calls).iter().zip(cases) {
        assert_eq!(result.trim_end(), *expected, "for {arguments}");
    }
}

#[test]
fn grep_finds_lines_files_and_counts() {
    let cases = [
        (
            json!({"pattern": "needle"}),
            ".github/ci.yml:1:needle\nsrc/a.rs:3:needle\nsrc/deep/b.py:1:needle # 合计",
        ),
        (json!({"pattern": "^one$", "-A": 1}), "src/a.rs:1:one\nsrc/a.rs-2-Needle"),
        (
            json!({"pattern": "needle", "-i": true, "type": "rust", "output_mode": "count"}),
            "src/a.rs:2",
        ),
        (
            json!({"pattern": "needle", "glob": "src/**/*.py", "output_mode": "files_with_matches"}),
            "src/deep/b.py",
        ),
        (
            json!({"pattern": "needle", "path": "src", "glob": "!*.py", "-n": false}),
            "src/a.rs:needle",
        ),
        (json!({"pattern": "one.+Needle", "multiline": true}), "src/a.rs:1:one\nsrc/a.rs:2:Needle"),
        (
            json!({"pattern": r"one\nNeedle", "multiline": true}),
            "src/a.rs:1:one\nsrc/a.rs:2:Needle",
        ),
        (json!({"pattern": r"one\r\n", "multiline": true}), "src/a.rs:1:one"),
        (json!({"pattern": "合计"}), "src/deep/b.py:1:needle # 合计"),
        (json!({"pattern": "needle", "path": "build/out.rs"}), "build/out.rs:1:needle"),
        (json!({"pattern": "absent"}), "No matches."),
    ];
    assert_results(&project(), "grep", &cases);
}

#[test]
fn glob_and_list_files_honour_ignore_files() {
    let world = project();
    let cases = [
        (json!({"pattern": "*.rs"}), "src/a.rs"),
        (json!({"pattern": "**/*.{py,yml}"}), ".github/ci.yml\nsrc/deep/b.py"),
        (json!({"pattern": "src/*"}), "src/a.rs"),
        (json!({"pattern": "deep/*.py", "path": "src"}), "src/deep/b.py"),
        (json!({"pattern": world.path("src/**/*.py")}), "src/deep/b.py"),
        (json!({"pattern": "*.go"}), "No files match."),
    ];
    assert_results(&world, "glob", &cases);
    let cases = [
        (json!({}), "blob.bin\nsrc/"),
        (json!({"show_hidden": true}), ".github/\n.gitignore\nblob.bin\nsrc/"),
    ];
    assert_results(&world, "list_files", &cases);

    std::fs::remove_dir_all(world.path(".git")).unwrap();
    assert_results(&world, "glob", &[(json!({"pattern": "*.rs"}), "src/a.rs")]);
}

#[test]
fn long_results_are_the_first_in_path_order() {
    let world = World::new();
    let names: Vec<_> = (0..600).map(|n| format!("d{:02}/f{:02}", n / 20, n % 20)).collect();
    names.iter().for_each(|name| drop(world.write(name, "hit\n")));
    world.write("wide", "w".repeat(100_000));
    let results = world.results_of(&[
        ("glob", json!({"pattern": "f*"})),
        ("grep", json!({"pattern": "hit", "output_mode": "files_with_matches", "offset": 250})),
        ("grep", json!({"pattern": "w"})),
    ]);
    assert_eq!(
        results[0],
        names[..100].join("\n") + "\n[More files match. Narrow the pattern or the path.]"
    );
    assert_eq!(
        results[1],
        names[250..500].join("\n")
            + "\n[More follow. Narrow the search, or go on with offset=500.]"
    );
    assert!(results[2].len() < 520);
}

#[test]
fn mistakes_are_explained_and_fifos_are_passed_over() {
    let world = project();
    Finished::of(world.program("mkfifo").arg("src/fifo")).expect_code(0);
    let results = world.results_of(&[
        ("grep", json!({"pattern": "f("})),
        ("grep", json!({"pattern": "x", "path": "srcc"})),
        ("grep", json!({"pattern": "absent", "path": "src"})),
    ]);
    assert_has(&results[0], "backslash");
    assert_has(&results[1], "Did you mean: src");
    assert_eq!(results[2], "No matches.");
}

#[test]
fn patterns_work_as_models_write_them() {
    let world = project();
    world.write("app/[id]/page.tsx", "route\n");
    world.write("long.txt", format!("{}pin{}\n", "字".repeat(400), "字".repeat(400)));
    let page = "app/[id]/page.tsx";
    let globs = ["app/[id]/*.tsx", "**/[id]/page.tsx", "app/"];
    assert_results(&world, "glob", &globs.map(|glob| (json!({"pattern": glob}), page)));

    let files = |pattern: &str, glob: &str| json!({"pattern": pattern, "glob": glob, "output_mode": "files_with_matches"});
    let both = "src/a.rs\nsrc/deep/b.py";
    let cases = [
        (files("needle", "src/"), both),
        (files("needle", "*.rs,*.py"), both),
        (files("needle", &format!("{}/src/**", world.project.display())), both),
        (files("needle", "**/project/**"), "No matches."),
        (files("needle", "!src/"), ".github/ci.yml"),
        (files("needle", "!src"), ".github/ci.yml"),
        (files("needle", "!src/deep"), ".github/ci.yml\nsrc/a.rs"),
        (files("needle", "!project"), ".github/ci.yml\nsrc/a.rs\nsrc/deep/b.py"),
        (files(r"\p{Han}", "*.py"), "src/deep/b.py"),
    ];
    assert_results(&world, "grep", &cases);
    assert_has(&world.results_of(&[("grep", json!({"pattern": "pin"}))])[0], "字pin字");
}

#[test]
fn glob_takes_a_list_of_patterns_in_different_folders() {
    let world = project();
    let whole = format!("{0}/.github/*.yml, {0}/src/*.{{rs,c}}", world.project.display());
    let lists = [".github/*.yml,src/*.rs", "src/*.rs, *.yml", "src/a.rs, .github/ci.yml", &whole];
    let cases = lists.map(|list| (json!({"pattern": list}), ".github/ci.yml\nsrc/a.rs"));
    assert_results(&world, "glob", &cases);
    world.write("a,b/c.txt", "");
    let with_comma = json!({"pattern": format!("{}/a,b/*.txt", world.project.display())});
    assert_results(&world, "glob", &[(with_comma, "a,b/c.txt")]);
    let file = world.write("Hello, world.md", "");
    assert_results(&world, "glob", &[(json!({"pattern": file}), "Hello, world.md")]);
    let mixed = world.results_of(&[("glob", json!({"pattern": "src/*.rs, ../*.md"}))]);
    assert_has(&mixed[0], "Give it a call of its own");
}
