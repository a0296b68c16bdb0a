//! Waits for a decision with a timeout. A timeout or a network failure leaves the request pending.

use std::time::{Duration, Instant};

use super::authorization::{RejectionReason, authorize_decision};
use super::constants::{DECISION_COMMAND, NAMESPACE};
use super::error::Result;
use super::synced_store::SyncedStore;
use super::{DecisionHistory, DecisionReport, RequestState};
use crate::git::{RefWatcher, Repo};
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::record::{RecordId, Timestamp};
use crate::store;
use crate::store::Store;
use crate::sync::PushScope;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report, Severity};

pub const DEFAULT_WAIT_TIMEOUT: Duration = Duration::from_secs(45);

pub const DECISION_PENDING: DiagnosticCode = DiagnosticCode::new("decision_pending");
const APPROVER_RETIRED: DiagnosticCode = DiagnosticCode::new("approver_retired");

/// The maximum time that the final sync may run past the deadline.
const FINAL_SYNC_TIMEOUT: Duration = Duration::from_secs(5);
/// The lower bound of the interval between syncs, which is otherwise a tenth of the elapsed time.
const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The upper bound of the interval between syncs. It also bounds the delay in detecting a signer list change, which
/// updates no record ref.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(10);

pub struct WaitRequest {
    pub id: String,
    /// The maximum time to wait. Zero polls once.
    pub wait_timeout: Duration,
    /// The syncs during the wait, each with the full timeout. Auto-sync also enables them.
    pub sync_mode: SyncMode,
}

/// Waits until the request is decided or the timeout elapses. The outcome is `Success` only if the requester may
/// proceed, `Pending` while the request is pending, and otherwise `Refused`.
pub fn wait_for_decision(repo: &Repo, request: &WaitRequest) -> Result<Report<DecisionReport>> {
    let poller = DecisionPoller::new(repo, request.wait_timeout, request.sync_mode.apply_auto_sync(repo)?);
    loop {
        let is_final_poll = poller.is_past_deadline();
        let synced_store = SyncedStore::open_for_request(repo, &request.id, poller.get_sync_mode())?;
        match synced_store.find_decision(&request.id).map(|decision| decision.request.id()) {
            Ok(id) => return poller.poll_until_decided(id, synced_store),
            // The request may exist only on the unreachable remote.
            Err(_)
                if synced_store.has_sync_error()
                    && !is_final_poll
                    && synced_store.store.find_by_prefix(&request.id).is_err_and(is_not_found) =>
            {
                std::thread::sleep(poller.get_next_sync_time().saturating_duration_since(Instant::now()));
            }
            Err(error) => return Err(error),
        }
    }
}

fn is_not_found(error: store::StoreError) -> bool {
    matches!(error, store::StoreError::RecordNotFound { .. })
}

pub(super) struct DecisionPoller<'r> {
    repo: &'r Repo,
    ref_watcher: RefWatcher,
    start_time: Instant,
    deadline: Instant,
    sync_mode: SyncMode,
}

impl<'r> DecisionPoller<'r> {
    pub fn new(repo: &'r Repo, wait_timeout: Duration, sync_mode: SyncMode) -> Self {
        let start_time = Instant::now();
        Self {
            repo,
            ref_watcher: store::watch_records(repo, NAMESPACE),
            start_time,
            deadline: start_time + wait_timeout,
            sync_mode,
        }
    }

    /// Returns the mode for a sync that starts now. Its timeout is capped, so that an unresponsive remote cannot extend
    /// the wait.
    pub fn get_sync_mode(&self) -> SyncMode {
        let remaining_time = (self.deadline + FINAL_SYNC_TIMEOUT).saturating_duration_since(Instant::now());
        self.sync_mode
            .map_timeout(|timeout| if self.deadline == self.start_time { timeout } else { timeout.min(remaining_time) })
    }

    /// Polls, starting from `synced_store`, until request `id` is decided or the deadline passes.
    pub fn poll_until_decided(
        mut self,
        id: RecordId,
        mut synced_store: SyncedStore<'r>,
    ) -> Result<Report<DecisionReport>> {
        let mut is_final_poll = self.deadline == self.start_time;
        let mut next_sync_time = self.get_next_sync_time();
        loop {
            let now = Clock::get_global().now();
            let decision = synced_store.find_decision(&id.to_string())?;
            if is_final_poll || decision.get_state(now) != RequestState::Pending {
                return build_wait_report(&synced_store, &decision, now);
            }
            let time_until_expiry = decision
                .constraints
                .expires_at
                .map_or(MAX_POLL_INTERVAL, |expires_at| expires_at.duration_since(now).min(MAX_POLL_INTERVAL));
            self.ref_watcher
                .wait_for_change(next_sync_time.min(Instant::now() + time_until_expiry.max(Duration::from_millis(20))));

            is_final_poll = self.is_past_deadline();
            let is_sync_due = Instant::now() >= next_sync_time;
            match self.get_sync_mode() {
                sync_mode @ SyncMode::Enabled { timeout } if is_sync_due && !timeout.is_zero() => {
                    synced_store = SyncedStore::open(self.repo, PushScope::Lineage(id), sync_mode)?;
                }
                _ => synced_store.store = Store::open(self.repo, NAMESPACE)?,
            }
            if is_sync_due {
                next_sync_time = self.get_next_sync_time();
            }
        }
    }

    fn is_past_deadline(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Returns the time of the next sync. It is never after the deadline, so the final poll includes the remote.
    fn get_next_sync_time(&self) -> Instant {
        let interval = (self.start_time.elapsed() / 10).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
        // A request may expire at the deadline, and an Allow that is fetched after expiry authorizes nothing.
        let interval =
            interval.min((self.deadline.saturating_duration_since(Instant::now()) / 3).max(MIN_POLL_INTERVAL));
        if self.sync_mode.is_enabled() { self.deadline.min(Instant::now() + interval) } else { self.deadline }
    }
}

fn build_wait_report(
    synced_store: &SyncedStore<'_>,
    decision: &DecisionHistory<'_>,
    now: Timestamp,
) -> Result<Report<DecisionReport>> {
    let mut report = synced_store.build_report(decision, now)?;
    let metadata = &report.body.request.metadata;
    let id = metadata.id;
    let state = metadata.state;
    report.outcome = Outcome::refused_if(!state.is_success_for(metadata.r#type));
    if state == RequestState::Pending {
        let sync_flag = if synced_store.summary.is_some() { " --sync" } else { "" };
        let message = "nobody has answered yet; pending is not approval, so do not go ahead";
        let hint = format!("to wait again, run `{DECISION_COMMAND} wait {}{sync_flag}`", id.to_short_hex());
        report.diagnostics.push(Diagnostic::info(DECISION_PENDING, message).with_hint(hint));
        return Ok(report.with_outcome(Outcome::Pending));
    }
    // The request is decided locally, so sync errors are downgraded to warnings.
    report
        .diagnostics
        .iter_mut()
        .for_each(|diagnostic| diagnostic.severity = diagnostic.severity.min(Severity::Warning));
    if state == RequestState::Allowed
        && let Err(reason) = authorize_decision(decision, now)?
    {
        if reason == RejectionReason::ApproverRetired {
            let message = "the key that allowed this has been retired since, so its Allow cannot be acted on";
            report
                .diagnostics
                .push(Diagnostic::error(APPROVER_RETIRED, message).with_record(id).with_hint("ask again"));
        }
        report.outcome = Outcome::Refused;
    }
    Ok(report)
}
