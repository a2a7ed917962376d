//! The base, the push and the pull request.

use super::*;

const PUSHED: &str = "git ls-remote ../origin.git 'auto-harness/*' | cut -f2 | xargs";

#[test]
fn a_pull_request_holds_the_receipt_and_the_real_gate_results() {
    for name in ["github", "gitcode"] {
        let (project, model, forge) = (Project::new(), trying(&[FIX]), forge());
        project.publish_to(name, &forge);
        let gates =
            project.read("~/gates.yaml") + "- {name: lint, command: exit 3, required: false}";
        project.write("~/gates.yaml", gates);
        let run = project.harness(&model, FIX_ADD).expect_code(0);
        assert_has(
            &run.stdout,
            "pushed branch `auto-harness/fix-add`; https://forge.example/pull/7",
        );
        assert_eq!(project.sh(PUSHED), "refs/heads/auto-harness/fix-add");
        let [request] = &forge.requests()[..] else { panic!("one pull request was due") };
        assert_eq!(request.path, "/v1/repos/acme/calc/pulls");
        assert_eq!(request.headers["authorization"], format!("Bearer {TOKEN}"));
        let mut fields = request.body.clone();
        let body = fields["body"].take();
        let title = "fix(auto-harness): Fix add";
        assert_eq!(fields, json!({"title": title, "head": BRANCH, "base": "main", "body": null}));
        for part in [
            "unit: passed",
            "lint (optional): FAILED, exit 3",
            "calc.py (+1 -1)",
            FIX,
            "All fixed.",
        ] {
            assert_has(body.as_str().unwrap(), part);
        }
    }
}

#[test]
fn the_repositories_are_read_from_the_remotes_and_a_fork_is_named() {
    for (name, fork_path) in [("github", Value::Null), ("gitcode", json!("me/calc-fork"))] {
        let (project, model, forge) = (Project::new(), trying(&[FIX]), forge());
        project.sh(&format!(
            "git clone -q --bare . ../acme/calc.git; git clone -q --bare . ../me/calc-fork
             git config url.$PWD/../.insteadOf git@{name}.com:
             git remote add origin git@{name}.com:acme/calc.git
             git remote add fork git@{name}.com:me/calc-fork"
        ));
        let account = format!("{name}: {{api_base: '{}', access_token_env: MINE}}", forge.url);
        project.configure(&format!("git: {{remote: fork}}\n{account}"));
        assert_has(
            &project.harness(&model, FIX_ADD).expect_code(1).stderr,
            "set MINE, or use --no-push",
        );
        assert!(model.requests().is_empty());
        let mut agent = project.agent(&model);
        Finished::of(agent.env("MINE", TOKEN).arg("auto-harness").args(FIX_ADD)).expect_code(0);
        let request = forge.last_request();
        assert_eq!(request.path, "/v1/repos/acme/calc/pulls");
        assert_eq!(request.body["head"], format!("me:{BRANCH}"));
        assert_eq!(request.body["fork_path"], fork_path);
    }
}

#[test]
fn nothing_is_pushed_without_git_remote_or_with_no_push() {
    let (project, model, forge) = (Project::new(), trying(&[FIX; 2]), forge());
    project.publish_to("github", &forge);
    project.harness(&model, &["--task", "One", "--no-push"]).expect_code(0);
    project.configure("");
    project.harness(&model, &["--task", "Two"]).expect_code(0);
    assert_eq!((project.sh(PUSHED), forge.requests().len()), (String::new(), 0));
}

#[test]
fn a_failed_request_is_a_failure_and_its_words_hide_the_token() {
    let echo = json!({"message": format!("Bad credentials {TOKEN}")});
    for status in [401, 200] {
        let echo = echo.clone();
        let forge = Provider::answering(move |_| Reply::json(status, echo.clone()));
        let project = Project::new();
        project.publish_to("gitcode", &forge);
        let run = project.harness(&trying(&[FIX]), FIX_ADD).expect_code(1);
        assert_has(&run.stdout, "but not published");
        assert_has(&run.stderr, "Bad credentials [secret]");
        assert_eq!(project.sh(&format!("grep -rl {TOKEN} ~ | xargs basename")), "config.yaml");
    }
}

#[test]
fn git_sends_the_token_in_a_header_and_only_to_its_own_forge() {
    let seen = std::sync::Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let server = Provider::serving(move |request| {
        log.lock()
            .unwrap()
            .push((request.path.clone(), request.headers.get("authorization").cloned()));
        Reply::json(403, json!({}))
    });
    let (project, other) = (Project::new(), forge());
    project.sh(&format!("git remote add origin {}/acme/calc.git", server.url));
    // `x-access-token:` and the token.
    let basic = "Basic eC1hY2Nlc3MtdG9rZW46Zm9yZ2UtdG9rZW4tMDEyMzQ1Njc4OQ==";
    for (api, header) in [(&server.url, Some(basic.to_owned())), (&other.url, None)] {
        project.configure(&format!(
            "git: {{remote: origin}}\ngithub: {{api_base: '{api}', access_token: {TOKEN}}}"
        ));
        assert_has(
            &project.harness(&trying(&[FIX]), FIX_ADD).expect_code(1).stderr,
            "git push failed",
        );
        let last = seen.lock().unwrap().pop().unwrap();
        assert_eq!(last, ("/v1/acme/calc.git/info/refs?service=git-receive-pack".into(), header));
    }
}

#[test]
fn the_base_is_the_newest_of_the_default_branch_and_unpushed_commits_stay_private() {
    let (project, model) = (Project::new(), trying(&[FIX; 2]));
    project.sh("git branch -m stable; git branch main");
    project.add_origin();
    project.sh("git commit -q --allow-empty -m Private");
    project.harness(&model, &["--task", "Local"]).expect_code(0);
    assert_eq!(project.sh("git log -1 --format=%s auto-harness/local~"), "Private");

    project.sh(&format!(
        "git clone -q ../origin.git ../other; cd ../other; git commit -q --allow-empty -m Theirs
         git push -q origin HEAD HEAD:refs/heads/{BRANCH}"
    ));
    project.configure("git: {remote: origin, user_name: Robot}");
    assert_has(&project.harness(&model, FIX_ADD).expect_code(0).stderr, "not pushed are left out");
    let log =
        |branch| project.sh(&format!("git -C ../origin.git log --format=%an {branch} | xargs"));
    assert_eq!(
        [BRANCH, "auto-harness/fix-add-2"].map(log),
        ["Tester Tester", "Robot Tester Tester"]
    );
    assert_eq!(project.sh("git log -1 --format=%s origin/stable"), "Begin");
}
