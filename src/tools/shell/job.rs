//! One running command, and the task that gathers its output.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use crate::os::process::Child;
use crate::protocol::{BackgroundTask, TaskState};

/// After the shell has exited, how long a child that holds its pipe can delay the result.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(50);
/// A process stuck in the kernel cannot be killed, and must not hold up the agent.
const KILL_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// The shell's exit code, or why it could not run.
    pub exit: Option<Result<i32, String>>,
    /// Whatever the shell started has ended too.
    pub all_gone: bool,
}

/// Dropping this kills the command.
pub struct Job {
    pub command: String,
    pub output: Arc<Mutex<Capture>>,
    progress: watch::Receiver<Progress>,
    kill: CancellationToken,
    started: Instant,
}

impl Job {
    pub fn watch(command: String, child: Child, capture: Capture) -> Self {
        let (output, kill) = (Arc::new(Mutex::new(capture)), CancellationToken::new());
        let (report, progress) = watch::channel(Progress::default());
        tokio::spawn(gather(child, output.clone(), kill.clone(), report));
        Self { command, output, progress, kill, started: Instant::now() }
    }

    pub fn progress(&self) -> Progress {
        self.progress.borrow().clone()
    }

    pub async fn wait_for_shell(&self) {
        let _ = self.progress.clone().wait_for(|progress| progress.exit.is_some()).await;
    }

    pub async fn wait_for_all(&self) {
        let _ = self.progress.clone().wait_for(|progress| progress.all_gone).await;
    }

    /// `task` as it will have ended. Waiting for that does not keep the command alive.
    pub fn ending(&self, task: BackgroundTask) -> impl Future<Output = BackgroundTask> + use<> {
        let (mut progress, output) = (self.progress.clone(), self.output.clone());
        let (kill, started) = (self.kill.clone(), self.started);
        async move {
            let ended = progress.wait_for(|progress| progress.all_gone).await;
            let exit_code = ended.ok().and_then(|progress| progress.exit.clone()?.ok());
            let state = match exit_code {
                _ if kill.is_cancelled() => TaskState::Killed,
                Some(0) => TaskState::Succeeded,
                _ => TaskState::Failed,
            };
            let (elapsed_ms, unread_bytes) =
                (started.elapsed().as_millis() as u64, output.lock().unread_bytes());
            BackgroundTask { state, exit_code, elapsed_ms, unread_bytes, ..task }
        }
    }

    pub async fn stop(&self) {
        self.kill.cancel();
        let _ = tokio::time::timeout(KILL_WAIT, self.wait_for_all()).await;
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.kill.cancel();
    }
}

async fn gather(
    child: Child,
    output: Arc<Mutex<Capture>>,
    kill: CancellationToken,
    report: watch::Sender<Progress>,
) {
    let Child { mut process, mut stdout, .. } = child;
    let reading = async {
        let mut buffer = Vec::with_capacity(64 << 10);
        while let Ok(1..) = stdout.read_buf(&mut buffer).await {
            output.lock().push(&buffer);
            buffer.clear();
        }
    };
    let reading = futures_util::FutureExt::shared(reading);
    let watching = async {
        let exit = match kill.run_until_cancelled(process.wait()).await {
            Some(exit) => exit,
            None => {
                process.kill();
                process.wait().await
            }
        };
        let ending = async { tokio::join!(process.wait_for_all(), reading.clone()) };
        let all_gone = tokio::time::timeout(LAST_OUTPUT_WAIT, ending).await.is_ok();
        report.send_replace(Progress { exit: Some(exit.map_err(|e| format!("{e:#}"))), all_gone });
        if kill.run_until_cancelled(process.wait_for_all()).await.is_none() {
            process.kill();
            process.wait_for_all().await;
        }
        let _ = tokio::time::timeout(LAST_OUTPUT_WAIT, reading.clone()).await;
        report.send_modify(|progress| progress.all_gone = true);
    };
    let keep_reading = async {
        reading.clone().await;
        std::future::pending().await
    };
    tokio::select! {
        () = keep_reading => {}
        () = watching => {}
    }
}
