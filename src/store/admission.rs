//! Record validation, shared by publishing, reading, sync and both hooks. The checks run in the order that the record
//! format specifies.

use super::codes::*;
use super::index::RecordIndex;
use super::refusal::build_refusal;
use super::{PayloadSummary, RecordRefusal};
use crate::git::{CommitHeader, HashKind, ObjectId, ObjectKind, Repo};
use crate::policy::RepositoryIdentity;
use crate::record::{
    self, MAX_RECORD_BYTES, PublicKey, Record, RecordDocument, RecordId, RecordKind, RecordNamespace, RecordObjects,
    SignerRole, Timestamp,
};
use crate::util::diagnostic::Diagnostic;
use crate::util::log::log_dropped_error;
use crate::util::text::format_byte_size;

/// The retained data of a record that passed all checks. Only this module can construct one.
pub(super) struct AdmittedRecord {
    pub id: RecordId,
    pub commit: ObjectId,
    pub key: PublicKey,
    pub role: SignerRole,
    pub created_at: Timestamp,
    /// The graph indexes of the parents, all lower than this record's index.
    pub parents: Vec<RecordIndex>,
    /// The index of the lineage's root record. `None` if this record is the root.
    pub lineage_root: Option<RecordIndex>,
    pub payload_summary: PayloadSummary,
    _admitted: (),
}

/// A record whose own objects are valid. Its parents have not been validated yet.
#[derive(Clone)]
pub(super) struct VerifiedRecord {
    pub id: RecordId,
    pub role: SignerRole,
    pub record: Record,
    pub objects: RecordObjects,
}

/// A verified record reduced to the fields that [`admit_record`] needs, because thousands may be queued.
pub(super) struct AdmissionCandidate {
    parent_ids: Vec<RecordId>,
    unlinked_record: AdmittedRecord,
}

impl From<VerifiedRecord> for AdmissionCandidate {
    fn from(VerifiedRecord { id, role, record, objects }: VerifiedRecord) -> Self {
        let Record { key, created_at, parents: parent_ids, payload, .. } = record;
        let unlinked_record = AdmittedRecord {
            id,
            commit: objects.commit_id,
            key,
            role,
            created_at,
            parents: Vec::new(),
            lineage_root: None,
            payload_summary: PayloadSummary::from_payload(payload),
            _admitted: (),
        };
        Self { parent_ids, unlinked_record }
    }
}

/// The admission result of a parent commit.
pub(super) enum ParentStatus<'a> {
    Admitted(AdmittedParent<'a>),
    Refused(&'a RecordRefusal),
}

impl ParentStatus<'_> {
    /// Returns the parent's record id, or `None` for a refused commit that claims no id.
    fn id(&self) -> Option<RecordId> {
        match self {
            Self::Admitted(parent) => Some(parent.id),
            Self::Refused(refusal) => refusal.claimed_id,
        }
    }
}

/// The fields of an admitted record against which a child is validated.
pub(super) struct AdmittedParent<'a> {
    pub index: RecordIndex,
    pub id: RecordId,
    pub kind: RecordKind,
    pub key: &'a PublicKey,
    pub lineage_root: RecordIndex,
}

#[derive(Clone, Copy)]
pub(super) struct AdmissionRules<'a> {
    pub hash_kind: HashKind,
    pub namespace: RecordNamespace,
    pub identity: &'a RepositoryIdentity,
}

impl AdmissionRules<'_> {
    /// Reads and verifies the record in `commit_id`. Returns its parent commits and the record.
    pub fn read_and_verify_commit(
        self,
        repo: &Repo,
        commit_id: ObjectId,
    ) -> Result<(Vec<ObjectId>, VerifiedRecord), RecordRefusal> {
        let commit = read_commit(repo, commit_id)?;
        let verified_record = self.verify_commit(repo, commit_id, &commit)?;
        Ok((commit.parents, verified_record))
    }

    /// Verifies the tree and blobs of `commit`, and that they hash to `commit_id`.
    pub fn verify_commit(
        self,
        repo: &Repo,
        commit_id: ObjectId,
        commit: &CommitHeader,
    ) -> Result<VerifiedRecord, RecordRefusal> {
        let tree = read_object(repo, commit.tree, ObjectKind::Tree)?;
        let files = record::parse_record_tree(self.hash_kind, &tree).ok_or_else(|| {
            build_refusal(RECORD_MALFORMED, "the commit's tree must contain exactly two files, ID.json and ID.sig")
        })?;
        let [(claimed_id, _), _] = files;
        self.verify_files(repo, commit_id, commit, files).map_err(|refusal| refusal.with_claimed_id(claimed_id))
    }

    /// Verifies the JSON and signature `files` of `commit`. Each is the record id in a file name, and a blob id.
    fn verify_files(
        self,
        repo: &Repo,
        commit_id: ObjectId,
        commit: &CommitHeader,
        files: [(RecordId, ObjectId); 2],
    ) -> Result<VerifiedRecord, RecordRefusal> {
        let [(json_claimed_id, json_blob), (signature_claimed_id, signature_blob)] = files;
        let json_size = get_object_size(repo, json_blob, ObjectKind::Blob)?;
        check_size(json_size + get_object_size(repo, signature_blob, ObjectKind::Blob)?)?;
        let json = read_content(repo, json_blob, ObjectKind::Blob)?;
        let signature = read_content(repo, signature_blob, ObjectKind::Blob)?;
        let verified_record =
            self.verify_content([&json, &signature], &[json_claimed_id, signature_claimed_id], &commit.parents)?;
        // This also verifies that every object matches its id, which gix does not check.
        if verified_record.objects.commit_id != commit_id
            || verified_record.record.parents.len() != commit.parents.len()
        {
            return Err(build_commit_mismatch_refusal());
        }
        Ok(verified_record)
    }

    /// Verifies a record's JSON and signature in `blobs`, and derives its git objects with `parents` as the parent
    /// commits.
    pub fn verify_content(
        self,
        blobs: [&[u8]; 2],
        claimed_ids: &[RecordId],
        parents: &[ObjectId],
    ) -> Result<VerifiedRecord, RecordRefusal> {
        let [json, signature] = blobs;
        check_size((json.len() + signature.len()) as u64)?;
        let document = RecordDocument::parse(json)?;
        let record = Record::from_document(&document)?;
        let kind = record.payload.get_kind();
        if !kind.is_allowed_in(self.namespace) {
            let message = format!("record kind {kind} is not allowed under {}", self.namespace.get_ref_prefix());
            return Err(Diagnostic::error(RECORD_MALFORMED, message).with_field("/kind").into());
        }
        let id = RecordId::from_content(json, signature);
        if let Some(claimed_id) = claimed_ids.iter().find(|claimed_id| **claimed_id != id) {
            let message = format!(
                "record id mismatch: file names say {}, content hashes to {}",
                claimed_id.to_short_hex(),
                id.to_short_hex()
            );
            return Err(build_refusal(ID_MISMATCH, &message));
        }
        let role = record::verify_signature(&record.key, json, signature).filter(|role| kind.can_be_signed_as(*role));
        let role = role.ok_or_else(|| {
            build_refusal(BAD_SIGNATURE, &format!("the signature is not valid for the record's key and kind ({kind})"))
        })?;
        if !self.identity.is_accepted(&record.repository) {
            let hint =
                "if this project had that identity once, add it to former_repositories in .majordomus/config.toml";
            let diagnostic = Diagnostic::error(FOREIGN_REPOSITORY, "the record was created for another repository");
            return Err(diagnostic.with_field("/repository").with_hint(hint).into());
        }
        let leaks = document.find_leaks();
        if !leaks.is_empty() {
            return Err(RecordRefusal { claimed_id: None, diagnostics: leaks });
        }
        let objects = RecordObjects::from_record(self.hash_kind, id, &record, blobs, parents)
            .map_err(|_| build_commit_mismatch_refusal())?;
        Ok(VerifiedRecord { id, role, record, objects })
    }
}

/// Validates the `parents` of `candidate`, which is the final admission check.
pub(super) fn admit_record(
    candidate: AdmissionCandidate,
    parents: &[ParentStatus<'_>],
) -> Result<AdmittedRecord, RecordRefusal> {
    let AdmissionCandidate { parent_ids, unlinked_record: mut record } = candidate;
    let has_id_mismatch =
        parents.iter().zip(&parent_ids).any(|(parent, expected_id)| parent.id().is_some_and(|id| id != *expected_id));
    if parents.len() != parent_ids.len() || has_id_mismatch {
        return Err(build_commit_mismatch_refusal().with_claimed_id(record.id));
    }
    let kind = record.payload_summary.kind();
    for parent in parents {
        let ParentStatus::Admitted(parent) = parent else {
            return Err(build_refusal(PARENT_REFUSED, "a parent record was refused").with_claimed_id(record.id));
        };
        if !kind.can_have_parent(parent.kind)
            || (kind == RecordKind::Withdrawal && *parent.key != record.key)
            || record.lineage_root.is_some_and(|lineage_root| lineage_root != parent.lineage_root)
        {
            let message = format!(
                "parent {} has a kind, key or line that is not valid for this {kind}",
                parent.id.to_short_hex()
            );
            return Err(build_refusal(PARENT_REFUSED, &message).with_claimed_id(record.id));
        }
        record.lineage_root = Some(parent.lineage_root);
        record.parents.push(parent.index);
    }
    Ok(record)
}

pub(super) fn read_commit(repo: &Repo, id: ObjectId) -> Result<CommitHeader, RecordRefusal> {
    let content = read_object(repo, id, ObjectKind::Commit)?;
    CommitHeader::parse(&content, repo.hash_kind())
        .ok_or_else(|| build_refusal(RECORD_MALFORMED, &format!("commit {id} cannot be parsed")))
}

fn read_object(repo: &Repo, id: ObjectId, kind: ObjectKind) -> Result<Vec<u8>, RecordRefusal> {
    check_size(get_object_size(repo, id, kind)?)?;
    read_content(repo, id, kind)
}

fn get_object_size(repo: &Repo, id: ObjectId, kind: ObjectKind) -> Result<u64, RecordRefusal> {
    let header = log_dropped_error(repo.read_object_header(id), "read a record's object header").flatten();
    let (actual_kind, size) = header.ok_or_else(build_missing_object_refusal)?;
    if actual_kind != kind {
        check_size(size)?;
        return Err(build_refusal(RECORD_MALFORMED, &format!("object {id}: expected {kind}, found {actual_kind}")));
    }
    Ok(size)
}

fn read_content(repo: &Repo, id: ObjectId, kind: ObjectKind) -> Result<Vec<u8>, RecordRefusal> {
    log_dropped_error(repo.read_object(id, kind), "read a record's object").ok_or_else(build_missing_object_refusal)
}

fn check_size(size: u64) -> Result<(), RecordRefusal> {
    if size > MAX_RECORD_BYTES as u64 {
        return Err(build_refusal(
            RECORD_TOO_LARGE,
            &format!("the record is larger than the limit of {}", format_byte_size(MAX_RECORD_BYTES)),
        ));
    }
    Ok(())
}

fn build_missing_object_refusal() -> RecordRefusal {
    let hint = "a sync fetches the objects that a shallow or partial fetch omitted: `git majordomus continuity sync`";
    Diagnostic::error(OBJECT_MISSING, "an object of a record is missing or corrupt").with_hint(hint).into()
}

fn build_commit_mismatch_refusal() -> RecordRefusal {
    build_refusal(COMMIT_MISMATCH, "the commit differs from the commit derived from the record's content")
}
