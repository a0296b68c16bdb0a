//! Transfers records between this clone and its remote.

mod branches;
mod error;
mod fetch;
mod fetch_marker;
mod mismatch;
mod push;
mod report;
pub mod retention;
mod scope;
mod session;

pub use branches::{fetch_branch, fetch_trunk};
pub use error::SyncError;
pub use fetch_marker::get_last_fetch_time;
pub use mismatch::MismatchPolicy;
pub use report::SyncSummary;
pub use scope::PushScope;
pub use session::{sync_records, sync_with_policy};
