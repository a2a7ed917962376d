//! Mentions, history, kept outputs and replays in the terminal.

use agent::repl::markdown::render;
use serde_json::json;

use super::{capped, write_huge};
use crate::repl::screen::{Screen, echoing, last_message};
use crate::support::{Provider, Reply, World, assert_has, assert_lacks};

const HISTORY: &str = "~/.openjiuwen/history-v1.txt";

#[test]
fn a_long_mention_is_cut_and_a_huge_one_is_refused() {
    let (world, provider) = (World::new(), echoing());
    world.write("long", format!("{}\n", "a".repeat(1023)).repeat(65));
    write_huge(&world, "huge");
    let mut screen = Screen::at_prompt(&capped(&world, &provider), 80);
    screen.exchange("see @long now", "reply 1");
    assert_has(&last_message(&provider), "lines=\"1-64 of 65\"");
    screen.press("see @huge now\r");
    screen.wait_for("it is over 20 MiB");
    screen.wait_for_row("❯ see @huge now");
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn the_history_drops_its_oldest_entry_and_takes_no_long_one() {
    let (world, provider) = (World::new(), echoing());
    let entries =
        |first| String::from_iter((first..2000).map(|number| format!("entry {number}\n")));
    world.write(HISTORY, entries(0));
    let mut screen = Screen::at_prompt(&capped(&world, &provider), 80);
    let long = "a".repeat((16 << 10) + 1);
    screen.press(&format!("\x1b[200~{long}\x1b[201~"));
    screen.exchange("!", "reply 1");
    assert_eq!(last_message(&provider), long + "!");
    screen.exchange("newest", "reply 2");
    assert!(world.read(HISTORY) == entries(1) + "newest\n");
}

#[test]
fn only_the_last_messages_are_shown_again() {
    let (world, provider) = (World::new(), echoing());
    world.run(&provider, &["run", "the first"]).expect_code(0);
    for number in 0..20 {
        world.run(&provider, &["run", "-c", &format!("later {number}")]).expect_code(0);
    }
    let screen = Screen::at_prompt(world.agent(&provider).arg("-c"), 80);
    screen.wait_for("2 earlier messages; /export saves all");
    screen.wait_for("❯ later 0\n");
    assert_lacks(&screen.history(), "❯ the first");
}

#[test]
fn code_past_the_limits_is_shown_plain() {
    let line = |bytes: usize| format!("\"{}\"\n", "a".repeat(bytes - 2));
    let code = [line(500), line(501), line(500).repeat(70)].concat();
    let rows = render(&format!("```json\n{code}```"), 1000);
    let rows = rows.iter().filter(|row| row.to_string().contains("aaa"));
    let is_coloured: Vec<_> =
        rows.map(|row| row.spans.iter().any(|span| span.style.fg.is_some())).collect();
    assert_eq!(is_coloured, [vec![true, false], vec![true; 63], vec![false; 7]].concat());
}

#[test]
fn the_oldest_output_is_no_longer_kept() {
    let world = World::new();
    world.write("talk.wav", b"RIFF\0\0\0\0WAVEfmt ");
    let speech = json!({"text": format!("{}\n", "a".repeat(1023)).repeat(11 << 10)});
    let service = Provider::answering(move |_| Reply::json(200, speech.clone()));
    let call = ("audio_transcription", json!({"audio_path_or_url": "talk.wav"}));
    let model = Provider::replying([Reply::calls(&vec![call; 3]), Reply::text("all heard")]);
    let mut screen = Screen::at_prompt(world.agent(&model).env("AUDIO_BASE_URL", &service.url), 80);
    screen.exchange("go", "all heard");
    screen.exchange("/output 3", "give a number from 1, the latest call, to 2");
}
