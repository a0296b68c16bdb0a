//! Detects records that have an altered copy on the remote, for example after a history rewrite or a forgery.
//!
//! A rewrite may have purged a secret from the copy, so the original is pushed again only on request.

use foldhash::HashSet;

use super::PushScope;
use crate::record::{RecordId, RecordNamespace};
use crate::store::{Entry, RefLocation, Store};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};

const RECORD_MISMATCH: DiagnosticCode = DiagnosticCode::new("record_mismatch");
const MAX_REPORTED_COUNT: usize = 50;

/// Selects how a sync handles a record that differs on the remote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MismatchPolicy {
    Report,
    Repair,
}

#[derive(Default)]
pub(super) struct MismatchSet {
    /// The ids of the trusted records that differ on the remote.
    ids: HashSet<RecordId>,
    /// `ids`, plus the id of each record whose push would upload one of those records again.
    withheld_ids: HashSet<RecordId>,
}

impl MismatchSet {
    pub fn from_store(store: &Store<'_>) -> Self {
        let mut mismatches = Self::default();
        for node in store.list_refusals_reachable_from(RefLocation::Mirror) {
            let has_remote_ref = node.has_ref_in(RefLocation::Mirror);
            let original_entry = node.refusal.claimed_id.and_then(|id| store.get(id)).filter(|original_entry| {
                (original_entry.is_trusted() || original_entry.has_trusted_descendant())
                    && original_entry.commit() != node.commit
                    && (has_remote_ref || !original_entry.is_reachable_from(RefLocation::Mirror))
            });
            mismatches.ids.extend(original_entry.map(Entry::id));
        }
        if !mismatches.ids.is_empty() {
            for entry in store.iter_entries() {
                let uploads_withheld_parent = entry
                    .parents()
                    .any(|parent| mismatches.is_withheld(parent) && !parent.is_reachable_from(RefLocation::Mirror));
                if mismatches.ids.contains(&entry.id()) || uploads_withheld_parent {
                    mismatches.withheld_ids.insert(entry.id());
                }
            }
        }
        mismatches
    }

    pub fn is_withheld(&self, entry: Entry<'_>) -> bool {
        self.withheld_ids.contains(&entry.id())
    }

    /// Returns one diagnostic for the first mismatch of each chain. It is an error if the mismatch blocks a push within
    /// `scope`, and a warning otherwise.
    pub fn to_diagnostics(&self, store: &Store<'_>, remote: &str, scope: PushScope) -> Vec<Diagnostic> {
        if self.ids.is_empty() {
            return Vec::new();
        }
        store
            .iter_entries()
            .filter(|entry| self.ids.contains(&entry.id()) && !entry.parents().any(|parent| self.is_withheld(parent)))
            .take(MAX_REPORTED_COUNT)
            .map(|entry| build_mismatch_diagnostic(entry, remote, scope))
            .collect()
    }
}

fn build_mismatch_diagnostic(entry: Entry<'_>, remote: &str, scope: PushScope) -> Diagnostic {
    let command = match entry.store().namespace() {
        RecordNamespace::Continuity => "continuity",
        RecordNamespace::Decisions => "decision",
    };
    let message = format!(
        "{remote} holds an altered copy of this record, as after a history rewrite; the original was not pushed"
    );
    let hint = format!(
        "if a secret was purged, its signer (or an approver, with --key) removes the record from every clone with the \
         first command; otherwise the second restores the original:\n\
         git majordomus {command} retract {} --yes --sync\n\
         git majordomus continuity sync --repair",
        entry.id()
    );
    let is_blocking = scope.includes_record(entry) && !entry.is_reachable_from(RefLocation::Mirror);
    let severity = if is_blocking { Severity::Error } else { Severity::Warning };
    Diagnostic::new(severity, RECORD_MISMATCH, message).with_record(entry.id()).with_hint(hint)
}
