//! `agent acp`.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};

use super::{Globals, chat};
use crate::acp::{self, Launch};
use crate::config::{Environment, Places};
use crate::protocol::{Stop, StopReason};
use crate::session::{Attendance, Start};

#[derive(clap::Args)]
pub struct Acp {
    /// Do as `agent setup` does. An editor adds this when there is no key
    #[arg(long)]
    setup: bool,
}

impl Acp {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        if self.setup {
            return chat::Setup::default().execute(globals).await;
        }
        let options = globals.continuation.options(Attendance::Present);
        let misuse =
            "the editor chooses the conversation; leave out --continue, --resume and --fork";
        ensure!(options.start == Start::New, Stop::new(StopReason::Usage, misuse));
        let overrides = globals.flags.overrides();
        let is_remote = overrides.settings.get("serverUrl").is_some_and(|url| url.is_string());
        let misuse = "an editor's sessions work on this machine's files; leave out --remote";
        ensure!(!is_remote, Stop::new(StopReason::Usage, misuse));
        if io::stdin().is_terminal() {
            writeln!(io::stderr(), "This is for an editor to start. Ctrl+D ends it.")?;
        }
        let (places, environment) = (Places::of_this_process()?, Environment::of_this_process());
        acp::serve(Launch { places, environment, overrides, options }).await?;
        Ok(StopReason::Done)
    }
}
