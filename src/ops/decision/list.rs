//! Lists the newest requests.

use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::synced_store::SyncedStore;
use super::{DecisionHistory, RequestState, RequestView, get_trusted_decisions};
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::store::Store;
use crate::sync::{PushScope, SyncSummary};
use crate::util::diagnostic::{Outcome, Report, Severity};

pub const DEFAULT_LIST_LIMIT: usize = 20;

#[derive(Clone, Copy)]
pub struct ListDecisionsRequest {
    /// Whether to list requests in every state. The default is pending requests only.
    pub include_all_states: bool,
    pub limit: usize,
    /// The initial sync, which pushes no request. Auto-sync does not enable it.
    pub sync_mode: SyncMode,
}

impl Default for ListDecisionsRequest {
    fn default() -> Self {
        Self { include_all_states: false, limit: DEFAULT_LIST_LIMIT, sync_mode: SyncMode::Disabled }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct ListDecisionsReport {
    /// The requests, newest first, then by id. Requests from untrusted devices appear only in `diagnostics`.
    pub requests: Vec<RequestView>,
    /// The number of matching requests before `limit` was applied.
    pub total: usize,
    pub sync: Option<SyncSummary>,
}

pub fn list_decisions(repo: &Repo, request: &ListDecisionsRequest) -> Result<Report<ListDecisionsReport>> {
    let synced_store = SyncedStore::open(repo, PushScope::Retractions, request.sync_mode)?;
    let mut report = list_decisions_in_store(&synced_store.store, request.limit, |state| {
        request.include_all_states || state == RequestState::Pending
    });
    report.outcome = Outcome::refused_if(synced_store.has_sync_error());
    report.body.sync = synced_store.summary;
    report.diagnostics.splice(..0, synced_store.diagnostics);
    Ok(report)
}

/// Lists the newest `limit` requests whose state satisfies `predicate`. Only those records are read.
pub fn list_decisions_in_store(
    store: &Store<'_>,
    limit: usize,
    predicate: impl Fn(RequestState) -> bool,
) -> Report<ListDecisionsReport> {
    let now = Clock::get_global().now();
    let mut diagnostics = store.collect_diagnostics();
    let (newest_decisions, total_count) =
        select_newest_decisions(store, limit, |decision| predicate(decision.get_state(now)));
    let mut requests = Vec::with_capacity(newest_decisions.len());
    for decision in newest_decisions {
        match decision.build_view(now) {
            Ok(view) => requests.push(view),
            Err(refusal) => diagnostics
                .extend(refusal.diagnostics.into_iter().map(|diagnostic| diagnostic.with_severity(Severity::Warning))),
        }
    }
    Report::new(ListDecisionsReport { requests, total: total_count, sync: None }, diagnostics)
}

/// Returns the newest `limit` decisions that satisfy `predicate`, and the match count before truncation.
pub(super) fn select_newest_decisions<'s>(
    store: &'s Store<'s>,
    limit: usize,
    predicate: impl Fn(&DecisionHistory<'s>) -> bool,
) -> (Vec<DecisionHistory<'s>>, usize) {
    let mut matching_decisions = get_trusted_decisions(store);
    matching_decisions.retain(predicate);
    let total_count = matching_decisions.len();
    matching_decisions.sort_by_cached_key(|decision| decision.request.get_recency_key());
    matching_decisions.truncate(limit);
    (matching_decisions, total_count)
}
