//! Publishes and resumes handovers between machines.
//!
//! This module never changes HEAD, the index or the working tree, and never runs a command from a record or a plan.

mod body;
mod carried;
mod checkout;
mod close;
mod constants;
mod error;
mod fetch;
mod issue;
mod landed;
#[cfg(test)]
mod landed_tests;
mod lane_layout;
mod log;
mod open_handovers;
mod patch;
mod peer_trust;
mod plan;
mod position;
mod publish;
mod resume;
mod resume_blockers;
mod select;
mod show;
mod source;
mod status;
mod submodules;
mod sync;
mod verify;
mod view;

pub use body::read_body;
pub use carried::CarriedSection;
pub use close::{CloseReport, CloseRequest, close_handovers};
pub use constants::CONTINUITY_COMMAND;
pub use error::ContinuityError;
pub use fetch::FetchRequest;
pub use issue::{ContinuityIssue, IssueCode, PlanStatus};
pub use lane_layout::{LaneCell, LaneLayout};
pub use log::{LogReport, LogRequest, get_log};
pub use open_handovers::{OpenHandovers, OtherHandover};
pub use plan::{PlanEvaluation, PlanRequest, ResumePlan, plan_resume, plan_resume_in_store};
pub use publish::{PublishReport, PublishRequest, publish_handover};
pub use resume::{CommitSummary, RecordedDecisions, ResumeReport, apply_plan, resume_handover};
pub use show::{ShowRecordReport, show_record};
pub use status::{StatusReport, get_status};
pub use sync::{repair_remote, sync_with_remote};
pub use verify::{VerifyReport, verify_records};
pub use view::RecordView;

pub use crate::record::{HandoverSections, Section, render_handover_template};
