//! What an interactive front end needs of the system beyond reading keys and writing text.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

/// How long to wait for a key at a time. Only where [`interrupt_key_wait`] can do nothing does the
/// wait have to end by itself.
pub const KEY_WAIT: Duration =
    if cfg!(unix) { Duration::from_secs(24 * 3600) } else { Duration::from_millis(100) };

pub const USUAL_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

pub const USUAL_BROWSER: &str = cfg_select! {
    target_os = "macos" => "open",
    windows => "rundll32 url.dll,FileProtocolHandler",
    _ => "xdg-open",
};

/// Wakes a thread that waits for a terminal event, by way of a resize that changes nothing.
pub fn interrupt_key_wait() {
    #[cfg(unix)]
    let _ =
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::WINCH);
}

/// Calls `then` if the terminal is closed. Only a session's leader can count on a signal for that,
/// and crossterm would read the closed terminal in a loop for ever.
pub fn when_closed(then: impl FnOnce() + Send + 'static) {
    #[cfg(unix)]
    std::thread::spawn(|| {
        use rustix::event::{PollFd, PollFlags, poll};
        let mut input = [PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::empty())];
        let _ = rustix::io::retry_on_intr(|| poll(&mut input, None));
        if input[0].revents().contains(PollFlags::HUP) {
            then();
        }
    });
    #[cfg(not(unix))]
    drop(then);
}

/// Does what Ctrl+Z does outside raw mode, and returns when the shell continues the job.
pub fn suspend() {
    #[cfg(unix)]
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
}

/// Before a long wait for the user. glibc keeps what was freed in the middle of its heap.
pub fn return_freed_memory() {
    // SAFETY: it takes no pointer and touches only memory that is already free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Whether escape sequences work here. A Windows console has to be asked to accept them.
pub fn takes_escapes(term: Option<&str>) -> bool {
    #[cfg(windows)]
    if !crossterm::ansi_support::supports_ansi() {
        return false;
    }
    term != Some("dumb")
}

/// Whether one of the system's clipboard programs took `text`.
pub fn copy_to_clipboard(text: &str) -> bool {
    let programs: &[&[&str]] = if cfg!(target_os = "macos") {
        &[&["pbcopy"]]
    } else if cfg!(windows) {
        // `clip` garbles UTF-8, and Windows Terminal can be asked directly.
        &[]
    } else {
        &[&["wl-copy"], &["xclip", "-selection", "clipboard"], &["xsel", "--clipboard", "--input"]]
    };
    programs.iter().any(|words| pipe_into(words, text).unwrap_or(false))
}

fn pipe_into(words: &[&str], text: &str) -> io::Result<bool> {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let written =
        child.stdin.take().is_some_and(|mut pipe| pipe.write_all(text.as_bytes()).is_ok());
    Ok(child.wait()?.success() && written)
}
