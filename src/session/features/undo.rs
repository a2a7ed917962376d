//! Snapshots, the receipt and `--verify`.

use std::sync::Arc;

use anyhow::Result;

use crate::rails::receipt::Receipts;
use crate::rails::snapshot::{AroundHooks, Snapshotting, UndoActions};
use crate::rails::verify::Verify;
use crate::session::assemble::Parts;
use crate::snapshot::Snapshots;

const USUAL_RETRIES: u32 = 3;

pub fn install(parts: &mut Parts) -> Result<()> {
    let settings = &parts.config.settings;
    let checks = settings.strings("verify")?;
    let retries = settings.get("verifyRetries")?.unwrap_or(USUAL_RETRIES);
    let receipts = Arc::new(Receipts::new(parts.jobs.clone()));
    parts.rails.push(receipts.clone());
    if parts.options.offers_undo {
        install_snapshots(parts)?;
    }
    if !checks.is_empty() {
        parts.add_rail(Verify::new(checks, retries, receipts));
    }
    Ok(())
}

fn install_snapshots(parts: &mut Parts) -> Result<()> {
    let has_hooks = parts.config.settings.source("hooks").is_some();
    let snapshots = Snapshots::of(&parts.config, parts.store.database_file())?;
    parts.add_rail(UndoActions { snapshots: snapshots.clone(), store: parts.store.clone() });
    let (places, jobs) = (parts.places.clone(), parts.jobs.clone());
    let snapshotting = Arc::new(Snapshotting::new(snapshots, places, jobs, has_hooks));
    parts.rails.insert(0, Arc::new(AroundHooks(snapshotting.clone())));
    parts.rails.push(snapshotting);
    Ok(())
}
