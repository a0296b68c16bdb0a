//! The result of a sync.

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use crate::record::RecordId;
use crate::store::{LineageState, LineageView, Store};
use crate::util::diagnostic::{Diagnostic, Outcome};

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct SyncSummary {
    pub remote: Option<String>,
    /// The number of records that were new to this clone.
    pub fetched: usize,
    /// The number of records that were new to the remote.
    pub published: usize,
    /// The number of records that are still missing from the remote.
    pub pending: usize,
    /// The lines of records that changed locally or on the remote.
    pub lines: Vec<LineageChange>,
    /// Whether the sync failed. The diagnostics give the reason.
    #[serde(skip)]
    pub has_failed: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct LineageChange {
    pub id: RecordId,
    pub fetched: usize,
    pub published: usize,
    pub heads: Vec<RecordId>,
    pub open_heads: Vec<RecordId>,
    pub state: LineageState,
}

pub struct SyncReport<'r> {
    /// The store after the sync.
    pub store: Store<'r>,
    pub summary: SyncSummary,
    /// The diagnostics of the sync itself, excluding those of `store`.
    pub diagnostics: Vec<Diagnostic>,
}

impl SyncReport<'_> {
    pub fn has_failed(&self) -> bool {
        self.summary.has_failed
    }

    pub fn get_outcome(&self) -> Outcome {
        Outcome::refused_if(self.has_failed())
    }
}

pub(super) fn build_sync_summary(
    store: &Store<'_>,
    fetched_ids: &HashSet<RecordId>,
    pending_ids: &HashSet<RecordId>,
) -> SyncSummary {
    let mut summary = SyncSummary {
        remote: store.context().remote.clone(),
        pending: store.count_pending_records(),
        ..Default::default()
    };
    if fetched_ids.is_empty() && pending_ids.is_empty() {
        return summary;
    }
    let mut counts_by_lineage = HashMap::<RecordId, (usize, usize)>::default();
    for entry in store.iter_entries() {
        let was_fetched = usize::from(fetched_ids.contains(&entry.id()));
        let was_published = usize::from(pending_ids.contains(&entry.id()) && !entry.is_pending());
        if was_fetched + was_published > 0 {
            let (fetched_count, published_count) = counts_by_lineage.entry(entry.get_lineage_root().id()).or_default();
            *fetched_count += was_fetched;
            *published_count += was_published;
            summary.fetched += was_fetched;
            summary.published += was_published;
        }
    }
    summary.lines.extend(store.list_lineages().iter().filter_map(|lineage| {
        let &(fetched, published) = counts_by_lineage.get(&lineage.root.id())?;
        let LineageView { id, heads, open_heads, state } = lineage.to_view();
        Some(LineageChange { id, fetched, published, heads, open_heads, state })
    }));
    summary
}
