//! The errors of the store, and their diagnostics.

use super::refusal::RecordRefusal;
use crate::git::GitError;
use crate::policy::PolicyError;
use crate::record::{RecordId, SigningError};
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure};

pub const RECORD_NOT_FOUND: DiagnosticCode = DiagnosticCode::new("record_not_found");
pub const RECORD_RETRACTED: DiagnosticCode = DiagnosticCode::new("record_retracted");
const AMBIGUOUS_ID: DiagnosticCode = DiagnosticCode::new("ambiguous_id");
const NO_COMMITS: DiagnosticCode = DiagnosticCode::new("no_commits");
const CLOCK_WRONG: DiagnosticCode = DiagnosticCode::new("clock_wrong");

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The rejected value is omitted, because it could be a secret that was passed by mistake.
    #[error("invalid record id: expected 1 to 64 hex digits")]
    InvalidIdPrefix,
    #[error("no record here has an id that starts with {prefix}")]
    RecordNotFound { prefix: String },
    #[error("record {prefix} has been retracted")]
    RecordRetracted { prefix: String },
    #[error("id prefix {prefix} is ambiguous: it matches {} and {}", .matching_ids[0].to_short_hex(), .matching_ids[1].to_short_hex())]
    AmbiguousId { prefix: String, matching_ids: [RecordId; 2] },
    #[error(transparent)]
    RecordRefused(#[from] RecordRefusal),
    /// A new record contains secrets or local paths. There is one diagnostic for each.
    #[error("the record contains a secret or a nonportable value")]
    Leaks(Vec<Diagnostic>),
    #[error("this repository has no commit yet, so it has no repository identity for a record")]
    NoCommits,
    #[error("the clock is before 1970")]
    ClockBeforeEpoch,
    #[error("staged record {id} failed admission")]
    StagedRecordRefused { id: RecordId },
    #[error(transparent)]
    Signing(#[from] SigningError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
}

impl Diagnose for StoreError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::InvalidIdPrefix => Failure::from_usage_error(self),
            Self::RecordNotFound { .. } => {
                Failure::from_refusal(RECORD_NOT_FOUND, self).with_hint("if it was made on another machine, sync first")
            }
            Self::RecordRetracted { .. } => Failure::from_refusal(RECORD_RETRACTED, self),
            Self::AmbiguousId { .. } => {
                Failure::from_refusal(AMBIGUOUS_ID, self).with_hint("pass more digits of the id")
            }
            Self::RecordRefused(refusal) => refusal.to_failure(),
            Self::Leaks(diagnostics) => Failure::new_refusal(diagnostics.clone()),
            Self::NoCommits => Failure::from_refusal(NO_COMMITS, self).with_hint("make a first commit"),
            Self::ClockBeforeEpoch => Failure::from_refusal(CLOCK_WRONG, self).with_hint("set the clock"),
            Self::StagedRecordRefused { .. } => Failure::from_error(self),
            Self::Signing(error) => error.to_failure(),
            Self::Git(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
        }
    }
}
