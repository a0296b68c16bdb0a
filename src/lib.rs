//! Handovers, hang-free commands and human decisions for coding agents, with git as the only database.
//!
//! The modules are listed by layer, lowest first. A module imports only from those listed before it. The command line
//! is the stable interface; this library is not.

// Adapters.
pub mod util;

pub mod git;

pub(crate) mod ntfy;

// Domain.
pub mod leak;

pub mod record;

pub mod shell;

pub mod policy;

pub(crate) mod store;

pub(crate) mod sync;

// Operations.
pub mod ops;

// Frontends.
pub mod frontend;
