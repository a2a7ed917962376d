use std::sync::atomic::{AtomicBool, Ordering};

use super::small_windows::*;
use super::*;
use crate::support::{assert_has, assert_lacks};

fn reads(world: &World, steps: usize) -> Vec<Reply> {
    let read = |step| {
        world.write(&format!("f{step}"), format!("content-{step}. {}", "some words ".repeat(150)));
        read_file(&format!("f{step}"))
    };
    (0..steps).map(read).collect()
}

/// Steps whose bulk is in the calls, so that masking cannot help.
fn wordy_steps(steps: usize) -> impl Iterator<Item = Reply> {
    let pattern = |step| format!("step-{step}. {}", "some words ".repeat(100));
    (0..steps).map(move |step| Reply::call("grep", json!({"pattern": pattern(step)})))
}

#[test]
fn old_output_is_masked_within_a_turn_in_rare_batches() {
    let world = world_with_window(24_000);
    let provider = model_with_window(24_000, reads(&world, 60));
    let id = session_id(&world.run(&provider, &["run", "-f", "json", "read"]).expect_code(0));
    assert_all_fit(&provider, 24_000);
    let requests = provider.requests();
    assert!(!requests.iter().any(is_for_summary));
    let breaks = requests.windows(2).filter(|r| !r[1].messages().starts_with(r[0].messages()));
    assert!((1..=4).contains(&breaks.count()));
    let results = provider.tool_results();
    assert_has(&results[0], "removed to save room");
    assert_has(&results[59], "content-59.");

    let resumed = exchange(&world, &["-c", "more"], "ok").1;
    assert_eq!(resumed.contents("tool"), results);
    assert_has(&sessions(&world, &["export", &id]).stdout, "content-0.");
}

#[test]
fn a_summary_keeps_the_request_rules_todos_and_changed_files_word_for_word() {
    let world = world_with_window(8192);
    world.write("pyproject.toml", "");
    world.write("OPENJIUWEN.md", "规则: always use tabs");
    exchange(&world, &["do task A"], "A is finished");
    let task =
        json!({"id": "1", "content": "迁移 the schema", "activeForm": "x", "description": "y"});
    let first = [
        Reply::call("todo_create", json!({"tasks": [task]})),
        Reply::call("write_file", json!({"file_path": "新文件.py", "content": "x = 1\n"})),
    ];
    let provider = model_with_window(8192, first.into_iter().chain(wordy_steps(40)));
    let request = "now do 任务 B,\n  exactly  so";
    world.run(&provider, &["run", "-c", request]).expect_code(0);
    assert_all_fit(&provider, 8192);
    let (summaries, steps): (Vec<_>, Vec<_>) =
        provider.requests().into_iter().partition(is_for_summary);
    assert!((2..=10).contains(&summaries.len()), "{} summaries", summaries.len());
    assert_has(&summaries[0].raw, "A is finished");
    assert_has(&summaries[1].raw, SUMMARY);
    for step in &steps {
        assert_eq!(step.contents("user").iter().filter(|text| *text == request).count(), 1);
    }
    let last = provider.last_request().raw;
    for kept in [SUMMARY, "规则: always use tabs", "迁移 the schema", "新文件.py", "step-39."]
    {
        assert_has(&last, kept);
    }
    assert_lacks(&last, "do task A");
    assert_lacks(&last, "step-0.");
}

#[test]
fn a_subagent_is_compacted_on_its_own() {
    let world = world_with_window(8192);
    let task = json!({"subagent_type": "code_agent", "task_description": "the subagent's task"});
    let replies = [Reply::call("task", task)].into_iter().chain(wordy_steps(25));
    let provider = model_with_window(8192, replies.chain([Reply::text("its report")]));
    world.run(&provider, &["run", "delegate"]).expect_code(0);
    assert_all_fit(&provider, 8192);
    let requests = provider.requests();
    let [.., subagent, parent] = &requests[..] else { panic!() };
    assert_has(&subagent.raw, SUMMARY);
    assert_has(&subagent.contents("user")[0], "the subagent's task");
    assert_has(&parent.raw, "its report");
    assert_lacks(&parent.raw, SUMMARY);
}

#[test]
fn the_endpoints_own_count_decides_also_after_a_resume() {
    for (counted, summaries) in [(3000, 0), (7000, 1)] {
        let world = world_with_window(8192);
        let provider = Provider::answering(move |_| Reply::text("ok").using(counted, 1));
        world.run(&provider, &["run", "one"]).expect_code(0);
        world.run(&provider, &["run", "-c", "two"]).expect_code(0);
        assert_eq!(provider.requests().iter().filter(|r| is_for_summary(r)).count(), summaries);
    }
}

#[test]
fn an_overflow_compacts_and_retries_whatever_the_settings_say() {
    let world = world_with_window(100_000);
    exchange(&world, &["earlier"], "an earlier answer");
    let provider = Provider::replying([overflow(), Reply::text(SUMMARY), Reply::text("fits")]);
    assert_eq!(world.run(&provider, &["run", "-c", "now"]).expect_code(0).stdout, "fits\n");
    assert_has(&provider.last_request().raw, SUMMARY);
}

#[test]
fn a_failed_summary_loses_nothing() {
    let world = World::new();
    exchange(&world, &["the question"], "the answer");
    let refused = Reply::json(400, json!({"error": {"message": "no summaries today"}}));
    let cut_off = Reply::deltas(vec![json!({"content": "half a summ"})], "length");
    for failure in [refused, cut_off, Reply::text(" ")] {
        let run = world.run(&Provider::replying([failure]), &["run", "-c", "/compact"]);
        assert_has(&run.expect_code(1).stderr, "kept whole");
    }
    let (_, request) = exchange(&world, &["-c", "next"], "ok");
    assert_eq!(request.contents("user"), ["the question", "next"]);
    assert_eq!(request.contents("assistant"), ["the answer"]);
}

#[test]
fn a_turn_outlives_a_failed_summary_while_there_is_room() {
    let world = world_with_window(8192);
    let (steps, has_failed) = (std::sync::Mutex::new(wordy_steps(20)), AtomicBool::new(false));
    let provider = Provider::answering(move |request| match is_for_summary(request) {
        true if has_failed.swap(true, Ordering::Relaxed) => Reply::text(SUMMARY),
        true => Reply::json(400, json!({"error": {"message": "not now"}})),
        false => steps.lock().unwrap().next().unwrap_or_else(|| Reply::text("done")),
    });
    assert_has(&world.run(&provider, &["run", "go"]).expect_code(0).stderr, "not now");
    assert_has(&provider.last_request().raw, SUMMARY);
}

#[test]
fn compaction_can_be_asked_for_with_a_focus() {
    let world = World::new();
    let id = session_id(&exchange(&world, &["old question"], "old answer").0);
    exchange(&world, &["-c", "last question"], "last answer");
    let provider = Provider::replying([Reply::text(SUMMARY)]);
    let run = world.run(&provider, &["run", "-c", "/compact the 数据库 schema"]).expect_code(0);
    assert_has(&run.stdout, "Compacted");
    assert_lacks(&run.stdout, SUMMARY);
    assert_has(&provider.last_request().raw, "focus on: the 数据库 schema");
    let (_, request) = exchange(&world, &["-c", "next"], "ok");
    assert_has(&request.raw, SUMMARY);
    assert_has(&request.raw, "last question");
    assert_lacks(&request.raw, "old answer");
    assert_has(&sessions(&world, &["show", &id]).stdout, "old answer");
}

#[test]
fn a_prompt_beyond_the_assumed_window_leaves_room_to_work() {
    let world = World::new();
    let provider = model_with_window(1_000_000, reads(&world, 5));
    let log = std::fs::File::open(world.write("log", "worker finished the job\n".repeat(25_000)));
    Finished::of(world.agent(&provider).args(["run", "why?"]).stdin(log.unwrap())).expect_code(0);
    assert!(!provider.requests().iter().any(is_for_summary));
    assert_lacks(&provider.tool_results().concat(), "cut to fit");
}
