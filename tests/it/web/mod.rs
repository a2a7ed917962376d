mod access;
mod connections;
mod models;
mod remote;
pub mod rest;
pub mod service;
mod settings;
mod turns;

use std::sync::mpsc::{Sender, channel};

use serde_json::json;

use crate::support::{Reply, chunk};

fn write(path: &str) -> Reply {
    Reply::call("write_file", json!({"file_path": path, "content": "内容\n"}))
}

/// A reply that stops after `first` until the sender is dropped.
fn held(first: &str, rest: &str) -> (Reply, Sender<()>) {
    let (release, released) = channel();
    let wait = std::iter::from_fn(move || released.recv().ok().map(|()| Vec::new()));
    let start = [chunk(json!({"content": first}), None)].into_iter();
    (Reply::stream(start.chain(wait).chain(Reply::text(rest).parts)), release)
}
