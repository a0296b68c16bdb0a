//! Push validation shared by the pre-push and pre-receive hooks.
//!
//! It validates the pushed objects, never the working tree, against the trunk's policy from before the push.

mod approval;
mod ask;
mod clone;
mod error;
mod finding_diff;
mod hook;
mod new_commits;
mod planned_push;
mod policy;
mod pull_request;
mod push;
mod push_scan;
mod record_validation;
mod ref_change;
mod renames;
mod report;
mod required_approvals;
mod server;
mod settings;
mod update;
mod validation;

pub use ask::{PushApprovalReport, PushApprovalRequest, request_push_approvals};
pub use error::GateError;
pub use hook::{GateHook, check_push};
pub use pull_request::check_pull_request;
pub use ref_change::RefChange;
pub use report::{GATE_NOT_ENFORCED, GateReport};
pub use settings::GateSettings;
pub use update::PushedRefUpdate;
