//! The errors of this module, and their diagnostics.

use std::io;

use crate::ops::check::CheckError;
use crate::util::diagnostic::{Diagnose, Failure};

pub type Result<T, E = RunError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot install the signal handlers")]
    InstallSignalHandlers(#[source] io::Error),
    #[error("cannot create a pipe for the program's output")]
    CreatePipe(#[source] io::Error),
    #[error("cannot wait for the program")]
    Wait(#[source] io::Error),
    #[error(transparent)]
    Check(#[from] CheckError),
}

impl Diagnose for RunError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::InstallSignalHandlers(_) | Self::CreatePipe(_) | Self::Wait(_) => Failure::from_error(self),
            Self::Check(error) => error.to_failure(),
        }
    }
}
