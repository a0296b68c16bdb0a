//! Columnar storage of admitted records. It loads in a few reads, and a scan touches little memory.

use borsh::{BorshDeserialize, BorshSerialize};
use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::admission::{AdmittedParent, AdmittedRecord};
use super::column::Column;
use super::index::{IndexVec, RecordIndex, SignerIndex, SummaryIndex, TypedIndex};
use super::{PayloadSummary, RefName};
use crate::git::ObjectId;
use crate::record::{PublicKey, RecordId, SignerRole, Timestamp};

/// Maps the index of each record to its index in a subset, or to `None` if the subset omits the record.
pub(super) type IndexMapping = IndexVec<RecordIndex, Option<RecordIndex>>;

/// The admitted records, addressed by index. Parents precede their children.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct RecordTable {
    rows: Column<RecordRow>,
    ids: Column<RecordId>,
    /// The concatenated commit ids, each `commit_length` bytes long.
    commits: Column<u8>,
    commit_length: usize,
    parents: Column<RecordIndex>,
    signers: IndexSet<RecordSigner, RandomState>,
    payload_summaries: IndexSet<PayloadSummary, RandomState>,
    /// The indexes of the records loaded from the cache, sorted by commit id.
    indexes_by_commit: Column<RecordIndex>,
    /// The indexes of the records appended since the cache was loaded.
    #[borsh(skip)]
    appended_indexes: HashMap<ObjectId, RecordIndex>,
}

/// The fixed-size data of one record. All fields except `created_at` are indexes into columns.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RecordRow {
    created_at: Timestamp,
    lineage_root: RecordIndex,
    /// The end offset of this record's range in `parents`. The range starts at the previous row's `parents_end`.
    parents_end: u32,
    signer_index: SignerIndex,
    summary_index: SummaryIndex,
}

#[derive(Clone, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(super) struct RecordSigner {
    pub key: PublicKey,
    pub role: SignerRole,
}

impl RecordTable {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn iter_indexes(&self) -> impl DoubleEndedIterator<Item = RecordIndex> + use<> {
        RecordIndex::iter_below(self.len())
    }

    pub fn get_id(&self, index: RecordIndex) -> RecordId {
        self.ids[index.to_usize()]
    }

    pub fn get_commit(&self, index: RecordIndex) -> ObjectId {
        ObjectId::from_bytes_or_panic(self.get_commit_bytes(index))
    }

    pub fn get_created_at(&self, index: RecordIndex) -> Timestamp {
        self.get_row(index).created_at
    }

    /// Returns the index of the root of the lineage that contains the record at `index`.
    pub fn get_lineage_root(&self, index: RecordIndex) -> RecordIndex {
        self.get_row(index).lineage_root
    }

    pub fn get_parents(&self, index: RecordIndex) -> &[RecordIndex] {
        let start = index.to_usize().checked_sub(1).map_or(0, |previous_index| self.rows[previous_index].parents_end);
        &self.parents[start as usize..self.get_row(index).parents_end as usize]
    }

    pub fn get_payload_summary(&self, index: RecordIndex) -> &PayloadSummary {
        &self.payload_summaries[self.get_row(index).summary_index.to_usize()]
    }

    pub fn get_signer(&self, index: RecordIndex) -> &RecordSigner {
        &self.signers[self.get_signer_index(index).to_usize()]
    }

    /// Returns the index in [`RecordTable::iter_signers`] of the signer of the record at `index`.
    pub fn get_signer_index(&self, index: RecordIndex) -> SignerIndex {
        self.get_row(index).signer_index
    }

    pub fn iter_signers(&self) -> impl Iterator<Item = &RecordSigner> {
        self.signers.iter()
    }

    /// Returns the fields of the record at `index` against which admission validates a child.
    pub fn get_admitted_parent(&self, index: RecordIndex) -> AdmittedParent<'_> {
        AdmittedParent {
            index,
            id: self.get_id(index),
            kind: self.get_payload_summary(index).kind(),
            key: &self.get_signer(index).key,
            lineage_root: self.get_lineage_root(index),
        }
    }

    pub fn find_index(&self, commit: ObjectId) -> Option<RecordIndex> {
        match self.indexes_by_commit.binary_search_by_key(&commit.as_bytes(), |&index| self.get_commit_bytes(index)) {
            Ok(offset) => Some(self.indexes_by_commit[offset]),
            Err(_) => self.appended_indexes.get(&commit).copied(),
        }
    }

    /// Returns the index of the record stored in `commit`, if the ref `name` equals that record's id.
    pub fn find_by_ref(&self, name: &RefName, commit: ObjectId) -> Option<RecordIndex> {
        self.find_index(commit).filter(|&index| name.as_record_id() == Some(self.get_id(index)))
    }

    /// Appends `record` and returns its index.
    pub fn push(&mut self, record: AdmittedRecord) -> RecordIndex {
        let AdmittedRecord { id, commit, key, role, created_at, parents, lineage_root, payload_summary, .. } = record;
        let index = RecordIndex::from_usize(self.len());
        self.parents.extend(parents);
        let row = RecordRow {
            created_at,
            lineage_root: lineage_root.unwrap_or(index),
            parents_end: self.parents.len() as u32,
            signer_index: self.intern_signer(RecordSigner { key, role }),
            summary_index: self.intern_summary(payload_summary),
        };
        self.rows.push(row);
        self.push_ids(id, commit.as_bytes());
        self.appended_indexes.insert(commit, index);
        index
    }

    /// Returns a cacheable table of the records selected by `is_retained`, and the new index of each record. The
    /// selection must include all of its parents.
    pub fn extract_subset(&self, is_retained: impl Fn(RecordIndex) -> bool) -> (Self, IndexMapping) {
        let mut subset = Self::default();
        let mut new_indexes = IndexMapping::from_repeated(None, self.len());
        let mut signer_indexes = IndexVec::from_repeated(None, self.signers.len());
        let mut summary_indexes = IndexVec::from_repeated(None, self.payload_summaries.len());
        for index in self.iter_indexes().filter(|&index| is_retained(index)) {
            new_indexes[index] = Some(RecordIndex::from_usize(subset.len()));
            for &parent in self.get_parents(index) {
                subset.parents.push(new_indexes[parent].expect("the selection includes every parent"));
            }
            let row = *self.get_row(index);
            let new_row = RecordRow {
                lineage_root: new_indexes[row.lineage_root].expect("the selection includes every lineage root"),
                parents_end: subset.parents.len() as u32,
                signer_index: *signer_indexes[row.signer_index]
                    .get_or_insert_with(|| subset.intern_signer(self.get_signer(index).clone())),
                summary_index: *summary_indexes[row.summary_index]
                    .get_or_insert_with(|| subset.intern_summary(self.get_payload_summary(index).clone())),
                ..row
            };
            subset.rows.push(new_row);
            subset.push_ids(self.get_id(index), self.get_commit_bytes(index));
        }
        // The indexes are mostly sorted already, which the stable sort exploits.
        let mut indexes_by_commit: Vec<_> =
            self.indexes_by_commit.iter().chain(self.appended_indexes.values()).copied().collect();
        indexes_by_commit.sort_by_key(|&index| self.get_commit_bytes(index));
        subset.indexes_by_commit.extend(indexes_by_commit.into_iter().filter_map(|index| new_indexes[index]));
        (subset, new_indexes)
    }

    fn get_row(&self, index: RecordIndex) -> &RecordRow {
        &self.rows[index.to_usize()]
    }

    fn intern_signer(&mut self, signer: RecordSigner) -> SignerIndex {
        SignerIndex::from_usize(self.signers.insert_full(signer).0)
    }

    fn intern_summary(&mut self, summary: PayloadSummary) -> SummaryIndex {
        SummaryIndex::from_usize(self.payload_summaries.insert_full(summary).0)
    }

    fn push_ids(&mut self, id: RecordId, commit: &[u8]) {
        self.ids.push(id);
        self.commits.extend_from_slice(commit);
        self.commit_length = commit.len();
    }

    fn get_commit_bytes(&self, index: RecordIndex) -> &[u8] {
        &self.commits[index.to_usize() * self.commit_length..][..self.commit_length]
    }
}
