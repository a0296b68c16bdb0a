//! Opens the decision store, optionally after a sync. A sync pushes only the request being operated on.

use super::constants::NAMESPACE;
use super::error::{DecisionError, Result};
use super::{DecisionHistory, DecisionReport};
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::record::{RecordId, Timestamp};
use crate::store::{Store, Transaction};
use crate::sync::{PushScope, SyncSummary, sync_records};
use crate::util::diagnostic::{Diagnostic, Outcome, Report};
use crate::util::log::log_dropped_error;

pub(super) struct SyncedStore<'r> {
    pub store: Store<'r>,
    pub summary: Option<SyncSummary>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'r> SyncedStore<'r> {
    /// Opens the store. Syncs `scope` first if `sync_mode` is enabled.
    pub fn open(repo: &'r Repo, scope: PushScope, sync_mode: SyncMode) -> Result<Self> {
        let SyncMode::Enabled { timeout } = sync_mode else { return Ok(Store::open(repo, NAMESPACE)?.into()) };
        let sync_result = sync_records(repo, NAMESPACE, scope, timeout)?;
        Ok(Self { store: sync_result.store, summary: Some(sync_result.summary), diagnostics: sync_result.diagnostics })
    }

    /// Like [`Self::open`], scoped to the request whose id starts with `prefix`. The request may exist only on the
    /// remote.
    pub fn open_for_request(repo: &'r Repo, prefix: &str, sync_mode: SyncMode) -> Result<Self> {
        let local_id = if sync_mode.is_enabled() { find_local_id(repo, prefix) } else { None };
        Self::open(repo, local_id.map_or(PushScope::Retractions, PushScope::Lineage), sync_mode)
    }

    /// Releases the write lock, then syncs the lineage of `request_id` if `sync_mode` is enabled.
    pub fn unlock_and_sync(transaction: Transaction<'r>, request_id: RecordId, sync_mode: SyncMode) -> Result<Self> {
        let store = transaction.into_store();
        if sync_mode.is_enabled() {
            Self::open(store.repo(), PushScope::Lineage(request_id), sync_mode)
        } else {
            Ok(store.into())
        }
    }

    pub fn has_sync_error(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Appends the sync diagnostics to an error in `result`, since a failed sync may have caused it.
    pub fn attach_sync_diagnostics<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| DecisionError::AfterSync {
            error: Box::new(error),
            sync_diagnostics: self.diagnostics.clone(),
        })
    }

    pub fn find_decision(&self, prefix: &str) -> Result<DecisionHistory<'_>> {
        self.attach_sync_diagnostics(DecisionHistory::find_trusted(&self.store, prefix))
    }

    /// Builds the report for `decision`. Its outcome is `Refused` if the sync failed.
    pub fn build_report(&self, decision: &DecisionHistory<'_>, now: Timestamp) -> Result<Report<DecisionReport>> {
        let report = decision.build_report(now, self.summary.clone(), self.diagnostics.clone())?;
        Ok(report.with_outcome(Outcome::refused_if(self.has_sync_error())))
    }
}

impl<'r> From<Store<'r>> for SyncedStore<'r> {
    fn from(store: Store<'r>) -> Self {
        Self { store, summary: None, diagnostics: Vec::new() }
    }
}

pub(super) fn find_local_id(repo: &Repo, prefix: &str) -> Option<RecordId> {
    let store = log_dropped_error(Store::open(repo, NAMESPACE), "open the decision store")?;
    log_dropped_error(store.find_by_prefix(prefix), "find the request locally").map(|entry| entry.id())
}
