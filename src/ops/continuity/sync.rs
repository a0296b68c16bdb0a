//! Syncs handovers with the remote.

use std::time::{Duration, Instant};

use super::constants::NAMESPACE;
use super::error::Result;
use crate::git::Repo;
use crate::record::RecordNamespace;
use crate::store::Store;
use crate::sync::{MismatchPolicy, PushScope, SyncSummary, sync_with_policy};
use crate::util::diagnostic::Report;

pub fn sync_with_remote(repo: &Repo, timeout: Duration) -> Result<Report<SyncSummary>> {
    sync_handovers(repo, MismatchPolicy::Report, timeout)
}

/// Syncs, and also replaces the remote's altered copies of this clone's records, including decision records.
pub fn repair_remote(repo: &Repo, timeout: Duration) -> Result<Report<SyncSummary>> {
    let start_time = Instant::now();
    let mut report = sync_handovers(repo, MismatchPolicy::Repair, timeout)?;
    if !report.body.has_failed && repo.has_refs(&RecordNamespace::Decisions.get_ref_prefix())? {
        let timeout = timeout.saturating_sub(start_time.elapsed());
        let sync_result = sync_with_policy(
            repo,
            RecordNamespace::Decisions,
            PushScope::Retractions,
            MismatchPolicy::Repair,
            timeout,
        )?;
        report.body.published += sync_result.summary.published;
        report.body.has_failed = sync_result.has_failed();
        report.outcome = sync_result.get_outcome();
        report.diagnostics.extend(sync_result.diagnostics);
    }
    Ok(report)
}

fn sync_handovers(repo: &Repo, mismatch_policy: MismatchPolicy, timeout: Duration) -> Result<Report<SyncSummary>> {
    let mut sync_result = sync_with_policy(repo, NAMESPACE, PushScope::All, mismatch_policy, timeout)?;
    let outcome = sync_result.get_outcome();
    if mismatch_policy == MismatchPolicy::Repair {
        // The loaded graph still contains the altered copies that the push replaced.
        sync_result.store = Store::open(repo, NAMESPACE)?;
    }
    sync_result.diagnostics.extend(sync_result.store.collect_diagnostics());
    Ok(Report::new(sync_result.summary, sync_result.diagnostics).with_outcome(outcome))
}
