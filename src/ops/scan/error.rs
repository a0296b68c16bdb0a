//! The errors of this module, and their diagnostics.

use std::io;
use std::path::PathBuf;

use super::policy::ScanPolicyError;
use crate::git::{BString, GitError};
use crate::policy::PolicyError;
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, Outcome, format_error_chain};

const PATH_NOT_FOUND: DiagnosticCode = DiagnosticCode::new("path_not_found");

pub type Result<T, E = ScanError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error("only the working tree can be changed; omit --staged and --rev to fix files or write the baseline")]
    ReadOnlyTarget,
    #[error("this repository has no working tree; scan a commit with --rev")]
    NoWorkingTree,
    #[error("{} is outside the repository", path.display())]
    PathOutsideRepository { path: PathBuf },
    #[error("cannot scan {}", path.display())]
    PathNotFound { path: PathBuf, source: io::Error },
    #[error("cannot scan {path}: it is not in {revision}")]
    PathNotInRevision { path: BString, revision: String },
    #[error("cannot read {}", path.display())]
    DirectoryUnreadable { path: PathBuf, source: io::Error },
    #[error("cannot write {path}: a symlink in its path points outside the project")]
    BaselineOutsideProject { path: String },
    #[error(transparent)]
    InvalidPolicy(#[from] ScanPolicyError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
}

impl Diagnose for ScanError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::ReadOnlyTarget | Self::NoWorkingTree | Self::PathOutsideRepository { .. } => {
                Failure::from_usage_error(self)
            }
            Self::PathNotFound { .. } | Self::PathNotInRevision { .. } => Failure {
                outcome: Outcome::Failed,
                diagnostics: vec![Diagnostic::error(PATH_NOT_FOUND, format_error_chain(self))],
            },
            Self::DirectoryUnreadable { .. } | Self::BaselineOutsideProject { .. } => Failure::from_error(self),
            Self::InvalidPolicy(error) => {
                Failure { outcome: Outcome::Failed, diagnostics: vec![error.to_diagnostic()] }
            }
            Self::Git(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
        }
    }
}
