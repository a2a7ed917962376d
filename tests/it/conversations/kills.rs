//! `kill -9` at seeded random moments of a conversation that goes on after each.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::*;
use crate::support::{Running, assert_has, assert_lacks, wait_until};

pub fn kill_repeatedly(world: &World, seed: u64, kills: usize) {
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    let provider = Provider::answering(move |request| {
        if request.messages().last().unwrap()["content"] == "finish" {
            return Reply::text("ok");
        }
        let number = counter.fetch_add(1, Ordering::SeqCst);
        Reply::bash(&format!("echo step-{number}. >> log")).using(10, 1)
    });
    let began = Instant::now();
    let id = session_id(&exchange(world, &["begin"], "ok").0);
    // So that the moments cover starting up and whole steps on a machine of any speed.
    let span = began.elapsed().min(Duration::from_millis(60));
    let mut random = fastrand::Rng::with_seed(seed);
    let wait_until_it_opens = || {
        let opens = || world.run(&provider, &["run", "--resume", &id, "/cost"]).code == Some(0);
        wait_until("the lock is free", opens);
    };
    for _ in 0..kills {
        let target = asked.load(Ordering::SeqCst) + random.usize(0..3);
        let arguments =
            ["run", "--resume", &id, "--mode", "full", "--max-iterations", "9999", "go"];
        let mut run = Running::of(world.agent(&provider).args(arguments));
        wait_until("it gets that far", || {
            asked.load(Ordering::SeqCst) >= target || run.child.try_wait().unwrap().is_some()
        });
        thread::sleep(span.mul_f64(random.f64()));
        run.child.kill().unwrap();
        let run = run.finish();
        // A child that was being started holds the dead agent's lock until its own program loads.
        if run.stderr.contains("open in another process") {
            wait_until_it_opens();
        } else {
            assert_eq!(run.code, None, "it ended by itself: {}", run.stderr);
        }
    }
    wait_until_it_opens();
    let run =
        world.run(&provider, &["run", "-f", "json", "--resume", &id, "finish"]).expect_code(0);
    let requests = provider.requests();
    let last = requests.iter().find(|request| request.raw.contains("\"finish\"")).unwrap();
    assert_lacks(&run.stderr, "damaged");
    assert_well_formed(last);
    for request in &requests {
        assert!(last.messages().starts_with(request.messages()), "something finished was lost");
    }
    let (log, mut seen) = (world.read("log"), HashSet::new());
    for step in log.lines() {
        assert!(seen.insert(step), "{step} ran twice");
        assert_has(&last.raw, step);
    }
    assert_has(&last.raw, "Interrupted");
    let counted = run.json()["conversation_usage"]["output_tokens"].as_u64().unwrap();
    assert!(counted as usize >= last.contents("tool").len(), "spending was forgotten");
}

fn kill_in_worlds(settings: Value, seeds: std::ops::Range<u64>) {
    thread::scope(|scope| {
        for seed in seeds {
            let world = World::new();
            world.settings(settings.clone());
            scope.spawn(move || kill_repeatedly(&world, seed, 50));
        }
    });
}

#[test]
fn two_hundred_kills_lose_nothing_and_repeat_nothing() {
    kill_in_worlds(json!({}), 0..4);
}

#[test]
fn nor_do_kills_with_sqlite() {
    kill_in_worlds(json!({"databaseUrl": "sqlite:///~/jobs.db"}), 4..5);
}
