//! Classifies the storage failures for which a diagnostic has a hint.

use std::{error, io, iter};

use super::text::TextError;

/// The kind of a storage failure.
///
/// An error without an [`io::Error`] in its source chain, such as the stderr of a child process, declares its kind by
/// returning this as its source. It is omitted from messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StorageFailure {
    #[error("disk full")]
    DiskFull,
    /// The file system is read-only, or the account has no access.
    #[error("read-only")]
    ReadOnly,
    /// A lock file of git exists.
    #[error("lock held")]
    LockHeld,
}

impl StorageFailure {
    /// Returns the first storage failure in the source chain of `error`, including `error` itself.
    pub fn find_in_chain(error: &(dyn error::Error + 'static)) -> Option<Self> {
        iter::successors(Some(error), |error| error.source()).find_map(|error| match error.downcast_ref() {
            Some(TextError::Io(io_error)) => Self::from_io_error(io_error),
            _ => error.downcast_ref().copied().or_else(|| Self::from_io_error(error.downcast_ref()?)),
        })
    }

    pub fn from_io_error(error: &io::Error) -> Option<Self> {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Some(Self::DiskFull),
            io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied => Some(Self::ReadOnly),
            _ => None,
        }
    }

    fn get_hint(self) -> &'static str {
        match self {
            Self::DiskFull => "nothing is lost; free some disk space and run the command again",
            Self::ReadOnly => "nothing is lost; give this account access to that path and run the command again",
            Self::LockHeld => {
                "nothing is lost; wait for the other git process or, if none is running, delete that file, then retry"
            }
        }
    }
}

/// Returns a hint if `error` was caused by a [`StorageFailure`].
pub fn get_storage_error_hint(error: &(dyn error::Error + 'static)) -> Option<&'static str> {
    StorageFailure::find_in_chain(error).map(StorageFailure::get_hint)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::FileError;

    #[test]
    fn failure_is_classified_by_error_kind_and_not_by_text() {
        for (source, expected) in [
            (io::ErrorKind::StorageFull.into(), Some(StorageFailure::DiskFull)),
            (io::ErrorKind::QuotaExceeded.into(), Some(StorageFailure::DiskFull)),
            (io::ErrorKind::ReadOnlyFilesystem.into(), Some(StorageFailure::ReadOnly)),
            (io::Error::other("No space left on device"), None),
        ] {
            assert_eq!(StorageFailure::find_in_chain(&FileError::Write { path: "file".into(), source }), expected);
        }
        let read_error = TextError::Io(io::ErrorKind::PermissionDenied.into());
        assert_eq!(StorageFailure::find_in_chain(&read_error), Some(StorageFailure::ReadOnly));
    }
}
