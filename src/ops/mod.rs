//! Operations. Each takes a typed request, and returns a serializable report or a typed error.
//!
//! A module imports only from those listed before it.

pub mod scan;

pub mod resolve;

pub(crate) mod check;

pub(crate) mod run;

pub(crate) mod trust;

pub(crate) mod retraction;

pub(crate) mod continuity;

pub(crate) mod decision;

pub mod gate;

pub mod agents;

pub(crate) mod setup;
