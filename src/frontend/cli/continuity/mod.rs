//! The `continuity` subcommands.

mod command;
mod graph;
mod render;

pub use command::ContinuityCommand;
