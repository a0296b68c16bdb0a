//! Validates updates of record refs. A push may add valid records, and may delete a ref only if no record is lost.

use foldhash::{HashMap, HashSet};

use super::error::Result;
use super::policy::GatePolicy;
use super::push::PushContext;
use super::update::{PushedRefUpdate, RefCategory};
use crate::git::ObjectId;
use crate::policy::settings::{Clock, ConfigKey};
use crate::policy::trust::format_add_command;
use crate::record::{RecordId, RecordNamespace, SignerRole};
use crate::store::codes::FOREIGN_REPOSITORY;
use crate::store::{
    ORIGIN_UNTRUSTED, RECORD_RETRACTED, RefLocation, RefName, RefusedCommit, Store, collect_ancestor_ids,
};
use crate::sync::retention::{RemoteView, RetentionCheck};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::format_count;

const STRAY_REF: DiagnosticCode = DiagnosticCode::new("stray_ref");
const REF_MOVED: DiagnosticCode = DiagnosticCode::new("ref_moved");
const DELETION_REFUSED: DiagnosticCode = DiagnosticCode::new("deletion_refused");

pub fn validate_record_updates(push: &PushContext<'_>, policy: &GatePolicy) -> Result<Vec<Diagnostic>> {
    let mut diagnostics = Vec::from_iter(check_unrecognized_refs(push));
    for namespace in RecordNamespace::ALL {
        let updates: Vec<_> = push.iter_record_updates(namespace).collect();
        if updates.is_empty() {
            continue;
        }
        let context = policy.build_store_context(push.repo)?;
        if context.identity.current_id.is_none() && updates.iter().any(|(_, update)| update.new.is_some()) {
            let hint = format!(
                "push the trunk first; on a server for records alone, set {} to the identity \
                        that `git majordomus doctor` shows in a clone",
                ConfigKey::Repository
            );
            let message = "the receiver has no trunk, so it cannot verify the repository identity of these records";
            diagnostics.push(Diagnostic::error(FOREIGN_REPOSITORY, message).with_hint(hint));
            break;
        }
        let store = push.open_record_store(namespace, context)?;
        let mut validator = RecordUpdateValidator::new(&store, &updates, push.is_on_server());
        updates.iter().for_each(|(name, update)| diagnostics.extend(validator.validate_update(name, update)));
    }
    Ok(diagnostics)
}

/// Rejects unrecognized refs under the reserved prefixes. The error omits their names, which could contain a secret.
fn check_unrecognized_refs(push: &PushContext<'_>) -> Option<Diagnostic> {
    let rejected_count = push.updates.iter().filter(|update| is_stray_ref_update(update)).count();
    let message = format!(
        "this push writes {} under refs/majordomus/ or refs/majordomus-remotes/ where no record belongs",
        format_count(rejected_count, "ref")
    );
    let hint = "push branches and tags by name, not with --mirror; `git majordomus continuity sync` sends records";
    (rejected_count > 0).then(|| Diagnostic::error(STRAY_REF, message).with_hint(hint))
}

/// Validates record ref updates against the receiver's and the pushed records, indexed for cheap per-update lookups.
struct RecordUpdateValidator<'s> {
    store: &'s Store<'s>,
    retention: RetentionCheck<'s>,
    rejected_refs: HashMap<(&'s RefName, ObjectId), &'s RefusedCommit>,
    /// The rejected records that have not been reported yet, by commit.
    unreported_rejections: HashMap<ObjectId, &'s RefusedCommit>,
    /// The pushed records signed by a currently valid key, and their ancestors, excluding records that the receiver
    /// has.
    authorized_ids: HashSet<RecordId>,
}

impl<'s> RecordUpdateValidator<'s> {
    fn new(store: &'s Store<'s>, updates: &[(RefName, &PushedRefUpdate)], is_on_server: bool) -> Self {
        let trusts_all_devices = store.context().trust.is_trusting_all_devices();
        let now = Clock::get_global().now();
        let changed_ids: HashSet<_> = updates.iter().filter_map(|(name, _)| name.as_record_id()).collect();
        let deletions = updates.iter().filter(|(_, update)| update.new.is_none());
        let deleted_commits: Vec<_> = deletions.filter_map(|(_, update)| update.old).collect();
        let view = if is_on_server { RemoteView::PreReceive } else { RemoteView::PrePush };
        let pushed_entries = store.iter_entries().filter(|entry| entry.has_ref_in(RefLocation::Incoming));
        let trusted_entries = pushed_entries.filter(|entry| trusts_all_devices || entry.is_trusted_at(now));
        let authorized_ids =
            collect_ancestor_ids(trusted_entries, |entry| !entry.is_reachable_from(RefLocation::Local));

        let rejected_records =
            store.get_refused_commits().iter().rev().filter(|node| store.find_by_commit(node.commit).is_none());
        Self {
            unreported_rejections: rejected_records.map(|node| (node.commit, node)).collect(),
            retention: RetentionCheck::new(store, view, &deleted_commits, &changed_ids),
            rejected_refs: store
                .get_refused_commits()
                .iter()
                .flat_map(|node| node.tips.iter().map(move |tip| ((&tip.name, tip.commit), node)))
                .collect(),
            store,
            authorized_ids,
        }
    }

    fn validate_update(&mut self, name: &RefName, update: &PushedRefUpdate) -> Vec<Diagnostic> {
        let mut diagnostics = update.new.map(|new| self.validate_new_record(name, new)).unwrap_or_default();
        match (update.old, update.new) {
            (Some(old), None) => diagnostics.extend(self.validate_deletion(name, old)),
            // An id determines its record's commit, so a commit that a valid record replaces must be a forgery.
            (Some(_), Some(new)) if self.rejected_refs.contains_key(&(name, new)) => {
                diagnostics.push(Diagnostic::error(REF_MOVED, "a record's ref never moves"));
            }
            _ => {}
        }
        if let Some(id) = name.as_record_id() {
            for diagnostic in &mut diagnostics {
                diagnostic.record.get_or_insert_with(|| id.to_string());
            }
        }
        diagnostics
    }

    fn validate_new_record(&mut self, name: &RefName, commit: ObjectId) -> Vec<Diagnostic> {
        if let Some(&node) = self.rejected_refs.get(&(name, commit)) {
            return self.collect_rejections(node);
        }
        let entry = self.store.find_by_commit(commit).expect("a pushed ref is refused or admitted");
        if self.retention.is_retracted(commit) {
            let hint = format!("a sync drops it from your clone: `{}`", self.get_sync_command());
            return vec![
                Diagnostic::error(RECORD_RETRACTED, "it, or a record before it, was retracted").with_hint(hint),
            ];
        }
        if entry.is_reachable_from(RefLocation::Local) || self.authorized_ids.contains(&entry.id()) {
            return Vec::new();
        }
        let key = entry.key();
        let role = entry.role();
        let message = format!(
            "this {} was signed by {}, which is no valid {role} there",
            entry.kind(),
            key.compute_fingerprint()
        );
        let approver_flag = if role == SignerRole::Approver { " --approver" } else { "" };
        let hint = format!(
            "to trust it, push the change that this makes to the trunk first:\n{}{approver_flag}",
            format_add_command(key)
        );
        vec![Diagnostic::error(ORIGIN_UNTRUSTED, message).with_hint(hint)]
    }

    /// Returns the diagnostics of `node` and of its rejected ancestors that have not been reported yet.
    fn collect_rejections(&mut self, node: &'s RefusedCommit) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        let mut stack = vec![node];
        self.unreported_rejections.remove(&node.commit);
        while let Some(node) = stack.pop() {
            diagnostics.extend(node.refusal.diagnostics.iter().cloned());
            let parents = self.store.repo().read_commit(node.commit).map(|commit| commit.parents).unwrap_or_default();
            let rejected_parents = parents.iter().filter_map(|parent| self.unreported_rejections.remove(parent));
            // The commits of an ordinary branch have no record id, and are reported as a single error.
            stack.extend(rejected_parents.filter(|parent| parent.refusal.claimed_id.is_some()));
        }
        diagnostics
    }

    fn validate_deletion(&self, name: &RefName, commit: ObjectId) -> Option<Diagnostic> {
        let reason =
            self.retention.validate_deletion(commit, self.rejected_refs.get(&(name, commit)).copied()).err()?;
        let hint = "do not push with --mirror or --prune; to unpublish a record, `retract` it";
        Some(Diagnostic::error(DELETION_REFUSED, format!("its ref cannot be deleted: {reason}")).with_hint(hint))
    }

    fn get_sync_command(&self) -> &'static str {
        match self.store.namespace() {
            RecordNamespace::Continuity => "git majordomus continuity sync",
            RecordNamespace::Decisions => "git majordomus decision list --sync",
        }
    }
}

fn is_stray_ref_update(update: &PushedRefUpdate) -> bool {
    match update.get_category() {
        RefCategory::Unrecognized { has_record_id_name } => has_record_id_name || update.new.is_some(),
        _ => false,
    }
}
