//! Deterministic signing keys for benchmarks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git_majordomus::record::{PublicKey, Signer, SignerRole, SigningError};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

pub struct BenchKey {
    pub path: PathBuf,
    role: SignerRole,
    private_key: PrivateKey,
    public_key: PublicKey,
}

impl BenchKey {
    /// Creates a device key and an approver key and writes them to `directory`.
    pub fn create_device_and_approver(directory: &Path) -> Result<(Self, Self)> {
        Ok((Self::new(directory, SignerRole::Device)?, Self::new(directory, SignerRole::Approver)?))
    }

    fn new(directory: &Path, role: SignerRole) -> Result<Self> {
        let path = directory.join(role.to_string());
        let private_key = PrivateKey::from(Ed25519Keypair::from_seed(&[role as u8; 32]));
        private_key.write_openssh_file(&path, LineEnding::LF)?;
        let public_key = PublicKey::from_key_data(private_key.public_key().key_data()).context("not an Ed25519 key")?;
        Ok(Self { path, role, private_key, public_key })
    }

    /// Returns the key's line for the signers file.
    pub fn to_signers_line(&self) -> String {
        format!("{} namespaces=\"{}\" {}\n", self.role, self.role.get_signature_namespace(), self.public_key)
    }
}

impl Signer for BenchKey {
    fn public_key(&self) -> &PublicKey {
        &self.public_key
    }

    fn sign_message(&self, message: &[u8]) -> Result<String, SigningError> {
        Ok(self
            .private_key
            .sign(self.role.get_signature_namespace(), HashAlg::Sha512, message)?
            .to_pem(LineEnding::LF)?)
    }
}
