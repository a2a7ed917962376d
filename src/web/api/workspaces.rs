//! The folders that conversations can start in, and browsing for one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hyper::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, bad, ok};
use crate::config::{read_json, write_json};
use crate::os::files::real_path;
use crate::text::one_line;
use crate::web::http::{Refusal, Response};

const VERSION: u32 = 1;
const MAX_KEPT: usize = 500;
const MAX_LISTED: usize = 10_000;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Last used first.
    workspaces: Vec<Workspace>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Workspace {
    path: String,
    name: String,
    last_access: i64,
}

pub fn list(call: &Call<'_>) -> Result<Response> {
    let (mut workspaces, current) = (read(call)?, call.hub.places().cwd);
    if !workspaces.iter().any(|workspace| *workspace.path == current) {
        touch(&mut workspaces, &current, None);
    }
    ok(json!({"current": current.to_string_lossy(), "workspaces": workspaces}))
}

pub fn add(call: &Call<'_>) -> Result<Response> {
    let (folder, fields) = (folder_in(call)?, call.fields()?);
    if fields.get("create") == Some(&Value::Bool(true)) {
        std::fs::create_dir_all(&folder)
            .map_err(|error| bad(format!("cannot create {}: {error}", folder.display())))?;
    }
    ensure!(folder.is_dir(), no_folder(&folder, "; \"create\": true makes it"));
    change(call, |workspaces| touch(workspaces, &folder, call.text("name").ok()))
}

pub fn remove(call: &Call<'_>) -> Result<Response> {
    let folder = folder_in(call)?;
    change(call, |workspaces| workspaces.retain(|workspace| *workspace.path != folder))
}

pub fn switch(call: &Call<'_>) -> Result<Response> {
    let (folder, old) = (folder_in(call)?, call.hub.places().cwd);
    ensure!(folder.is_dir(), no_folder(&folder, ""));
    let response = change(call, |workspaces| {
        // The one that the server started in may not be listed yet, and is the way back.
        touch(workspaces, &old, None);
        touch(workspaces, &folder, None);
    })?;
    *call.hub.workspace.lock() = folder;
    Ok(response)
}

pub fn list_folder(call: &Call<'_>) -> Result<Response> {
    let folder = real_path(&call.hub.places().resolve(&call.query("path").unwrap_or_default()));
    let entries = folder.read_dir().map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => Refusal::new(
            StatusCode::FORBIDDEN,
            format!("cannot read {}: {error}", folder.display()),
        ),
        _ => no_folder(&folder, ""),
    })?;
    // A name that is not UTF-8 could not be sent back.
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).take(MAX_LISTED).collect();
    names.sort_by_cached_key(|name| name.to_lowercase());
    let (folders, files) = names.into_iter().partition(|name| folder.join(name).is_dir());
    let listed = |names: Vec<String>| {
        Value::from_iter(
            names
                .iter()
                .map(|name| json!({"name": name, "path": folder.join(name).to_string_lossy()})),
        )
    };
    ok(json!({
        "path": folder.to_string_lossy(),
        "parent": folder.parent().map(Path::to_string_lossy),
        "dirs": listed(folders),
        "files": listed(files),
    }))
}

fn folder_in(call: &Call<'_>) -> Result<PathBuf> {
    Ok(real_path(&call.hub.places().resolve(&call.text("path")?)))
}

fn no_folder(folder: &Path, advice: &str) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, format!("there is no folder {}{advice}", folder.display()))
}

/// Moves the folder to the front.
fn touch(workspaces: &mut Vec<Workspace>, folder: &Path, name: Option<String>) {
    let at = workspaces.iter().position(|workspace| *workspace.path == *folder);
    let earlier = at.map(|at| workspaces.remove(at).name);
    let own = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy();
    let name = one_line(&name.or(earlier).unwrap_or(own.into()), 200);
    let (path, last_access) = (folder.to_string_lossy().into(), Timestamp::now().as_second());
    workspaces.insert(0, Workspace { path, name, last_access });
    workspaces.truncate(MAX_KEPT);
}

fn file(call: &Call<'_>) -> PathBuf {
    call.hub.places().data.join("web/workspaces.json")
}

fn read(call: &Call<'_>) -> Result<Vec<Workspace>> {
    let stored: Stored = read_json(&file(call))?.unwrap_or_default();
    ensure!(stored.version <= VERSION, "{} is from a newer release", file(call).display());
    Ok(stored.workspaces)
}

fn change(call: &Call<'_>, edit: impl FnOnce(&mut Vec<Workspace>)) -> Result<Response> {
    let _alone = call.site.memory.writing.lock();
    let mut stored = Stored { version: VERSION, workspaces: read(call)? };
    edit(&mut stored.workspaces);
    write_json(&file(call), &json!(stored))?;
    ok(json!({"ok": true}))
}
