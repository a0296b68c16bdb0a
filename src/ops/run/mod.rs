//! Runs a program non-interactively with a timeout.

mod environment;
mod error;
mod process_group;
mod supervise;

pub use environment::get_non_interactive_environment;
pub use supervise::{ChildTermination, DEFAULT_RUN_TIMEOUT, OutputSink, RunRequest, run_supervised};
