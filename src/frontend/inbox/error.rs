//! The errors of the inbox, and their diagnostics.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::ops::decision::NOT_AN_APPROVER;
use crate::record::PublicKey;
use crate::util::diagnostic::{Diagnose, DiagnosticCode, Failure};
use crate::util::text::{TextError, quote_shell_word};

const INBOX_RUNNING: DiagnosticCode = DiagnosticCode::new("inbox_running");
const KEY_LOCKED: DiagnosticCode = DiagnosticCode::new("approver_key_locked");
const PAIRING_UNREADABLE: DiagnosticCode = DiagnosticCode::new("pairing_unreadable");
const REPOSITORY_MISSING: DiagnosticCode = DiagnosticCode::new("repository_missing");

#[derive(Debug, thiserror::Error)]
pub enum InboxError {
    #[error(
        "--listen {address}: the inbox listens on loopback only; from elsewhere, forward its port with `ssh -L`, or \
         use --ntfy"
    )]
    NotLoopback { address: SocketAddr },
    #[error("{} is not a directory", path.display())]
    NotADirectory { path: PathBuf },
    #[error("cannot resolve {}", path.display())]
    ResolvePath { path: PathBuf, source: io::Error },
    #[error("cannot listen on {address}")]
    Listen { address: SocketAddr, source: io::Error },
    #[error("repository not found at {}; move it back, or restart the inbox", path.display())]
    RepositoryMissing { path: PathBuf },
    #[error("{} is not an approver in {repository_name}", key.compute_fingerprint())]
    NotAnApprover { key: Box<PublicKey>, repository_name: String },
    #[error("cannot unlock {}: no terminal for the passphrase prompt", path.display())]
    NoTerminalForPassphrase { path: PathBuf },
    #[error("cannot unlock {}: incorrect passphrase after {attempt_count} attempts", path.display())]
    IncorrectPassphrase { path: PathBuf, attempt_count: usize },
    #[error("cannot read the passphrase")]
    ReadPassphrase(#[source] io::Error),
    #[error("another inbox already serves this key's phone")]
    PairingLocked,
    #[error("cannot read {}", path.display())]
    ReadPairing { path: PathBuf, source: TextError },
    #[error("cannot parse {}", path.display())]
    ParsePairing { path: PathBuf, source: serde_json::Error },
}

impl Diagnose for InboxError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::NotLoopback { .. } | Self::NotADirectory { .. } => Failure::from_usage_error(self),
            Self::ResolvePath { .. } | Self::Listen { .. } | Self::ReadPassphrase(_) => Failure::from_error(self),
            Self::RepositoryMissing { .. } => Failure::from_coded_error(REPOSITORY_MISSING, self),
            Self::NotAnApprover { key, .. } => Failure::from_refusal(NOT_AN_APPROVER, self).with_hint(format!(
                "list it, and push that to the trunk:\ngit majordomus trust add NAME '{key}' --approver"
            )),
            Self::NoTerminalForPassphrase { path } | Self::IncorrectPassphrase { path, .. } => {
                Failure::from_refusal(KEY_LOCKED, self).with_hint(format!(
                    "start the inbox in a terminal and type it there, or first run `ssh-add {}`",
                    quote_shell_word(&path.to_string_lossy())
                ))
            }
            Self::PairingLocked => Failure::from_refusal(INBOX_RUNNING, self)
                .with_hint("one inbox can serve several repositories: git majordomus inbox DIR DIR…"),
            Self::ReadPairing { .. } | Self::ParsePairing { .. } => Failure::from_coded_error(PAIRING_UNREADABLE, self)
                .with_hint("start once with --new-topic, and subscribe the phone again"),
        }
    }
}
