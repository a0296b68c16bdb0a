//! Reports this checkout's position and the resumable handovers.

use schemars::JsonSchema;
use serde::Serialize;

use super::constants::NAMESPACE;
use super::error::Result;
use super::fetch::FetchedStore;
use super::landed::ChangeComparer;
use super::select::CheckoutState;
use super::view::build_record_views;
use super::{FetchRequest, RecordView};
use crate::git::Repo;
use crate::record::Timestamp;
use crate::store::{Lineage, LineageView};
use crate::sync::get_last_fetch_time;
use crate::util::diagnostic::{Diagnostic, Outcome, Report};

#[derive(Serialize, JsonSchema)]
pub struct StatusReport {
    /// The current branch, or null on a detached HEAD.
    pub branch: Option<String>,
    pub remote: Option<String>,
    /// When a command of this tool last fetched the records from `remote`.
    pub last_fetched: Option<Timestamp>,
    /// The record that will be the parent of this checkout's next handover.
    pub position: Option<RecordView>,
    /// The open heads, newest first.
    pub resumable: Vec<RecordView>,
    pub untrusted: Vec<RecordView>,
    /// The number of local records that the remote does not have.
    pub pending: usize,
    pub lines: Vec<LineageView>,
}

pub fn get_status(repo: &Repo, fetch: FetchRequest) -> Result<Report<StatusReport>> {
    let FetchedStore { store, mut diagnostics, .. } = fetch.open_store(repo)?;
    let outcome = Outcome::refused_if(diagnostics.iter().any(Diagnostic::is_error));
    diagnostics.extend(store.collect_diagnostics());
    let checkout_state = CheckoutState::load(&store, &mut diagnostics)?;
    let mut open_head_views = build_record_views(&store, &checkout_state.open_heads, &mut diagnostics);
    ChangeComparer::with_history(repo, |comparer| {
        for view in &mut open_head_views {
            view.landed = view
                .handover
                .as_ref()
                .map(|handover| comparer.has_landed(&handover.source, store.context().trunk.as_ref()));
        }
        Ok(())
    })?;
    let report = StatusReport {
        remote: store.context().remote.clone(),
        last_fetched: get_last_fetch_time(repo, NAMESPACE),
        position: build_record_views(&store, checkout_state.position.as_slice(), &mut diagnostics).pop(),
        resumable: open_head_views,
        untrusted: store.list_untrusted_tips().into_iter().map(RecordView::from_entry).collect(),
        pending: store.count_pending_records(),
        lines: store.list_lineages().iter().map(Lineage::to_view).collect(),
        branch: checkout_state.head.branch,
    };
    Ok(Report::new(report, diagnostics).with_outcome(outcome))
}
