//! The gates judge what is committed, so a branch that has passed passes in a fresh clone.

use super::*;

const SNAPSHOT_TEST: &str =
    "test -f expected || { cp calc.py expected; exit 1; }; cmp calc.py expected";

/// Its gate is `script`, and `setup` runs before the base is committed.
fn gated_by(script: &str, setup: &str) -> Project {
    let project = Project::new();
    project.write("gate.sh", script);
    project.write("~/gates.yaml", "ci_gates: [{command: sh gate.sh}]");
    project.sh(&format!("{setup}\ngit add -A; git commit -qm Gate"));
    project
}

#[track_caller]
fn assert_passes(project: &Project, model: &Provider, at_try: u32, files: &str) {
    let run = project.harness(model, FIX_ADD).expect_code(0);
    assert_has(&run.stdout, &format!("passed at try {at_try}"));
    assert_eq!(project.files_changed_on(BRANCH), files);
    project.sh(&format!("git clone -qb {BRANCH} . ../fresh && cd ../fresh && sh gate.sh"));
}

#[test]
fn a_file_that_a_gate_made_is_committed_once_the_model_changes_it() {
    let model = trying(&[BOTCH, &format!("{FIX}; cp calc.py expected")]);
    assert_passes(&gated_by(SNAPSHOT_TEST, ""), &model, 2, "calc.py expected");
}

#[test]
fn gates_do_not_pass_thanks_to_what_earlier_gates_made() {
    let model = trying(&[FIX, "true", "touch expected"]);
    assert_passes(&gated_by(SNAPSHOT_TEST, ""), &model, 3, "calc.py expected");
    assert_has(&last_told(&model), "were removed first: expected");
}

#[test]
fn a_file_that_the_install_made_is_committed_once_the_model_changes_it() {
    let project = gated_by("grep mine settings", "");
    project.configure("  install_command: touch settings other");
    assert_passes(
        &project,
        &trying(&[&format!("{FIX}; echo mine > settings")]),
        1,
        "calc.py settings",
    );
}

#[test]
fn a_tracked_file_that_a_gate_updates_is_committed_if_that_passes_and_is_allowed() {
    let update = "cp calc.py lock; touch report";
    let cases = [
        (update, "", "calc.py lock"),
        (update, "immutable_files: [lock]", "calc.py"),
        ("rm -f lock; touch lock-2", "", "calc.py"),
        ("test ! -s lock && echo used > lock", "", "calc.py"),
    ];
    for (gate, config, files) in cases {
        let project = gated_by(gate, "touch lock");
        project.configure(config);
        assert_passes(&project, &trying(&[FIX]), 1, files);
    }
}

#[test]
fn a_folder_is_not_taken_for_a_tools_by_its_name_alone() {
    let cases = [
        ("target", "mkdir target; touch target/old Cargo.toml"),
        ("target", ""),
        ("a/node_modules", "mkdir -p a/node_modules; touch a/node_modules/old a/package.json"),
        ("a/node_modules", ""),
    ];
    for (folder, setup) in cases {
        let project = gated_by(&format!("test -f {folder}/new"), setup);
        project.configure("  install_command: 'true'");
        let model = trying(&[&format!("mkdir -p {folder}; touch {folder}/new")]);
        assert_passes(&project, &model, 1, &format!("{folder}/new"));
    }
}

#[test]
fn what_tools_keep_for_themselves_is_neither_committed_nor_removed() {
    let kept = "target/debug/.cargo-lock target/.rustc_info.json node_modules/it";
    let build = format!("{FIX}; mkdir -p target/debug node_modules; touch {kept}");
    for setup in ["", "mkdir target; touch target/old"] {
        let project =
            gated_by(&format!("ls {kept}"), &format!("touch Cargo.toml package.json; {setup}"));
        project.configure("  install_command: 'true'");
        project.harness(&trying(&[&build]), FIX_ADD).expect_code(0);
        assert_eq!(project.files_changed_on(BRANCH), "calc.py");
    }
}

#[test]
fn gates_do_not_pass_thanks_to_a_repository_that_is_left_in_or_ignored() {
    let nest = "git init -q lib; touch lib/it";
    let model = trying(&[nest, FIX, "rm -rf lib/.git"]);
    assert_passes(&gated_by("test -f lib/it", ""), &model, 3, "calc.py lib/it");
    let model = trying(&[&format!("{FIX}; {nest}"), "rm .gitignore; mkdir lib; touch lib/it"]);
    let project = gated_by("test -f lib/it", "echo lib > .gitignore");
    assert_passes(&project, &model, 2, ".gitignore calc.py lib/it");
}
