//! Selects the records that a sync pushes.

use crate::record::{RecordId, RecordKind};
use crate::store::Entry;

/// The set of records that a sync may push. A sync always fetches all records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PushScope {
    All,
    /// The lineage with this root record, plus all retractions.
    Lineage(RecordId),
    Retractions,
    FetchOnly,
}

impl PushScope {
    pub(super) fn includes_record(self, entry: Entry<'_>) -> bool {
        match self {
            Self::All => true,
            Self::FetchOnly => false,
            _ if entry.kind() == RecordKind::Retraction => true,
            Self::Lineage(root_id) => entry.get_lineage_root().id() == root_id,
            Self::Retractions => false,
        }
    }
}
