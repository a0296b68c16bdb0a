//! Computes the status of each record on every read: reachability, trust level, retraction, and whether it is a head.
//! None of it is cached.

use foldhash::{HashMap, HashSet};

use super::codes::{COMMIT_MISMATCH, ID_MISMATCH, RECORD_MALFORMED};
use super::graph::{NodeIndex, RecordGraph, RefusedCommit};
use super::index::{IndexVec, RecordIndex, RefusalIndex, SignerIndex};
use super::record_table::{RecordSigner, RecordTable};
use super::refs::RefLocationSet;
use crate::policy::trust::{TrustLevel, TrustStore};
use crate::record::{RecordId, RecordKind, SignerRole};

#[derive(Clone, Copy)]
pub(super) struct RecordStatus {
    /// The ref locations from which the record is reachable.
    pub reachable_from: RefLocationSet,
    /// Like `reachable_from`, but ignoring refs to retracted records.
    pub reachable_after_retraction: RefLocationSet,
    pub trust_level: TrustLevel,
    pub retraction_cause: Option<RetractionCause>,
    pub has_child: bool,
    pub has_trusted_descendant: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RetractionCause {
    Direct,
    Inherited,
}

impl RecordStatus {
    pub fn is_visible(self) -> bool {
        self.reachable_from.is_non_empty() && self.retraction_cause.is_none()
    }

    pub fn is_trusted(self) -> bool {
        self.trust_level != TrustLevel::Untrusted
    }
}

pub(super) type RecordStatuses = IndexVec<RecordIndex, RecordStatus>;

pub(super) fn compute_record_status(graph: &RecordGraph, trust: &TrustStore) -> RecordStatuses {
    let reachability = graph.compute_reachability(graph.ref_locations.clone(), |_| true);
    let records = &graph.records;
    let validity: IndexVec<SignerIndex, _> =
        records.iter_signers().map(|signer| trust.get_key_validity(&signer.key, signer.role)).collect();
    let mut statuses: RecordStatuses = reachability
        .iter_enumerated()
        .map(|(index, &reachable_from)| RecordStatus {
            reachable_from,
            reachable_after_retraction: reachable_from,
            trust_level: validity[records.get_signer_index(index)].get_trust_level_at(records.get_created_at(index)),
            retraction_cause: None,
            has_child: false,
            has_trusted_descendant: false,
        })
        .collect();
    apply_retractions(graph, &mut statuses);

    for index in records.iter_indexes().rev() {
        let child = statuses[index];
        if !child.is_visible() {
            continue;
        }
        for &parent in records.get_parents(index) {
            let parent = &mut statuses[parent];
            parent.has_child = true;
            parent.has_trusted_descendant |= child.is_trusted() || child.has_trusted_descendant;
        }
    }
    statuses
}

/// Returns whether a trusted retraction signed by `retractor` removes the record at `index`.
pub(super) fn can_retract(
    retractor: &RecordSigner,
    records: &RecordTable,
    index: RecordIndex,
    is_answered: bool,
) -> bool {
    let is_same_signer = retractor.key == records.get_signer(index).key;
    match records.get_payload_summary(index).kind() {
        // Retracting a retraction would restore the records that it removed.
        RecordKind::Retraction => false,
        _ if retractor.role == SignerRole::Approver => true,
        RecordKind::Handover | RecordKind::Closure => is_same_signer,
        // An agent must not be able to remove a denial or its own withdrawal.
        RecordKind::Request => is_same_signer && !is_answered,
        RecordKind::Answer | RecordKind::Withdrawal => false,
    }
}

fn apply_retractions(graph: &RecordGraph, statuses: &mut RecordStatuses) {
    let records = &graph.records;
    let mut retractors = HashMap::<_, Vec<_>>::default();
    for (id, retractor) in iter_retraction_targets(records, statuses) {
        retractors.entry(id).or_default().push(retractor);
    }
    if retractors.is_empty() {
        return;
    }
    let mut is_answered = IndexVec::from_repeated(false, records.len());
    for index in iter_trusted_indexes(statuses) {
        if records.get_payload_summary(index).kind() == RecordKind::Answer {
            is_answered[records.get_lineage_root(index)] = true;
        }
    }

    let mut remaining_refs = graph.ref_locations.clone();
    for index in records.iter_indexes() {
        let mut record_retractors = retractors.get(&records.get_id(index)).into_iter().flatten();
        let cause = if record_retractors.any(|retractor| can_retract(retractor, records, index, is_answered[index])) {
            RetractionCause::Direct
        } else if records.get_parents(index).iter().any(|&parent| statuses[parent].retraction_cause.is_some()) {
            RetractionCause::Inherited
        } else {
            continue;
        };
        statuses[index].retraction_cause = Some(cause);
        remaining_refs[index] = RefLocationSet::default();
    }
    let is_retracted = flag_retracted_refusals(graph, statuses);
    let reachability = graph.compute_reachability(remaining_refs, |index| !is_retracted[index]);
    for (index, &locations) in reachability.iter_enumerated() {
        statuses[index].reachable_after_retraction = locations;
    }
}

/// Returns, for each refused commit or ref, whether it keeps a retracted record or an altered copy of one reachable.
pub(super) fn flag_retracted_refusals(graph: &RecordGraph, statuses: &RecordStatuses) -> IndexVec<RefusalIndex, bool> {
    let refused_commits = graph.refused_commits.as_slice();
    // No reader can use an altered copy, so any trusted retraction of its id suffices.
    let mut retracted_ids = HashSet::default();
    if refused_commits.iter().any(is_altered_copy) {
        retracted_ids.extend(iter_retraction_targets(&graph.records, statuses).map(|(id, _)| id));
    }
    let mut is_retracted = IndexVec::default();
    for node in refused_commits {
        let is_retracted_copy =
            is_altered_copy(node) && node.refusal.claimed_id.is_some_and(|id| retracted_ids.contains(&id));
        let mut linked_nodes = node.parents.iter().copied().chain(node.target_record_index.map(NodeIndex::Admitted));
        let reaches_retracted = linked_nodes.any(|linked_node| match linked_node {
            NodeIndex::Admitted(index) => statuses[index].retraction_cause.is_some(),
            NodeIndex::Refused(index) => is_retracted[index],
        });
        is_retracted.push(is_retracted_copy || reaches_retracted);
    }
    is_retracted
}

fn is_altered_copy(node: &RefusedCommit) -> bool {
    matches!(node.refusal.code(), ID_MISMATCH | COMMIT_MISMATCH | RECORD_MALFORMED)
}

/// Returns the indexes of the trusted records that are reachable from a ref.
fn iter_trusted_indexes(statuses: &RecordStatuses) -> impl Iterator<Item = RecordIndex> {
    statuses
        .iter_enumerated()
        .filter(|(_, status)| status.reachable_from.is_non_empty() && status.is_trusted())
        .map(|(index, _)| index)
}

/// Returns each id that a trusted retraction names, with the signer of that retraction.
fn iter_retraction_targets<'t>(
    records: &'t RecordTable,
    statuses: &RecordStatuses,
) -> impl Iterator<Item = (RecordId, &'t RecordSigner)> {
    iter_trusted_indexes(statuses).flat_map(move |index| {
        let ids = records.get_payload_summary(index).get_retracted_ids();
        ids.iter().map(move |&id| (id, records.get_signer(index)))
    })
}
