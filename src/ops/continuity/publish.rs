//! Validates, signs and stores a handover.

use std::path::PathBuf;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Serialize;

use super::body::prepare_body;
use super::constants::{CONTINUITY_COMMAND, NAMESPACE};
use super::error::{ContinuityError, Result};
use super::peer_trust::list_trust_digests;
use super::position::CheckoutPosition;
use super::select::get_handover_branch;
use super::view::read_handover;
use super::{ContinuityIssue, RecordView, resume_blockers, source};
use crate::git::Repo;
use crate::policy::settings::create_leak_scanner;
use crate::policy::{StoreContext, SyncMode};
use crate::record::{HandoverPayload, MAX_PARENT_COUNT, Payload, RecordId, RecordKind, Signer};
use crate::store::{Entry, Store, Transaction};
use crate::sync::{PushScope, SyncSummary, fetch_trunk, sync_records};
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Outcome, Report};
use crate::util::log::log_dropped_error;

const LINE_DIVERGED: DiagnosticCode = DiagnosticCode::new("line_diverged");
const NEW_LINE: DiagnosticCode = DiagnosticCode::new("new_line");

#[derive(Default)]
pub struct PublishRequest {
    /// The handover text, in Markdown.
    pub body: String,
    /// The file from which `body` was read.
    pub file: Option<PathBuf>,
    /// The issue reference. `None` inherits the parent's; an empty string clears it.
    pub issue: Option<String>,
    /// The relevant paths. An empty list inherits the parent's.
    pub paths: Vec<String>,
    pub agent: Option<String>,
    /// The ids of additional parents.
    pub join_ids: Vec<String>,
    pub new_lineage: bool,
    pub relative_paths: bool,
    pub dry_run: bool,
    /// The sync after publishing. Auto-sync also enables it.
    pub sync_mode: SyncMode,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct PublishReport {
    /// The published record, or null if it was refused.
    pub record: Option<RecordView>,
    pub written: bool,
    pub dry_run: bool,
    pub resumable_elsewhere: bool,
    /// The conditions that prevent another machine from resuming.
    pub obstacles: Vec<ContinuityIssue>,
    pub sync: Option<SyncSummary>,
}

pub fn publish_handover(repo: &Repo, request: &PublishRequest) -> Result<Report<PublishReport>> {
    let mut diagnostics = Vec::new();
    match store_and_sync(repo, request, &mut diagnostics) {
        Ok(report) => {
            let outcome = Outcome::refused_if(diagnostics.iter().any(Diagnostic::is_error));
            Ok(Report::new(report, diagnostics).with_outcome(outcome))
        }
        Err(error)
            if let failure = error.to_failure()
                && failure.outcome == Outcome::Refused =>
        {
            Ok(Report::new(PublishReport { dry_run: request.dry_run, ..PublishReport::default() }, failure.diagnostics)
                .with_outcome(failure.outcome))
        }
        Err(error) => Err(error),
    }
}

fn store_and_sync(repo: &Repo, request: &PublishRequest, diagnostics: &mut Vec<Diagnostic>) -> Result<PublishReport> {
    let text = relativize_paths_if_requested(repo, request, request.body.trim_start_matches('\u{feff}'));
    let body = prepare_body(&text, diagnostics)?;
    let mut sync_mode = request.sync_mode.apply_auto_sync(repo)?;
    if request.dry_run {
        sync_mode = SyncMode::Disabled;
    }
    let start_time = Instant::now();
    if let SyncMode::Enabled { timeout } = sync_mode
        && !StoreContext::load_for_clone(repo).is_ok_and(|context| context.is_trunk_authoritative())
    {
        // The record contains the repository identity, which depends on the trunk. If this fetch fails, a later step
        // reports the error.
        log_dropped_error(fetch_trunk(repo, start_time + timeout), "fetch the trunk");
    }
    let remaining_sync_mode = sync_mode.map_timeout(|timeout| timeout.saturating_sub(start_time.elapsed()));

    let mut transaction = Transaction::begin(repo, NAMESPACE)?;
    let device_key = transaction.load_or_create_device_key()?;
    let head = repo.read_head()?;
    let (mut position, position_error) = CheckoutPosition::load(repo, &head);
    if let Some(position_error) = position_error
        && !request.new_lineage
        && request.join_ids.is_empty()
    {
        return Err(position_error);
    }
    if !request.dry_run {
        position.recover_interrupted_publish(&mut transaction)?;
    }
    let parents = select_parents(&transaction, &position, request, diagnostics)?;
    let previous_handover = parents.first().copied().map(read_handover).transpose()?.flatten();
    let handover = HandoverPayload {
        body,
        issue: request
            .issue
            .as_ref()
            .map(|issue| relativize_paths_if_requested(repo, request, issue))
            .or_else(|| previous_handover.as_ref()?.issue.clone())
            .filter(|issue| !issue.trim().is_empty()),
        paths: match &previous_handover {
            Some(previous_handover) if request.paths.is_empty() => previous_handover.paths.clone(),
            _ => request
                .paths
                .iter()
                .filter(|path| !path.is_empty())
                .map(|path| relativize_paths_if_requested(repo, request, path))
                .collect(),
        },
        agent: request.agent.clone(),
        trusted_devices: list_trust_digests(&transaction.context().trust, device_key.public_key()),
        source: source::capture_source_state(
            repo,
            &head,
            transaction.context().trunk.as_ref(),
            request.file.as_deref(),
        )?,
    };

    let is_duplicate = parents.len() == 1
        && previous_handover.is_some_and(|previous_handover| {
            HandoverPayload { agent: handover.agent.clone(), ..previous_handover } == handover
        });
    if parents.is_empty() && !request.new_lineage {
        diagnostics.extend(check_other_lineage_on_branch(&transaction, head.branch.as_deref()));
    }
    let parents: Vec<RecordId> = parents.into_iter().map(Entry::id).collect();
    let mut report = PublishReport {
        written: !is_duplicate && !request.dry_run,
        dry_run: request.dry_run,
        ..PublishReport::default()
    };
    let id = if is_duplicate {
        parents[0]
    } else {
        let staged_record = transaction.stage_record(Payload::Handover(handover.clone()), &parents, &device_key)?;
        if request.dry_run {
            transaction.insert_in_memory(vec![staged_record])?[0]
        } else {
            position.publish_and_advance(&mut transaction, staged_record)?
        }
    };
    let mut store = transaction.into_store();

    if let SyncMode::Enabled { timeout } = remaining_sync_mode {
        let sync_result = sync_records(repo, NAMESPACE, PushScope::All, timeout)?;
        diagnostics.extend(sync_result.diagnostics);
        store = sync_result.store;
        report.sync = Some(sync_result.summary);
    }
    diagnostics.extend(store.collect_diagnostics());
    // The sync may have fetched a retraction that removes the new record.
    if let Some(entry) = store.get(id) {
        diagnostics.extend(check_lineage_divergence(entry));
        let is_reachable = report.sync.as_ref().is_some_and(|summary| !summary.has_failed);
        let fetch_deadline = match sync_mode {
            SyncMode::Enabled { timeout } if is_reachable => Some(start_time + timeout),
            _ => None,
        };
        report.obstacles = resume_blockers::find_resume_blockers(&store, entry, &handover.source, fetch_deadline)?;
        report.resumable_elsewhere = report.obstacles.is_empty();
        report.record = Some(RecordView::from_handover(entry, &handover));
    }
    Ok(report)
}

/// Returns the position's record and the records to join, excluding any that is an ancestor of another.
fn select_parents<'s>(
    store: &'s Store<'_>,
    position: &CheckoutPosition,
    request: &PublishRequest,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Entry<'s>>> {
    let mut parents = Vec::new();
    match position.resolve_record(store) {
        _ if request.new_lineage => {}
        Ok(record) => parents.extend(record),
        Err(diagnostic) => diagnostics.push(diagnostic),
    }

    for id in &request.join_ids {
        let entry = store.find_by_prefix(id)?;
        entry.require_trusted()?;
        if entry.kind() != RecordKind::Handover {
            return Err(ContinuityError::JoinNonHandover { id: entry.id() });
        } else if parents
            .first()
            .is_some_and(|first_parent| first_parent.get_lineage_root() != entry.get_lineage_root())
        {
            return Err(ContinuityError::JoinOtherLineage { id: entry.id() });
        } else if !parents.iter().any(|parent| parent.iter_ancestors().any(|ancestor| ancestor == entry)) {
            parents.retain(|parent| !entry.iter_ancestors().any(|ancestor| ancestor == *parent));
            parents.push(entry);
        }
    }
    if let Some(&excess_parent) = parents.get(MAX_PARENT_COUNT) {
        return Err(ContinuityError::TooManyParents { id: excess_parent.id() });
    }
    Ok(parents)
}

fn check_other_lineage_on_branch(store: &Store<'_>, branch: Option<&str>) -> Option<Diagnostic> {
    let other_id = store
        .iter_entries()
        .rfind(|entry| entry.is_head() && branch.is_some() && get_handover_branch(*entry) == branch)?
        .id()
        .to_short_hex();
    let message = format!("this starts a new line, though {other_id} is open on the same branch");
    Some(Diagnostic::info(NEW_LINE, message).with_hint(format!(
        "to continue that line instead, run `{CONTINUITY_COMMAND} resume {other_id}` and publish again"
    )))
}

fn check_lineage_divergence(entry: Entry<'_>) -> Option<Diagnostic> {
    let heads = entry.get_lineage_root().find_open_heads();
    let join_options: String = heads
        .iter()
        .filter(|head| **head != entry)
        .map(|head| format!(" --join {}", head.id().to_short_hex()))
        .collect();
    (heads.len() > 1).then(|| {
        Diagnostic::warning(LINE_DIVERGED, format!("this line now has {} open heads", heads.len())).with_hint(format!(
            "read the others with `{CONTINUITY_COMMAND} show ID`, then publish a handover that covers all, with{join_options}"
        ))
    })
}

/// If `request.relative_paths` is set, rewrites paths in this checkout as relative paths and the home directory as `~`.
/// Otherwise returns `text` unchanged.
fn relativize_paths_if_requested(repo: &Repo, request: &PublishRequest, text: &str) -> String {
    if request.relative_paths { create_leak_scanner(repo.work_dir()).relativize_paths(text) } else { text.to_owned() }
}
