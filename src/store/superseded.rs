//! Selects the refs that are due for pruning, because a descendant's ref keeps their records reachable.

use foldhash::HashMap;

use super::index::{IndexVec, RecordIndex};
use super::{Entry, RefLocation, Store};

/// A lineage is pruned when one more ref would exceed this count.
const MAX_REFS_PER_LINEAGE: usize = 16;
/// The number of recent generations whose refs are retained. A listing that races with the creation of a child's ref
/// and the deletion of its parent's can miss both.
const RETAINED_GENERATION_COUNT: u32 = 10;

/// The refs of one lineage in one location.
#[derive(Default)]
struct LineageRefs<'s> {
    ref_count: usize,
    is_open: bool,
    /// The prunable records, each with the distance to its farthest trusted descendant that has a ref.
    prunable_refs: Vec<(u32, Entry<'s>)>,
}

impl Store<'_> {
    /// Returns the records whose ref in `location` should be deleted. Each has a trusted descendant whose ref there is
    /// retained.
    pub fn find_superseded_entries(&self, location: RefLocation) -> Vec<Entry<'_>> {
        let mut lineages = HashMap::<RecordIndex, LineageRefs<'_>>::default();
        let mut distances = IndexVec::from_repeated(0, self.statuses.len());
        for entry in self.iter_entries().rev() {
            let has_ref = entry.has_ref_in(location);
            let is_open = entry.is_open_head();
            let entry_distance = distances[entry.index];
            if entry_distance > 0 || (has_ref && entry.is_trusted()) {
                for parent in entry.parents() {
                    distances[parent.index] = distances[parent.index].max(entry_distance + 1);
                }
            }
            if is_open || has_ref {
                let lineage = lineages.entry(entry.get_lineage_root().index).or_default();
                lineage.is_open |= is_open;
                lineage.ref_count += usize::from(has_ref);
                if entry_distance > 0 {
                    lineage.prunable_refs.push((entry_distance, entry));
                }
            }
        }

        let mut superseded_entries = Vec::new();
        for mut lineage in
            lineages.into_values().filter(|lineage| !lineage.is_open || lineage.ref_count >= MAX_REFS_PER_LINEAGE)
        {
            let old_ref_count =
                lineage.prunable_refs.iter().filter(|(distance, _)| *distance >= RETAINED_GENERATION_COUNT).count();
            if lineage.is_open && lineage.ref_count - old_ref_count < MAX_REFS_PER_LINEAGE {
                lineage.prunable_refs.retain(|(distance, _)| *distance >= RETAINED_GENERATION_COUNT);
            }
            superseded_entries.extend(lineage.prunable_refs.into_iter().map(|(_, entry)| entry));
        }
        superseded_entries
    }
}
