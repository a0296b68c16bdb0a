//! The serializable view of a record.

use schemars::JsonSchema;
use serde::Serialize;

use super::Entry;
use crate::policy::trust::TrustLevel;
use crate::record::{RecordId, RecordKind, Timestamp};

/// The metadata of a record. It contains no text written by the record's signer.
#[derive(Clone, Serialize, JsonSchema)]
pub struct EntryView {
    pub id: RecordId,
    pub kind: RecordKind,
    pub line: RecordId,
    pub parents: Vec<RecordId>,
    pub trust: TrustLevel,
    /// The signer's name in a signers list, or the key's fingerprint if there is none.
    pub signer: String,
    pub fingerprint: String,
    pub created_at: Timestamp,
    /// Whether the record is stored locally and is not known to be on the remote.
    pub pending: bool,
}

impl Entry<'_> {
    pub fn to_view(self) -> EntryView {
        EntryView {
            id: self.id(),
            kind: self.kind(),
            line: self.get_lineage_root().id(),
            parents: self.parents().map(Entry::id).collect(),
            trust: self.trust_level(),
            signer: self.get_signer_name(),
            fingerprint: self.key().compute_fingerprint(),
            created_at: self.created_at(),
            pending: self.is_pending(),
        }
    }

    /// Returns the signer's name in a signers list, or the key's fingerprint if the record is untrusted or the key has
    /// no name.
    pub fn get_signer_name(self) -> String {
        let name = self.store.context.trust.get_signer_name(self.key()).filter(|_| self.is_trusted());
        name.map_or_else(|| self.key().compute_fingerprint(), str::to_owned)
    }
}
