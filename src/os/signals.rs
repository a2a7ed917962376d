use std::io;

use tokio_util::sync::CancellationToken;

/// Makes a write past `ulimit -f` fail like one to a full disk, instead of ending the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    {
        // Commands would inherit an ignored signal, but not a handler.
        extern "C" fn do_nothing(_: libc::c_int) {}
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGXFSZ, do_nothing as *const () as libc::sighandler_t) };
    }
}

/// Cancelled by the first request to stop.
pub fn stop_token() -> io::Result<CancellationToken> {
    let (mut signals, stop) = (StopSignals::listen()?, CancellationToken::new());
    let on_signal = stop.clone();
    tokio::spawn(async move {
        signals.next().await;
        on_signal.cancel();
    });
    Ok(stop)
}

/// Requests to stop: Ctrl+C, termination and a closed terminal. Once this exists, they no longer
/// end the process by themselves.
#[cfg(unix)]
pub struct StopSignals([tokio::signal::unix::Signal; 3]);

#[cfg(unix)]
impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let [interrupt, terminate, hangup] = kinds.map(signal);
        Ok(Self([interrupt?, terminate?, hangup?]))
    }

    /// Drops a Ctrl+C that has arrived, but no other request.
    pub fn forget_interrupt(&mut self) -> io::Result<()> {
        let Self([interrupt, ..]) = Self::listen()?;
        self.0[0] = interrupt;
        Ok(())
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

#[cfg(windows)]
pub struct StopSignals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub fn forget_interrupt(&mut self) -> io::Result<()> {
        Self::listen().map(|fresh| *self = fresh)
    }

    pub async fn next(&mut self) {
        self.0.recv().await;
    }
}
