//! Changes that could be made, and would do harm.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::fate::Fate;
use super::objects::Contents;
use super::state::{Change, State};
use crate::text::is_binary;

const SQLITE_SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The paths to leave alone.
pub fn too_risky(changes: &[Change], contents: &mut Contents) -> BTreeMap<PathBuf, Fate> {
    let lost = Vec::from_iter(changes.iter().filter(|change| is_lost(change)));
    let judge = |change: &Change| {
        let fate = if is_of_open_database(change, changes) {
            Fate::LeftAlone { why: "a program may have this database open".into(), for_good: false }
        } else {
            let original = made_from(change, &lost, contents)?.file_name()?.display();
            let why = format!("it may be all that is left of {original}");
            Fate::LeftAlone { why, for_good: true }
        };
        Some((change.path.clone(), fate))
    };
    changes.iter().filter_map(judge).collect()
}

/// Whether it is gone, and cannot be put back.
pub fn is_lost(change: &Change) -> bool {
    matches!(change.after, State::Uncopied { .. } | State::Skipped) && !change.path.exists()
}

/// SQLite would apply its log to a file that it was not written for. A database that goes
/// altogether takes no harm.
fn is_of_open_database(change: &Change, changes: &[Change]) -> bool {
    let Some(path) = change.path.to_str() else { return false };
    let database = SQLITE_SIDE_FILES.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
    let size_of = |end| Path::new(&format!("{database}{end}")).metadata().map(|it| it.len());
    let goes = |other: &Change| other.path == Path::new(database) && other.after == State::Absent;
    (size_of("-wal").is_ok() && size_of("-shm").is_ok() || size_of("-journal").is_ok_and(|n| n > 0))
        && Path::new(database).is_file()
        && !changes.iter().any(goes)
}

/// For a file that is to be removed, the lost one of which it may be an archive or a conversion.
fn made_from<'a>(
    change: &Change,
    lost: &[&'a Change],
    contents: &mut Contents,
) -> Option<&'a Path> {
    let first = *lost.first().filter(|_| change.after == State::Absent && change.path.is_file())?;
    let bytes = contents.get(change.before.id()?)?;
    let namesake = lost.iter().find(|lost| lost.path.file_prefix() == change.path.file_prefix());
    // Builds clear their folders all the time, so a lost folder counts only beside an archive.
    let file = || lost.iter().find(|lost| !lost.after.is_folder()).filter(|_| is_binary(&bytes));
    let original = namesake.or_else(file).copied().or(infer::is_archive(&bytes).then_some(first));
    Some(&original?.path)
}
