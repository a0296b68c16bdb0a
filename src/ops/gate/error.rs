//! The errors of the gate, and their diagnostics.

use std::io;
use std::time::Duration;

use crate::git::GitError;
use crate::leak::mask_secrets;
use crate::ops::decision::DecisionError;
use crate::ops::scan::ScanError;
use crate::policy::settings::{ConfigKey, SettingError};
use crate::policy::{PolicyError, REMOTE_UNREACHABLE};
use crate::store::StoreError;
use crate::sync::SyncError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, format_error_chain};
use crate::util::text::{TextError, format_duration, quote_shell_word};
use crate::util::thread::TaskError;

const GATE_FAILED: DiagnosticCode = DiagnosticCode::new("gate_failed");
const GATE_TIMED_OUT: DiagnosticCode = DiagnosticCode::new("gate_timed_out");
const RECORDS_ONLY: DiagnosticCode = DiagnosticCode::new("records_only");

const REFSPEC_USAGE: &str = "give REF, SOURCE:REF or :REF, as for git push";

pub type Result<T, E = GateError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error("cannot read the list of refs")]
    ReadHookInput(#[source] TextError),
    #[error("invalid hook input at line {line_number}: expected a ref update as in githooks(5)")]
    InvalidHookInput { line_number: usize },
    #[error("a repository that is served under GIT_NAMESPACE is not supported")]
    UnsupportedNamespace,
    #[error("cannot resolve GIT_OBJECT_DIRECTORY")]
    ResolveQuarantine(#[source] io::Error),
    #[error("this repository stores only records ({} is set), and accepts no branch", ConfigKey::Repository)]
    RecordsOnlyRepository,
    #[error("{}", .0.message)]
    InvalidPolicy(Box<Diagnostic>),
    #[error(transparent)]
    InvalidSetting(SettingError),
    #[error(transparent)]
    InvalidRefPattern(globset::Error),
    #[error(transparent)]
    Task(TaskError),
    #[error("the push could not be validated within {}", format_duration(*timeout))]
    TimedOut { timeout: Duration },
    #[error("this clone has no remote")]
    NoRemote,
    /// `reason` is git's error text, which the message masks.
    #[error("{}", mask_secrets(&format!("cannot reach {remote}: {reason}")))]
    RemoteUnreachable { remote: String, reason: String },
    #[error("--push {}: there is no such ref; {REFSPEC_USAGE}", quote_shell_word(refspec))]
    RefNotFound { refspec: String },
    #[error("--push {}: the ref needs its full name; {REFSPEC_USAGE}", quote_shell_word(refspec))]
    AmbiguousRefspec { refspec: String },
    #[error("revision {} not found; fetch it first", quote_shell_word(revision))]
    RevisionNotFound { revision: String },
    #[error("HEAD and {} have no merge base; fetch the full history", quote_shell_word(base))]
    NoMergeBase { base: String },
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sync(#[from] SyncError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error(transparent)]
    Decision(#[from] DecisionError),
}

impl From<TaskError> for GateError {
    fn from(error: TaskError) -> Self {
        match error {
            TaskError::TimedOut(timeout) => Self::TimedOut { timeout },
            error => Self::Task(error),
        }
    }
}

impl GateError {
    pub(super) fn from_invalid_policy(diagnostic: Diagnostic) -> Self {
        Self::InvalidPolicy(Box::new(diagnostic))
    }

    /// Returns the diagnostics that reject a push because of this error. At least one has error severity. An error
    /// without a code of its own gets the code `gate_failed`.
    pub(super) fn to_rejection(&self) -> Vec<Diagnostic> {
        let diagnostics = self.to_failure().diagnostics;
        if diagnostics.iter().any(|diagnostic| diagnostic.is_error() && diagnostic.code != DiagnosticCode::FAILED) {
            return diagnostics;
        }
        let message = format!("the push could not be validated: {}", format_error_chain(self));
        vec![Diagnostic::error(GATE_FAILED, mask_secrets(&message))]
    }
}

impl Diagnose for GateError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::ReadHookInput(_)
            | Self::InvalidHookInput { .. }
            | Self::UnsupportedNamespace
            | Self::ResolveQuarantine(_)
            | Self::InvalidRefPattern(_)
            | Self::Task(_)
            | Self::NoMergeBase { .. } => Failure::from_error(self),
            Self::RefNotFound { .. } | Self::AmbiguousRefspec { .. } | Self::RevisionNotFound { .. } => {
                Failure::from_usage_error(self)
            }
            Self::RecordsOnlyRepository => Failure::from_refusal(RECORDS_ONLY, self)
                .with_hint(format!("to accept branches, run `git config --unset {}` there", ConfigKey::Repository)),
            Self::TimedOut { .. } => Failure::from_refusal(GATE_TIMED_OUT, self)
                .with_hint(format!("push fewer refs or commits, or raise {} in git config", ConfigKey::GateTimeout)),
            Self::NoRemote | Self::RemoteUnreachable { .. } => Failure::from_refusal(REMOTE_UNREACHABLE, self),
            Self::InvalidSetting(error) => Failure::new_refusal(vec![error.to_diagnostic()]),
            Self::InvalidPolicy(diagnostic) => Failure::new_refusal(vec![Diagnostic::clone(diagnostic)]),
            Self::Git(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
            Self::Store(error) => error.to_failure(),
            Self::Sync(error) => error.to_failure(),
            Self::Scan(error) => error.to_failure(),
            Self::Decision(error) => error.to_failure(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panic_rejects_push() {
        let result = crate::util::thread::run_with_timeout::<()>(Duration::from_secs(60), || panic!("on purpose"));
        let diagnostics = GateError::from(result.unwrap_err()).to_rejection();
        assert_eq!((diagnostics[0].code, diagnostics[0].is_error()), (GATE_FAILED, true));
    }

    #[test]
    fn failure_with_only_warnings_rejects_push() {
        let refusal = crate::store::RecordRefusal::from(Diagnostic::warning(RECORDS_ONLY, "warning"));
        assert!(GateError::from(DecisionError::from(refusal)).to_rejection()[0].is_error());
    }
}
