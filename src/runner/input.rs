//! The prompt, from the arguments and standard input.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::protocol::{Stop, StopReason};
use crate::text;

/// CI systems leave stdin open and silent, so beside a prompt it is not waited for any longer.
const PATIENCE: Duration = Duration::from_secs(3);
const MAX_BYTES: usize = 10 << 20;

pub struct Prompt {
    pub text: String,
    /// What was piped in beside it, marked as that.
    pub piped: String,
    pub warning: Option<String>,
}

/// A `-` among `words` means to read stdin to its end, as does having no words.
pub fn read_prompt(words: &[String]) -> Result<Prompt> {
    let (dashes, words): (Vec<_>, Vec<_>) =
        words.iter().map(String::as_str).partition(|w| *w == "-");
    let mut text = words.join(" ");
    let (mut piped, mut warning) = (String::new(), None);
    if !dashes.is_empty() || !io::stdin().is_terminal() {
        let waits = !dashes.is_empty() || words.is_empty();
        let (bytes, ended) = read_stdin(if waits { Duration::MAX } else { PATIENCE })?;
        ensure!(!text::is_binary(&bytes), usage("standard input is binary data; pipe in text"));
        let input = text::decode_source(&bytes);
        let input = input.trim_end();
        if words.is_empty() {
            text = input.into();
        } else if !input.is_empty() {
            piped = format!("\n\n<stdin>\n{input}\n</stdin>");
        }
        if !ended {
            let (seconds, count) = (PATIENCE.as_secs(), bytes.len());
            let fact =
                format!("stdin was silent for {seconds} s and was given up after {count} bytes");
            piped += &format!("\n\n[{fact}, so piped input may be missing.]");
            warning = Some(format!("{fact}; add `-` after the prompt to wait for it"));
        }
    }
    let hint = "the prompt is empty; try: agent run \"explain this project\"";
    ensure!(!text.trim().is_empty() || !piped.is_empty(), usage(hint));
    Ok(Prompt { text, piped, warning })
}

/// The bytes, and whether the input really ended.
fn read_stdin(patience: Duration) -> Result<(Vec<u8>, bool)> {
    let (sender, chunks) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while sender.send(io::stdin().read(&mut buffer).map(|n| buffer[..n].to_vec())).is_ok() {}
    });
    let mut bytes = Vec::new();
    loop {
        let chunk = match chunks.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => return Ok((bytes, false)),
            chunk => chunk?.context("cannot read standard input")?,
        };
        if chunk.is_empty() {
            return Ok((bytes, true));
        }
        bytes.extend(chunk);
        let advice = "save it to a file and name that in the prompt";
        let limit = MAX_BYTES >> 20;
        ensure!(
            bytes.len() <= MAX_BYTES,
            usage(format!("standard input is over {limit} MiB; {advice}"))
        );
    }
}

fn usage(message: impl Into<String>) -> Stop {
    Stop::new(StopReason::Usage, message)
}
