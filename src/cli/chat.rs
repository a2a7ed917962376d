//! `agent chat` and `agent setup`.

use anyhow::Result;

use super::Globals;
use crate::config::Unconfigured;
use crate::protocol::StopReason;
use crate::repl::{Repl, Terminal, wizard};
use crate::session::Attendance;

#[derive(Default, clap::Args)]
pub struct Chat {}

impl Chat {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        super::trust::offer(globals)?;
        let flags = &globals.flags;
        let mut config = flags.load_for_client()?;
        let mut terminal = Terminal::open(&config.environment)?;
        if !config.is_remote() && config.endpoint().is_err_and(|error| error.is::<Unconfigured>()) {
            wizard::run(&mut terminal, &config).await?;
            config = flags.load()?;
        }
        let options = globals.continuation.options(Attendance::Present);
        Repl::open(terminal, config, flags.overrides(), options, flags.verbose)
            .await?
            .run()
            .await?;
        Ok(StopReason::Done)
    }
}

#[derive(Default, clap::Args)]
pub struct Setup {}

impl Setup {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let config = globals.flags.load()?;
        wizard::run(&mut Terminal::open(&config.environment)?, &config).await?;
        Ok(StopReason::Done)
    }
}
