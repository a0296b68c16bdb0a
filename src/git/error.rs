//! The errors of this module, and their diagnostics.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use super::{ErrorOutput, ObjectId, ObjectKind};
use crate::util::ProcessError;
use crate::util::diagnostic::{Diagnose, DiagnosticCode, Failure};
use crate::util::storage::StorageFailure;
use crate::util::text::{TextError, format_byte_size};

pub const NOT_A_REPOSITORY: DiagnosticCode = DiagnosticCode::new("not_a_repository");

pub(super) type Result<T, E = GitError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// An error of gix that has no more specific variant.
    #[error(transparent)]
    Library(ErrorOutput),
    /// git exited with an error. `name` is the program and its subcommand.
    #[error("`{name}` failed ({status}): {stderr}")]
    CommandFailed { name: String, status: ExitStatus, stderr: String, source: Option<StorageFailure> },
    #[error("`git version` printed no version")]
    UnknownVersion,

    #[error("cannot read the current directory")]
    CurrentDirectory(#[source] io::Error),
    #[error("cannot open a git repository here: {message}")]
    NotARepository { message: String, is_ref_storage_unsupported: bool },

    #[error("cannot read git's configuration")]
    ReadConfig(#[source] ErrorOutput),
    #[error("cannot apply git's configuration")]
    ApplyConfig(#[source] ErrorOutput),
    #[error("cannot unset {key}")]
    UnsetConfig { key: String, source: ErrorOutput },
    #[error("{key} in git config is not true or false")]
    InvalidConfigBoolean { key: String, source: ErrorOutput },
    #[error("{key} in git config is not a usable path")]
    InvalidConfigPath { key: String, source: ErrorOutput },

    #[error("cannot read the objects in {}", directory.display())]
    OpenObjectDirectory { directory: PathBuf, source: ErrorOutput },
    #[error("cannot write to {}", directory.display())]
    WriteObjects { directory: PathBuf, source: ErrorOutput },
    /// `kind` is `None` if the caller accepts any kind.
    #[error("{} {id} is not in this repository", kind.map_or_else(|| "object".to_owned(), |kind| kind.to_string()))]
    ObjectNotFound { id: ObjectId, kind: Option<ObjectKind> },
    #[error("object {id}: expected {expected}, found {actual}")]
    UnexpectedObjectKind { id: ObjectId, expected: ObjectKind, actual: ObjectKind },
    #[error("commit {id} is corrupt")]
    CorruptCommit { id: ObjectId },
    #[error("GIT_NO_LAZY_FETCH forbids fetching the objects that are missing from this partial clone")]
    LazyFetchDisabled,

    // The callers of `Repo::read_tree_file` name the path in the messages of these three.
    #[error("it is not a regular file")]
    NotARegularFile { path: String },
    #[error("its content has not been fetched")]
    FileNotFetched { path: String },
    #[error("{}", TextError::TooLarge { max_bytes: *max_bytes })]
    FileTooLarge { path: String, max_bytes: usize },
    #[error("the list of changed paths is over {}", format_byte_size(*max_bytes))]
    DiffTooLarge { max_bytes: usize },

    #[error("HEAD is missing")]
    HeadNotFound,
    #[error("`{revision}` names no commit or tree")]
    RevisionNotFound { revision: String },
    #[error("cannot read the index {}", path.display())]
    ReadIndex { path: PathBuf, source: ErrorOutput },
    #[error("git cannot tell whether the working tree is clean")]
    ReadStatus(#[source] ErrorOutput),

    #[error("the remote requires credentials: configure a credential helper")]
    AskpassNotConfigured,
    /// Has no source, because that can quote the helper's stderr.
    #[error("the askpass helper {} failed or did not answer within {timeout:?}", helper.display())]
    AskpassFailed { helper: OsString, timeout: Duration },
}

impl From<gix::Error> for GitError {
    fn from(error: gix::Error) -> Self {
        Self::Library(error.into())
    }
}

impl Diagnose for GitError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::NotARepository { is_ref_storage_unsupported: true, .. } => {
                Failure::from_coded_error(NOT_A_REPOSITORY, self).with_hint(
                    "`extensions.refStorage` must be `files` or `reftable`, without a directory; use another clone",
                )
            }
            Self::NotARepository { .. } => Failure::from_coded_error(NOT_A_REPOSITORY, self)
                .with_hint("run this inside a clone, or make one with `git init`"),
            _ => Failure::from_error(self),
        }
    }
}

/// The reason why a remote operation failed.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("timed out")]
    TimedOut,
    /// Contains git's error output, which may include the password of a URL.
    #[error(transparent)]
    Failed(ErrorOutput),
}
