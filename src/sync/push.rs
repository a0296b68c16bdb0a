//! The push phase of a sync: creates refs for new heads first, then deletes the refs that have become redundant.

use std::time::Instant;

use foldhash::{HashMap, HashSet};

use super::PushScope;
use super::error::{RemoteResultExt, Result};
use super::mismatch::{MismatchPolicy, MismatchSet};
use super::retention::{self, RefDeletion, RemoteView};
use crate::git::{BStr, MAX_REFS_PER_PUSH, PushRefUpdate, RefEdit, RefPushResults, RemoteError, RemoteTransport};
use crate::leak::mask_secrets;
use crate::record::RecordId;
use crate::store::{Entry, RefLocation, RefName, Store};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};

const PUSH_REFUSED: DiagnosticCode = DiagnosticCode::new("push_refused");

/// The maximum number of ref comparisons per push, which take under a second. git compares each pushed ref with each
/// local and remote ref.
const MAX_REF_COMPARISON_COUNT: usize = 500_000;
/// The minimum size of a deletion batch. It exceeds the number of deletions that one lineage needs at a time.
const MIN_DELETION_BATCH_SIZE: usize = 16;

pub(super) struct RecordPushReport {
    /// The ids of the records whose refs the remote reported as created.
    pub created_ids: Vec<RecordId>,
    pub refusals: Vec<Diagnostic>,
}

/// Pushes ref creations and deletions to `remote`, and applies the accepted updates to the mirror.
pub(super) fn push_changes(
    store: &mut Store<'_>,
    remote: &str,
    scope: PushScope,
    mismatch_policy: MismatchPolicy,
    deadline: Instant,
) -> Result<RecordPushReport> {
    let transport = store.repo().open_transport(remote, deadline);
    let ref_creations = plan_ref_creations(store, scope, mismatch_policy);
    // Computed before the push: a remote ref is deleted only after a fetch has returned its descendant's ref.
    let superseded_deletions = plan_superseded_deletions(store, scope, !ref_creations.is_empty());

    let mut push_results = RefPushResults::default();
    let mut transport_result = push_with_bisection(&transport, &ref_creations, &mut push_results);
    let created_ids = push_results
        .accepted_updates
        .iter()
        .filter_map(|update| parse_ref_name(store, update).as_record_id())
        .collect();
    // Delete retracted refs only after the remote has the retraction and the refs of the remaining parents.
    let retracted_deletions = build_ref_deletions(store, retention::list_retracted_refs(store));
    if transport_result.is_ok() && !retracted_deletions.is_empty() {
        apply_to_mirror(store, remote, &std::mem::take(&mut push_results.accepted_updates))?;
        let rejected_ids =
            push_results.rejected_updates.iter().filter_map(|(update, _)| parse_ref_name(store, update).as_record_id());
        if retention::can_delete_retracted_refs(store, rejected_ids) {
            transport_result = push_with_bisection(&transport, &retracted_deletions, &mut push_results);
        }
    }
    apply_to_mirror(store, remote, &push_results.accepted_updates)?;
    transport_result.with_remote(remote)?;
    // Update the mirror first, or git rewrites packed-refs once per ref. A fetch restores any ref that the remote
    // keeps.
    apply_to_mirror(store, remote, &superseded_deletions)?;
    transport.try_push_atomically(&superseded_deletions);
    let refusals = push_results
        .rejected_updates
        .iter()
        .map(|(update, remote_message)| build_rejection_diagnostic(store, remote, update, remote_message))
        .collect();
    Ok(RecordPushReport { created_ids, refusals })
}

/// Returns the deletions of superseded refs to push now. A backlog that exceeds one batch is deferred until
/// `has_other_updates` is true.
fn plan_superseded_deletions(store: &Store<'_>, scope: PushScope, has_other_updates: bool) -> Vec<PushRefUpdate> {
    let mut superseded_entries = retention::list_superseded_entries(store);
    superseded_entries.retain(|entry| scope.includes_record(*entry));
    let ref_count = store.count_refs_in(RefLocation::Mirror);
    let max_deletion_count =
        (MAX_REF_COMPARISON_COUNT / ref_count.max(1)).clamp(MIN_DELETION_BATCH_SIZE, MAX_REFS_PER_PUSH);
    let deletion_count =
        if has_other_updates || superseded_entries.len() <= max_deletion_count { max_deletion_count } else { 0 };
    build_ref_deletions(store, superseded_entries.into_iter().take(deletion_count).map(RefDeletion::from))
}

/// Returns the ref updates for trusted heads that are missing from the remote and, when repairing, for the originals of
/// altered records.
fn plan_ref_creations(store: &Store<'_>, scope: PushScope, mismatch_policy: MismatchPolicy) -> Vec<PushRefUpdate> {
    let refused_mirror_tips = store
        .get_refused_commits()
        .iter()
        .flat_map(|node| &node.tips)
        .filter(|tip| tip.location == RefLocation::Mirror);
    let altered_commits: HashMap<_, _> =
        refused_mirror_tips.filter_map(|tip| Some((tip.name.as_record_id()?, tip.commit))).collect();
    let mismatches = MismatchSet::from_store(store);
    let orphaned_entries = store.iter_entries().filter(|&entry| RemoteView::Sync.is_orphaned(entry));
    let orphan_parent_ids: HashSet<_> = orphaned_entries.flat_map(Entry::parents).map(Entry::id).collect();

    let mut ref_creations = Vec::new();
    for entry in store.iter_entries() {
        let is_missing_head = !entry.is_reachable_after_retraction(RefLocation::Mirror) && entry.is_head();
        let is_requested = if mismatches.is_withheld(entry) {
            mismatch_policy == MismatchPolicy::Repair && (is_missing_head || altered_commits.contains_key(&entry.id()))
        } else {
            is_missing_head && scope.includes_record(entry)
        };
        // Records that remain after a retraction must stay reachable on the remote, regardless of `scope` and signer.
        let is_orphaned_tip = RemoteView::Sync.is_orphaned(entry) && !orphan_parent_ids.contains(&entry.id());
        if is_requested || is_orphaned_tip {
            ref_creations.push(PushRefUpdate {
                name: store.format_ref_name(entry.id()),
                old_target: altered_commits.get(&entry.id()).copied(),
                new_target: Some(entry.commit()),
            });
        }
    }
    ref_creations
}

fn build_ref_deletions(store: &Store<'_>, deletions: impl IntoIterator<Item = RefDeletion>) -> Vec<PushRefUpdate> {
    let prefix = store.namespace().get_ref_prefix();
    deletions
        .into_iter()
        .map(|deletion| PushRefUpdate {
            name: deletion.name.to_full_name(&prefix),
            old_target: Some(deletion.commit),
            new_target: None,
        })
        .collect()
}

/// Pushes `updates`, retrying a rejected batch in halves, because a pre-receive hook rejects an entire push for a
/// single ref.
fn push_with_bisection(
    transport: &RemoteTransport<'_>,
    updates: &[PushRefUpdate],
    push_results: &mut RefPushResults,
) -> Result<(), RemoteError> {
    let mut attempt_results = RefPushResults::default();
    let transport_result = transport.push_refs(updates, &mut attempt_results);
    push_results.accepted_updates.append(&mut attempt_results.accepted_updates);
    if transport_result.is_err() || attempt_results.rejected_updates.len() < 2 {
        push_results.rejected_updates.append(&mut attempt_results.rejected_updates);
        return transport_result;
    }
    let rejected_updates: Vec<_> = attempt_results.rejected_updates.into_iter().map(|(update, _)| update).collect();
    rejected_updates
        .chunks(rejected_updates.len().div_ceil(2))
        .try_for_each(|batch| push_with_bisection(transport, batch, push_results))
}

/// Applies `accepted_updates` to the mirror refs, which the sync lock protects, and to `store`.
fn apply_to_mirror(store: &mut Store<'_>, remote: &str, accepted_updates: &[PushRefUpdate]) -> Result<()> {
    if accepted_updates.is_empty() {
        return Ok(());
    }
    let prefix = store.namespace().get_ref_prefix();
    let mirror_prefix = store.namespace().get_mirror_prefix(remote);
    let mut edits = Vec::new();
    for update in accepted_updates {
        let name = update.name.replacen(&prefix, &mirror_prefix, 1);
        edits.push(match update.new_target {
            Some(target) => RefEdit::Set { name, target },
            None => RefEdit::Delete { name },
        });
    }
    store.repo().edit_refs(&edits)?;

    let updates: HashMap<_, _> =
        accepted_updates.iter().map(|update| (parse_ref_name(store, update), update.new_target)).collect();
    store.apply_mirror_changes(&updates);
    Ok(())
}

fn parse_ref_name(store: &Store<'_>, update: &PushRefUpdate) -> RefName {
    RefName::from(BStr::new(&update.name[store.namespace().get_ref_prefix().len()..]))
}

fn build_rejection_diagnostic(
    store: &Store<'_>,
    remote: &str,
    update: &PushRefUpdate,
    remote_message: &str,
) -> Diagnostic {
    let description =
        if update.new_target.is_some() { "refused it" } else { "refused to delete the ref of a retracted record" };
    let diagnostic =
        Diagnostic::error(PUSH_REFUSED, mask_secrets(&format!("{remote} {description}: {remote_message}")));
    match parse_ref_name(store, update) {
        RefName::Id(id) => diagnostic.with_record(id),
        RefName::Other(_) => diagnostic,
    }
}
