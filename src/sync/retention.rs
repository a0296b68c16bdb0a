//! Decides which record refs may be deleted from a remote. A deletion must not lose a record that is not retracted.
//!
//! A sync plans its deletions here, and the push hooks validate a push's deletions here.

use foldhash::HashSet;

use crate::git::ObjectId;
use crate::record::{RecordId, RecordKind};
use crate::store::codes::*;
use crate::store::{Entry, RefLocation, RefName, RefusedCommit, Store, collect_ancestor_ids};

/// The reason why a record ref must not be deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RetentionReason {
    #[error("it was retracted, but its remaining ancestors need their refs back first")]
    OrphanedAncestor,
    #[error("no trusted descendant with a ref keeps it reachable")]
    NotSuperseded,
    #[error("this clone has not fetched it")]
    NotFetched,
    #[error("it may be valid, although it cannot be admitted here")]
    PossiblyValid,
}

/// The relation of a store to the remote whose refs are deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RemoteView {
    /// A clone's own store, in which the remote's refs are [`RefLocation::Mirror`].
    Sync,
    /// The store of a pre-push hook, in which the remote's refs are [`RefLocation::Local`].
    PrePush,
    /// The store of a pre-receive hook, which also has all of the remote's objects.
    PreReceive,
}

impl RemoteView {
    /// Returns the location of the refs that the remote has before the push.
    fn get_ref_location(self) -> RefLocation {
        match self {
            Self::Sync => RefLocation::Mirror,
            Self::PrePush | Self::PreReceive => RefLocation::Local,
        }
    }

    /// Returns whether `entry` is reachable on the remote, but only through refs of retracted records.
    pub(super) fn is_orphaned(self, entry: Entry<'_>) -> bool {
        let locations = [self.get_ref_location(), RefLocation::Incoming];
        locations.iter().any(|&location| entry.is_reachable_from(location))
            && !locations.iter().any(|&location| entry.is_reachable_after_retraction(location))
    }
}

/// Validates the ref deletions of one push.
pub struct RetentionCheck<'s> {
    store: &'s Store<'s>,
    view: RemoteView,
    retracted_commits: HashSet<ObjectId>,
    /// In lineages with a deleted ref, the records that have a trusted descendant whose ref the push does not change.
    superseded_ids: HashSet<RecordId>,
    has_orphaned_records: bool,
}

impl<'s> RetentionCheck<'s> {
    /// Creates the check for a push that deletes refs to `deleted_commits`. `changed_ids` names every record ref that
    /// the push creates, moves or deletes.
    pub fn new(
        store: &'s Store<'s>,
        view: RemoteView,
        deleted_commits: &[ObjectId],
        changed_ids: &HashSet<RecordId>,
    ) -> Self {
        let retracted_refusals = store.iter_retracted_refusals().map(|node| node.commit);
        let mut check = Self {
            store,
            view,
            retracted_commits: store.iter_retracted_entries().map(Entry::commit).chain(retracted_refusals).collect(),
            superseded_ids: HashSet::default(),
            has_orphaned_records: false,
        };
        if deleted_commits.is_empty() {
            return check;
        }
        let deleted_entries = deleted_commits.iter().filter_map(|&commit| store.find_by_commit(commit));
        let lineage_ids: HashSet<_> = deleted_entries.map(|entry| entry.get_lineage_root().id()).collect();
        let trusts_all_devices = store.context().trust.is_trusting_all_devices();
        let retained_entries = store.iter_entries().filter(|entry| {
            entry.has_ref_in(view.get_ref_location())
                && !changed_ids.contains(&entry.id())
                && (trusts_all_devices || entry.is_trusted())
        });
        check.superseded_ids = collect_ancestor_ids(retained_entries.flat_map(Entry::parents), |entry| {
            lineage_ids.contains(&entry.get_lineage_root().id())
        });
        check.has_orphaned_records = store.iter_entries().any(|entry| view.is_orphaned(entry));
        check
    }

    /// Returns whether `commit` is a retracted record, or a refused commit that keeps one reachable.
    pub fn is_retracted(&self, commit: ObjectId) -> bool {
        self.retracted_commits.contains(&commit)
    }

    /// Validates the deletion of a ref to `commit`. `refused_ref` is the ref's node if it failed admission.
    pub fn validate_deletion(
        &self,
        commit: ObjectId,
        refused_ref: Option<&RefusedCommit>,
    ) -> Result<(), RetentionReason> {
        let refusal_code = refused_ref.map(|node| node.refusal.code());
        let entry = if refused_ref.is_none() { self.store.find_by_commit(commit) } else { None };
        match (refusal_code, entry) {
            // No reader admits these, whatever its version and configuration.
            (Some(RECORD_MALFORMED | RECORD_TOO_LARGE | ID_MISMATCH | BAD_SIGNATURE | COMMIT_MISMATCH), _)
            | (Some(SECRET | NONPORTABLE_FIELD), _) => Ok(()),
            (Some(OBJECT_MISSING), _) if self.view == RemoteView::PreReceive => Ok(()),
            _ if self.is_retracted(commit) => {
                if self.has_orphaned_records && entry.is_none_or(|entry| self.has_orphaned_ancestor(entry)) {
                    return Err(RetentionReason::OrphanedAncestor);
                }
                Ok(())
            }
            (_, Some(entry)) if self.superseded_ids.contains(&entry.id()) => Ok(()),
            (_, Some(_)) => Err(RetentionReason::NotSuperseded),
            (Some(OBJECT_MISSING), _) => Err(RetentionReason::NotFetched),
            _ => Err(RetentionReason::PossiblyValid),
        }
    }

    fn has_orphaned_ancestor(&self, retracted_entry: Entry<'s>) -> bool {
        retracted_entry.iter_ancestors().any(|entry| !self.is_retracted(entry.commit()) && self.view.is_orphaned(entry))
    }
}

/// A remote ref that a sync deletes, provided that it still points at `commit`.
pub(super) struct RefDeletion {
    pub name: RefName,
    pub commit: ObjectId,
}

impl From<Entry<'_>> for RefDeletion {
    fn from(entry: Entry<'_>) -> Self {
        Self { name: RefName::Id(entry.id()), commit: entry.commit() }
    }
}

/// Returns the records whose remote refs are due for pruning, and which [`RetentionCheck`] allows to be deleted.
pub(super) fn list_superseded_entries<'s>(store: &'s Store<'s>) -> Vec<Entry<'s>> {
    let mut entries = store.find_superseded_entries(RefLocation::Mirror);
    if !entries.is_empty() {
        let commits: Vec<_> = entries.iter().map(|entry| entry.commit()).collect();
        let ids = entries.iter().map(|entry| entry.id()).collect();
        let check = RetentionCheck::new(store, RemoteView::Sync, &commits, &ids);
        entries.retain(|entry| check.validate_deletion(entry.commit(), None).is_ok());
    }
    entries
}

/// Returns the remote refs that keep a retracted record reachable. Delete them only once
/// [`can_delete_retracted_refs`] is true.
pub(super) fn list_retracted_refs(store: &Store<'_>) -> Vec<RefDeletion> {
    let retracted_entries = store.iter_retracted_entries().filter(|entry| entry.has_ref_in(RefLocation::Mirror));
    let refused_tips = store
        .iter_retracted_refusals()
        .flat_map(|node| &node.tips)
        .filter(|tip| tip.location == RefLocation::Mirror)
        // A forged copy of a record in this store is replaced, not deleted.
        .filter(|tip| tip.name.as_record_id().is_none_or(|id| store.get(id).is_none()));
    retracted_entries
        .map(RefDeletion::from)
        .chain(refused_tips.map(|tip| RefDeletion { name: tip.name.clone(), commit: tip.commit }))
        .collect()
}

/// Returns whether every remaining record is reachable on the remote without the refs of retracted records, and the
/// remote has accepted every retraction. `rejected_ids` names the records whose refs it rejected.
pub(super) fn can_delete_retracted_refs(store: &Store<'_>, rejected_ids: impl IntoIterator<Item = RecordId>) -> bool {
    let mut rejected_entries = rejected_ids.into_iter().filter_map(|id| store.get(id));
    !store.iter_entries().any(|entry| RemoteView::Sync.is_orphaned(entry))
        && rejected_entries.all(|entry| entry.kind() != RecordKind::Retraction)
}
