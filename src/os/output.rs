//! The encoding of what programs print.

/// On Windows, many programs write to a pipe in the console's code page. Elsewhere there is none.
#[cfg_attr(unix, expect(unused_variables))]
pub fn in_code_page(line: &[u8]) -> Option<String> {
    cfg_select! {
        unix => None,
        _ => {
            use windows_sys::Win32::Globalization::{CP_OEMCP, MultiByteToWideChar};

            let (mut wide, room) = (vec![0; line.len()], line.len() as i32);
            let (from, to) = (line.as_ptr(), wide.as_mut_ptr());
            // SAFETY: both buffers have `room` items.
            let length = unsafe { MultiByteToWideChar(CP_OEMCP, 0, from, room, to, room) };
            Some(String::from_utf16_lossy(&wide[..length as usize]))
        }
    }
}
