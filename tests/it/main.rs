//! Tests of the real binary against loopback servers. They are one program, to be linked once.

#[cfg_attr(windows, allow(dead_code, unused_imports))]
mod support;

mod layers;
mod shipping;

// These need a Unix shell, signals or file modes, and a home folder that a variable can move.
#[cfg(unix)]
mod acp;
#[cfg(unix)]
mod auto_harness;
#[cfg(unix)]
mod conversations;
#[cfg(unix)]
mod core;
#[cfg(unix)]
mod extensions;
#[cfg(unix)]
mod limits;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod providers;
#[cfg(unix)]
mod repl;
#[cfg(unix)]
mod safety;
#[cfg(unix)]
mod toolbox;
#[cfg(unix)]
mod undo;
#[cfg(unix)]
mod web;
