//! Resolves what a command line starts: through scripts, task runners, containers and inline programs.
//!
//! `shell` lists the programs of one shell source. Each other module here maps a program to further sources, which
//! `traversal` queues, within limits. Nothing is executed.

mod code;
mod containers;
mod files;
mod package_runners;
mod project_resolver;
mod resolution;
mod scripts;
mod task_runners;
mod traversal;
mod wrappers;

pub use project_resolver::ProjectResolver;
pub use resolution::{CommandLocation, CommandResolution, ResolvedCommand, RuleMatch};
pub use traversal::resolve_command_line;
