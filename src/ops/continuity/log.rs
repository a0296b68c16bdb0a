//! Lists the records of a lineage, children before parents.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::RecordView;
use super::constants::NAMESPACE;
use super::error::Result;
use super::select::CheckoutState;
use super::view::build_record_views;
use crate::git::Repo;
use crate::store::{Entry, Store};
use crate::util::diagnostic::Report;

const DEFAULT_LOG_LIMIT: usize = 50;

#[derive(Default)]
pub struct LogRequest {
    /// The id of any record in the lineage to list. Defaults to this checkout's lineage, or to all lineages if it has
    /// none.
    pub id: Option<String>,
    /// Whether to list every lineage, with no limit unless `limit` is set.
    pub include_all_lineages: bool,
    pub limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct LogReport {
    pub records: Vec<RecordView>,
    /// The number of older records that the limit omitted.
    pub omitted: usize,
}

pub fn get_log(repo: &Repo, request: &LogRequest) -> Result<Report<LogReport>> {
    let store = Store::open(repo, NAMESPACE)?;
    let mut diagnostics = store.collect_diagnostics();
    let lineage = match &request.id {
        Some(id) => Some(store.find_by_prefix(id)?.get_lineage_root()),
        None if request.include_all_lineages => None,
        None => CheckoutState::load(&store, &mut diagnostics)?.position.map(Entry::get_lineage_root),
    };
    let entries: Vec<_> = store
        .iter_entries()
        .filter(|entry| lineage.is_none_or(|lineage| entry.get_lineage_root() == lineage))
        .collect();
    let limit = request.limit.unwrap_or(if request.include_all_lineages { usize::MAX } else { DEFAULT_LOG_LIMIT });
    let records = build_record_views(&store, &sort_children_first(&entries, limit), &mut diagnostics);
    Ok(Report::new(LogReport { records, omitted: entries.len().saturating_sub(limit) }, diagnostics))
}

/// Returns up to `limit` entries, newest first, but with each child before its parents regardless of timestamps.
fn sort_children_first<'s>(entries: &[Entry<'s>], limit: usize) -> Vec<Entry<'s>> {
    let mut child_counts: HashMap<_, _> = entries.iter().map(|entry| (entry.id(), (*entry, 0))).collect();
    for parent in entries.iter().flat_map(|entry| entry.parents()) {
        child_counts.entry(parent.id()).and_modify(|(_, child_count)| *child_count += 1);
    }

    let mut ready_queue: BinaryHeap<_> =
        entries.iter().filter(|entry| !entry.has_child()).map(|entry| Reverse(entry.get_recency_key())).collect();
    let mut sorted_entries = Vec::new();
    while sorted_entries.len() < limit
        && let Some(Reverse((_, id))) = ready_queue.pop()
    {
        let (entry, _) = child_counts[&id];
        sorted_entries.push(entry);
        for parent in entry.parents() {
            let (_, child_count) =
                child_counts.get_mut(&parent.id()).expect("a lineage contains the parents of its records");
            *child_count -= 1;
            if *child_count == 0 {
                ready_queue.push(Reverse(parent.get_recency_key()));
            }
        }
    }
    sorted_entries
}
