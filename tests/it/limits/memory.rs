//! Memory files.

use serde_json::json;

use super::{expect_told, results_with, write_huge};
use crate::support::{Provider, World, assert_has, assert_lacks};

const NOTE: &str = "~/.openjiuwen/workspace/memory/big.md";

#[test]
fn a_note_cannot_grow_past_the_limit_and_stays_as_it_was() {
    let (world, full) = (World::new(), format!("first\n{}\n", "a".repeat((4 << 20) - 7)));
    world.write(NOTE, &full);
    let edit = json!({"path": "big.md", "old_text": "first", "new_text": "longer"});
    expect_told(
        &world,
        &[
            ("write_memory", json!({"path": "big.md", "content": "b"}), "would be over 4 MiB"),
            ("edit_memory", edit, "would be over 4 MiB"),
        ],
    );
    assert!(world.read(NOTE) == full);
}

#[test]
fn a_huge_note_is_not_read() {
    let world = World::new();
    write_huge(&world, NOTE);
    expect_told(
        &world,
        &[
            ("read_memory", json!({"path": "big.md"}), "big.md is over 4 MiB"),
            ("write_memory", json!({"path": "big.md", "content": "b"}), "big.md is over 4 MiB"),
        ],
    );
    assert_eq!(world.path(NOTE).metadata().unwrap().len(), 1 << 32);
}

#[test]
fn a_search_names_a_huge_note_and_gives_fifty_passages_of_the_others() {
    let (world, no_embeddings) = (World::new(), Provider::replying([]));
    write_huge(&world, NOTE);
    let search = || {
        let calls = [("memory_search", json!({"query": "cat", "max_results": 99}))];
        results_with(&world, &calls, |run| run.env("EMBEDDING_BASE_URL", &no_embeddings.url))
            .remove(0)
    };
    assert_has(&search(), "[Over 4 MiB, and not searched: big.md]");
    for number in 0..51 {
        world.write(&NOTE.replace("big", &number.to_string()), "The cat is called Miso.\n");
    }
    let found = search();
    assert_has(&found, "[Over 4 MiB, and not searched: big.md]");
    assert_eq!(found.matches("Miso").count(), 50);
}

#[test]
fn a_search_matches_the_first_words_of_a_query() {
    let (world, no_embeddings) = (World::new(), Provider::replying([]));
    world.write(NOTE, "The zebra is called Miso.\n");
    let after = |words| {
        let filler: String = (0..words).map(|number| format!("word{number} ")).collect();
        ("memory_search", json!({"query": filler + "zebra", "min_score": 0}))
    };
    let calls = [after(63), after(64)];
    let found =
        results_with(&world, &calls, |run| run.env("EMBEDDING_BASE_URL", &no_embeddings.url));
    assert_has(&found[0], "Miso");
    assert_lacks(&found[1], "Miso");
}
