//! Working with the Python environment of the user's checkout.

use super::*;

const MAKE_VENV: &str = "python3 -m venv --without-pip .venv";
/// As setuptools installs a package whose folder has another name.
const FINDER: &str = "import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == 'calc':
            return importlib.util.spec_from_file_location(name, 'FILE')
sys.meta_path.append(Finder)";

#[test]
fn an_editable_install_of_any_kind_leads_to_the_worktree() {
    let installs = [
        "echo $OLDPWD/packages/a > editable.pth",
        "ln -s $OLDPWD/packages/a/calc.py .",
        "sed \"s|FILE|$OLDPWD/packages/a/calc.py|\" ~/finder > finder.py; echo import finder > editable.pth",
    ];
    for install in installs {
        let project = Project::within(World::beyond_temporary_folders());
        project.write("~/finder", FINDER);
        project.write("~/gates.yaml", "ci_gates: [{command: $AUTO_HARNESS_PYTHON check.py}]");
        project.sh(&format!(
            "{FIX}; mkdir -p packages/a; mv calc.py packages/a; git add -A; git commit -qm Layout
             {MAKE_VENV}; cd .venv/lib/*/site-packages; {install}"
        ));
        let mend = "echo 'from operator import add' > packages/a/calc.py";
        let model = trying(&[&format!("cd packages/a; {BOTCH}"), "rm packages/a/calc.py", mend]);
        assert_has(&project.harness(&model, FIX_ADD).expect_code(0).stdout, "passed at try 3");
        assert_has(&last_told(&model), "No module named 'calc'");
    }
}

#[test]
fn the_users_own_sitecustomize_still_runs() {
    let (project, model) = (Project::new(), trying(&[&format!("{FIX}; python3 -c pass")]));
    project.write("~/site/sitecustomize.py", "print('customized')");
    let mut agent = project.agent(&model);
    agent.env("PYTHONPATH", project.path("~/site")).arg("auto-harness").args(FIX_ADD);
    Finished::of(&mut agent).expect_code(0);
    assert_has(&model.requests()[1].contents("tool")[0], "customized");
}

#[test]
fn without_pytest_the_projects_own_way_of_testing_is_the_gate() {
    let case = "import calc, unittest\nclass Add(unittest.TestCase):\n  \
                def test_it(self): self.assertEqual(calc.add(2, 3), 5, 'add is wrong')\n";
    let layouts = [
        ("test_a.py", "echo > test_a.py"),
        ("test_a.py", "rm Makefile"),
        ("tests/unit/a_test.py", "rm Makefile"),
        ("tests/unit/test_a.py", "rm Makefile; touch tests/__init__.py tests/unit/__init__.py"),
    ];
    for (file, setup) in layouts {
        let (project, model) = (Project::new(), trying(&[BOTCH, FIX]));
        project.write(file, case);
        project
            .sh(&format!("rm -r {DATA}; {setup}; git add -A; git commit -qm Tests; {MAKE_VENV}"));
        assert_has(&project.harness(&model, FIX_ADD).expect_code(0).stdout, "passed at try 2");
        assert_has(&last_told(&model), "add is wrong");
    }
}

#[test]
fn unittest_does_not_stand_in_for_tests_that_it_would_pass_over() {
    let project = Project::new();
    project.write("test_a.py", "from unittest import TestCase\ndef test_it(): assert False\n");
    project.sh(&format!("rm -r {DATA} Makefile; git add -A; git commit -qm Tests; {MAKE_VENV}"));
    let run = project.harness(&trying(&[]), &["--stage", "verify"]).expect_code(1);
    assert_has(&run.stdout, "No module named pytest");
}

#[cfg(unix)]
#[test]
fn the_code_tool_runs_the_projects_python() {
    let code = "import dependency, os\nprint('\\'好\" $0', os.environ['CI'])";
    let model = replying([Reply::call("code", json!({"code": code})), Reply::bash(FIX)]);
    let project = Project::new();
    project.sh(&format!("{MAKE_VENV}; cd .venv/lib/*/site-packages; touch dependency.py"));
    project.harness(&model, FIX_ADD).expect_code(0);
    assert_has(&model.requests()[1].contents("tool")[0], "'好\" $0 1\n");
}
