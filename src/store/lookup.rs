//! Resolves the prefix of a record id.

use super::error::{Result, StoreError};
use super::{Entry, RefusedCommit, Store};

/// The result of resolving a record id prefix.
pub enum RecordLookup<'s> {
    Admitted(Entry<'s>),
    Refused(&'s RefusedCommit),
}

impl Store<'_> {
    /// Returns the admitted record whose id starts with `prefix`. If the match was refused, the error is its refusal.
    pub fn find_by_prefix(&self, prefix: &str) -> Result<Entry<'_>> {
        match self.resolve_id_prefix(prefix)? {
            RecordLookup::Admitted(entry) => Ok(entry),
            RecordLookup::Refused(refused_commit) => Err(refused_commit.refusal.clone().into()),
        }
    }

    pub fn resolve_id_prefix(&self, prefix: &str) -> Result<RecordLookup<'_>> {
        let prefix = prefix.trim().to_ascii_lowercase();
        if prefix.is_empty() || prefix.len() > 64 || !prefix.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(StoreError::InvalidIdPrefix);
        }
        let admitted_records = self.iter_entries().map(|entry| (entry.id(), RecordLookup::Admitted(entry)));
        let refused_records = self
            .iter_active_refusals()
            .filter_map(|node| Some((node.refusal.claimed_id?, RecordLookup::Refused(node))));
        // A forged copy of an admitted record has the same id, so it does not make `prefix` ambiguous.
        let mut candidates = admitted_records.chain(refused_records).filter(|(id, _)| id.starts_with(&prefix));
        let Some((id, lookup)) = candidates.next() else {
            return Err(self.build_not_found_error(&prefix));
        };
        match candidates.find(|(other_id, _)| *other_id != id) {
            None => Ok(lookup),
            Some((other_id, _)) => {
                Err(StoreError::AmbiguousId { prefix: prefix.clone(), matching_ids: [id, other_id] })
            }
        }
    }

    fn build_not_found_error(&self, prefix: &str) -> StoreError {
        let trusted_entries = self.iter_entries().filter(|entry| entry.is_trusted());
        let named_ids = trusted_entries.flat_map(|entry| entry.payload_summary().get_retracted_ids()).copied();
        if self.iter_retracted_entries().map(Entry::id).chain(named_ids).any(|id| id.starts_with(prefix)) {
            return StoreError::RecordRetracted { prefix: prefix.to_owned() };
        }
        StoreError::RecordNotFound { prefix: prefix.to_owned() }
    }
}
