//! Prepares new records: validates, signs and admits each one in memory. Nothing here writes to the repository.

use super::admission::{self, AdmissionCandidate, ParentStatus, VerifiedRecord};
use super::error::{Result, StoreError};
use super::graph::NodeIndex;
use super::{Entry, RefLocation, Store};
use crate::git::{NewObject, ObjectId, ObjectKind};
use crate::policy::settings::{Clock, create_leak_scanner};
use crate::policy::trust::DeviceKey;
use crate::record::{Payload, Record, RecordId, Signer};

/// A signed and admitted record that has not been written to the repository yet.
pub struct StagedRecord {
    pub(super) verified_record: VerifiedRecord,
    pub(super) blobs: [String; 2],
    pub(super) parents: Vec<ObjectId>,
}

impl StagedRecord {
    pub fn id(&self) -> RecordId {
        self.verified_record.id
    }

    pub fn commit(&self) -> ObjectId {
        self.verified_record.objects.commit_id
    }

    pub(super) fn list_objects(&self) -> [NewObject<'_>; 4] {
        let [json, signature] = &self.blobs;
        let objects = &self.verified_record.objects;
        [
            (ObjectKind::Blob, json.as_bytes()),
            (ObjectKind::Blob, signature.as_bytes()),
            (ObjectKind::Tree, &objects.tree),
            (ObjectKind::Commit, objects.commit.as_bytes()),
        ]
    }
}

impl Store<'_> {
    /// Loads this machine's device key, creating it if necessary, and makes this store trust it.
    pub fn load_or_create_device_key(&mut self) -> Result<DeviceKey> {
        let key = DeviceKey::load_or_create()?;
        if self.context.trust.this_device() != Some(key.public_key()) {
            self.context.trust.set_this_device(&key);
            self.recompute_record_status();
        }
        Ok(key)
    }

    /// Signs a record without writing it. Fails if it contains a leak or would be refused by a reader. Takes no lock,
    /// so signing can be interactive.
    pub fn stage_record(&self, payload: Payload, parents: &[RecordId], signer: &dyn Signer) -> Result<StagedRecord> {
        let repository = self.context.identity.current_id.clone().ok_or(StoreError::NoCommits)?;
        let created_at = Clock::get_global().now();
        if created_at.to_unix_seconds() < 0 {
            return Err(StoreError::ClockBeforeEpoch);
        }
        let record =
            Record { repository, key: signer.public_key().clone(), created_at, parents: parents.to_vec(), payload };
        let document = record.to_document();
        let leaks = document.find_publish_leaks(&create_leak_scanner(self.repo.work_dir()));
        if !leaks.is_empty() {
            return Err(StoreError::Leaks(leaks));
        }

        let json = document.to_json();
        let signature = signer.sign_message(json.as_bytes())?;
        let entries = parents.iter().map(|id| self.find_parent(*id)).collect::<Result<Vec<_>>>()?;
        let commits: Vec<_> = entries.iter().copied().map(Entry::commit).collect();
        let verified_record =
            self.get_admission_rules().verify_content([json.as_bytes(), signature.as_bytes()], &[], &commits)?;
        let parent_statuses: Vec<_> = entries
            .iter()
            .map(|parent| ParentStatus::Admitted(self.graph.records.get_admitted_parent(parent.index)))
            .collect();
        admission::admit_record(AdmissionCandidate::from(verified_record.clone()), &parent_statuses)?;
        Ok(StagedRecord { verified_record, blobs: [json, signature], parents: commits })
    }

    /// Adds `records` to the in-memory graph as if they had local refs. Writes nothing to the repository.
    pub fn insert_in_memory(&mut self, records: Vec<StagedRecord>) -> Result<Vec<RecordId>> {
        let ids = records.iter().map(StagedRecord::id).collect();
        for staged_record in records {
            let id = staged_record.id();
            let NodeIndex::Admitted(index) = self.graph.add_commit(
                staged_record.commit(),
                &staged_record.parents,
                Ok(staged_record.verified_record.into()),
            ) else {
                return Err(StoreError::StagedRecordRefused { id });
            };
            self.graph.ref_locations[index].insert(RefLocation::Local);
        }
        self.recompute_record_status();
        Ok(ids)
    }

    pub(super) fn find_parent(&self, id: RecordId) -> Result<Entry<'_>> {
        match self.get(id) {
            Some(entry) => Ok(entry),
            // The lookup reports why the record is unavailable.
            None => self.find_by_prefix(&id.to_string()),
        }
    }
}
