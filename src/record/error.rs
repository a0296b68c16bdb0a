//! The errors of parsing and signing a record. No message quotes the record, because any part of it can be a secret.

use std::path::PathBuf;
use std::string::FromUtf8Error;

use crate::util::ProcessError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure};

pub const RECORD_MALFORMED: DiagnosticCode = DiagnosticCode::new("record_malformed");
pub const SCHEMA_TOO_NEW: DiagnosticCode = DiagnosticCode::new("schema_too_new");
const APPROVER_KEY_UNUSABLE: DiagnosticCode = DiagnosticCode::new("approver_key_unusable");

pub(super) type Result<T, E = RecordError> = std::result::Result<T, E>;

/// A violation of the record format. A `requirement` is a verb phrase that follows "must".
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("it is not JSON in UTF-8")]
    InvalidJson,
    #[error("its JSON repeats a key or nests deeper than {max_depth} levels")]
    DuplicateKeyOrExcessiveDepth { max_depth: u8 },
    #[error("a record must {requirement}")]
    InvalidRoot { requirement: String },
    #[error("{pointer} must {requirement}")]
    InvalidField { pointer: String, requirement: String },
    #[error("it was written in a format that this release does not know")]
    SchemaTooNew { pointer: &'static str },
}

impl From<RecordError> for Diagnostic {
    fn from(error: RecordError) -> Self {
        let message = error.to_string();
        match error {
            RecordError::InvalidJson
            | RecordError::DuplicateKeyOrExcessiveDepth { .. }
            | RecordError::InvalidRoot { .. } => Self::error(RECORD_MALFORMED, message),
            RecordError::InvalidField { pointer, .. } => Self::error(RECORD_MALFORMED, message).with_field(pointer),
            RecordError::SchemaTooNew { pointer } => {
                Self::error(SCHEMA_TOO_NEW, message).with_field(pointer).with_hint("upgrade git-majordomus")
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SigningError {
    #[error("cannot sign with {}: {reason}", path.display())]
    UnusableApproverKey { path: PathBuf, reason: String },
    #[error(transparent)]
    Process(#[from] ProcessError),
    #[error(transparent)]
    Ssh(#[from] ssh_key::Error),
    #[error("the signature from `ssh-keygen` is not UTF-8")]
    InvalidOutput(#[from] FromUtf8Error),
}

impl Diagnose for SigningError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::UnusableApproverKey { .. } => Failure::from_refusal(APPROVER_KEY_UNUSABLE, self),
            Self::Process(error) => error.to_failure(),
            Self::Ssh(_) | Self::InvalidOutput(_) => Failure::from_error(self),
        }
    }
}
