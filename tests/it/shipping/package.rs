//! What `cargo install --git` and `cargo package` need of the repository.

use std::process::Command;

use crate::support::Finished;

fn output_of(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments);
    Finished::of(&mut command).expect_code(0).stdout
}

#[test]
fn there_is_one_manifest_so_cargo_need_not_be_told_which_package() {
    let files = ignore::WalkBuilder::new(env!("CARGO_MANIFEST_DIR")).require_git(false).build();
    let manifests = files.flatten().filter(|file| file.file_name() == "Cargo.toml");
    assert_eq!(manifests.map(|file| file.depth()).collect::<Vec<_>>(), [1]);
}

#[test]
fn every_dependency_is_used() {
    let manifest = output_of(env!("CARGO"), &["metadata", "--no-deps", "--format-version", "1"]);
    let manifest: serde_json::Value = serde_json::from_str(&manifest).unwrap();
    let code_in = |folder: &str| -> String {
        let files = ignore::Walk::new(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR")));
        files.flatten().filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect()
    };
    let (source, tests) = (code_in("src"), code_in("tests"));
    for dependency in manifest["packages"][0]["dependencies"].as_array().unwrap() {
        let path = dependency["name"].as_str().unwrap().replace('-', "_") + "::";
        let is_used_by_tests = dependency["kind"] == "dev" && tests.contains(&path);
        assert!(source.contains(&path) || is_used_by_tests, "nothing uses {path}");
    }
}
