//! Classifies the error messages of git and gix, so that no caller has to parse them.

use std::{error, io};

use crate::util::diagnostic::format_error_chain;
use crate::util::storage::StorageFailure;

/// The stderr of git or an error of gix, and the storage failure that it reports, if any.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct ErrorOutput {
    pub(super) text: String,
    #[source]
    pub(super) storage_failure: Option<StorageFailure>,
}

impl ErrorOutput {
    pub(super) fn from_stderr(stderr: &str) -> Self {
        Self { text: stderr.trim().to_owned(), storage_failure: parse_storage_failure(stderr) }
    }

    pub(super) fn from_error(error: &(dyn error::Error + 'static)) -> Self {
        Self { text: format_error_chain(error), storage_failure: StorageFailure::find_in_chain(error) }
    }
}

impl From<gix::Error> for ErrorOutput {
    fn from(error: gix::Error) -> Self {
        // gix wraps the errors in its source chain, so only its own method can downcast them.
        let storage_failure = error.downcast_any_ref::<io::Error>().and_then(StorageFailure::from_io_error);
        Self { text: format_error_chain(&error), storage_failure }
    }
}

impl From<io::Error> for ErrorOutput {
    fn from(error: io::Error) -> Self {
        Self::from_error(&error)
    }
}

fn parse_storage_failure(stderr: &str) -> Option<StorageFailure> {
    // "Permission denied" is absent, because ssh prints it for a rejected key.
    const PATTERNS: [(&str, StorageFailure); 6] = [
        ("No space left on device", StorageFailure::DiskFull),
        ("quota exceeded", StorageFailure::DiskFull),
        // For a failed ref write, git reports no cause.
        ("': couldn't write '", StorageFailure::DiskFull),
        ("Read-only file system", StorageFailure::ReadOnly),
        (".lock': File exists", StorageFailure::LockHeld),
        ("packed-refs.new: File exists", StorageFailure::LockHeld),
    ];
    PATTERNS.into_iter().find(|(pattern, _)| stderr.contains(pattern)).map(|(_, failure)| failure)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::RemoteError;

    #[test]
    fn stderr_is_classified_and_its_text_is_unchanged() {
        for (stderr, expected) in [
            ("fatal: write error: No space left on device", Some(StorageFailure::DiskFull)),
            ("error: could not lock config file config: Read-only file system", Some(StorageFailure::ReadOnly)),
            ("fatal: Unable to create 'refs/heads/main.lock': File exists.", Some(StorageFailure::LockHeld)),
            ("git@example.com: Permission denied (publickey).", None),
        ] {
            let error = RemoteError::Failed(ErrorOutput::from_stderr(stderr));
            assert_eq!(StorageFailure::find_in_chain(&error), expected, "{stderr}");
            assert_eq!(format_error_chain(&error), stderr);
        }
    }

    #[test]
    fn io_error_inside_gix_error_is_classified() {
        let output = ErrorOutput::from(gix::Error::from_error(io::Error::from(io::ErrorKind::StorageFull)));
        assert_eq!(output.storage_failure, Some(StorageFailure::DiskFull));
    }
}
