use anyhow::{Result, ensure};

use crate::agent::Attendance;
use crate::config::Settings;
use crate::rails::budget::{CostLimit, TimeLimit};
use crate::rails::compaction::Compaction;
use crate::rails::empty_reply::EmptyReply;
use crate::rails::journal::{Export, KeepTerms, Terms};
use crate::rails::loop_guard::LoopGuard;
use crate::session::assemble::Parts;

/// The guard sees results before compaction hides them, and the cost limit sees each request that
/// compaction makes.
pub fn install(parts: &mut Parts) -> Result<()> {
    if let Some(seconds) = limit(&parts.config.settings, "maxTime")? {
        parts.add_rail(TimeLimit::new(seconds));
    }
    parts.add_rail(LoopGuard::default());
    parts.add_rail(EmptyReply);
    parts.add_rail(Compaction::default());
    if let Some(dollars) = limit(&parts.config.settings, "maxCost")? {
        parts.add_rail(CostLimit::new(dollars));
    }
    parts.add_rail(Export { store: parts.store.clone(), places: parts.places.clone() });
    if parts.options.attendance == Attendance::Suspend {
        parts.add_rail(KeepTerms(Terms::of_run(&parts.config, parts.link.mode())?));
    }
    Ok(())
}

fn limit(settings: &Settings, key: &str) -> Result<Option<f64>> {
    let value = settings.get::<f64>(key)?;
    if let Some((value, source)) = value.zip(settings.source(key)) {
        ensure!(value > 0.0, "\"{key}\" from {source} is {value}; use a number above 0");
    }
    Ok(value)
}
