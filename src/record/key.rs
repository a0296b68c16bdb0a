//! Public keys, signer roles and the signing interface.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::Serialize;
use ssh_key::HashAlg;
use ssh_key::public::{Ed25519PublicKey, KeyData, SkEd25519};

use super::SigningError;
use super::text::serialize_as_text;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, BorshSerialize, BorshDeserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SignerRole {
    /// A machine, or an agent that runs on it.
    Device,
    /// A human who answers requests.
    Approver,
}

impl SignerRole {
    /// Returns the SSHSIG namespace, which prevents a signature from being valid in the other role.
    pub const fn get_signature_namespace(self) -> &'static str {
        match self {
            Self::Device => "majordomus-device",
            Self::Approver => "majordomus-approver",
        }
    }
}

/// An `ssh-ed25519` or `sk-ssh-ed25519@openssh.com` key. It displays in OpenSSH format, without a comment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct PublicKey {
    pub(super) point: [u8; 32],
    /// The FIDO application string. `None` unless this is a hardware key.
    pub(super) application: Option<Box<str>>,
}

impl PublicKey {
    /// Parses a line of a `.pub` file. Returns `None` if it is not a key of a supported type.
    pub fn parse(line: &str) -> Option<Self> {
        Self::from_key_data(ssh_key::PublicKey::from_openssh(line.trim()).ok()?.key_data())
    }

    pub fn from_key_data(key: &KeyData) -> Option<Self> {
        match key {
            KeyData::Ed25519(key) => Some(Self { point: key.0, application: None }),
            KeyData::SkEd25519(key) => {
                Some(Self { point: key.public_key().0, application: Some(key.application().into()) })
            }
            _ => None,
        }
    }

    pub fn is_hardware(&self) -> bool {
        self.application.is_some()
    }

    /// Returns the `SHA256:…` fingerprint, as printed by `ssh-keygen -l`.
    pub fn compute_fingerprint(&self) -> String {
        self.to_key_data().fingerprint(HashAlg::Sha256).to_string()
    }

    pub(super) fn to_key_data(&self) -> KeyData {
        let key = Ed25519PublicKey(self.point);
        match &self.application {
            Some(application) => KeyData::SkEd25519(SkEd25519::new(key, &**application)),
            None => KeyData::Ed25519(key),
        }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&ssh_key::PublicKey::from(self.to_key_data()).to_openssh().map_err(|_| fmt::Error)?)
    }
}

serialize_as_text!(PublicKey);

/// A private key that can sign records.
pub trait Signer {
    fn public_key(&self) -> &PublicKey;

    /// Returns the armored signature of `message`, in the namespace of the signer's role.
    fn sign_message(&self, message: &[u8]) -> Result<String, SigningError>;
}
