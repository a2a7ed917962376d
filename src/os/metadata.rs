//! What a file system knows of a file besides its bytes.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// Nanoseconds since 1970.
pub type Moment = i64;

pub const MILLISECOND: Moment = 1_000_000;
const SECOND: Moment = 1000 * MILLISECOND;

pub fn moment(time: SystemTime) -> Moment {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as Moment)
}

pub fn now() -> Moment {
    moment(SystemTime::now())
}

/// The latest moment that a file's timestamp can stand for. Kernels stamp files from a clock that
/// lags by up to a tick, and some file systems keep only every other second.
pub fn at_the_latest(stamped: Moment) -> Moment {
    stamped.saturating_add(if stamped % SECOND == 0 { 2 * SECOND } else { 20 * MILLISECOND })
}

/// When anything about the file last changed. On Unix no program can set this.
pub fn changed_at(metadata: &Metadata) -> Moment {
    cfg_select! {
        unix => metadata.ctime().saturating_mul(SECOND).saturating_add(metadata.ctime_nsec()),
        _ => metadata.modified().map_or(0, moment),
    }
}

/// A moment by which the file existed, under any name. Only Linux keeps a time of birth that
/// copying and unpacking do not set back.
pub fn existed_at(metadata: &Metadata) -> Moment {
    let born = metadata.created().ok().filter(|_| cfg!(target_os = "linux"));
    born.map(moment).filter(|born| *born > 0).unwrap_or_else(|| changed_at(metadata))
}

/// A number that stays with a file when it is renamed.
pub fn inode(metadata: &Metadata) -> u64 {
    cfg_select! {
        unix => metadata.ino(),
        _ => metadata.created().map_or(0, moment) as u64,
    }
}

/// Whether the file can be changed under another name.
#[cfg_attr(windows, expect(unused_variables))]
pub fn is_hard_linked(metadata: &Metadata) -> bool {
    cfg_select! {
        unix => metadata.is_file() && metadata.nlink() > 1,
        _ => false,
    }
}

/// Differs after any change that came later than `at_the_latest(changed_at(..))`.
pub fn stamp(metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    let modified = metadata.modified().ok();
    (changed_at(metadata), modified, metadata.len(), inode(metadata), mode(metadata))
        .hash(&mut hasher);
    hasher.finish()
}

pub fn mode(metadata: &Metadata) -> u32 {
    cfg_select! {
        unix => metadata.mode() & 0o7777,
        _ => {
            let usual = if metadata.is_dir() { 0o755 } else { 0o644 };
            if metadata.permissions().readonly() { usual & !0o200 } else { usual }
        }
    }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    cfg_select! {
        unix => permissions.set_mode(mode),
        _ => permissions.set_readonly(mode & 0o200 == 0),
    }
    fs::set_permissions(path, permissions)
}

/// Only root may give a file away, and only root needs to.
#[cfg_attr(windows, expect(unused_variables))]
pub fn give_to_owner_of(other: &Metadata, path: &Path) {
    #[cfg(unix)]
    let _ = std::os::unix::fs::lchown(path, Some(other.uid()), Some(other.gid()));
}

pub fn create_link(target: &Path, path: &Path) -> io::Result<()> {
    cfg_select! {
        unix => std::os::unix::fs::symlink(target, path),
        _ => std::os::windows::fs::symlink_file(target, path),
    }
}

/// Neither follows a symlink nor waits for a FIFO that has just taken the file's place.
pub fn open_unfollowed(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options.read(true).open(path)
}

/// The reverse of `OsStr::as_encoded_bytes`.
pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    cfg_select! {
        unix => std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec()),
        _ => String::from_utf8_lossy(bytes).into_owned().into(),
    }
}

/// With the access list, which is one of them on Linux. Without it, the mode that is copied would
/// give the file's group whatever the list gave anyone.
#[cfg_attr(windows, expect(unused_variables))]
pub fn copy_extended_attributes(from: &Path, to: &Path) {
    #[cfg(unix)]
    {
        use rustix::fs::{XattrFlags, lgetxattr, llistxattr, lsetxattr};
        const MAX_BYTES: usize = 64 << 10;
        let mut names = Vec::with_capacity(MAX_BYTES);
        let _ = llistxattr(from, rustix::buffer::spare_capacity(&mut names));
        // The kernel drops this one when a file's content changes.
        let is_lasting = |name: &&[u8]| !name.is_empty() && *name != b"security.capability";
        for name in names.split(|byte| *byte == 0).filter(is_lasting) {
            let mut value = Vec::with_capacity(MAX_BYTES);
            if lgetxattr(from, name, rustix::buffer::spare_capacity(&mut value)).is_ok() {
                let _ = lsetxattr(to, name, &value, XattrFlags::empty());
            }
        }
    }
}
