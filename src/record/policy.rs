//! The policy file contents embedded in a request, from which the subject's digests are computed.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::ApprovalSubject;
use super::json::JsonField;

/// The config and the signer list, before and after a change. They are unverified unless [`Self::to_subject`] equals
/// the request's subject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PolicyFiles {
    pub config: PolicyFile,
    pub signers: PolicyFile,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum PolicyFile {
    Changed { before: String, after: String },
    Unchanged { sha256: String },
}

impl PolicyFiles {
    /// Computes the policy subject. The digests do not depend on the commit, so an Allow remains valid after a rebase
    /// or merge.
    pub fn to_subject(&self) -> ApprovalSubject {
        let config_hashes = self.config.compute_hashes();
        let signers_hashes = self.signers.compute_hashes();
        let [before, after] = [0, 1].map(|version_index| {
            compute_sha256_hex(&format!("{}\n{}\n", config_hashes[version_index], signers_hashes[version_index]))
        });
        ApprovalSubject::Policy { before, after }
    }

    /// Returns `None` for any other structure, which format 1 accepts as the value of an unknown key.
    pub(super) fn from_json(files: &JsonField<'_>) -> Option<Self> {
        Some(Self {
            config: PolicyFile::from_json(&files.get("config"))?,
            signers: PolicyFile::from_json(&files.get("signers"))?,
        })
    }
}

impl PolicyFile {
    pub fn from_versions(before: &str, after: &str) -> Self {
        if before == after {
            Self::Unchanged { sha256: compute_sha256_hex(before) }
        } else {
            Self::Changed { before: before.to_owned(), after: after.to_owned() }
        }
    }

    fn compute_hashes(&self) -> [String; 2] {
        match self {
            Self::Changed { before, after } => [compute_sha256_hex(before), compute_sha256_hex(after)],
            Self::Unchanged { sha256 } => [sha256.clone(), sha256.clone()],
        }
    }

    fn from_json(file: &JsonField<'_>) -> Option<Self> {
        match (file.get("before").read_string(), file.get("after").read_string()) {
            (Ok(before), Ok(after)) => Some(Self::Changed { before, after }),
            _ => Some(Self::Unchanged { sha256: file.get("sha256").read_string().ok()? }),
        }
    }
}

fn compute_sha256_hex(text: &str) -> String {
    faster_hex::hex_string(&Sha256::digest(text))
}
