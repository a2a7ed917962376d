//! Tests of the real binary against loopback servers. They are one program, to be linked once.

mod support;

mod acp;
mod auto_harness;
mod conversations;
mod core;
mod extensions;
mod layers;
mod limits;
mod mcp;
mod providers;
mod repl;
mod safety;
mod shipping;
mod toolbox;
mod undo;
mod web;
