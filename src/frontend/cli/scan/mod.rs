//! The `scan` and `explain` commands.

mod command;
mod explain;

mod github;
mod sarif;
mod text;

pub use command::ScanCommand;
