//! One file for each concern that wraps the loop. `session::assemble` gives their order.

pub mod budget;
pub mod compaction;
pub mod empty_reply;
pub mod head_start;
pub mod hooks;
pub mod iterations;
pub mod journal;
pub mod loop_guard;
pub mod masking;
pub mod mcp;
pub mod models;
pub mod output_schema;
pub mod permission;
pub mod receipt;
pub mod skills;
pub mod snapshot;
pub mod subagents;
pub mod todos;
pub mod tokens;
pub mod tool_tracking;
pub mod verify;
