//! `agent web`.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::Globals;
use crate::config::Config;
use crate::protocol::{Level, StopReason};
use crate::text::inert;
use crate::web::Server;

#[derive(clap::Args)]
#[command(long_flag = "web")]
pub struct Web {
    /// The port; 0 takes any that is free [default: 8765]
    #[arg(long)]
    port: Option<u16>,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<String>,
    /// What clients must send [default: a new one]. Other users can see arguments, so prefer
    /// OPENJIUWEN_WEB_TOKEN
    #[arg(long)]
    token: Option<String>,
    /// Let every program on this machine in, with no token
    #[arg(long, conflicts_with = "token")]
    no_auth: bool,
    /// Let pages from this origin in, such as a host's webview
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl Web {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let (usual, mut overrides) = (globals.flags.load()?, globals.flags.overrides());
        overrides.settings.extend([
            ("webPort".into(), json!(self.port)),
            ("webBindAddr".into(), json!(self.bind)),
            ("webAuthToken".into(), json!(self.token)),
            ("webOrigins".into(), json!(self.allow_origin)),
        ]);
        let config = Config::load(usual.places.clone(), usual.environment.clone(), &overrides)?;
        config.warnings.iter().for_each(|warning| report(Level::Warning, warning.clone()));
        let server = Server::bind(Arc::new(config), overrides, self.no_auth, report).await?;
        // A host that starts the server may give it nowhere to write.
        let _ = writeln!(io::stdout(), "{}", server.link);
        let token =
            server.token_file.as_ref().map(|file| format!(" Its token is in {}.", file.display()));
        let folder = usual.places.cwd.display();
        report(
            Level::Info,
            format!("Serving {folder}.{} Ctrl+C stops it.", token.unwrap_or_default()),
        );
        if server.is_exposed() {
            let risk = "other machines can connect, and nothing is encrypted; put a TLS proxy in \
                front, or use loopback and an SSH tunnel";
            report(Level::Warning, risk.into());
        }
        server.run().await;
        Ok(StopReason::Done)
    }
}

fn report(level: Level, text: String) {
    let label = if level == Level::Warning { "warning: " } else { "" };
    let _ = writeln!(io::stderr(), "{label}{}", inert(&text));
}
