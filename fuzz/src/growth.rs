//! Time grows with the input and no faster. A part of the input is repeated to make it long.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::Check;

const SMALL_BYTES: usize = 4 << 10;
/// This many times the input may take three times this many times as long. A square takes 16.
const FACTOR: u32 = 16;
const NOISE: Duration = Duration::from_millis(100);

pub fn check(parse: Check, data: &[u8]) {
    let Some((before, part, after)) = divided(data) else { return };
    let grown = |bytes: usize| [before, &part.repeat(bytes.div_ceil(part.len())), after].concat();
    let small = cpu_time(parse, &grown(SMALL_BYTES));
    let large = cpu_time(parse, &grown(SMALL_BYTES * FACTOR as usize));
    assert!(
        large < small * FACTOR * 3 + NOISE,
        "{small:?} grew to {large:?} with more of \"{}\" between \"{}\" and \"{}\"",
        part.escape_ascii(),
        before.escape_ascii(),
        after.escape_ascii()
    );
}

/// The same input is always divided the same way, so that a finding can be run again.
fn divided(data: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let mut hasher = DefaultHasher::new();
    data.hash(&mut hasher);
    let dice = hasher.finish() as usize;
    let (before, rest) = data.split_at(dice.checked_rem(data.len())?);
    let length = match (dice >> 20) % 3 {
        0 => rest.iter().position(|byte| *byte == b'\n').map_or(rest.len(), |end| end + 1),
        _ => 1 + (dice >> 24) % rest.len().min(12),
    };
    Some((before, &rest[..length], &rest[length..]))
}

fn cpu_time(parse: Check, data: &[u8]) -> Duration {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let start = now();
    parse(data);
    now() - start
}
