//! Shows a single request with all of its fields.

use super::error::Result;
use super::synced_store::SyncedStore;
use super::{DecisionHistory, DecisionReport};
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::util::diagnostic::{Outcome, Report, Severity};

#[derive(Default)]
pub struct ShowDecisionRequest {
    pub id: String,
    /// Whether to show the request's text even if the requesting device is untrusted.
    pub include_untrusted: bool,
    /// The initial sync. Auto-sync does not enable it.
    pub sync_mode: SyncMode,
}

/// Builds the report for one request. The outcome `Success` means only that it could be shown, in any state.
pub fn show_decision(repo: &Repo, request: &ShowDecisionRequest) -> Result<Report<DecisionReport>> {
    let synced_store = SyncedStore::open_for_request(repo, &request.id, request.sync_mode)?;
    let decision = synced_store.attach_sync_diagnostics(DecisionHistory::find_any(&synced_store.store, &request.id))?;
    let now = Clock::get_global().now();
    let mut report = synced_store.build_report(&decision, now)?;
    if !decision.request.is_trusted() {
        let mut diagnostic = decision.request.build_untrusted_diagnostic();
        if request.include_untrusted {
            report.body.request = decision.build_unredacted_view(now)?;
            diagnostic.severity = Severity::Warning;
        } else {
            diagnostic.message.push_str("; a person can read it with --untrusted");
            report.outcome = Outcome::Refused;
        }
        report.diagnostics.push(diagnostic);
    }
    Ok(report)
}
