//! Withdraws a request. A withdrawal overrides every answer except a denial.

use super::answer::create_already_answered_error;
use super::constants::NAMESPACE;
use super::error::{DecisionError, Result};
use super::synced_store::{SyncedStore, find_local_id};
use super::{DecisionHistory, DecisionReport, RequestState};
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::policy::trust::TrustLevel;
use crate::record::Payload;
use crate::store::Transaction;
use crate::sync::PushScope;
use crate::util::diagnostic::{Diagnose, Outcome, Report};

pub struct WithdrawRequest {
    pub id: String,
    /// The sync after the write. Auto-sync also enables it.
    pub sync_mode: SyncMode,
}

/// Withdraws a request idempotently. The outcome is `Refused` if the request was denied or the sync failed.
pub fn withdraw_request(repo: &Repo, request: &WithdrawRequest) -> Result<Report<DecisionReport>> {
    let sync_mode = request.sync_mode.apply_auto_sync(repo)?;
    if sync_mode.is_enabled() && find_local_id(repo, &request.id).is_none() {
        SyncedStore::open(repo, PushScope::FetchOnly, sync_mode)?.find_decision(&request.id)?;
    }
    let mut transaction = Transaction::begin(repo, NAMESPACE)?;
    let decision = DecisionHistory::find_trusted(&transaction, &request.id)?;
    let id = decision.request.id();
    if decision.request.trust_level() != TrustLevel::ThisDevice {
        return Err(DecisionError::NotTheRequester { id, requester_name: decision.request.get_signer_name() });
    }
    if !matches!(decision.get_state(Clock::get_global().now()), RequestState::Denied | RequestState::Withdrawn) {
        let device_key = transaction.load_or_create_device_key()?;
        transaction.append_record(Payload::Withdrawal {}, &[id], &device_key)?;
    }

    let synced_store = SyncedStore::unlock_and_sync(transaction, id, sync_mode)?;
    let decision = synced_store.find_decision(&id.to_string())?;
    let now = Clock::get_global().now();
    let mut report = synced_store.build_report(&decision, now)?;
    if decision.get_state(now) == RequestState::Denied {
        report.diagnostics.extend(create_already_answered_error(&decision, now).to_failure().diagnostics);
        report.outcome = Outcome::Refused;
    }
    Ok(report)
}
