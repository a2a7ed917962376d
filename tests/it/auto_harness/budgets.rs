//! Limits on money, time and tasks.

use super::*;

fn spendthrift(usage: Option<(u64, u64)>) -> Provider {
    Provider::answering(move |request| {
        let reply = Reply::bash(&format!("touch {}", request.messages().len()));
        match usage {
            Some((input, output)) => reply.using(input, output),
            None => reply,
        }
    })
}

#[test]
fn the_cost_limit_stops_a_task_in_the_middle_at_assumed_prices() {
    // $0.30 and $1.50 a request.
    let (project, model) = (Project::new(), spendthrift(Some((100_000, 100_000))));
    project.settings(json!({"contextWindow": 10_000_000}));
    let run = project.harness(&model, &["--task", "Fix add", "--task", "Later"]).expect_code(3);
    assert_eq!(model.requests().len(), 6);
    assert_eq!(run.stderr.matches("$3 in and $15 out per million").count(), 1);
    assert_has(&run.stdout, "failed: the cost limit of $10 is used up; local branch");
    assert_has(&run.stdout, "2. Later: not begun");
    assert_has(&run.stdout, "~$10.80");
    project.harness(&model, &["--resume"]).expect_code(3);
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn known_prices_and_the_lower_of_two_limits_count() {
    let (project, model) = (Project::new(), spendthrift(Some((1000, 0))));
    project.settings(json!({"prices": {"input": 1000, "output": 0}}));
    let run = project.harness(&model, &["--task", "Fix add", "--max-cost", "2.5"]).expect_code(3);
    assert_eq!(model.requests().len(), 3);
    assert_lacks(&run.stderr, "prices are unknown");
}

#[test]
fn an_endpoint_that_counts_no_tokens_is_limited_too() {
    let (project, model) = (Project::new(), spendthrift(None));
    project.configure("budget: {cost_limit_usd: 0.001}");
    project.harness(&model, FIX_ADD).expect_code(3);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn time_limits_stop_a_model_or_a_gate_that_hangs() {
    let project = Project::new();
    project.configure("budget: {task_timeout_secs: 0.5}");
    let silent = Provider::answering(|it| usual_reply(it).unwrap_or(Reply::stalling_after("Hm")));
    let run = project.harness(&silent, &["--task", "One", "--task", "Two"]).expect_code(3);
    assert_eq!(run.stdout.matches("failed: the task's 0.5 s are used up").count(), 2);

    project.configure("");
    let arguments = ["--task", "Fix add", "--budget", "1.5", "--verify", "sleep 7654"];
    let run = project.harness(&trying(&[FIX]), &arguments).expect_code(3);
    assert_has(&run.stderr, "the run's 1.5 s are used up");
    assert!(!is_running("sleep 7654"));
}

#[test]
fn a_budget_below_the_task_timeout_still_starts_and_further_tasks_wait() {
    let (project, model) = (Project::new(), trying(&[FIX; 2]));
    project.configure("budget: {max_tasks_per_session: 1}");
    let run = project.harness(&model, &["--task", "One", "--task", "Two", "--budget", "300"]);
    assert_has(&run.expect_code(3).stdout, "2. Two: not begun");
    project.harness(&model, &["run", "--resume"]).expect_code(0);
    assert_eq!(project.branches(), "auto-harness/one auto-harness/two main");
}
