//! The errors of file, lock and process operations.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use super::diagnostic::{Diagnose, Failure};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot lock {}", path.display())]
    Lock { path: PathBuf, source: io::Error },
    #[error("timed out after {} s waiting for lock {}", timeout.as_secs(), path.display())]
    LockTimeout { path: PathBuf, timeout: Duration },
}

impl Diagnose for FileError {
    fn to_failure(&self) -> Failure {
        Failure::from_error(self)
    }
}

/// A failure to run a child process. `name` is the program and its subcommand, never another argument.
#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error("cannot start `{name}`")]
    Spawn { name: String, source: io::Error },
    #[error("cannot wait for `{name}`")]
    Wait { name: String, source: io::Error },
    #[error("`{name}` did not finish: timed out after {timeout:.1?}")]
    TimedOut { name: String, timeout: Duration },
    #[error("`{name}` failed ({status}): {stderr}")]
    Failed { name: String, status: ExitStatus, stderr: String },
}

impl Diagnose for ProcessError {
    fn to_failure(&self) -> Failure {
        Failure::from_error(self)
    }
}
