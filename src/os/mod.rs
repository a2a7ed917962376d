//! Everything that differs between operating systems.

pub mod files;
pub mod lock;
pub mod metadata;
pub mod paths;
pub mod process;
pub mod sandbox;
pub mod shell;
pub mod signals;
pub mod terminal;
pub mod watcher;

/// Below the home folder.
pub const CACHE_FOLDER: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
/// Where a Python virtual environment keeps its programs.
pub const VENV_PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
/// Whether a process can replace itself with another program.
pub const HAS_EXEC: bool = cfg!(unix);

/// Raises the limit on open files, as far as the system lets it.
pub fn allow_open_files(wanted: u64) {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let current = limit.current.map(|now| now.max(wanted.min(limit.maximum.unwrap_or(wanted))));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
    #[cfg(not(unix))]
    let _ = wanted;
}

pub fn is_root() -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root();
    #[cfg(not(unix))]
    false
}
