//! The queries and syncs of a long-running approver process.

use std::time::Duration;

use super::constants::NAMESPACE;
use super::error::Result;
use super::history::{DecisionHistory, get_trusted_decisions};
use super::state::RequestState;
use crate::git::Repo;
use crate::policy::settings::Clock;
use crate::policy::trust::TrustLevel;
use crate::policy::{StoreContext, SyncMode};
use crate::record::{PublicKey, RecordId, SignerRole, Timestamp};
use crate::sync::{PushScope, sync_records};
use crate::util::diagnostic::Diagnostic;

/// Returns the name of `key` if it is an approver's. If `sync_mode` is enabled, an unlisted key is looked up again
/// after a fetch.
pub fn resolve_approver_name(repo: &Repo, key: &PublicKey, sync_mode: SyncMode) -> Result<Option<String>> {
    match (find_approver_name(repo, key), sync_mode) {
        (Ok(None) | Err(_), SyncMode::Enabled { timeout }) => {
            sync_records(repo, NAMESPACE, PushScope::FetchOnly, timeout)?;
            find_approver_name(repo, key)
        }
        (result, _) => result,
    }
}

fn find_approver_name(repo: &Repo, key: &PublicKey) -> Result<Option<String>> {
    let trust = StoreContext::load_for_clone(repo)?.trust;
    if trust.evaluate_trust(key, SignerRole::Approver, Clock::get_global().now()) == TrustLevel::Untrusted {
        return Ok(None);
    }
    Ok(trust.get_signer_name(key).map(str::to_owned))
}

/// Fetches requests and pushes the unpushed answers signed by `key`. Returns the diagnostics of any failed sync.
/// `is_push_required` returns whether the answer to a request must be pushed even if the request is local.
pub fn sync_answers(
    repo: &Repo,
    key: &PublicKey,
    timeout: Duration,
    is_push_required: impl Fn(RecordId) -> bool,
) -> Result<Vec<Diagnostic>> {
    let sync_result = sync_records(repo, NAMESPACE, PushScope::FetchOnly, timeout)?;
    if sync_result.has_failed() {
        return Ok(sync_result.diagnostics);
    }
    let mut diagnostics = Vec::new();
    for decision in get_trusted_decisions(&sync_result.store) {
        let id = decision.request.id();
        if decision.list_unpushed_answer_keys(is_push_required(id)).contains(&key) {
            diagnostics.extend(sync_records(repo, NAMESPACE, PushScope::Lineage(id), timeout)?.diagnostics);
        }
    }
    Ok(diagnostics)
}

impl<'s> DecisionHistory<'s> {
    /// Returns the signing keys of the answers that are missing from the remote. The answers to a local request count
    /// only if `is_push_required`.
    pub fn list_unpushed_answer_keys(&self, is_push_required: bool) -> Vec<&'s PublicKey> {
        if self.request.is_pending() && !is_push_required {
            return Vec::new();
        }
        let answers = self.iter_valid_answers().map(|(answer, _)| answer);
        answers.filter(|answer| answer.is_pending()).map(|answer| answer.key()).collect()
    }

    /// Returns the creation time of a pending request, or the time at which the request stopped being pending.
    pub fn get_last_change_time(&self, now: Timestamp) -> Timestamp {
        let metadata = self.get_metadata(now);
        let expired_at = metadata.expires_at.filter(|_| metadata.state == RequestState::Expired);
        let end_times = [metadata.answered_at, self.find_withdrawal().map(|entry| entry.created_at()), expired_at];
        end_times.into_iter().flatten().max().unwrap_or(metadata.created_at)
    }
}
