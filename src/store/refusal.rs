//! The reasons for which admission refuses a record.

use crate::record::{RecordError, RecordId};
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure};
use codes::*;

pub mod codes {
    pub use crate::leak::{NONPORTABLE_FIELD, SECRET};
    pub use crate::record::{RECORD_MALFORMED, SCHEMA_TOO_NEW};
    use crate::util::diagnostic::DiagnosticCode;

    pub const OBJECT_MISSING: DiagnosticCode = DiagnosticCode::new("object_missing");
    pub const RECORD_TOO_LARGE: DiagnosticCode = DiagnosticCode::new("record_too_large");
    pub const ID_MISMATCH: DiagnosticCode = DiagnosticCode::new("id_mismatch");
    pub const BAD_SIGNATURE: DiagnosticCode = DiagnosticCode::new("bad_signature");
    pub const FOREIGN_REPOSITORY: DiagnosticCode = DiagnosticCode::new("foreign_repository");
    pub const COMMIT_MISMATCH: DiagnosticCode = DiagnosticCode::new("commit_mismatch");
    pub const PARENT_REFUSED: DiagnosticCode = DiagnosticCode::new("parent_refused");
}

/// The reason why a commit or ref is not a valid record. The first diagnostic comes from the check that failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .diagnostics[0].message)]
pub struct RecordRefusal {
    /// The record id in the commit's file names. `None` if it is unknown.
    pub claimed_id: Option<RecordId>,
    pub diagnostics: Vec<Diagnostic>,
}

impl RecordRefusal {
    pub fn code(&self) -> DiagnosticCode {
        self.diagnostics[0].code
    }

    pub(super) fn with_claimed_id(self, id: RecordId) -> Self {
        let diagnostics = self.diagnostics.into_iter().map(|diagnostic| diagnostic.with_record(id)).collect();
        Self { claimed_id: Some(id), diagnostics }
    }

    /// Returns the refusal for a ref whose name does not match its record. `content_refusal` takes precedence if the
    /// content is missing or cannot be parsed.
    pub(super) fn for_misnamed_ref(content_refusal: Option<&Self>) -> Self {
        match content_refusal {
            Some(refusal)
                if matches!(refusal.code(), OBJECT_MISSING | RECORD_TOO_LARGE | RECORD_MALFORMED | SCHEMA_TOO_NEW) =>
            {
                refusal.clone()
            }
            _ => build_refusal(
                ID_MISMATCH,
                "record id mismatch: the ref name is not the id of the record that it points at",
            ),
        }
    }
}

impl Diagnose for RecordRefusal {
    fn to_failure(&self) -> Failure {
        Failure::new_refusal(self.diagnostics.clone())
    }
}

impl From<RecordError> for RecordRefusal {
    fn from(error: RecordError) -> Self {
        Diagnostic::from(error).into()
    }
}

impl From<Diagnostic> for RecordRefusal {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { claimed_id: None, diagnostics: vec![diagnostic] }
    }
}

pub(super) fn build_refusal(code: DiagnosticCode, message: &str) -> RecordRefusal {
    Diagnostic::error(code, message).into()
}
