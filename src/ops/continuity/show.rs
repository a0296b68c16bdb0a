//! Shows a single record with its body.

use schemars::JsonSchema;
use serde::Serialize;

use super::constants::NAMESPACE;
use super::error::{ContinuityError, Result};
use super::select::{CheckoutState, HeadSelection};
use super::{CarriedSection, RecordView};
use crate::git::Repo;
use crate::record::Payload;
use crate::store::Store;
use crate::util::diagnostic::{Outcome, Report};

#[derive(Serialize, JsonSchema)]
pub struct ShowRecordReport {
    pub record: RecordView,
    pub body: Option<String>,
    /// The sections of earlier handovers that still apply, as in `resume`.
    pub carried: Vec<CarriedSection>,
}

/// Returns the record `id`, or by default the handover that a plan would select. The body of an untrusted record
/// requires `include_untrusted`.
pub fn show_record(repo: &Repo, id: Option<&str>, include_untrusted: bool) -> Result<Report<ShowRecordReport>> {
    let store = Store::open(repo, NAMESPACE)?;
    let mut diagnostics = store.collect_diagnostics();
    let entry = match id {
        Some(id) => store.find_by_prefix(id)?,
        None => {
            let checkout_state = CheckoutState::load(&store, &mut diagnostics)?;
            match checkout_state.select_head()? {
                HeadSelection::Single(entry) => entry,
                HeadSelection::Untrusted(entries) => entries[0],
                HeadSelection::Ambiguous(heads) => {
                    checkout_state.position.ok_or(ContinuityError::AmbiguousHead { head_count: heads.len() })?
                }
                HeadSelection::Empty => return Err(ContinuityError::NoOpenHead),
            }
        }
    };
    let payload = entry.read_untrusted_record()?.payload;
    if !entry.is_trusted() && !include_untrusted {
        let mut error = entry.build_untrusted_diagnostic();
        diagnostics.retain(|diagnostic| (diagnostic.code, &diagnostic.record) != (error.code, &error.record));
        error.message.push_str("; a person can read it with --untrusted");
        diagnostics.push(error);
        return Ok(Report::new(
            ShowRecordReport { record: RecordView::from_entry(entry), body: None, carried: Vec::new() },
            diagnostics,
        )
        .with_outcome(Outcome::Refused));
    }
    let record = RecordView::from_payload(entry, &payload);
    let body = if let Payload::Handover(handover) = payload { Some(handover.body) } else { None };
    let carried_sections = if body.is_some() { CarriedSection::collect_inherited(entry) } else { Vec::new() };
    Ok(Report::new(ShowRecordReport { record, body, carried: carried_sections }, diagnostics))
}
