//! A text file whose bytes survive editing.
//!
//! Edits are worked out on a view of the file: decoded, with `\n` for every line end. The view is
//! never written back. Only the spans that really differ are encoded and spliced into the original
//! bytes, so the rest stays as it was even where it does not decode.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::DiffTag;

use crate::text;

/// A range of the view, and the text to put there.
pub type Replacement = (Range<usize>, String);

pub struct SourceFile {
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    bom_length: usize,
    has_stray_bytes: bool,
    view: String,
    /// The places in the view of each `\n` that stands for CRLF.
    crlf: Vec<usize>,
}

impl SourceFile {
    pub fn new(bytes: Vec<u8>) -> Self {
        let encoding = text::source_encoding(&bytes);
        let bom_length = Encoding::for_bom(&bytes).map_or(0, |(_, length)| length);
        let (decoded, has_stray_bytes) = encoding.decode_without_bom_handling(&bytes[bom_length..]);
        let pairs = memchr::memmem::find_iter(decoded.as_bytes(), b"\r\n");
        let crlf = pairs.enumerate().map(|(earlier, at)| at - earlier).collect();
        let view = decoded.replace("\r\n", "\n");
        Self { bytes, encoding, bom_length, has_stray_bytes, view, crlf }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn view(&self) -> &str {
        &self.view
    }

    /// The file's bytes after the replacements, which are in order and do not overlap.
    pub fn replace(&self, replacements: &[Replacement]) -> Result<Vec<u8>> {
        let spans: Vec<_> = replacements.iter().flat_map(|r| self.differing_spans(r)).collect();
        let ends = spans.iter().flat_map(|(range, _)| [range.start, range.end]);
        let offsets = self.byte_offsets(ends);
        let (mut bytes, mut copied) = (Vec::with_capacity(self.bytes.len()), 0);
        let mut line_end = None;
        for ((range, new), ends) in spans.iter().zip(offsets.chunks(2)) {
            ensure!(
                !(self.has_stray_bytes && new.contains(char::REPLACEMENT_CHARACTER)),
                "the new text has a \u{fffd} where the file has a byte that is not valid {}, and \
                 writing it would destroy that byte. Edit the text on either side of it separately.",
                self.encoding.name()
            );
            bytes.extend(&self.bytes[copied..ends[0]]);
            if new.contains('\n') && self.is_crlf_near(range.start, &mut line_end) {
                bytes.extend(&*self.encode(&new.replace('\n', "\r\n"))?);
            } else {
                bytes.extend(&*self.encode(new)?);
            }
            copied = ends[1];
        }
        bytes.extend(&self.bytes[copied..]);
        self.check(&bytes, &spans)?;
        Ok(bytes)
    }

    /// Narrows a replacement to the lines that it changes, and those to the characters.
    fn differing_spans<'a>(&self, (range, new): &'a Replacement) -> Vec<(Range<usize>, &'a str)> {
        let old = &self.view[range.clone()];
        let old_lines: Vec<_> = old.split_inclusive('\n').collect();
        let new_lines: Vec<_> = new.split_inclusive('\n').collect();
        let edits = text::line_edits(&old_lines, &new_lines, text::THOROUGH);
        let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
        let (mut old_at, mut new_at, mut spans) = (0, 0, Vec::new());
        for (tag, old_rows, new_rows) in edits.iter().map(|op| op.as_tag_tuple()) {
            // Lines that pair up are taken singly, so that each keeps its own line end.
            let pieces = if tag == DiffTag::Replace && old_rows.len() == new_rows.len() {
                old_rows
                    .zip(new_rows)
                    .map(|(o, n)| (old_lines[o].len(), new_lines[n].len()))
                    .collect()
            } else {
                vec![(length(&old_lines[old_rows]), length(&new_lines[new_rows]))]
            };
            for (old_length, new_length) in pieces {
                let (was, now) = (&old[old_at..][..old_length], &new[new_at..][..new_length]);
                if was != now {
                    let (front, back) = shared_ends(was, now);
                    let start = range.start + old_at;
                    spans.push((
                        start + front..start + was.len() - back,
                        &now[front..now.len() - back],
                    ));
                }
                (old_at, new_at) = (old_at + old_length, new_at + new_length);
            }
        }
        spans
    }

    /// Whether the line at `at`, or else the last line before it, ends in CRLF. `known` carries the
    /// line end found for an earlier place, which keeps many edits in one long line linear.
    fn is_crlf_near(&self, at: usize, known: &mut Option<usize>) -> bool {
        let end = known.filter(|end| *end >= at).unwrap_or_else(|| {
            self.view[at..].find('\n').map_or(self.view.len(), |distance| at + distance)
        });
        *known = Some(end);
        !self.crlf.is_empty()
            && self.view[..self.view.len().min(end + 1)]
                .rfind('\n')
                .is_some_and(|end| self.crlf.binary_search(&end).is_ok())
    }

    /// Where in the file each of these rising places in the view lies.
    fn byte_offsets(&self, places: impl Iterator<Item = usize>) -> Vec<usize> {
        let in_decoded = places.map(|at| at + self.crlf.partition_point(|crlf| *crlf < at));
        if self.encoding == UTF_8 && !self.has_stray_bytes {
            return in_decoded.map(|at| at + self.bom_length).collect();
        }
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let (mut decoded, mut read, mut boundary) = (0, self.bom_length, self.bom_length);
        let mut advance_to = |wanted| {
            while decoded < wanted {
                let Some(byte) = self.bytes.get(read..=read) else { return self.bytes.len() };
                let (result, used, written) =
                    decoder.decode_to_utf8_without_replacement(byte, &mut [0; 16], false);
                (decoded, read) = (decoded + written, read + used);
                boundary = read;
                if let DecoderResult::Malformed(_, read_ahead) = result {
                    decoded += char::REPLACEMENT_CHARACTER.len_utf8();
                    boundary -= usize::from(read_ahead);
                }
            }
            boundary
        };
        let mut latest = 0;
        let rising = in_decoded.map(|wanted| {
            latest = advance_to(wanted).max(latest);
            latest
        });
        rising.collect()
    }

    fn encode<'a>(&self, text: &'a str) -> Result<Cow<'a, [u8]>> {
        // `encoding_rs` reads UTF-16 but does not write it.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        } else if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        let (bytes, _, is_lossy) = self.encoding.encode(text);
        let is_unwritable = |c: &char| self.encoding.encode(c.encode_utf8(&mut [0; 4])).2;
        if is_lossy && let Some(c) = text.chars().find(is_unwritable) {
            bail!(
                "the file is in {}, which has no \"{c}\". Write it as an escape sequence, or ask \
                 the user whether to convert the file to UTF-8.",
                self.encoding.name()
            );
        }
        Ok(bytes)
    }

    /// New bytes beside a stray one can fuse with it into some other character.
    fn check(&self, bytes: &[u8], spans: &[(Range<usize>, &str)]) -> Result<()> {
        let (mut expected, mut copied) = (String::with_capacity(self.view.len()), 0);
        for (range, new) in spans {
            expected.extend([&self.view[copied..range.start], new]);
            copied = range.end;
        }
        expected.push_str(&self.view[copied..]);
        let actual = self.encoding.decode_without_bom_handling(&bytes[self.bom_length..]).0;
        ensure!(
            actual.replace('\r', "") == expected.replace('\r', ""),
            "this change cannot be written exactly in the file's encoding, {}. Edit a span that \
             does not touch a \u{fffd} or an unusual character.",
            self.encoding.name()
        );
        Ok(())
    }
}

/// How many bytes the two have in common at the front, and after that at the back.
fn shared_ends(a: &str, b: &str) -> (usize, usize) {
    fn length(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let front = length(a.chars().zip(b.chars()));
    (front, length(a[front..].chars().rev().zip(b[front..].chars().rev())))
}
