//! Media, and the replies of the services that look at it.

use serde_json::json;

use super::{calling, capped, endless, expect_told, results_with, write_huge};
use crate::support::{Finished, Provider, Reply, World, assert_has};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
const WAV: &[u8] = b"RIFF\0\0\0\0WAVEfmt ";

#[test]
fn media_that_is_too_large_is_refused_from_a_file_or_an_address() {
    let (world, site) = (World::new(), Provider::serving(|_| endless("")));
    write_huge(&world, "huge");
    for source in ["huge", &site.url] {
        expect_told(
            &world,
            &[
                ("image_ocr", json!({"image_path_or_url": source}), "20 MiB"),
                ("audio_transcription", json!({"audio_path_or_url": source}), "25 MiB"),
                ("video_understanding", json!({"video_path": source, "query": "?"}), "50 MiB"),
            ],
        );
    }
}

#[test]
fn a_services_endless_reply_is_refused() {
    let (world, service) = (World::new(), Provider::answering(|_| endless("{\"text\": \"")));
    world.write("shot.png", PNG);
    world.write("talk.wav", WAV);
    world.write("~/.openjiuwen/workspace/memory/MEMORY.md", "The cat is called Miso.\n");
    let model = calling(&[
        ("image_ocr", json!({"image_path_or_url": "shot.png"})),
        ("audio_transcription", json!({"audio_path_or_url": "talk.wav"})),
        ("memory_search", json!({"query": "cat"})),
    ]);
    let bases = ["VISION", "AUDIO", "EMBEDDING"].map(|it| (format!("{it}_BASE_URL"), &service.url));
    let run = Finished::of(capped(&world, &model).envs(bases).args(["run", "go"])).expect_code(0);
    let results = model.tool_results();
    for told in [&results[0], &results[1], &run.stderr] {
        assert_has(told, "over the limit of 32 MiB");
    }
    assert_has(&results[2], "Miso");
}

#[test]
fn a_services_reply_of_too_many_values_is_refused() {
    let world = World::new();
    world.write("shot.png", PNG);
    let calls = [("image_ocr", json!({"image_path_or_url": "shot.png"}))];
    for (status, told) in [(200, "more than 1000000 values"), (500, "answered 500")] {
        let zeros = format!("[{}0]", "0,".repeat(6_000_000));
        let service =
            Provider::answering(move |_| Reply { status, ..Reply::stream([zeros.clone().into()]) });
        let results = results_with(&world, &calls, |run| run.env("VISION_BASE_URL", &service.url));
        assert_has(&results[0], told);
    }
}
