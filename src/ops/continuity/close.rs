//! Closes the heads of completed or abandoned work.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::RecordView;
use super::constants::NAMESPACE;
use super::error::{ContinuityError, Result};
use super::select::{CheckoutState, compute_landed_flags};
use super::view::build_record_views;
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::policy::trust::TrustLevel;
use crate::record::{Payload, RecordId, RecordKind};
use crate::store::{Entry, Store, Transaction};
use crate::sync::{PushScope, SyncSummary, sync_records};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report};
use crate::util::text::format_count;

const OTHER_DEVICES_SKIPPED: DiagnosticCode = DiagnosticCode::new("other_devices_skipped");

#[derive(Default)]
pub struct CloseRequest {
    /// The id of the head to close. Without an id or a filter, the head of this checkout is closed.
    pub id: Option<String>,
    pub reason: Option<String>,
    /// Selects every head whose changes are on the trunk.
    pub only_landed: bool,
    /// Selects every head that this device signed at least this long ago. With `only_landed`, both conditions must
    /// hold.
    pub older_than: Option<Duration>,
    /// Whether `older_than` also selects the heads that other devices signed.
    pub all_devices: bool,
    /// Whether to report the selected heads without writing or syncing.
    pub dry_run: bool,
    pub sync_mode: SyncMode,
}

#[derive(Serialize, JsonSchema)]
pub struct CloseReport {
    /// The closure record, if a single head was requested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<RecordView>,
    /// One closure record for each closed head.
    pub records: Vec<RecordView>,
    /// The handovers that `records` close.
    pub heads: Vec<RecordView>,
    pub written: bool,
    pub dry_run: bool,
    pub sync: Option<SyncSummary>,
}

pub fn close_handovers(repo: &Repo, request: &CloseRequest) -> Result<Report<CloseReport>> {
    let mut transaction = Transaction::begin(repo, NAMESPACE)?;
    let mut diagnostics = Vec::new();
    let is_bulk = request.only_landed || request.older_than.is_some();
    let checkout_state = CheckoutState::load(&transaction, &mut Vec::new())?;
    let targets = if is_bulk {
        select_heads_by_filter(&transaction, checkout_state.open_heads, request, &mut diagnostics)?
    } else {
        vec![select_head_to_close(&transaction, &checkout_state, request)?]
    };
    // Closing is idempotent: a head that is already closed returns its existing closure.
    let targets: Vec<(RecordId, _)> =
        targets.into_iter().map(|head| (head.id(), head.find_closure().map(Entry::id))).collect();
    let has_open_target = targets.iter().any(|(_, closure)| closure.is_none());
    let is_written = !request.dry_run && has_open_target;

    let device_key = transaction.load_or_create_device_key()?;
    let reason = request.reason.clone().or_else(|| request.only_landed.then(|| "Landed on the trunk".to_owned()));
    let payload = Payload::Closure { reason };
    let open_targets = targets.iter().filter(|(_, closure)| closure.is_none());
    let staged_records = open_targets.map(|(head, _)| transaction.stage_record(payload.clone(), &[*head], &device_key));
    let staged_records = staged_records.collect::<Result<_, _>>()?;
    let mut closures = if request.dry_run {
        transaction.insert_in_memory(staged_records)?
    } else {
        transaction.append_staged_records(staged_records)?
    };
    closures.extend(targets.iter().filter_map(|(_, closure)| *closure));
    let mut store = transaction.into_store();

    let mut sync_summary = None;
    if let SyncMode::Enabled { timeout } = request.sync_mode.apply_auto_sync(repo)?
        && !request.dry_run
    {
        let sync_result = sync_records(repo, NAMESPACE, PushScope::All, timeout)?;
        store = sync_result.store;
        sync_summary = Some(sync_result.summary);
        diagnostics.extend(sync_result.diagnostics);
    }
    let outcome = Outcome::refused_if(diagnostics.iter().any(Diagnostic::is_error));
    diagnostics.extend(store.collect_diagnostics());
    let closures: Vec<_> =
        store.iter_entries().filter(|entry| entry.is_head() && closures.contains(&entry.id())).collect();
    let records = if request.dry_run && has_open_target {
        // A dry run stores no object to read back.
        closures.iter().map(|&closure| RecordView::from_payload(closure, &payload)).collect()
    } else {
        build_record_views(&store, &closures, &mut diagnostics)
    };
    let heads: Vec<_> = closures.iter().flat_map(|closure| closure.parents()).collect();
    let heads = build_record_views(&store, &heads, &mut diagnostics);
    let record = records.first().filter(|_| !is_bulk).cloned();
    Ok(Report::new(
        CloseReport { record, records, heads, written: is_written, dry_run: request.dry_run, sync: sync_summary },
        diagnostics,
    )
    .with_outcome(outcome))
}

fn select_head_to_close<'s>(
    store: &'s Store<'s>,
    checkout_state: &CheckoutState<'s>,
    request: &CloseRequest,
) -> Result<Entry<'s>> {
    let entry = match &request.id {
        Some(id) => store.find_by_prefix(id)?,
        None => match checkout_state.find_checkout_heads()?[..] {
            [] => return Err(ContinuityError::NoOpenHead),
            [head] => head,
            ref heads => return Err(ContinuityError::AmbiguousHead { head_count: heads.len() }),
        },
    };
    entry.read_record()?;
    if entry.kind() != RecordKind::Handover || !(entry.is_head() || entry.find_closure().is_some()) {
        let successor_id = entry.find_open_heads().first().map(|head| head.id());
        return Err(ContinuityError::NotAnOpenHead { id: entry.id(), successor_id });
    }
    Ok(entry)
}

fn select_heads_by_filter<'s>(
    store: &Store<'_>,
    mut heads: Vec<Entry<'s>>,
    request: &CloseRequest,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Entry<'s>>> {
    let now = Clock::get_global().now();
    heads.retain(|head| request.older_than.is_none_or(|age| now.duration_since(head.created_at()) >= age));
    if request.only_landed {
        let mut landed_flags = compute_landed_flags(store, &heads)?.into_iter();
        heads.retain(|_| landed_flags.next() == Some(true));
    }
    if request.older_than.is_some() && !request.all_devices {
        let skipped_count = heads.extract_if(.., |head| head.trust_level() != TrustLevel::ThisDevice).count();
        if skipped_count > 0 {
            let message =
                format!("skipped {} that other devices signed", format_count(skipped_count, "matching handover"));
            let hint = "add --all-devices --dry-run to list them, or --all-devices to close them too";
            diagnostics.push(Diagnostic::info(OTHER_DEVICES_SKIPPED, message).with_hint(hint));
        }
    }
    Ok(heads)
}
