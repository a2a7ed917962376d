mod actions;
mod crashes;
mod exactness;
mod git;
mod large;
mod limits;
mod receipt;
mod rewind;
mod sequences;
mod users_work;
mod verify;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::*;

/// Each path's type and mode, and its bytes or target.
type Picture = BTreeMap<PathBuf, (String, String)>;

/// Changes nothing, though its text does not show that.
const NO_CHANGE: &str = "sh -c :";
/// Makes a project large enough to be watched, so that a look lists only what has changed.
const MANY_FILES: &str = "mkdir many; (cd many; touch $(seq 200))";

/// Of everything in the project but `.git`.
fn picture(world: &World) -> Picture {
    let mut picture = picture_of(&world.project);
    picture.retain(|path, _| !path.starts_with(".git"));
    picture
}

fn picture_of(root: &Path) -> Picture {
    let (mut picture, mut folders) = (Picture::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = match fs::read_link(&path) {
                Ok(target) => format!("{target:?}"),
                Err(_) if !metadata.is_file() => String::new(),
                Err(_) if metadata.len() > 1000 => {
                    blake3::hash(&fs::read(&path).unwrap()).to_string()
                }
                Err(_) => fs::read(&path).unwrap().escape_ascii().to_string(),
            };
            let mode = format!("{:o}", metadata.mode());
            picture.insert(path.strip_prefix(root).unwrap().into(), (mode, content));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    picture
}

/// Runs a script as the user.
#[track_caller]
fn shell(world: &World, script: &str) -> String {
    let mut bash = world.program("bash");
    for role in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{role}_NAME"), "t").env(format!("GIT_{role}_EMAIL"), "t@example.com");
    }
    Finished::of(bash.args(["-ec", script])).expect_code(0).stdout
}

fn project(script: &str) -> World {
    let world = World::new();
    shell(&world, script);
    world
}

/// One turn in which the model gives these replies and is then done.
#[track_caller]
fn turn_with(world: &World, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Finished {
    let provider = Provider::replying(replies.into_iter().chain([Reply::text("done")]));
    let arguments = [&["run", "--mode", "full", "-f", "json", "go"], flags].concat();
    world.run(&provider, &arguments).expect_code(0)
}

/// A turn that runs one command. Returns its receipt.
#[track_caller]
fn turn(world: &World, command: &str) -> Value {
    turn_with(world, &[], [Reply::bash(command)]).json()["receipt"].take()
}

/// A turn in which the user runs each script while the model thinks of the reply beside it.
fn turn_beside_user(world: &World, steps: Vec<(&str, Reply)>) -> Value {
    let with_user = |(script, reply): (&str, Reply)| {
        let mut bash = world.program("bash");
        bash.args(["-ec", script]);
        (bash, reply)
    };
    let steps = Mutex::new(Vec::from_iter(steps.into_iter().map(with_user)).into_iter());
    let provider = Provider::answering(move |_| {
        let (mut bash, reply) = steps.lock().unwrap().next().unwrap();
        Finished::of(&mut bash).expect_code(0);
        reply
    });
    let run = world.run(&provider, &["run", "--mode", "full", "-f", "json", "go"]);
    run.expect_code(0).json()["receipt"].take()
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"file_path": path, "content": content}))
}

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"file_path": path}))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}))
}

/// The binary with no model and no key.
fn command(world: &World, arguments: &[&str]) -> Finished {
    Finished::of(world.bare_agent().args(arguments))
}

#[track_caller]
fn undo(world: &World) -> String {
    command(world, &["undo"]).expect_code(0).stdout
}

#[track_caller]
fn redo(world: &World) -> String {
    command(world, &["redo"]).expect_code(0).stdout
}

/// Such as `added a.txt`.
fn files_on(receipt: &Value) -> Vec<String> {
    let files = receipt["files"].as_array().into_iter().flatten();
    files
        .map(|f| format!("{} {}", f["kind"].as_str().unwrap(), f["path"].as_str().unwrap()))
        .collect()
}

/// Undo and redo must each give back exactly what there was.
#[track_caller]
fn assert_reversible(world: &World, script: &str) {
    let before = picture(world);
    let receipt = turn(world, &format!("set -e; {script}"));
    assert_eq!(receipt["commands"][0]["exit_code"], 0, "{script}");
    let after = picture(world);
    assert_ne!(before, after);
    let said = undo(world);
    assert_eq!(picture(world), before, "{said}");
    assert_lacks(&said, "left alone");
    let said = redo(world);
    assert_eq!(picture(world), after, "{said}");
    undo(world);
    assert_eq!(picture(world), before);
}

/// Until the files that exist are older than any clock tick, so that their stamps are trusted.
fn let_files_age() {
    std::thread::sleep(std::time::Duration::from_millis(60));
}
