use anyhow::Result;

use super::Globals;
use crate::protocol::StopReason;

#[derive(clap::Args)]
pub struct Web {}

impl Web {
    pub async fn execute(self, _: &Globals) -> Result<StopReason> {
        anyhow::bail!("not built yet")
    }
}
