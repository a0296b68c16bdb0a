//! The errors of this module, and their diagnostics.

use std::io;
use std::path::PathBuf;

use crate::git::{GitError, GitVersion};
use crate::ops::agents::AgentError;
use crate::ops::gate::GateError;
use crate::ops::scan::ScanError;
use crate::ops::trust::TrustError;
use crate::policy::{CONFIG_PATH, ConfigError, PolicyError, ReadError};
use crate::store::StoreError;
use crate::sync::SyncError;
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure};

const GIT_TOO_OLD: DiagnosticCode = DiagnosticCode::new("git_too_old");
const WRONG_KIND_OF_REPOSITORY: DiagnosticCode = DiagnosticCode::new("wrong_kind_of_repository");
const PROJECT_FILE_IS_LINK: DiagnosticCode = DiagnosticCode::new("project_file_is_link");
pub(super) const REMOTE_UNKNOWN: DiagnosticCode = DiagnosticCode::new("remote_unknown");

pub type Result<T, E = SetupError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("git {installed_version} is too old; git majordomus needs {} or newer", GitVersion::MIN_SUPPORTED)]
    GitTooOld { installed_version: GitVersion },
    #[error("this repository is bare")]
    BareRepository,
    #[error("this repository is not bare")]
    NonBareRepository,
    /// The name is omitted because it may be a URL with a password.
    #[error("the remote named for records is not one that `git remote` lists")]
    UnknownRemote,
    #[error("{path} is a symbolic link, and policy is never read through one")]
    ProjectFileIsSymlink { path: &'static str },
    #[error(transparent)]
    ProjectFileUnreadable(#[from] ReadError),
    #[error(transparent)]
    InvalidConfig(#[from] ConfigError),
    #[error("cannot parse {CONFIG_PATH}")]
    ConfigSyntax(#[from] toml_edit::TomlError),
    #[error("`sync` is not a table")]
    SyncNotTable,
    /// The store context failed to load. `warnings` may give the cause, such as a failed fetch of the trunk.
    #[error("cannot load the trunk's policy")]
    ContextUnavailable { source: Box<PolicyError>, warnings: Vec<Diagnostic> },
    #[error("cannot determine the path of the current executable")]
    ExecutablePathUnknown(#[source] io::Error),
    #[error("cannot remove {}", path.display())]
    RemoveHook { path: PathBuf, source: io::Error },
    #[error("cannot read the permissions of {}", path.display())]
    ReadPermissions { path: PathBuf, source: io::Error },
    #[error("cannot make {} executable", path.display())]
    SetPermissions { path: PathBuf, source: io::Error },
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
    #[error(transparent)]
    Trust(#[from] TrustError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Agent(Box<AgentError>),
}

impl From<AgentError> for SetupError {
    fn from(error: AgentError) -> Self {
        Self::Agent(Box::new(error))
    }
}

impl Diagnose for SetupError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::GitTooOld { .. } => {
                Failure::from_refusal(GIT_TOO_OLD, self).with_hint("upgrade git, or put a newer one first on PATH")
            }
            Self::BareRepository => Failure::from_refusal(WRONG_KIND_OF_REPOSITORY, self)
                .with_hint("to check the pushes that it receives, run `git majordomus init --server`"),
            Self::NonBareRepository => Failure::from_refusal(WRONG_KIND_OF_REPOSITORY, self)
                .with_hint("run this in the bare repository that receives pushes; a clone needs `git majordomus init`"),
            Self::UnknownRemote => Failure::from_refusal(REMOTE_UNKNOWN, self)
                .with_hint("add it with `git remote add NAME URL`, then run `git majordomus init --remote NAME`"),
            Self::ProjectFileIsSymlink { .. } => Failure::from_refusal(PROJECT_FILE_IS_LINK, self)
                .with_hint("replace the link with a copy of its target"),
            Self::InvalidConfig(error) => Failure::new_refusal(vec![error.to_diagnostic()]),
            Self::ContextUnavailable { source, warnings } => {
                let mut failure = source.to_failure();
                failure.diagnostics.extend_from_slice(warnings);
                failure
            }
            Self::ProjectFileUnreadable(_)
            | Self::ConfigSyntax(_)
            | Self::SyncNotTable
            | Self::ExecutablePathUnknown(_)
            | Self::RemoveHook { .. }
            | Self::ReadPermissions { .. }
            | Self::SetPermissions { .. } => Failure::from_error(self),
            Self::Git(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
            Self::Store(error) => error.to_failure(),
            Self::Sync(error) => error.to_failure(),
            Self::Trust(error) => error.to_failure(),
            Self::Scan(error) => error.to_failure(),
            Self::Gate(error) => error.to_failure(),
            Self::Agent(error) => error.to_failure(),
        }
    }
}
