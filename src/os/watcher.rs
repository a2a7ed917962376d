//! Hearing from the kernel what changes in folders. Only Linux's inotify is used: it has queued an
//! event by the time the call that caused it returns.

use std::ffi::OsString;

pub use system::Watcher;

/// Stands for a folder, whatever it is renamed to.
pub type Watch = i32;

pub struct Change {
    pub watch: Watch,
    /// Empty if it befell the watched folder itself.
    pub name: OsString,
    pub is_of_folder: bool,
}

#[cfg(target_os = "linux")]
mod system {
    use std::io::{self, PipeWriter};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::process::{Command, Stdio};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use super::{Change, Watch};
    use crate::os::metadata::name_from_bytes;

    /// Those that only this kernel writes to: ext2 to ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs
    /// and overlayfs. Of a network's or a FUSE program's changes it may never hear.
    const LOCAL_FILE_SYSTEMS: [u32; 8] = [
        0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x01021994, 0x794c7630,
    ];
    /// Keeps a program that never stops writing from holding up the reader.
    const MAX_CHANGES: usize = 1 << 16;

    pub struct Watcher {
        inotify: OwnedFd,
        /// Declared last, so that it is closed last.
        _farewell: Option<PipeWriter>,
    }

    impl Watcher {
        pub fn open() -> Option<Self> {
            let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { _farewell: leave_closing_to_child(&inotify).ok(), inotify })
        }

        /// None if this folder cannot be watched, and an error if no more can.
        pub fn add(&self, folder: &Path) -> io::Result<Option<Watch>> {
            let kind = rustix::fs::statfs(folder).map(|system| system.f_type as u32);
            if !kind.is_ok_and(|kind| LOCAL_FILE_SYSTEMS.contains(&kind)) {
                return Ok(None);
            }
            // A write through a memory map shows only when the file is closed.
            let changes = WatchFlags::ALL_EVENTS
                - (WatchFlags::ACCESS | WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE);
            let terms = WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
            match inotify::add_watch(&self.inotify, folder, changes | terms) {
                Err(error @ (Errno::NOSPC | Errno::NOMEM)) => Err(error.into()),
                other => Ok(other.ok()),
            }
        }

        /// Those since the last call. None if any were lost.
        pub fn changes(&self) -> Option<Vec<Change>> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let (mut reader, mut changes) = (Reader::new(&self.inotify, &mut buffer), Vec::new());
            while changes.len() < MAX_CHANGES {
                let event = match reader.next() {
                    Err(Errno::AGAIN) => return Some(changes),
                    other => {
                        other.ok().filter(|it| !it.events().contains(ReadFlags::QUEUE_OVERFLOW))?
                    }
                };
                let name = name_from_bytes(event.file_name().unwrap_or_default().to_bytes());
                let is_of_folder = name.is_empty() || event.events().contains(ReadFlags::ISDIR);
                changes.push(Change { watch: event.wd(), name, is_of_folder });
            }
            None
        }
    }

    /// Whoever closes an instance last waits 10 ms or more for the kernel, and cannot even exit
    /// before. So a child holds it too, until the returned pipe is closed.
    fn leave_closing_to_child(inotify: &OwnedFd) -> io::Result<PipeWriter> {
        let (heard, farewell) = io::pipe()?;
        let mut holder = Command::new("/bin/sh");
        holder.args(["-c", "read line"]).env_clear().current_dir("/");
        holder.stdin(heard).stdout(inotify.try_clone()?).stderr(Stdio::null());
        let mut child = holder.spawn()?;
        std::thread::Builder::new().spawn(move || child.wait())?;
        Ok(farewell)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Change, Watch};

    pub enum Watcher {}

    impl Watcher {
        pub fn open() -> Option<Self> {
            None
        }

        pub fn add(&self, _: &std::path::Path) -> std::io::Result<Option<Watch>> {
            match *self {}
        }

        pub fn changes(&self) -> Option<Vec<Change>> {
            match *self {}
        }
    }
}
