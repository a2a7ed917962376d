//! Writing files so that a crash leaves the old content or the new, and keeping our own private.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;
/// Linux opens no longer path.
pub const MAX_PATH_BYTES: usize = 4096;

/// The place that opening `path` would reach, with symlinks and `..` resolved, whether or not
/// anything is there yet.
#[cfg(unix)]
pub fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| resolve_by_hand(path, &mut 0))
}

/// As on Unix, and with the part that exists spelt as it is on disk, so that paths can be compared.
#[cfg(windows)]
pub fn real_path(path: &Path) -> PathBuf {
    // Windows drops `..`, and dots at a name's end, before it looks at the disk.
    let opened = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
    let respelt = |path: &Path, known: &Path| {
        let mut real = known.canonicalize().ok()?;
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    };
    let real = path.canonicalize().unwrap_or_else(|_| {
        let path = resolve_by_hand(&opened(path), &mut 0);
        path.ancestors().find_map(|known| respelt(&path, known)).unwrap_or(path)
    });
    // Unlike `dunce`, also for a long path, which would otherwise seem to be outside its folder.
    let plain = real.to_str().and_then(|text| text.strip_prefix(r"\\?\")).map(PathBuf::from);
    plain.filter(|plain| opened(plain) == *plain).unwrap_or(real)
}

fn resolve_by_hand(path: &Path, links: &mut usize) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => {
                real.push(part);
                let may_be_link = *links < MAX_LINKS && real.as_os_str().len() <= MAX_PATH_BYTES;
                if may_be_link && let Ok(target) = fs::read_link(&real) {
                    *links += 1;
                    real.pop();
                    real = resolve_by_hand(&real.join(target), links);
                }
            }
        }
    }
    real
}

/// Replaces or creates the file that `path` leads to, keeping its mode, owner and attributes.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = real_path(path);
    // After a colon comes a stream of the file, and `a::$DATA` is `a` itself.
    #[cfg(windows)]
    if path.iter().skip(1).any(|name| name.as_encoded_bytes().contains(&b':')) {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    // `tempfile` can rename past 260 characters only in the form that `canonicalize` gives.
    #[cfg(windows)]
    let folder = &folder.canonicalize().unwrap_or_else(|_| folder.into());
    #[cfg(windows)]
    let path = folder.join(path.file_name().unwrap_or_default());
    let old = path.metadata().ok();
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if old.is_none() {
        // The umask narrows this, as for any new file.
        builder.permissions(fs::Permissions::from_mode(0o666));
    }
    let mut draft = builder.tempfile_in(folder)?;
    draft.write_all(bytes)?;
    if let Some(old) = old {
        super::metadata::copy_extended_attributes(&path, draft.path());
        copy_attributes(&old, draft.as_file())?;
    }
    draft.as_file().sync_data()?;
    Ok(draft.persist(path).map(drop)?)
}

fn copy_attributes(old: &Metadata, new: &File) -> io::Result<()> {
    // Only root may give a file away; anyone else can at best keep its group.
    #[cfg(unix)]
    let _ = std::os::unix::fs::fchown(new, Some(old.uid()), Some(old.gid()))
        .or_else(|_| std::os::unix::fs::fchown(new, None, Some(old.gid())));
    new.set_permissions(old.permissions())
}

/// Replaces or creates a file that only the user can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = real_path(path);
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    Ok(draft.persist(path).map(drop)?)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// Options under which a new file is readable by the user alone.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    // Windows cannot lock a file that is open only for appending.
    #[cfg(windows)]
    options.read(true);
    options
}
