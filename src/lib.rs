//! A terminal coding agent. `docs/architecture.md` maps the modules; each imports only from the
//! groups listed below its own.

pub mod cli;

pub mod acp;
pub mod auto_harness;
pub mod repl;
pub mod runner;
pub mod web;

pub mod session;

pub mod rails;
pub mod tools;

pub mod agent;

pub mod definitions;
pub mod llm;
pub mod mcp;
pub mod permission;
pub mod prompt;
pub mod schedule;
pub mod snapshot;
pub mod store;

pub mod config;
pub mod net;
pub mod os;

pub mod protocol;
pub mod text;
