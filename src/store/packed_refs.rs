//! An index of the packed refs under one ref prefix, cached until git replaces the file that stores them.

use borsh::{BorshDeserialize, BorshSerialize};

use super::column::Column;
use super::error::Result;
use super::index::RecordIndex;
use super::record_table::{IndexMapping, RecordTable};
use crate::git::{BStr, ByteSlice, ObjectId, RefListing};

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct PackedRefIndex {
    /// The indexes of the records that have a ref named after their id.
    pub record_indexes: Column<RecordIndex>,
    /// The names and targets of all other refs. These are validated on every read.
    unmatched_refs: Vec<(Vec<u8>, Vec<u8>)>,
}

impl PackedRefIndex {
    pub fn from_listing(listing: &RefListing<'_>, records: &RecordTable) -> Result<Self> {
        let mut packed_refs = Self::default();
        listing.for_each_packed(|name, commit| packed_refs.add_ref(name, commit, records))?;
        Ok(packed_refs)
    }

    pub fn is_empty(&self) -> bool {
        self.record_indexes.is_empty() && self.unmatched_refs.is_empty()
    }

    /// Returns the refs that do not point at an admitted record with a matching id.
    pub fn iter_unmatched_refs(&self) -> impl Iterator<Item = (&BStr, ObjectId)> {
        self.unmatched_refs.iter().map(|(name, commit)| (name.as_bstr(), ObjectId::from_bytes_or_panic(commit)))
    }

    /// Returns the same refs, indexed against `records`. `new_indexes` maps each old record index to its index there.
    pub fn remap_indexes(&self, new_indexes: &IndexMapping, records: &RecordTable) -> Self {
        let mut remapped_refs = Self::default();
        remapped_refs.record_indexes.extend(self.record_indexes.iter().filter_map(|&index| new_indexes[index]));
        self.iter_unmatched_refs().for_each(|(name, commit)| remapped_refs.add_ref(name, commit, records));
        remapped_refs
    }

    fn add_ref(&mut self, name: &BStr, commit: ObjectId, records: &RecordTable) {
        match records.find_by_ref(&name.into(), commit) {
            Some(index) => self.record_indexes.push(index),
            None => self.unmatched_refs.push((name.to_vec(), commit.as_bytes().to_vec())),
        }
    }
}
