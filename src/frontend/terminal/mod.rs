//! Terminal output that the git hooks and the command line share. No other module writes to stdout.

mod finding;
pub mod output;
pub mod progress;
pub mod text_buffer;
