//! The encoding of what programs print.

use std::borrow::Cow;

/// On Windows, many programs write to a pipe in the system's code page, such as GBK, and others in
/// UTF-8. So each line is judged by itself.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    cfg_select! {
        unix => String::from_utf8_lossy(bytes),
        _ => String::from_iter(bytes.split_inclusive(|byte| *byte == b'\n').map(decode_line)).into(),
    }
}

#[cfg(windows)]
fn decode_line(line: &[u8]) -> Cow<'_, str> {
    use windows_sys::Win32::Globalization::{CP_OEMCP, MultiByteToWideChar};

    if crate::text::source_encoding(line) == encoding_rs::UTF_8 {
        return String::from_utf8_lossy(line);
    }
    let (mut wide, room) = (vec![0; line.len()], line.len() as i32);
    // SAFETY: both buffers have `room` items.
    let length =
        unsafe { MultiByteToWideChar(CP_OEMCP, 0, line.as_ptr(), room, wide.as_mut_ptr(), room) };
    String::from_utf16_lossy(&wide[..length as usize]).into()
}
