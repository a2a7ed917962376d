//! What goes into a turn, and how much of it happens at once.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use super::{capped, run_capped, write_huge};
use crate::support::*;

#[test]
fn huge_standard_input_and_a_huge_image_are_refused_before_any_request() {
    let (world, provider) = (World::new(), Provider::replying([]));
    write_huge(&world, "huge");
    let input = File::open(world.path("huge")).unwrap();
    let run = Finished::of(capped(&world, &provider).args(["run", "-"]).stdin(input));
    assert_has(&run.expect_code(2).stderr, "standard input is over 10 MiB");
    let run = run_capped(&world, &provider, &["--image", "huge", "go"]);
    assert_has(&run.expect_code(1).stderr, "over 3.75 MiB");
    assert!(provider.requests().is_empty());
}

#[test]
fn a_turn_ends_after_thirty_model_calls() {
    let provider = Provider::answering(|request| {
        Reply::call("glob", json!({"pattern": request.messages().len().to_string()}))
    });
    assert_has(&World::new().run(&provider, &["run", "go"]).expect_code(3).stderr, "30");
    assert_eq!(provider.requests().len(), 30);
}

#[test]
fn the_model_sees_only_the_ends_of_a_checks_output() {
    let (world, provider) = (World::new(), Provider::answering(|_| Reply::text("done")));
    run_capped(&world, &provider, &["--verify", "seq 9999; false", "go"]).expect_code(5);
    let told = provider.last_request().contents("user").pop().unwrap();
    assert!((7900..8600).contains(&told.len()), "{} bytes", told.len());
    assert_has(&told, "\n9999\n");
}

#[test]
fn eight_reads_start_before_the_reply_ends_and_sixteen_run_at_once() {
    let [visits, released] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let (counter, gate) = (visits.clone(), released.clone());
    let site = Provider::serving(move |_| {
        counter.fetch_add(1, SeqCst);
        wait_until("the pages are released", || gate.load(SeqCst) > 0);
        Reply::json(200, json!("a page"))
    });
    let expect_visits = |count| {
        wait_until("the pages are asked for", || visits.load(SeqCst) >= count);
        // Time for one too many to show.
        std::thread::sleep(Duration::from_millis(300));
        assert_eq!(visits.load(SeqCst), count);
    };
    let calls = (0..20).map(|index| {
        let arguments = json!({"url": format!("{}/{index}", site.url)}).to_string();
        let function = json!({"name": "fetch_webpage", "arguments": arguments});
        chunk(json!({"tool_calls": [{"index": index, "id": format!("c{index}"), "function": function}]}), None)
    });
    let (send, parts) = std::sync::mpsc::channel();
    calls.for_each(|call| send.send(call).unwrap());
    let (world, model) =
        (World::new(), Provider::replying([Reply::stream(parts), Reply::text("done")]));
    let running = Running::of(world.agent(&model).args(["run", "--mode", "full", "go"]));
    expect_visits(8);
    send.send([chunk(json!({}), Some("tool_calls")), b"data: [DONE]\n\n".into()].concat()).unwrap();
    drop(send);
    expect_visits(16);
    released.store(1, SeqCst);
    running.finish().expect_code(0);
    assert_eq!(model.tool_results().concat().matches("a page").count(), 20);
}
