//! The errors of signer list operations, and their diagnostics.

use std::path::PathBuf;

use crate::git::GitError;
use crate::policy::PolicyError;
use crate::policy::trust::{KEYGEN_HINT, SIGNERS_UNREADABLE};
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, DiagnosticCode, Failure};

const ROLE_CONFLICT: DiagnosticCode = DiagnosticCode::new("role_conflict");
const SIGNER_UNKNOWN: DiagnosticCode = DiagnosticCode::new("signer_unknown");

pub type Result<T, E = TrustError> = std::result::Result<T, E>;

/// No variant holds a rejected key or name argument, since it may be a private key that was passed by mistake.
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error("a signer's name must not be blank, start with #, or contain quotes or control characters")]
    InvalidSignerName,
    #[error("expected an ssh-ed25519 or sk-ssh-ed25519@openssh.com public key, or a file that contains one")]
    InvalidPublicKey,
    #[error("{reason}; {KEYGEN_HINT}")]
    UnsupportedKeyType { reason: String },
    #[error("a hardware key can only be an approver's; add --approver")]
    HardwareDeviceKey,
    #[error("one key cannot be both a device and an approver")]
    RoleConflict,
    #[error("no signer in the lists that can be edited here has that name or key")]
    SignerNotFound,
    #[error("cannot locate the personal signer list; set HOME")]
    NoHomeDirectory,
    #[error("editing the project's signer list requires a working tree")]
    NoWorkingTree,
    #[error("cannot read {}: {reason}", path.display())]
    ReadSignerList { path: PathBuf, reason: String },
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
}

impl Diagnose for TrustError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::InvalidSignerName
            | Self::InvalidPublicKey
            | Self::UnsupportedKeyType { .. }
            | Self::HardwareDeviceKey => Failure::from_usage_error(self),
            Self::RoleConflict => Failure::from_refusal(ROLE_CONFLICT, self)
                .with_hint("an approver needs a key of their own, out of the agents' reach: `ssh-keygen -t ed25519`"),
            Self::SignerNotFound => {
                Failure::from_refusal(SIGNER_UNKNOWN, self).with_hint("see `git majordomus trust list`")
            }
            Self::NoHomeDirectory | Self::NoWorkingTree => Failure::from_error(self),
            Self::ReadSignerList { .. } => Failure::from_refusal(SIGNERS_UNREADABLE, self),
            Self::Git(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
        }
    }
}
