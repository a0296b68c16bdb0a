//! Exclusive write access to a store. A record's objects are written first, and its ref is created last.

use std::ops::{Deref, DerefMut};

use super::error::Result;
use super::{Entry, RefLocation, StagedRecord, Store};
use crate::git::{ObjectId, RefEdit, Repo};
use crate::record::{Payload, RecordId, RecordNamespace, Signer};
use crate::util::files::FileLock;
use crate::util::log::log_dropped_error;

/// A store with the clone's write lock. Only this type can append records or change local refs.
///
/// Each write is durable when its method returns; there is no commit or rollback. Dropping the transaction releases
/// the lock.
pub struct Transaction<'r> {
    store: Store<'r>,
    _lock: FileLock,
}

impl<'r> Transaction<'r> {
    /// Acquires the write lock, then opens the store, so that it includes the records of every earlier transaction.
    pub fn begin(repo: &'r Repo, namespace: RecordNamespace) -> Result<Self> {
        let lock = acquire_write_lock(repo)?;
        Ok(Self { store: Store::open(repo, namespace)?, _lock: lock })
    }

    /// Releases the write lock and returns the store, which includes this transaction's changes.
    pub fn into_store(self) -> Store<'r> {
        self.store
    }

    /// Acquires the write lock and creates a local ref for `entry` unless one already reaches it, so that the record
    /// does not depend on the mirror. Does not reload the store. Returns the lock, for the caller's dependent writes.
    pub fn ensure_local_ref(entry: Entry<'_>) -> Result<FileLock> {
        let store = entry.store();
        let lock = acquire_write_lock(store.repo)?;
        if !entry.is_reachable_after_retraction(RefLocation::Local) {
            store.repo.edit_refs(&[build_ref_creation(store, entry.id(), entry.commit())])?;
        }
        Ok(lock)
    }

    /// Signs and stores a record. The record is durable when this returns.
    pub fn append_record(&mut self, payload: Payload, parents: &[RecordId], signer: &dyn Signer) -> Result<RecordId> {
        let staged_record = self.stage_record(payload, parents, signer)?;
        Ok(self.append_staged_records(vec![staged_record])?[0])
    }

    /// Stores `records` atomically: either all of them or none.
    pub fn append_staged_records(&mut self, records: Vec<StagedRecord>) -> Result<Vec<RecordId>> {
        // The records may have been staged against an older state of the store, so check their parents again.
        for parent in records.iter().flat_map(|staged_record| &staged_record.verified_record.record.parents) {
            self.find_parent(*parent)?;
        }
        // Prune before the new records enter the graph, so that no ref is deleted because of a record written in the
        // same call.
        self.prune_and_pack_refs();
        let objects: Vec<_> = records.iter().flat_map(StagedRecord::list_objects).collect();
        let refs: Vec<_> = records
            .iter()
            .map(|staged_record| build_ref_creation(self, staged_record.id(), staged_record.commit()))
            .collect();
        self.repo.write_objects_and_refs(&objects, &refs)?;
        self.insert_in_memory(records)
    }

    /// Completes a publish that was killed after writing its objects but before creating its ref. Returns whether
    /// record `id` is now in the store.
    pub fn recover_record(&mut self, id: RecordId, commit: ObjectId) -> Result<bool> {
        if self.get(id).is_some() {
            return Ok(true);
        }
        let read_result = self.get_admission_rules().read_and_verify_commit(self.repo, commit);
        let Some((parents, verified_record)) = log_dropped_error(read_result, "read an interrupted publish") else {
            return Ok(false);
        };
        let has_all_parents =
            parents.iter().all(|&parent| self.find_by_commit(parent).is_some_and(|entry| !entry.is_retracted()));
        if verified_record.id == id && has_all_parents {
            self.create_refs([(id, commit)])?;
            self.insert_in_memory(vec![StagedRecord { verified_record, blobs: Default::default(), parents }])?;
        }
        Ok(self.get(id).is_some())
    }

    pub(super) fn create_refs(&self, records: impl IntoIterator<Item = (RecordId, ObjectId)>) -> Result<()> {
        let edits: Vec<_> = records.into_iter().map(|(id, commit)| build_ref_creation(self, id, commit)).collect();
        Ok(self.repo.edit_refs(&edits)?)
    }
}

impl<'r> Deref for Transaction<'r> {
    type Target = Store<'r>;

    fn deref(&self) -> &Store<'r> {
        &self.store
    }
}

impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.store
    }
}

/// Acquires the lock that serializes the writers of `repo`, across both namespaces.
fn acquire_write_lock(repo: &Repo) -> Result<FileLock> {
    Ok(FileLock::acquire_exclusive(&repo.state_dir().join("write.lock"))?)
}

fn build_ref_creation(store: &Store<'_>, id: RecordId, target: ObjectId) -> RefEdit {
    RefEdit::Set { name: store.format_ref_name(id), target }
}
