//! Locking a file that others go on reading and writing.
//!
//! Windows enforces a lock on the bytes that it covers, and `File::lock` covers them all. So there
//! these lock one byte, far past any file's end.

use std::fs::{File, TryLockError};
use std::io;

/// Waits for the lock, which lasts until the file is closed.
pub fn take(file: &File) -> io::Result<()> {
    cfg_select! {
        unix => file.lock(),
        _ => lock_far_byte(file, true).map_err(Into::into),
    }
}

pub fn try_take(file: &File) -> Result<(), TryLockError> {
    cfg_select! {
        unix => file.try_lock(),
        _ => lock_far_byte(file, false),
    }
}

#[cfg(windows)]
fn lock_far_byte(file: &File, waits: bool) -> Result<(), TryLockError> {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::{
        LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
    };

    let flags = LOCKFILE_EXCLUSIVE_LOCK | if waits { 0 } else { LOCKFILE_FAIL_IMMEDIATELY };
    let mut place = windows_sys::Win32::System::IO::OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the handle is open and synchronous, so `place` is not used after the call.
    if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) } != 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    let is_held = error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32);
    Err(if is_held { TryLockError::WouldBlock } else { TryLockError::Error(error) })
}
