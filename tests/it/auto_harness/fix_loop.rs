//! Gates, tries and the reviewer.

use super::*;

#[test]
fn gate_output_goes_back_to_the_implementer_and_then_a_reviewer_joins() {
    let (project, model) = (Project::new(), trying(&[BOTCH, "true", FIX]));
    project.configure("fix_loop: {phase1_max_retries: 1, phase2_max_retries: 1}");
    assert_has(&project.harness(&model, FIX_ADD).expect_code(0).stdout, "passed at try 3");
    let told = requests_of(&model, "Implement").pop().unwrap().contents("user");
    assert_has(&told[1], "AssertionError: add is wrong");
    assert_lacks(&told[1], "plus sign");
    assert_has(&told[2], "plus sign");
    let [review] = &requests_of(&model, "Review")[..] else { panic!("one review was due") };
    assert_eq!(review.messages().len(), 2);
    assert_has(&review.contents("user")[0], "+def add(a, b): return a * b");
    assert_has(&review.contents("user")[0], "add is wrong");
}

#[test]
fn a_red_gate_is_never_overruled_and_the_next_task_goes_on() {
    let (project, model) = (Project::new(), trying(&[BOTCH, "true", FIX]));
    project.add_origin();
    project.configure(
        "git: {remote: origin}\nfix_loop: {phase1_max_retries: 0, phase2_max_retries: 1}",
    );
    let run = project.harness(&model, &["--task", "Fix add", "--task", "Again"]).expect_code(5);
    assert_has(&run.stdout, "failed: `python3 -B check.py` fails, after try 2; local branch");
    assert_eq!(
        project.sh("git ls-remote origin 'auto-harness/*' | cut -f2"),
        "refs/heads/auto-harness/again"
    );
    assert_has(&project.sh(&format!("git show {BRANCH}")), "return a * b");
    assert_has(&project.sh(&format!("cat {DATA}/runs/*/task-1.md")), "add is wrong");
    project.harness(&model, &["--resume"]).expect_code(2);
}

#[test]
fn immutable_files_are_enforced_on_the_diff_however_the_change_is_hidden() {
    let hide = "git update-index --assume-unchanged check.py";
    let replies = [
        Reply::bash(hide),
        Reply::bash("echo pass > check.py; mkdir -p docs/a; touch docs/a/b.md"),
        Reply::text("Green."),
        Reply::bash(&format!("git show HEAD:check.py > check.py; rm -r docs; {FIX}")),
    ];
    let (project, model) = (Project::new(), replying(replies));
    project.configure("immutable_files: [check.py, docs/]");
    project.harness(&model, FIX_ADD).expect_code(0);
    assert_has(&last_told(&model), "immutable: check.py, docs/a/b.md");
    assert_eq!(project.files_changed_on(BRANCH), "calc.py");
}

#[test]
fn the_gate_file_is_read_before_the_work_and_is_immutable() {
    let weaken = "echo 'ci_gates: [{command: \"true\"}]' > gates.yaml";
    let (project, model) = (Project::new(), trying(&[weaken]));
    project.sh("cp ~/gates.yaml . && git add -A && git commit -qm Gates");
    let config = "ci_gate: {config_path: gates.yaml}\nfix_loop: {phase1_max_retries: 0, phase2_max_retries: 0}";
    project.write(&format!("{DATA}/config.yaml"), config);
    let run = project.harness(&model, FIX_ADD).expect_code(5);
    assert_has(&run.stdout, "immutable files are changed: gates.yaml");
}

#[test]
fn work_that_is_missing_or_cut_short_does_not_pass_on_green_gates() {
    let project = Project::new();
    project.write("~/gates.yaml", "ci_gates: [{command: 'true'}]");
    assert_has(
        &project.harness(&trying(&[]), FIX_ADD).expect_code(5).stderr,
        "nothing was changed",
    );
    assert_eq!(project.branches(), "main");
    project.configure("agent: {implement: 2}");
    let model = replying(["touch a", "touch b", "touch c"].map(Reply::bash));
    assert_has(&project.harness(&model, FIX_ADD).expect_code(0).stdout, "passed at try 2");
    assert_eq!(project.files_changed_on(BRANCH), "a b c");
}

#[test]
fn what_installs_and_gates_leave_behind_is_not_committed() {
    let (project, model) =
        (Project::new(), trying(&[BOTCH, &format!("{FIX}; touch '新 file'; rm Makefile")]));
    project.configure("  install_command: touch\u{a0}deps.lock; echo '# x' >> check.py");
    let gate = "test -e deps.lock && test $CI = 1 && touch coverage.xml && $AUTO_HARNESS_PYTHON -B check.py";
    project.write(
        "~/gates.yaml",
        format!("ci_gates: [{{command: '{gate} && python3 -c \"import calc\"'}}]"),
    );
    project.harness(&model, FIX_ADD).expect_code(0);
    let changes =
        project.sh(&format!("git -c core.quotePath=off diff --name-status main {BRANCH}"));
    assert_eq!(changes, "D\tMakefile\nM\tcalc.py\nA\t新 file");
}

#[test]
fn a_repository_inside_the_worktree_is_not_passed_over_in_silence() {
    let nest = "mkdir lib; echo 'from operator import add' > lib/it.py; git init -q lib; \
                echo 'from lib.it import add' > calc.py";
    let (project, model) = (Project::new(), trying(&[nest, "rm -rf lib/.git"]));
    project.harness(&model, FIX_ADD).expect_code(0);
    assert_has(&last_told(&model), "cannot be committed: lib/");
    assert_eq!(project.files_changed_on(BRANCH), "calc.py lib/it.py");
}

#[test]
fn a_gate_that_the_rules_deny_costs_no_second_try() {
    let (project, model) = (Project::new(), trying(&[FIX]));
    let run = project.harness(&model, &["--task", "Fix add", "--deny", "bash(python3 *)"]);
    assert_has(&run.expect_code(5).stderr, "a gate did not run");
    assert_eq!(requests_of(&model, "Implement").len(), 2);
}

#[test]
fn gates_do_not_pass_thanks_to_a_file_that_git_ignores() {
    let ignored = "mkdir -p lib; echo 'from operator import add' > lib/it.py; \
                   echo 'from lib.it import add' > calc.py";
    let (project, model) = (Project::new(), trying(&[ignored, FIX]));
    project.sh("echo lib/ > .gitignore; git add -A; git commit -qm Ignore");
    assert_has(&project.harness(&model, FIX_ADD).expect_code(0).stdout, "passed at try 2");
    assert_has(&last_told(&model), "were removed first: lib/it.py");
}

#[test]
fn an_implementer_that_is_stuck_gets_the_reviewer_early_and_is_then_stopped() {
    let (project, model) = (Project::new(), trying(&[]));
    assert_has(&project.harness(&model, FIX_ADD).expect_code(5).stderr, "after try 6");
    assert_eq!(requests_of(&model, "Review").len(), 2);
}
