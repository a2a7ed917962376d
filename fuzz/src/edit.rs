//! An edit changes what it matched into what was asked for, and no other byte.

use agent::text::source_encoding;
use agent::tools::files::{SourceFile, find_replacements};

/// `data` is the old text, the new text and the file, with `|` between them.
pub fn check(data: &[u8]) {
    let parts: Vec<_> = data.splitn(3, |byte| *byte == b'|').collect();
    let [old, new, bytes] = parts[..] else { return };
    let [old, new] = [old, new].map(|text| String::from_utf8_lossy(text).replace("\r\n", "\n"));
    if !old.is_empty() {
        check_edit(bytes, &old, &new, false);
        check_edit(bytes, &old, &new, true);
    }
}

fn check_edit(bytes: &[u8], old: &str, new: &str, all: bool) {
    let source = SourceFile::new(bytes.into());
    let view = source.view();
    let Ok(replacements) = find_replacements(view, old, new, all) else { return };
    assert!(all || replacements.len() == 1);
    let (mut expected, mut copied) = (String::new(), 0);
    for (range, text) in &replacements {
        assert_eq!(unspaced(&view[range.clone()]), unspaced(old), "something else was matched");
        assert_eq!(unspaced(text), unspaced(new), "something else was put in");
        expected.extend([&view[copied..range.start], text]);
        copied = range.end;
    }
    expected.push_str(&view[copied..]);
    let Ok(edited) = source.replace(&replacements) else { return };

    let actual = source_encoding(bytes).decode_with_bom_removal(&edited).0;
    // A new first character may itself be a byte order mark.
    let plain = |text: &str| text.trim_start_matches('\u{feff}').replace('\r', "");
    assert_eq!(plain(&actual), plain(&expected));
    // Where a line feed is one byte, the lines around the edit can be compared undecoded.
    if source_encoding(bytes).is_ascii_compatible() {
        let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        let row = |at: usize| view[..at].matches('\n').count();
        let before = lines[..row(replacements[0].0.start)].concat();
        let after = lines.get(row(copied) + 1..).unwrap_or_default().concat();
        assert!(edited.starts_with(&before) && edited.ends_with(&after), "other lines changed");
    }
}

fn unspaced(text: &str) -> String {
    text.split_whitespace().collect()
}
