//! Unlocks the approver key at startup, so that answers can be signed without terminal input.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, io};

use anyhow::Context;
use ssh_key::{HashAlg, LineEnding, PrivateKey};
use zeroize::Zeroizing;

use super::error::InboxError;
use crate::frontend::result::Result;
use crate::policy::trust::{ApproverKey, MAX_KEY_FILE_BYTES};
use crate::record::{PublicKey, Signer, SignerRole, SigningError};
use crate::util::log::log_dropped_error;
use crate::util::process::Process;
use crate::util::text::InputSource;

const MAX_PASSPHRASE_ATTEMPT_COUNT: usize = 3;

/// A function that prints a prompt and reads one line with echo disabled.
pub type PassphrasePrompt = fn(&str) -> io::Result<String>;

pub struct UnlockedApproverKey {
    key_file: ApproverKey,
    /// The decrypted key, or `None` if `ssh-keygen` signs. It is held in memory instead of in a dedicated ssh-agent,
    /// whose socket any process of this user could use.
    decrypted_key: Option<PrivateKey>,
    /// Serializes `ssh-keygen` calls, because each may need the terminal or the hardware token.
    signing_lock: Mutex<()>,
}

impl UnlockedApproverKey {
    /// Prompts for the passphrase of `key_file` now, if the key is encrypted and `ssh-keygen` would otherwise prompt
    /// for every answer.
    pub fn unlock_key(key_file: ApproverKey, prompt: Option<PassphrasePrompt>) -> Result<Self> {
        let text = InputSource::File(key_file.path().to_owned())
            .read_text(MAX_KEY_FILE_BYTES)
            .with_context(|| format!("cannot read {}", key_file.path().display()))?;
        let text = Zeroizing::new(text);
        // The file may be a public key, whose private key is in ssh-agent.
        let encrypted_key = PrivateKey::from_openssh(text.trim()).ok().filter(PrivateKey::is_encrypted);
        let encrypted_key =
            encrypted_key.filter(|_| !key_file.public_key().is_hardware() && !is_in_ssh_agent(key_file.public_key()));
        let decrypted_key = match (encrypted_key, prompt) {
            (Some(encrypted_key), Some(prompt)) => Some(decrypt_key(&encrypted_key, key_file.path(), prompt)?),
            (Some(_), None) if env::var_os("SSH_ASKPASS").is_none() => {
                return Err(InboxError::NoTerminalForPassphrase { path: key_file.path().to_owned() }.into());
            }
            _ => None,
        };
        Ok(Self { key_file, decrypted_key, signing_lock: Mutex::default() })
    }
}

impl Signer for UnlockedApproverKey {
    fn public_key(&self) -> &PublicKey {
        self.key_file.public_key()
    }

    fn sign_message(&self, message: &[u8]) -> Result<String, SigningError> {
        let Some(key) = &self.decrypted_key else {
            let _lock_guard = self.signing_lock.lock();
            return self.key_file.sign_message(message);
        };
        Ok(key
            .sign(SignerRole::Approver.get_signature_namespace(), HashAlg::Sha512, message)?
            .to_pem(LineEnding::LF)?)
    }
}

fn is_in_ssh_agent(key: &PublicKey) -> bool {
    let list_result = Process::new("ssh-add").with_args(["-L"]).with_timeout(Duration::from_secs(5)).capture_stdout();
    let agent_keys = log_dropped_error(list_result, "list the keys in ssh-agent").unwrap_or_default();
    String::from_utf8_lossy(&agent_keys).lines().any(|line| PublicKey::parse(line).as_ref() == Some(key))
}

fn decrypt_key(encrypted_key: &PrivateKey, path: &Path, prompt: PassphrasePrompt) -> Result<PrivateKey, InboxError> {
    for attempt in 0..MAX_PASSPHRASE_ATTEMPT_COUNT {
        let retry_prefix = if attempt == 0 { "" } else { "Incorrect passphrase. " };
        let passphrase = prompt(&format!("{retry_prefix}Passphrase for {}: ", path.display()))
            .map_err(InboxError::ReadPassphrase)?;
        if let Ok(key) = encrypted_key.decrypt(Zeroizing::new(passphrase).as_bytes()) {
            return Ok(key);
        }
    }
    Err(InboxError::IncorrectPassphrase { path: path.to_owned(), attempt_count: MAX_PASSPHRASE_ATTEMPT_COUNT })
}
