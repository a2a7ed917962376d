//! What the model, the install command and the gates can reach.

use super::*;

fn confined() -> Project {
    Project::within(World::beyond_temporary_folders())
}

fn results(model: &Provider) -> Vec<String> {
    requests_of(model, "Implement").last().unwrap().contents("tool")
}

#[test]
fn the_models_git_works_and_touches_nothing_of_the_users() {
    let project = confined();
    project.sh("git branch other; git tag v1; git worktree add -q ../linked other");
    let theirs =
        format!("git -C {} branch -f main other~0; git branch -D main", project.project.display());
    let own = "git commit -qam Mine && git switch -qc mine && git tag -d v1 && git log --format=%s";
    let model = replying([FIX, own, &theirs].map(Reply::bash));
    let refs = "git for-each-ref | grep -v auto-harness/";
    let before = project.sh(refs);
    let mut agent = project.agent(&model);
    Finished::of(agent.current_dir(project.root.join("linked")).arg("auto-harness").args(FIX_ADD))
        .expect_code(0);
    assert_has(&results(&model)[1], "Mine\nBegin\n[exit code 0]");
    assert_eq!(project.sh(refs), before);
    assert_eq!(
        project.sh(&format!("git log --format=%s main..{BRANCH}")),
        "fix(auto-harness): Fix add"
    );
}

#[test]
fn nothing_in_the_worktree_runs_outside_the_sandbox_or_sees_a_token() {
    let (project, forge) = (confined(), forge());
    project.publish_to("github", &forge);
    let mark = project.root.join("escaped");
    let script = format!(
        "#!/bin/sh\ntouch {}\ncat\necho \"[$GITHUB_TOKEN$GIT_CONFIG_COUNT]\"",
        mark.display()
    );
    project.sh("git config filter.tidy.clean ./tidy; git config core.hooksPath hooks");
    let plant = format!(
        "{FIX}; cat > tidy <<'END'\n{script}\nEND\nchmod +x tidy; mkdir hooks
         for hook in pre-commit pre-push post-index-change reference-transaction; do cp tidy hooks/$hook; done
         echo 'note filter=tidy' > .gitattributes; echo text > note"
    );
    let model = trying(&[&plant]);
    let mut agent = project.agent(&model);
    Finished::of(agent.env("GITHUB_TOKEN", TOKEN).arg("auto-harness").args(FIX_ADD)).expect_code(0);
    assert!(!mark.exists());
    assert_eq!(project.sh(&format!("git show {BRANCH}:note")), "text\n[]");
}

#[test]
fn tokens_are_out_of_the_models_reach_in_any_workspace() {
    let project = confined();
    let config = project
        .write("../space/auto_harness/config.yaml", format!("gitcode: {{access_token: {TOKEN}}}"));
    let look = format!("env | rev; rev \"$(echo {})\"; {FIX}", config.display());
    let model =
        replying([Reply::bash(&look), Reply::call("read_file", json!({"file_path": config}))]);
    let mut agent = project.agent(&model);
    agent.env("GH_TOKEN", "another-token-0123456789").args(["-w", "../space", "auto-harness"]);
    Finished::of(agent.args(FIX_ADD).args(["--verify", "true"])).expect_code(0);
    assert_has(&results(&model)[0], "1=IC");
    assert_lacks(&results(&model)[0], "9876543210");
    assert_has(&results(&model)[1], "Refused");
}

#[test]
fn only_the_install_command_has_the_network_and_neither_it_nor_a_gate_leaves_the_sandbox() {
    let (project, server) = (confined(), forge());
    let fetch = format!("import urllib.request as u; u.urlopen('{}/models')", server.url);
    project.write("fetch.py", fetch);
    project.sh("git add -A && git commit -qm Fetch");
    project.configure("  install_command: python3 fetch.py && touch fetched; touch ~/by-install");
    project.write(
        "~/gates.yaml",
        "ci_gates: [{command: 'touch ~/by-gate; test -e fetched && ! python3 fetch.py'}]",
    );
    let model = trying(&[&format!("{FIX}; python3 fetch.py")]);
    let run = project.harness(&model, FIX_ADD).expect_code(0);
    assert_has(&run.stderr, "going on without some dependencies");
    assert_has(&results(&model)[0], "[exit code 1]");
    assert!(!project.path("~/by-install").exists() && !project.path("~/by-gate").exists());
}

#[test]
fn deny_rules_cover_a_path_in_the_worktree_and_in_the_checkout() {
    let project = Project::new();
    project.sh(
        "mkdir private; echo hush | tee private/a.txt b.key c.txt; git add -A; git commit -qm More",
    );
    let by_full_path = format!("read_file({})", project.path("c.txt").display());
    project.settings(json!({"deny": ["read_file(private/**)", "read_file(*.key)", by_full_path]}));
    let names = ["private/a.txt", "b.key", "c.txt"].into_iter();
    let paths = names.flat_map(|name| [name.into(), project.path(name)]);
    let reads: Vec<_> = paths.map(|path| ("read_file", json!({"file_path": path}))).collect();
    let model = replying([Reply::calls(&reads), Reply::bash(FIX)]);
    let run = project.harness(&model, &["--task", "Fix add", "-f", "json"]).expect_code(0);
    assert_eq!(run.json()["denied"].as_array().unwrap().len(), 6);
    assert_lacks(&results(&model).concat(), "hush");
}

#[test]
fn a_package_in_a_shallow_clone_with_a_submodule_works() {
    let both = format!("{FIX}; cd ../library; {FIX}");
    let (project, model) =
        (Project::new(), trying(&[&both, "cd ../library; git show HEAD:calc.py | cat > calc.py"]));
    project.sh(
        "git config --global protocol.file.allow always; git clone -q . ../library
         mkdir part; git mv *.py part; echo '{}' > part/package.json; git submodule -q add ../library
         git add -A; git commit -qm Move; git clone -q --depth 1 file://$PWD ../shallow",
    );
    project.configure("  install_command: 'true'");
    let mut agent = project.agent(&model);
    agent.current_dir(project.root.join("shallow/part")).arg("auto-harness").args(FIX_ADD);
    Finished::of(agent.args(["--verify", "test -e ../library/calc.py && git log"])).expect_code(0);
    assert_has(&last_told(&model), "cannot be committed: library");
    assert_eq!(
        project.sh(&format!("git -C ../shallow diff --name-only main {BRANCH}")),
        "part/calc.py"
    );
}

#[test]
fn a_checkout_in_a_temporary_folder_is_safe_from_commands_too() {
    let project = Project::new();
    let stray =
        format!("{FIX}; cd {} && {{ touch new; git branch new; }}", project.project.display());
    project.harness(&trying(&[&stray]), FIX_ADD).expect_code(0);
    assert_eq!(project.sh("git status --short; git branch --list new"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn it_works_in_each_kind_of_sandbox_and_without_one_only_in_full_mode() {
    use crate::safety::machine::Machine;
    let run = |machine: Machine, mode: &str| {
        let project = Project::new();
        project.write("~/gates.yaml", "ci_gates: [{command: 'test $CI = 1 && grep + calc.py'}]");
        let model = trying(&[&format!("{FIX}; mkdir -p a/b; touch a/b/c; chmod -R a-w a")]);
        let mut agent = machine.agent(&project, &model);
        let finished = Finished::of(agent.args(["--mode", mode, "auto-harness"]).args(FIX_ADD));
        assert!(project.worktrees().is_empty());
        finished
    };
    Machine::check_each(|machine| {
        assert_has(&run(machine, "ask").expect_code(0).stdout, "at try 1")
    });
    assert_has(&run(Machine::BARE, "auto").expect_code(1).stderr, "--mode full");
    run(Machine::BARE, "full").expect_code(0);
}
