//! The read-only handle to an admitted record.

use std::cmp::Reverse;

use super::index::RecordIndex;
use super::record_status::{RecordStatus, can_retract};
use super::record_table::{RecordSigner, RecordTable};
use super::{PayloadSummary, RefLocation, Store};
use crate::git::ObjectId;
use crate::policy::trust::TrustLevel;
use crate::record::{PublicKey, RecordId, RecordKind, SignerRole, Timestamp};

#[derive(Clone, Copy)]
pub struct Entry<'s> {
    pub(super) store: &'s Store<'s>,
    pub(super) index: RecordIndex,
}

impl PartialEq for Entry<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'s> Entry<'s> {
    pub fn id(self) -> RecordId {
        self.get_record_table().get_id(self.index)
    }

    pub fn store(self) -> &'s Store<'s> {
        self.store
    }

    pub fn commit(self) -> ObjectId {
        self.get_record_table().get_commit(self.index)
    }

    pub fn kind(self) -> RecordKind {
        self.payload_summary().kind()
    }

    pub fn payload_summary(self) -> &'s PayloadSummary {
        self.get_record_table().get_payload_summary(self.index)
    }

    pub fn key(self) -> &'s PublicKey {
        &self.get_record_table().get_signer(self.index).key
    }

    pub fn role(self) -> SignerRole {
        self.get_record_table().get_signer(self.index).role
    }

    pub fn created_at(self) -> Timestamp {
        self.get_record_table().get_created_at(self.index)
    }

    /// Returns a sort key that orders records newest first, then by id.
    pub fn get_recency_key(self) -> (Reverse<Timestamp>, RecordId) {
        (Reverse(self.created_at()), self.id())
    }

    /// Returns the root of this record's lineage: an initial handover or a request.
    pub fn get_lineage_root(self) -> Self {
        self.store.get_entry(self.get_record_table().get_lineage_root(self.index))
    }

    pub fn parents(self) -> impl Iterator<Item = Entry<'s>> {
        self.get_record_table().get_parents(self.index).iter().map(move |&parent| self.store.get_entry(parent))
    }

    /// Returns the trust level of the signing key, evaluated at the record's creation time.
    pub fn trust_level(self) -> TrustLevel {
        self.get_status().trust_level
    }

    pub fn is_trusted(self) -> bool {
        self.get_status().is_trusted()
    }

    /// Returns whether the record is trusted and its key is still valid for its role, both at `now` and at the system
    /// time.
    pub fn is_trusted_at(self, now: Timestamp) -> bool {
        let validity = self.store.context.trust.get_key_validity(self.key(), self.role());
        self.is_trusted()
            && [now, Timestamp::from_system_clock()]
                .into_iter()
                .all(|time| validity.get_trust_level_at(time) != TrustLevel::Untrusted)
    }

    /// Returns whether the record is trusted and has no trusted descendant.
    pub fn is_head(self) -> bool {
        self.is_trusted() && !self.has_trusted_descendant()
    }

    /// Returns whether the record is a head that expects a child: a handover or a request.
    pub fn is_open_head(self) -> bool {
        self.is_head() && self.kind().is_open()
    }

    pub fn has_trusted_descendant(self) -> bool {
        self.get_status().has_trusted_descendant
    }

    /// Returns whether a trusted retraction signed by `key` in `role` would remove this record. `is_answered` is
    /// whether the record is a request with a trusted answer.
    pub fn is_retractable_by(self, key: &PublicKey, role: SignerRole, is_answered: bool) -> bool {
        can_retract(&RecordSigner { key: key.clone(), role }, self.get_record_table(), self.index, is_answered)
    }

    pub fn is_retracted(self) -> bool {
        self.get_status().retraction_cause.is_some()
    }

    pub fn has_child(self) -> bool {
        self.get_status().has_child
    }

    /// Returns whether the record is reachable from a local ref but not from the mirror.
    pub fn is_pending(self) -> bool {
        self.is_reachable_after_retraction(RefLocation::Local)
            && !self.is_reachable_after_retraction(RefLocation::Mirror)
    }

    /// Returns whether the record is reachable from a ref in `location`, ignoring refs to retracted records.
    pub fn is_reachable_after_retraction(self, location: RefLocation) -> bool {
        self.get_status().reachable_after_retraction.contains(location)
    }

    /// Returns whether the record is reachable from any ref in `location`.
    pub fn is_reachable_from(self, location: RefLocation) -> bool {
        self.get_status().reachable_from.contains(location)
    }

    pub fn has_ref_in(self, location: RefLocation) -> bool {
        self.store.graph.ref_locations[self.index].contains(location)
    }

    pub(super) fn get_record_table(self) -> &'s RecordTable {
        &self.store.graph.records
    }

    pub(super) fn get_status(self) -> RecordStatus {
        self.store.statuses[self.index]
    }
}

impl Store<'_> {
    /// Returns all admitted records that are not retracted, trusted or not, parents first.
    pub fn iter_entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.iter_all_entries().filter(|entry| entry.get_status().is_visible())
    }

    /// Returns the retracted records that are still reachable from a ref.
    pub fn iter_retracted_entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.iter_all_entries().filter(|entry| entry.get_status().reachable_from.is_non_empty() && entry.is_retracted())
    }

    /// Returns the admitted record stored in `commit`, retracted or not. Returns `None` if no ref reaches it.
    pub fn find_by_commit(&self, commit: ObjectId) -> Option<Entry<'_>> {
        self.graph
            .records
            .find_index(commit)
            .map(|index| self.get_entry(index))
            .filter(|entry| entry.get_status().reachable_from.is_non_empty())
    }

    /// Returns the admitted record `id`, trusted or not. Returns `None` if it is retracted or no ref reaches it.
    pub fn get(&self, id: RecordId) -> Option<Entry<'_>> {
        self.iter_entries().rfind(|entry| entry.id() == id)
    }

    pub(super) fn get_entry(&self, index: RecordIndex) -> Entry<'_> {
        Entry { store: self, index }
    }

    pub(super) fn iter_all_entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.graph.records.iter_indexes().map(|index| self.get_entry(index))
    }
}
