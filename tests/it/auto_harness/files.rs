//! The files that auto-harness reads, and what it makes of a project that has none.

use super::*;

const PLAN_ONLY: &[&str] = &["--task", "Fix add", "--dry-run"];

#[test]
fn gates_are_proposed_from_what_the_base_has() {
    let scripts = r#"{"scripts": {"test": "jest", "lint": "eslint ."}}"#;
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let cases: [(&[(&str, &str)], &str); 7] = [
        (&[], "make test"),
        (&[("Makefile", "all:\n\techo test: no\n")], "none"),
        (&[("Cargo.toml", ""), ("go.mod", "")], "cargo test --workspace; go test ./..."),
        (&[("package.json", scripts)], "npm run test; npm run lint (optional)"),
        (
            &[("package.json", scripts), ("yarn.lock", "")],
            "yarn run test; yarn run lint (optional)",
        ),
        (&[("package.json", placeholder)], "make test"),
        (&[("tests/unit/test_a.py", ""), ("Makefile", "")], "\"$AUTO_HARNESS_PYTHON\" -m pytest"),
    ];
    for (files, gates) in cases {
        let project = Project::new();
        files.iter().for_each(|(name, content)| drop(project.write(name, content)));
        project.sh(&format!("rm -r {DATA}; git add -A; git commit -qm Files --allow-empty"));
        let run = project.harness(&trying(&[]), PLAN_ONLY).expect_code(0);
        assert_has(&run.stderr, &format!("Gates: {gates}\n"));
    }
}

#[test]
fn the_checkouts_venv_runs_the_gates_on_the_worktrees_code() {
    let (project, model) = (Project::new(), trying(&[&format!("cd src; {FIX}")]));
    project.sh(
        "mkdir src; git mv calc.py src; touch pyproject.toml; sed -i.old '1i import dependency' check.py
         git add -A; git commit -qm Layout; python3 -m venv --without-pip .venv
         cd .venv/lib/*/site-packages; touch dependency.py; echo $OLDPWD/src > editable.pth",
    );
    assert_has(&project.harness(&model, FIX_ADD).expect_code(0).stdout, "passed at try 1");
}

#[test]
fn openjiuwens_files_open_where_its_subcommand_kept_them() {
    let (project, model) = (Project::new(), trying(&[]));
    let config = format!(
        "\u{feff}local_repo: \"{}\"\r\nlanguage: \"cn\"\r\nskills_dirs: []\r\ngit:\r\n  remote: \"\"  # 远端\r\n  \
         base_branch: \"develop-auto-harness\"\r\n  upstream_owner: \"openJiuwen\"\r\nbudget:\r\n  \
         session_secs: 900000\r\n  cost_limit_usd: \"10.0\"\r\n  model_timeout_secs: 300000\r\nagent:\r\n  \
         pr_draft: 20\r\nextensions:\r\n  stage_registrars: []\r\n",
        project.project.display()
    );
    project.write("~/.openjiuwen/auto_harness/config.yaml", config);
    let line = json!({"type": "failure", "topic": "修复加法", "summary": "改错了文件", "pr_url": null,
        "signal_frequency": 0, "id": "0a1b2c3d4e5f", "timestamp": 1760000000.25});
    project.write(
        "~/.openjiuwen/auto_harness/experience/experiences.jsonl",
        format!("{line}\n{{\"cut"),
    );
    project.sh(&format!("rm -r {DATA}"));
    let mut agent = project.agent(&model);
    agent.current_dir(&project.home).args([
        "auto-harness",
        "--stage",
        "plan",
        "--goal",
        "加法有错",
    ]);
    let run = Finished::of(&mut agent).expect_code(0);
    assert_has(&run.stderr, "ignoring skills_dirs");
    assert_has(&run.stderr, "skipping 1 line");
    assert_has(&model.last_request().raw, "改错了文件");
    assert_has(&model.last_request().raw, "Write in Chinese.");
    let found = project.harness(&model, &["experience", "search", "加法"]).expect_code(0);
    assert_has(&found.stdout, "· failure · 修复加法: 改错了文件");
}

#[test]
fn repo_url_is_cloned_when_there_is_no_repository_around() {
    let (project, model) = (Project::new(), replying([Reply::bash(&format!("{FIX}; git log"))]));
    project.configure(&format!("repo_url: {}\ngit: {{remote: origin}}", project.project.display()));
    Finished::of(
        project.agent(&model).current_dir(&project.home).arg("auto-harness").args(FIX_ADD),
    )
    .expect_code(0);
    assert_has(&model.requests()[1].contents("tool")[0], "Begin");
    assert_eq!(project.files_changed_on(BRANCH), "calc.py");
}

#[test]
fn a_wrong_file_is_named_before_anything_is_spent() {
    let (project, model) = (Project::new(), trying(&[]));
    let with_token = format!("gitcode:\n  access_token:{TOKEN}");
    let configs = [
        ("budget: {cost_limit_usd: $5}", "budget.cost_limit_usd must be a number above 0"),
        ("fix_loop: {phase1_max_retries: -1}", "phase1_max_retries must be a whole number"),
        ("git: {base_branch: devlop}", "there is no branch devlop"),
        ("git: {remote: fork, fork_owner: me, upstream_repo: another}", "names no remote"),
        ("immutable_files: ['a[']", "cannot use a["),
        ("  python_executable: /no/python", "python_executable"),
        (&with_token, "gitcode must be names with values"),
        ("git: [", "not valid YAML"),
    ];
    for (config, message) in configs {
        project.configure(config);
        let run = project.harness(&model, FIX_ADD).expect_code(1);
        assert_has(&run.stderr, message);
        assert_lacks(&run.stderr, TOKEN);
    }
    project.configure("budget: {cost_limit: 1}");
    assert_has(&project.harness(&model, PLAN_ONLY).stderr, "did you mean cost_limit_usd?");
    let others = [
        ("~/tasks.json", "[{\"title\": \"x\"}]", "tasks[0].topic must be given"),
        ("~/tasks.json", "[]", "has no task"),
        ("~/tasks.json", "{\"topic\": \"x\"}", ""),
        ("~/gates.yaml", "gates: []", "ci_gates must be a list"),
        ("~/gates.yaml", "ci_gates: [{name: a}]", "ci_gates[0].command must be given"),
    ];
    for (file, content, message) in others {
        project.write(file, content);
        let run = project.harness(&model, &["--task-file", "~/tasks.json", "--dry-run"]);
        assert_has(&run.expect_code(i32::from(!message.is_empty())).stderr, message);
    }
    assert!(model.requests().is_empty());
}

#[test]
fn a_state_of_version_1_resumes_and_a_newer_one_is_left_alone() {
    let (project, model) = (Project::new(), trying(&[FIX]));
    let mut state = json!({
        "version": 2, "id": "r1", "repository": project.project, "scope": "whole",
        "base": {"branch": "main", "commit": project.sh("git rev-parse main")},
        "standards": {"gates": [{"name": "unit", "command": "python3 check.py", "required": true}], "immutable": []},
        "spent": {"dollars": 1.5}, "tasks": [{"task": {"topic": "Fix add"}, "tries": 4}],
    });
    project.write(&format!("{DATA}/runs/r1/state.json"), state.to_string());
    assert_has(&project.harness(&model, &["--resume"]).expect_code(2).stderr, "newer release");
    state["version"] = 1.into();
    project.write(&format!("{DATA}/runs/r1/state.json"), state.to_string());
    let run = project.harness(&model, &["--resume", "r"]).expect_code(0);
    assert_has(&run.stdout, "passed at try 5");
    assert_has(&run.stdout, "$1.5");
}
