//! `agent auto-harness`.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::Globals;
use crate::auto_harness::{self, Arguments, Host};
use crate::os::signals::stop_token;
use crate::protocol::{Event, Outcome, StopReason};
use crate::runner::{Format, Runner};

#[derive(clap::Args)]
pub struct AutoHarness {
    #[command(flatten)]
    arguments: Arguments,
}

impl AutoHarness {
    pub async fn execute(self, globals: &Globals) -> Result<StopReason> {
        let runner = Runner::new(self.arguments.output_format, globals.flags.verbose);
        let runner = Arc::new(Mutex::new(Some(runner)));
        let result = self.work(globals, runner.clone()).await;
        Ok(runner.lock().take().map_or(StopReason::Error, |runner| runner.finish(result)))
    }

    async fn work(self, globals: &Globals, runner: Arc<Mutex<Option<Runner>>>) -> Result<Outcome> {
        let config = globals.flags.load()?;
        let (format, cancel) = (self.arguments.output_format, stop_token()?);
        let stop = cancel.clone();
        let show = move |event: Event| {
            if runner.lock().as_mut().is_some_and(|runner| runner.relay(&event).is_err()) {
                stop.cancel();
            }
        };
        let host = Host { config, endpoint: None, show: Arc::new(show), cancel };
        host.config.warnings.iter().for_each(|warning| host.warn(warning));
        let mut outcome = Box::pin(auto_harness::execute(self.arguments, &host)).await?;
        // As an answer it would be shown only after a success.
        if format == Format::Text {
            (host.show)(Event::Report(std::mem::take(&mut outcome.answer)));
        }
        Ok(outcome)
    }
}
