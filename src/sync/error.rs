//! The errors of a sync, and their diagnostics.

use crate::git::{GitError, RemoteError};
use crate::leak::mask_secrets;
use crate::policy::settings::ConfigKey;
use crate::policy::{PolicyError, RECORDS_REMOTE_MISSING, REMOTE_UNREACHABLE, RecordsRemoteError};
use crate::store::StoreError;
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, Diagnostic, Failure};
use crate::util::storage::get_storage_error_hint;

pub type Result<T, E = SyncError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum SyncError {
    /// `error` is not exposed as the source, because git's output can contain the password of a URL.
    #[error("{}", mask_secrets(&format!("cannot reach {remote}: {error}")))]
    RemoteUnreachable { remote: String, error: RemoteError },
    #[error("this clone has no remote for records")]
    NoRemote,
    /// The records remote is missing from this clone, or has a different URL here.
    #[error(transparent)]
    InvalidRemote(#[from] RecordsRemoteError),
    #[error("the trunk no longer names {remote} as the remote for records")]
    RemoteNoLongerConfigured { remote: String },
    /// The sync failed with `cause` after it had produced the diagnostics in `log`.
    #[error("{cause}")]
    Aborted { log: Vec<Diagnostic>, cause: Box<SyncError> },
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl SyncError {
    pub(super) fn from_remote_error(remote: &str, error: RemoteError) -> Self {
        Self::RemoteUnreachable { remote: remote.to_owned(), error }
    }

    /// Returns the error that ended the sync, without the [`SyncError::Aborted`] wrapper.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Aborted { cause, .. } => cause,
            _ => self,
        }
    }

    /// Returns whether the remote is unreachable or misconfigured, in which case the local records remain usable.
    pub fn is_remote_unavailable(&self) -> bool {
        matches!(
            self.cause(),
            Self::RemoteUnreachable { .. }
                | Self::NoRemote
                | Self::InvalidRemote(_)
                | Self::RemoteNoLongerConfigured { .. }
        )
    }
}

/// Adds the remote's name to the error of a transport operation.
pub(super) trait RemoteResultExt<T> {
    fn with_remote(self, remote: &str) -> Result<T>;
}

impl<T> RemoteResultExt<T> for Result<T, RemoteError> {
    fn with_remote(self, remote: &str) -> Result<T> {
        self.map_err(|error| SyncError::from_remote_error(remote, error))
    }
}

impl Diagnose for SyncError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::RemoteUnreachable { error, .. } => {
                Failure::from_refusal(REMOTE_UNREACHABLE, self).with_hint(get_unreachable_hint(error))
            }
            Self::NoRemote => Failure::from_refusal(REMOTE_UNREACHABLE, self)
                .with_hint(format!("add one named origin, or name one with `git config {} NAME`", ConfigKey::Remote)),
            Self::InvalidRemote(error) => Failure::new_refusal(vec![error.to_diagnostic()]),
            Self::RemoteNoLongerConfigured { .. } => Failure::from_refusal(RECORDS_REMOTE_MISSING, self)
                .with_hint("sync again to keep using it, or choose another with `git majordomus init --remote NAME`"),
            Self::Aborted { log, cause } => {
                let mut failure = cause.to_failure();
                failure.diagnostics.splice(..0, log.iter().cloned());
                failure
            }
            Self::Git(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
            Self::Store(error) => error.to_failure(),
        }
    }
}

fn get_unreachable_hint(error: &RemoteError) -> &'static str {
    match error {
        RemoteError::TimedOut => "nothing is lost; sync again later, or increase --timeout",
        RemoteError::Failed(output) => get_storage_error_hint(output)
            .unwrap_or("nothing is lost; sync again once `git fetch` works without a prompt"),
    }
}
