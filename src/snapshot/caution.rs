//! Changes that could be made, and would do harm.

use std::path::{Path, PathBuf};

use super::objects::Contents;
use super::state::{Change, State};

pub const LAST_COPY: &str = "it may be all that is left of";
const SQLITE_SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The paths to leave alone, each with the reason.
pub fn too_risky(changes: &[Change], contents: &mut Contents) -> Vec<(PathBuf, String)> {
    let is_lost = |change: &&Change| {
        matches!(change.after, State::Uncopied { .. } | State::Skipped) && !change.path.exists()
    };
    let lost: Vec<_> = changes.iter().filter(is_lost).map(|change| change.path.as_path()).collect();
    let reason = |change: &Change| {
        if is_of_open_database(change, changes) {
            return Some("a program may have this database open".into());
        }
        let original = made_from(change, &lost, contents)?.file_name()?.display();
        Some(format!("{LAST_COPY} {original}"))
    };
    let paths = changes.iter().map(|change| change.path.clone());
    paths.zip(changes.iter().map(reason)).filter_map(|(path, why)| Some((path, why?))).collect()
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
fn made_from<'a>(change: &Change, lost: &[&'a Path], contents: &mut Contents) -> Option<&'a Path> {
    let first = *lost.first().filter(|_| change.after == State::Absent && change.path.is_file())?;
    let namesake = lost.iter().find(|path| path.file_prefix() == change.path.file_prefix());
    let bytes = contents.get(change.before.id()?)?;
    namesake.copied().or(infer::is_archive(&bytes).then_some(first))
}
