//! The `decision` subcommands and the `notify` command.

mod ask;
mod command;
mod input;
mod render;

pub use command::DecisionCommand;
