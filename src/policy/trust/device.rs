//! Loads or creates this machine's signing key.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use super::key_type::describe_unsupported_key;
use crate::policy::error::{DeviceKeyError, PolicyError, Result};
use crate::policy::settings;
use crate::record::{PublicKey, Signer, SignerRole, SigningError};
use crate::util::files::get_state_home;
use crate::util::text::InputSource;

pub const MAX_KEY_FILE_BYTES: usize = 64 << 10;

pub struct DeviceKey {
    private_key: PrivateKey,
    public_key: PublicKey,
}

impl DeviceKey {
    /// Returns the path of the key file, which may not exist yet. Returns `None` if no path is configured and there is
    /// no home directory.
    pub fn get_path() -> Option<PathBuf> {
        settings::get_device_key_path().or_else(|| Some(get_state_home()?.join("device")))
    }

    /// Loads the key. Returns `None` if it has not been created.
    pub fn load() -> Result<Option<Self>, DeviceKeyError> {
        let Some(path) = Self::get_path() else { return Ok(None) };
        // If the variable contains the key instead of a path, later error messages would print the private key.
        if path.to_string_lossy().contains("PRIVATE KEY") {
            return Err(DeviceKeyError::KeyInVariable);
        }
        let key = match InputSource::File(path.clone()).read_text(MAX_KEY_FILE_BYTES) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.is_not_found() => return Ok(None),
            Err(error) => Err(error.to_string()),
        };
        key.map(Some).map_err(|reason| DeviceKeyError::Unusable { path, reason })
    }

    pub fn load_or_create() -> Result<Self> {
        if let Some(key) = Self::load()? {
            return Ok(key);
        }
        let path = Self::get_path().ok_or(PolicyError::NoDeviceKeyPath)?;
        create_key_file(&path).map_err(|source| PolicyError::WriteDeviceKey { path: path.clone(), source })?;
        Self::load()?.ok_or(PolicyError::DeviceKeyNotFound { path })
    }

    /// Parses a private key file. The error is the reason why it cannot be a device key.
    fn parse(text: &str) -> Result<Self, String> {
        if let Some(reason) = describe_unsupported_key(text) {
            return Err(format!("{reason}; create a device key with `ssh-keygen -t ed25519 -N '' -f FILE`"));
        }
        let private_key = PrivateKey::from_openssh(text.trim()).map_err(|_| "it is not an OpenSSH private key")?;
        let public_key = PublicKey::from_key_data(private_key.public_key().key_data())
            .filter(|key| !key.is_hardware() && !private_key.is_encrypted())
            .ok_or("it must be an ssh-ed25519 key with no passphrase")?;
        Ok(Self { private_key, public_key })
    }
}

impl Signer for DeviceKey {
    fn public_key(&self) -> &PublicKey {
        &self.public_key
    }

    fn sign_message(&self, message: &[u8]) -> Result<String, SigningError> {
        Ok(self
            .private_key
            .sign(SignerRole::Device.get_signature_namespace(), HashAlg::Sha512, message)?
            .to_pem(LineEnding::LF)?)
    }
}

/// Creates the key file atomically with mode 0600. If a concurrent process creates it first, that key is kept.
fn create_key_file(path: &Path) -> io::Result<()> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(io::Error::other)?;
    let key = PrivateKey::from(Ed25519Keypair::from_seed(&seed));
    let path = std::path::absolute(path)?;
    let directory = path.parent().ok_or_else(|| io::Error::other("the path has no parent directory"))?;
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(key.to_openssh(LineEnding::LF).map_err(io::Error::other)?.as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(&path) {
        Err(persist_error) if persist_error.error.kind() != ErrorKind::AlreadyExists => Err(persist_error.error),
        _ => Ok(()),
    }
}
