//! Each file here adds one feature's rails, tools and prompt lines to a session.

mod context;
mod extensions;
mod mcp;
mod models;
mod safety;
mod toolbox;
mod undo;

use std::sync::Arc;

use anyhow::Result;

use super::assemble::Parts;
use crate::rails::head_start::{HeadStart, NoLeaveEarly};

/// Rails run in this order. Hooks may rewrite a call's arguments, so they come before the
/// permissions; snapshots come after, so that a refused call needs none.
pub fn install(parts: &mut Parts) -> Result<()> {
    models::install(parts)?;
    context::install(parts)?;
    toolbox::install(parts);
    mcp::install(parts)?;
    extensions::install(parts)?;
    safety::install(parts)?;
    undo::install(parts)?;
    parts.rails.extend(parts.options.extra_rail.map(|make| make(parts.config.clone())));
    parts.rails.extend(parts.options.own_rail.clone());
    // Last, so that a subagent can be given any tool and no skill hides a built-in command.
    extensions::install_last(parts)?;
    parts.rails.insert(0, Arc::new(NoLeaveEarly));
    parts.add_rail(HeadStart::default());
    Ok(())
}
