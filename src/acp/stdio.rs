//! Lines in and out. Each way has a thread, so that an editor that stops reading or writing holds
//! up neither the sessions nor a signal.

use std::io::{self, BufRead, BufWriter, Read, Write};
use std::thread;

use tokio::sync::{mpsc, oneshot};

/// The same as the protocol's own SDK takes.
pub const MAX_LINE_BYTES: usize = 32 << 20;

pub struct Line {
    pub bytes: Vec<u8>,
    /// If so, `bytes` is its start.
    pub is_too_long: bool,
}

pub fn read_lines() -> mpsc::Receiver<Line> {
    let (sender, lines) = mpsc::channel(1);
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(line) = read_line(&mut stdin)
            && sender.blocking_send(line).is_ok()
        {}
    });
    lines
}

fn read_line(input: &mut impl BufRead) -> Option<Line> {
    let mut bytes = Vec::new();
    input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes).ok()?;
    let is_too_long = bytes.len() > MAX_LINE_BYTES && !bytes.ends_with(b"\n");
    if is_too_long {
        input.skip_until(b'\n').ok()?;
    }
    (!bytes.is_empty()).then_some(Line { bytes, is_too_long })
}

/// The receiver gets the error that stopped the writing. It is closed without one when every
/// sender has gone and all is written.
pub fn write_lines() -> (mpsc::UnboundedSender<String>, oneshot::Receiver<io::Error>) {
    let ((sender, lines), (failure, end)) = (mpsc::unbounded_channel(), oneshot::channel());
    thread::spawn(move || write_all(lines).map_err(|error| failure.send(error)));
    (sender, end)
}

fn write_all(mut lines: mpsc::UnboundedReceiver<String>) -> io::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout());
    while let Some(line) = lines.blocking_recv() {
        writeln!(stdout, "{line}")?;
        if lines.is_empty() {
            stdout.flush()?;
        }
    }
    Ok(())
}
