//! The errors of continuity operations, and their diagnostics.

use std::path::PathBuf;

use super::constants::CONTINUITY_COMMAND;
use crate::git::GitError;
use crate::policy::PolicyError;
use crate::record::{MAX_BODY_BYTES, MAX_PARENT_COUNT, RecordId, RecordKind};
use crate::store::codes::{RECORD_MALFORMED, RECORD_TOO_LARGE};
use crate::store::{RECORD_NOT_FOUND, RecordRefusal, StoreError};
use crate::sync::SyncError;
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, format_error_chain};
use crate::util::text::{TextError, format_byte_size};

const CANNOT_JOIN: DiagnosticCode = DiagnosticCode::new("cannot_join");
const NOT_A_HEAD: DiagnosticCode = DiagnosticCode::new("not_a_head");
const NOTHING_CHECKED_OUT: DiagnosticCode = DiagnosticCode::new("nothing_checked_out");
const POSITION_UNREADABLE: DiagnosticCode = DiagnosticCode::new("position_unreadable");
const SEVERAL_RESUMABLE: DiagnosticCode = DiagnosticCode::new("several_resumable");

pub type Result<T, E = ContinuityError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ContinuityError {
    #[error("cannot read {input_name}")]
    ReadBody { input_name: String, source: TextError },
    #[error("cannot read {input_name}")]
    InvalidBodyEncoding { input_name: String, source: TextError },
    #[error("the handover's body is blank")]
    BlankBody,
    #[error("the handover is larger than {}", format_byte_size(MAX_BODY_BYTES))]
    BodyTooLarge,
    #[error("a handover requires a working tree with a commit at HEAD")]
    NothingCheckedOut,
    #[error("this checkout's position is unknown: cannot read {}: {reason}", path.display())]
    PositionUnreadable { path: PathBuf, reason: String },
    #[error("only handovers can be joined")]
    JoinNonHandover { id: RecordId },
    #[error("it is on another line; separate lines are no conflict, and one can be closed")]
    JoinOtherLineage { id: RecordId },
    #[error("one handover joins at most {MAX_PARENT_COUNT} heads; join the rest in the next")]
    TooManyParents { id: RecordId },
    #[error("no handover is open for this checkout")]
    NoOpenHead,
    #[error("{head_count} open handovers match")]
    AmbiguousHead { head_count: usize },
    #[error("only an open head can be closed")]
    NotAnOpenHead { id: RecordId, successor_id: Option<RecordId> },
    #[error("{} is a {kind}, not a handover", id.to_short_hex())]
    NotAHandover { id: RecordId, kind: RecordKind },
    #[error(transparent)]
    RecordRefused(#[from] RecordRefusal),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sync(#[from] SyncError),
}

impl Diagnose for ContinuityError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::ReadBody { .. } => Failure::from_error(self),
            Self::InvalidBodyEncoding { .. } => self.to_body_failure(RECORD_MALFORMED),
            Self::BlankBody => self
                .to_body_failure(RECORD_MALFORMED)
                .with_hint(format!("`{CONTINUITY_COMMAND} template` prints the sections that a successor needs")),
            Self::BodyTooLarge => self
                .to_body_failure(RECORD_TOO_LARGE)
                .with_hint("commit logs and long notes as files, and name them in the handover"),
            Self::NothingCheckedOut => {
                Failure::from_refusal(NOTHING_CHECKED_OUT, self).with_hint("make a first commit, in a clone")
            }
            Self::PositionUnreadable { .. } => Failure::from_refusal(POSITION_UNREADABLE, self).with_hint(format!(
                "no record is lost: delete it, then run `{CONTINUITY_COMMAND} resume ID` to continue a line, or \
                 publish with --new-line"
            )),
            Self::JoinNonHandover { id } | Self::JoinOtherLineage { id } | Self::TooManyParents { id } => {
                self.to_record_failure(CANNOT_JOIN, *id)
            }
            Self::NoOpenHead => Failure::from_refusal(RECORD_NOT_FOUND, self)
                .with_hint(format!("give an id; `{CONTINUITY_COMMAND} log --all` lists every record")),
            Self::AmbiguousHead { .. } => Failure::from_refusal(SEVERAL_RESUMABLE, self)
                .with_hint(format!("give an id; `{CONTINUITY_COMMAND} status` lists them")),
            Self::NotAnOpenHead { id, successor_id: None } => self.to_record_failure(NOT_A_HEAD, *id),
            Self::NotAnOpenHead { id, successor_id: Some(successor_id) } => self
                .to_record_failure(NOT_A_HEAD, *id)
                .with_hint(format!("{} has followed it", successor_id.to_short_hex())),
            Self::NotAHandover { .. } => Failure::from_usage_error(self),
            Self::RecordRefused(refusal) => refusal.to_failure(),
            Self::Git(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
            Self::Store(error) => error.to_failure(),
            Self::Sync(error) => error.to_failure(),
        }
    }
}

impl ContinuityError {
    fn to_body_failure(&self, code: DiagnosticCode) -> Failure {
        Failure::new_refusal(vec![Diagnostic::error(code, format_error_chain(self)).with_field("/payload/body")])
    }

    fn to_record_failure(&self, code: DiagnosticCode, id: RecordId) -> Failure {
        Failure::new_refusal(vec![Diagnostic::error(code, self.to_string()).with_record(id)])
    }
}
