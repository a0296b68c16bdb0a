//! Frontends. Each parses its input, calls one operation and renders the result. None decides a rule.
//!
//! A module imports only from those listed before it.

mod result;

mod terminal;

mod mcp;

mod worker;

mod inbox;

pub mod agent_hooks;

pub mod git_hooks;

pub mod cli;
