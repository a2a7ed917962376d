//! The service: REST for state, a WebSocket for conversations, and a page that uses both.
//! `docs/web-protocol.md` has the routes and frames.
//!
//! `http` takes requests and lets the `gate` judge them. `api` answers REST, and `socket` serves one
//! WebSocket. Conversations belong to the `hub` and not to a connection, so they outlive it.

mod api;
mod assets;
mod gate;
mod http;
mod hub;
mod socket;

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use self::gate::Gate;
use self::hub::Hub;
use crate::config::{Config, Overrides};
use crate::os::files::write_private;
use crate::os::signals::StopSignals;
use crate::protocol::Level;
use crate::session::Scheduler;
use crate::text::{self, Secret};

const USUAL_PORT: u16 = 8765;
const USUAL_ADDRESS: &str = "127.0.0.1";
const MAX_CONNECTIONS: usize = 2000;
/// A conversation needs up to eight.
const FILES_WANTED: u64 = 16_384;
/// How soon a job that another process has added is noticed.
const JOB_POLL: Duration = Duration::from_secs(2);
const MAX_WARNINGS: usize = 20;
const STOP_WAIT: Duration = Duration::from_secs(10);

pub struct Server {
    listener: TcpListener,
    signals: StopSignals,
    config: Arc<Config>,
    site: Arc<Site>,
    /// With the token, if the server made it.
    pub link: String,
    pub token_file: Option<PathBuf>,
}

/// What every request can draw on.
struct Site {
    port: u16,
    gate: Gate,
    hub: Arc<Hub>,
    memory: api::Memory,
    report: Report,
    warned: Mutex<HashSet<String>>,
}

/// Takes what the server has to tell whoever started it.
pub type Report = fn(Level, String);

impl Site {
    /// A page's script cannot read why its WebSocket was refused, so its author must see it here.
    fn warn_once(&self, text: &str) {
        let mut warned = self.warned.lock();
        if warned.len() < MAX_WARNINGS && warned.insert(text.into()) {
            (self.report)(Level::Warning, format!("refused a request: {text}"));
        }
    }
}

impl Server {
    pub async fn bind(
        config: Arc<Config>,
        mut overrides: Overrides,
        is_open: bool,
        report: Report,
    ) -> Result<Self> {
        let (settings, signals) = (&config.settings, StopSignals::listen()?);
        let port = settings.get("webPort")?.unwrap_or(USUAL_PORT);
        let wanted = SocketAddr::new(address_in(settings.get("webBindAddr")?)?, port);
        ensure!(
            !is_open || wanted.ip().is_loopback(),
            "--no-auth is for loopback alone: at {}, anyone could run commands as you",
            wanted.ip()
        );
        let given = settings.get::<Secret>("webAuthToken")?.filter(|_| !is_open);
        let made = (given.is_none() && !is_open).then(new_token).transpose()?;
        let gate = Gate::new(given.or(made.clone()), &settings.strings("webOrigins")?)?;
        let listener = TcpListener::bind(wanted).await.map_err(|error| match error.kind() {
            std::io::ErrorKind::AddrInUse => anyhow!(
                "port {port} is in use; stop what listens there, or pick another with --port"
            ),
            _ => anyhow!("cannot listen on {wanted}: {error}; check --bind and --port"),
        })?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let (mut link, mut token_file) = (format!("http://{address}/"), None);
        if let Some(token) = made.as_ref().map(Secret::expose) {
            let path = config.places.data.join(format!("web/{}.token", address.port()));
            write_private(&path, token.as_bytes()).with_context(|| {
                format!("cannot write {}; give a token with --token instead", path.display())
            })?;
            // As a setting it is masked in whatever a tool prints.
            overrides.settings.insert("webAuthToken".into(), token.into());
            (link, token_file) = (format!("{link}#token={token}"), Some(path));
        }
        let hub = Arc::new(Hub::new(&config, overrides)?);
        let (memory, warned) = Default::default();
        let site = Site { port: address.port(), gate, hub, memory, report, warned };
        Ok(Self { listener, signals, config, site: Arc::new(site), link, token_file })
    }

    /// Whether other machines can connect.
    pub fn is_exposed(&self) -> bool {
        self.listener.local_addr().is_ok_and(|address| !address.ip().is_loopback())
    }

    /// Serves until a signal comes.
    pub async fn run(mut self) {
        crate::os::allow_open_files(FILES_WANTED);
        let scheduler = Scheduler::new(self.config.clone());
        scheduler.start(self.site.report);
        let polling = async {
            loop {
                sleep(JOB_POLL).await;
                scheduler.look_again();
            }
        };
        tokio::select! {
            () = accept(self.listener, &self.site) => {}
            () = polling => {}
            () = self.signals.next() => {}
        }
        let _ = self.token_file.map(std::fs::remove_file);
        let stopping = async { tokio::join!(self.site.hub.stop(), scheduler.stop()) };
        tokio::select! {
            _ = timeout(STOP_WAIT, stopping) => {}
            () = self.signals.next() => {}
        }
    }
}

async fn accept(listener: TcpListener, site: &Arc<Site>) {
    let seats = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(seat) = seats.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(http::serve(stream, site.clone(), seat))),
            // Most likely there are no descriptors left, until some connection ends.
            Err(_) => sleep(Duration::from_millis(50)).await,
        }
    }
}

fn address_in(typed: Option<String>) -> Result<IpAddr> {
    let typed = typed.filter(|typed| typed != "localhost").unwrap_or(USUAL_ADDRESS.into());
    let address = typed.trim_matches(['[', ']']).parse();
    address.map_err(|_| anyhow!("cannot bind to \"{typed}\"; give an IP address, like 127.0.0.1"))
}

fn new_token() -> Result<Secret> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a token: {error}"))?;
    Ok(Secret::new(text::hex(&bytes)))
}
