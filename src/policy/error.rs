//! The errors of this module, and their diagnostics.

use std::io;
use std::path::PathBuf;

use super::settings::{ConfigKey, EnvVariable, SettingError};
use super::{CONFIG_PATH, ConfigError, ReadError, UnknownTrunk};
use crate::git::GitError;
use crate::ntfy::{NOTIFY_MISCONFIGURED, NtfyUrlError};
use crate::record::SigningError;
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, Outcome};
use crate::util::text::quote_shell_word;

const IDENTITY_UNKNOWN: DiagnosticCode = DiagnosticCode::new("identity_unknown");
const DEVICE_KEY_UNUSABLE: DiagnosticCode = DiagnosticCode::new("device_key_unusable");

pub(super) type Result<T, E = PolicyError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error(transparent)]
    UnknownTrunk(#[from] UnknownTrunk),
    #[error(transparent)]
    InvalidTrunkConfig(ConfigError),
    #[error(transparent)]
    InvalidApprovalRules(ConfigError),
    #[error("this clone is shallow and the trunk declares no identity, so records cannot be validated")]
    UnknownIdentity,
    #[error("cannot remove {}", path.display())]
    RemoveConsent { path: PathBuf, source: io::Error },
    #[error(transparent)]
    DeviceKey(#[from] DeviceKeyError),
    #[error("there is no home directory for the device key; set {}", EnvVariable::DeviceKey)]
    NoDeviceKeyPath,
    #[error("cannot write the device key {}", path.display())]
    WriteDeviceKey { path: PathBuf, source: io::Error },
    #[error("device key {} not found; check for a dangling symlink", path.display())]
    DeviceKeyNotFound { path: PathBuf },
    #[error("name your SSH key with --key FILE, or once with `git config {} FILE`", ConfigKey::ApproverKey)]
    NoApproverKey,
    #[error("cannot resolve the path {}", path.display())]
    ResolvePath { path: PathBuf, source: io::Error },
    #[error("{key} cannot be used: {0}", key = ConfigKey::NotifyUrl)]
    InvalidNotifyUrl(NtfyUrlError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Signing(#[from] SigningError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Git(#[from] GitError),
}

impl Diagnose for PolicyError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::UnknownTrunk(error) => Failure::new_refusal(vec![error.to_diagnostic()]),
            Self::InvalidTrunkConfig(error) => Failure::new_refusal(vec![error.to_diagnostic()])
                .with_hint("correct it on the trunk, then run `git majordomus continuity sync`"),
            Self::InvalidApprovalRules(error) => Failure::new_refusal(vec![error.to_diagnostic()])
                .with_hint("a person corrects it on the trunk, and fetches"),
            Self::UnknownIdentity => Failure::from_refusal(IDENTITY_UNKNOWN, self).with_hint(format!(
                "run `git fetch --unshallow`; or, in a full clone, run `git majordomus init` and put {CONFIG_PATH} on \
                 the trunk"
            )),
            Self::DeviceKey(error) => Failure { outcome: Outcome::Failed, diagnostics: vec![error.to_diagnostic()] },
            Self::InvalidNotifyUrl(_) => Failure::from_coded_error(NOTIFY_MISCONFIGURED, self)
                .with_hint(format!("git config {} https://SERVER/TOPIC", ConfigKey::NotifyUrl)),
            Self::NoApproverKey => Failure::from_usage_error(self),
            Self::RemoveConsent { .. }
            | Self::NoDeviceKeyPath
            | Self::WriteDeviceKey { .. }
            | Self::DeviceKeyNotFound { .. }
            | Self::ResolvePath { .. }
            | Self::Setting(_)
            | Self::Read(_) => Failure::from_error(self),
            Self::Signing(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Git(error) => error.to_failure(),
        }
    }
}

/// A failure to load a device key that is configured or exists.
#[derive(Debug, thiserror::Error)]
pub enum DeviceKeyError {
    #[error("{} contains a key; expected a file path", EnvVariable::DeviceKey)]
    KeyInVariable,
    #[error("cannot use the device key {}: {reason}", path.display())]
    Unusable { path: PathBuf, reason: String },
}

impl DeviceKeyError {
    pub fn to_diagnostic(&self) -> Diagnostic {
        let hint = match self {
            Self::KeyInVariable => "write the key to a file, and name that file".to_owned(),
            Self::Unusable { path, .. } => format!(
                "restore that file, or move it away with `mv {0} {0}.old`; `git majordomus device` then creates a new \
                 key and prints how to trust it",
                quote_shell_word(&path.to_string_lossy())
            ),
        };
        Diagnostic::error(DEVICE_KEY_UNUSABLE, self.to_string()).with_hint(hint)
    }
}
