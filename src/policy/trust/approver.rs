//! An approver's SSH key. Signing uses `ssh-keygen`, which supports passphrases, ssh-agent and hardware keys.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ssh_key::PrivateKey;

use super::device::MAX_KEY_FILE_BYTES;
use super::key_type::{KEYGEN_HINT, describe_unsupported_key};
use crate::git::Repo;
use crate::policy::error::{PolicyError, Result};
use crate::policy::settings;
use crate::record::{PublicKey, Signer, SignerRole, SigningError};
use crate::util::process::Process;
use crate::util::text::InputSource;

/// The timeout of `ssh-keygen`, long enough to connect a hardware token or enter a passphrase.
const SIGNING_TIMEOUT: Duration = Duration::from_secs(120);
const ASKPASS_REQUIRE_VARIABLE: &str = "SSH_ASKPASS_REQUIRE";

pub struct ApproverKey {
    path: PathBuf,
    public_key: PublicKey,
}

impl ApproverKey {
    /// Opens the key in `file`, or the one configured in `majordomus.approverKey` if `file` is `None`.
    pub fn open_or_configured(repo: &Repo, file: Option<&Path>) -> Result<Self> {
        match file {
            Some(path) => Self::open(path),
            None => Self::open(&settings::get_approver_key_path(repo)?.ok_or(PolicyError::NoApproverKey)?),
        }
    }

    /// Opens a private key file, or a public key file whose private key is in ssh-agent.
    pub fn open(path: &Path) -> Result<Self> {
        let text = InputSource::File(path.to_owned())
            .read_text(MAX_KEY_FILE_BYTES)
            .map_err(|error| create_unusable_key_error(path, &error.to_string()))?;
        let Some(public_key) = extract_public_key(&text) else {
            let reason = describe_unsupported_key(&text).unwrap_or_else(|| "it is not an OpenSSH key".to_owned());
            return Err(create_unusable_key_error(path, &format!("{reason}; {KEYGEN_HINT}")).into());
        };
        let path =
            std::path::absolute(path).map_err(|source| PolicyError::ResolvePath { path: path.to_owned(), source })?;
        Ok(Self { path, public_key })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Signer for ApproverKey {
    fn public_key(&self) -> &PublicKey {
        &self.public_key
    }

    fn sign_message(&self, message: &[u8]) -> Result<String, SigningError> {
        let process = Process::new("ssh-keygen").with_args([
            "-Y",
            "sign",
            "-n",
            SignerRole::Approver.get_signature_namespace(),
            "-f",
        ]);
        // With the message on stdin, `ssh-keygen` would use a graphical askpass program that may not be installed.
        let is_interactive = io::stderr().is_terminal() && env::var_os(ASKPASS_REQUIRE_VARIABLE).is_none();
        let process = if is_interactive { process.with_env(ASKPASS_REQUIRE_VARIABLE, "never") } else { process };
        let output = process
            .with_args([&self.path])
            .with_stdin(message)
            .with_terminal()
            .with_timeout(SIGNING_TIMEOUT)
            .capture_output()?;
        if !output.status.success() {
            return Err(create_unusable_key_error(&self.path, output.stderr.trim()));
        }
        Ok(String::from_utf8(output.stdout)?.replace("\r\n", "\n"))
    }
}

/// Extracts the public key from a public or private key file. A passphrase does not encrypt the public key.
pub(crate) fn extract_public_key(text: &str) -> Option<PublicKey> {
    PublicKey::parse(text)
        .or_else(|| PublicKey::from_key_data(PrivateKey::from_openssh(text.trim()).ok()?.public_key().key_data()))
}

fn create_unusable_key_error(path: &Path, reason: &str) -> SigningError {
    SigningError::UnusableApproverKey { path: path.to_owned(), reason: reason.to_owned() }
}
