//! The protocol shows a change as the file's whole text before and after. A session reports only
//! hunks, so the rest comes from the disk.

use serde_json::{Value, json};

use crate::config::{Config, read_text};
use crate::protocol::FileDiff;

/// A larger file is not sent twice over for each edit.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Disk {
    HasOld,
    HasNew,
}

/// None if the hunks do not fit the file, as when a hook has formatted it since.
pub fn whole_texts(change: &FileDiff, disk: Disk, config: &Config) -> Option<Value> {
    let path = config.places.resolve(&change.path);
    if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return None;
    }
    let text = read_text(&path).ok()?.unwrap_or_default();
    let known = config.secrets().ok()?.mask(&text).into_owned();
    let (old, new) = match disk {
        Disk::HasOld => (known.clone(), other_side(&known, &change.hunks, "-")?),
        Disk::HasNew => (other_side(&known, &change.hunks, "+")?, known),
    };
    let old = Some(old).filter(|old| !old.is_empty());
    Some(json!({"type": "diff", "path": path.to_string_lossy(), "oldText": old, "newText": new}))
}

/// The first that the hunks change.
pub fn first_line(hunks: &str) -> Option<u32> {
    let mut lines = hunks.lines();
    let start = start_of(lines.next()?, "+")?.max(1);
    u32::try_from(start + lines.take_while(|line| line.starts_with(' ')).count()).ok()
}

/// `known` is the side whose lines have the sign `own`.
fn other_side(known: &str, hunks: &str, own: &str) -> Option<String> {
    let (mut rest, mut other) = ((1..).zip(known.split_inclusive('\n')).peekable(), String::new());
    let mut lines = hunks.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let (sign, mut text) = line.split_at_checked(1)?;
        if lines.next_if(|next| next.starts_with("\\ No newline")).is_some() {
            text = text.strip_suffix('\n')?;
        }
        if sign == "@" {
            let start = start_of(line, own)?;
            while let Some((_, unchanged)) = rest.next_if(|(number, _)| *number < start) {
                other += unchanged;
            }
            continue;
        }
        let is_in_known = sign == own || sign == " ";
        if !" +-".contains(sign) || (is_in_known && rest.next()?.1 != text) {
            return None;
        }
        if sign != own {
            other += text;
        }
    }
    other.extend(rest.map(|(_, unchanged)| unchanged));
    Some(other)
}

/// From a line like `@@ -3,7 +3,8 @@`.
fn start_of(header: &str, sign: &str) -> Option<usize> {
    header.split(' ').find_map(|range| range.strip_prefix(sign))?.split(',').next()?.parse().ok()
}
