//! Fuzzes the parser that `$PARSER` names. They share one binary because each would link the whole
//! agent. `run.sh` starts it.
#![no_main]

mod command;
mod edit;
mod growth;
mod home;
mod journal;
mod markdown;
mod reply;

use std::sync::LazyLock;

/// Feeds the bytes to a parser, and panics if one of its promises is broken.
type Check = fn(&[u8]);

static CHECK: LazyLock<Check> = LazyLock::new(|| match std::env::var("PARSER").as_deref() {
    Ok("stream") => reply::check_stream,
    Ok("leak") => reply::check_leak,
    Ok("edit") => edit::check,
    Ok("command") => command::check,
    Ok("journal") => journal::check,
    Ok("markdown") => markdown::check,
    _ => panic!("set PARSER to stream, leak, edit, command, journal or markdown"),
});
static TIMES_GROWTH: LazyLock<bool> = LazyLock::new(|| std::env::var_os("GROWTH").is_some());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if *TIMES_GROWTH { growth::check(*CHECK, data) } else { CHECK(data) }
});

fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
    });
    RUNTIME.block_on(future)
}

/// Not by the length, which would make a longer input slower for that reason alone.
fn piece_size(data: &[u8]) -> usize {
    1 + usize::from(data.first().unwrap_or(&0) % 7)
}

/// `text` in pieces of `size` characters.
fn pieces(text: &str, size: usize) -> Vec<String> {
    Vec::from_iter(text.chars()).chunks(size).map(String::from_iter).collect()
}
