//! Telling a command that the sandbox stopped from one that failed by itself.

use std::path::PathBuf;

use super::watch::PUT_BACK;
use crate::os::sandbox::Route;

const FILES: [&str; 9] = [
    "eacces",
    "failed to sign",
    "read-only file system",
    "erofs",
    "只读文件系统",
    "device or resource busy",
    "could not write config file",
    "permission denied",
    "权限不够",
];
const FORBIDDEN: [&str; 3] = ["operation not permitted", "eperm", "不允许的操作"];
const NETWORK: [&str; 17] = [
    "network is unreachable",
    "网络不可达",
    "could not resolve host",
    "couldn't resolve host",
    "unable to resolve host",
    "failed to lookup address",
    "name resolution",
    "name or service not known",
    "nodename nor servname",
    "no such host",
    "dns error",
    "eai_again",
    "enotfound",
    "enetunreach",
    "connection refused",
    "econnrefused",
    "failed to connect",
];

/// A note for the model, if `output` looks like the sandbox's doing.
pub fn likely_cause(output: &str, route: Route, has_network: bool) -> Option<String> {
    let output = output.to_lowercase();
    // `ModuleNotFoundError` holds `enotfound`.
    let starts_a_word = |(at, _)| !output[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let shows =
        |symptoms: &[&str]| symptoms.iter().any(|it| output.match_indices(it).any(starts_a_word));
    let network = match route {
        _ if has_network => "",
        Route::Landlock => "it has no network, not even loopback (the user can pass --network)",
        _ => {
            "it has no network and reaches only servers started in it (the user can pass --network)"
        }
    };
    let limit = if shows(&FILES) && output.contains(".git/") {
        ".git is writable only to a call made of git commands alone, and not its hooks or settings"
    } else if shows(&NETWORK) && !has_network {
        network
    } else if shows(&FORBIDDEN) && output.contains("kill") {
        "a command cannot signal other processes (stop your own with the jobs tool)"
    } else if shows(&FORBIDDEN) && route == Route::Landlock && !has_network {
        network
    } else if shows(&FILES) || shows(&FORBIDDEN) {
        "it can write only to the project and temporary folders, and reaches no credentials or \
         other programs' sockets"
    } else {
        return None;
    };
    Some(format!(
        "[The sandbox is the likely cause: {limit}. If the task needs it, repeat the call with \
         \"outside_sandbox\": true, which asks the user.]"
    ))
}

/// A note for the model, if git's `output` shows that it could not update one of `guarded`.
pub fn stale_settings(output: &str, guarded: &[PathBuf]) -> Option<&'static str> {
    let names = Vec::from_iter(guarded.iter().filter_map(|path| path.file_name()?.to_str()));
    let is_trouble = |line: &str| {
        names.iter().any(|name| line.contains(name))
            && FILES.iter().chain([&PUT_BACK]).any(|symptom| line.to_lowercase().contains(symptom))
    };
    output.lines().any(is_trouble).then_some(
        "[Those files now differ from git's version, and `git commit -a` would undo its change. \
         First run `git restore` on them with \"outside_sandbox\": true, which asks the user.]",
    )
}
