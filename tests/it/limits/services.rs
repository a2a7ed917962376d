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
