//! The `pre-push` and `pre-receive` hooks, and the pull request check for CI.

mod handlers;
mod input;
mod render;

pub use handlers::{run_pre_push, run_pre_receive, run_pull_request};
pub use input::read_ref_updates;
