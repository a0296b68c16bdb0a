//! Reads the full content of records. Every read verifies the git objects again and bypasses the cache.
//!
//! The ordinary methods refuse an untrusted record, so that its text cannot reach an agent by accident.

use super::admission::AdmissionRules;
use super::{Entry, RecordRefusal, Store};
use crate::git::{ObjectId, Repo};
use crate::record::{Record, RecordId};

impl Entry<'_> {
    /// Reads and verifies the full record. Refuses an untrusted record with `origin_untrusted`.
    pub fn read_record(self) -> Result<Record, RecordRefusal> {
        self.store.read_records(&[self]).remove(0)
    }

    /// Like [`Entry::read_record`], but also returns an untrusted record. Anyone with push access can write its text,
    /// so show that text only on the user's explicit request.
    pub fn read_untrusted_record(self) -> Result<Record, RecordRefusal> {
        self.store.read_untrusted_records(&[self]).remove(0)
    }

    /// Returns an `origin_untrusted` refusal unless the record is trusted.
    pub fn require_trusted(self) -> Result<(), RecordRefusal> {
        if self.is_trusted() { Ok(()) } else { Err(self.build_untrusted_diagnostic().into()) }
    }
}

impl Store<'_> {
    /// Returns the result of [`Entry::read_record`] for each of `entries`, reading in parallel.
    pub fn read_records(&self, entries: &[Entry<'_>]) -> Vec<Result<Record, RecordRefusal>> {
        let results = self.read_untrusted_records(entries).into_iter().zip(entries);
        results.map(|(result, entry)| result.and_then(|record| entry.require_trusted().map(|()| record))).collect()
    }

    /// Returns the result of [`Entry::read_untrusted_record`] for each of `entries`, reading in parallel. Discards the
    /// cache if any of them fails verification.
    pub fn read_untrusted_records(&self, entries: &[Entry<'_>]) -> Vec<Result<Record, RecordRefusal>> {
        let rules = self.get_admission_rules();
        let targets: Vec<_> = entries.iter().map(|entry| (entry.id(), entry.commit())).collect();
        let records = self.repo.map_in_parallel(&targets, |repo, &(id, commit)| {
            read_expected_record(repo, rules, id, commit).map_err(|refusal| refusal.with_claimed_id(id))
        });
        if records.iter().any(Result::is_err) {
            self.discard_cache();
        }
        records
    }
}

fn read_expected_record(
    repo: &Repo,
    rules: AdmissionRules<'_>,
    expected_id: RecordId,
    commit: ObjectId,
) -> Result<Record, RecordRefusal> {
    let (_, verified_record) = rules.read_and_verify_commit(repo, commit)?;
    if verified_record.id != expected_id {
        return Err(RecordRefusal::for_misnamed_ref(None));
    }
    Ok(verified_record.record)
}
