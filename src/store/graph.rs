//! Traverses all commits reachable from the refs and runs admission on each. All traversals are iterative.

use std::mem;

use foldhash::HashMap;

use super::admission::{self, AdmissionCandidate, AdmissionRules, ParentStatus};
use super::index::{IndexVec, RecordIndex, RefusalIndex};
use super::record_table::RecordTable;
use super::refs::RefLocationSet;
use super::{RecordRefusal, RefLocation, RefTip};
use crate::git::{CommitHeader, ObjectId, Repo};
use crate::record::RecordId;

/// The number of commits verified per batch. It bounds the memory of candidates whose parents are not validated yet.
const VALIDATION_BATCH_SIZE: usize = 16_384;

/// A set of ref locations for each admitted record.
pub(super) type RecordLocations = IndexVec<RecordIndex, RefLocationSet>;

#[derive(Clone, Copy)]
pub(super) enum NodeIndex {
    Admitted(RecordIndex),
    Refused(RefusalIndex),
}

/// A commit that is not a valid record, or a ref whose name does not match its record.
pub struct RefusedCommit {
    pub refusal: RecordRefusal,
    pub commit: ObjectId,
    /// The refs that point at `commit`.
    pub tips: Vec<RefTip>,
    /// Whether this node gets a diagnostic. A ref to a regular branch gets one diagnostic, not one per commit.
    pub is_reported: bool,
    pub(super) parents: Vec<NodeIndex>,
    /// For a misnamed ref, the index of the valid record that it points at.
    pub(super) target_record_index: Option<RecordIndex>,
}

impl RefusedCommit {
    pub fn has_ref_in(&self, location: RefLocation) -> bool {
        self.tips.iter().any(|tip| tip.location == location)
    }
}

pub(super) struct RecordGraph {
    /// The admitted records, including cached records that are no longer reachable from any ref.
    pub records: RecordTable,
    /// For each record, the locations in which a ref is named after its id.
    pub ref_locations: RecordLocations,
    /// The commits and refs that failed admission. Parents precede their children.
    pub refused_commits: IndexVec<RefusalIndex, RefusedCommit>,
    refused_indexes: HashMap<ObjectId, RefusalIndex>,
}

impl RecordGraph {
    /// Creates a graph that contains `records` and no refs.
    pub fn from_records(records: RecordTable) -> Self {
        let ref_locations = IndexVec::from_repeated(RefLocationSet::default(), records.len());
        Self { records, ref_locations, refused_commits: IndexVec::default(), refused_indexes: HashMap::default() }
    }

    /// Adds `tips` and runs admission on all new commits reachable from them.
    pub fn add_tips(&mut self, repo: &Repo, rules: AdmissionRules<'_>, mut tips: Vec<RefTip>) {
        tips.retain(|tip| !self.attach_if_valid(tip));
        let commits = self.list_unvalidated_commits(repo, &tips);
        for commits in commits.chunks(VALIDATION_BATCH_SIZE) {
            let validation_results = repo.map_in_parallel(commits, |repo, (id, commit)| {
                let commit = commit.as_ref().map_err(RecordRefusal::clone)?;
                rules.verify_commit(repo, *id, commit).map(AdmissionCandidate::from)
            });
            for ((id, commit), validation_result) in commits.iter().zip(validation_results) {
                self.add_commit(*id, get_parents(commit), validation_result);
            }
        }
        let mut misnamed_refs = HashMap::default();
        for tip in tips {
            if !self.attach_if_valid(&tip) {
                self.attach_refused_tip(tip, &mut misnamed_refs);
            }
        }
    }

    /// Adds `commit` as an admitted or a refused node. Its `parents` must already be in the graph.
    pub fn add_commit(
        &mut self,
        commit: ObjectId,
        parents: &[ObjectId],
        validation_result: Result<AdmissionCandidate, RecordRefusal>,
    ) -> NodeIndex {
        if let Some(existing_node) = self.find_node(commit) {
            return existing_node;
        }
        // Only corrupt objects can form a cycle, and they are refused because they do not match their ids.
        let parent_nodes: Vec<_> = parents.iter().filter_map(|&parent| self.find_node(parent)).collect();
        let validation_result = validation_result.and_then(|candidate| {
            let parents: Vec<_> = parent_nodes.iter().map(|&node| self.get_parent_status(node)).collect();
            admission::admit_record(candidate, &parents)
        });
        match validation_result {
            Ok(record) => {
                self.ref_locations.push(RefLocationSet::default());
                NodeIndex::Admitted(self.records.push(record))
            }
            Err(refusal) => {
                let index = self.add_refused_commit(commit, refusal, parent_nodes, None);
                self.refused_indexes.insert(commit, index);
                NodeIndex::Refused(index)
            }
        }
    }

    /// Returns, for each record, the ref locations from which it is reachable, including through refused commits.
    pub fn compute_reachability(
        &self,
        direct_locations: RecordLocations,
        is_refusal_included: impl Fn(RefusalIndex) -> bool,
    ) -> RecordLocations {
        let mut record_locations = direct_locations;
        let mut refused_locations = IndexVec::from_repeated(RefLocationSet::default(), self.refused_commits.len());
        for (index, node) in self.refused_commits.iter_enumerated().rev() {
            let mut locations = refused_locations[index];
            if is_refusal_included(index) {
                node.tips.iter().for_each(|tip| locations.insert(tip.location));
            }
            for &parent in &node.parents {
                match parent {
                    NodeIndex::Admitted(parent) => record_locations[parent].insert_all(locations),
                    NodeIndex::Refused(parent) => refused_locations[parent].insert_all(locations),
                }
            }
        }
        for index in self.records.iter_indexes().rev() {
            let locations = record_locations[index];
            for &parent in self.records.get_parents(index) {
                record_locations[parent].insert_all(locations);
            }
        }
        record_locations
    }

    /// Returns the node of `commit`, or `None` if it has not been validated yet.
    fn find_node(&self, commit: ObjectId) -> Option<NodeIndex> {
        match self.records.find_index(commit) {
            Some(index) => Some(NodeIndex::Admitted(index)),
            None => self.refused_indexes.get(&commit).copied().map(NodeIndex::Refused),
        }
    }

    fn get_parent_status(&self, node: NodeIndex) -> ParentStatus<'_> {
        match node {
            NodeIndex::Admitted(index) => ParentStatus::Admitted(self.records.get_admitted_parent(index)),
            NodeIndex::Refused(index) => ParentStatus::Refused(&self.refused_commits[index].refusal),
        }
    }

    /// Attaches `tip` to the admitted record that it names and points at. Returns `false` if there is none.
    fn attach_if_valid(&mut self, tip: &RefTip) -> bool {
        let Some(index) = self.records.find_by_ref(&tip.name, tip.commit) else { return false };
        self.ref_locations[index].insert(tip.location);
        true
    }

    /// Attaches `tip` to a refused node. `misnamed_refs` deduplicates a misnamed ref that exists both locally and in
    /// the mirror.
    fn attach_refused_tip(
        &mut self,
        tip: RefTip,
        misnamed_refs: &mut HashMap<(ObjectId, Option<RecordId>), RefusalIndex>,
    ) {
        let ref_id = tip.name.as_record_id();
        let index = match self.find_node(tip.commit).expect("every tip has been validated") {
            NodeIndex::Refused(index)
                if ref_id.is_some() && self.refused_commits[index].refusal.claimed_id == ref_id =>
            {
                index
            }
            target_node => {
                *misnamed_refs.entry((tip.commit, ref_id)).or_insert_with(|| self.add_misnamed_ref(&tip, target_node))
            }
        };
        let node = &mut self.refused_commits[index];
        node.is_reported = true;
        node.tips.push(tip);
    }

    /// Adds a refused node for `tip`, whose name is not the id of `target_node`.
    fn add_misnamed_ref(&mut self, tip: &RefTip, target_node: NodeIndex) -> RefusalIndex {
        let (mut refusal, parents, target_record_index) = match target_node {
            NodeIndex::Admitted(index) => {
                let parents = self.records.get_parents(index).iter().copied().map(NodeIndex::Admitted);
                (RecordRefusal::for_misnamed_ref(None), parents.collect(), Some(index))
            }
            NodeIndex::Refused(index) => {
                let target_commit = &self.refused_commits[index];
                (RecordRefusal::for_misnamed_ref(Some(&target_commit.refusal)), target_commit.parents.clone(), None)
            }
        };
        if let Some(id) = tip.name.as_record_id() {
            refusal = refusal.with_claimed_id(id);
        }
        self.add_refused_commit(tip.commit, refusal, parents, target_record_index)
    }

    fn add_refused_commit(
        &mut self,
        commit: ObjectId,
        refusal: RecordRefusal,
        parents: Vec<NodeIndex>,
        target_record_index: Option<RecordIndex>,
    ) -> RefusalIndex {
        for &parent in &parents {
            if let NodeIndex::Refused(parent) = parent {
                let parent = &mut self.refused_commits[parent];
                parent.is_reported |=
                    parent.refusal.claimed_id.is_some() || refusal.code() == super::codes::PARENT_REFUSED;
            }
        }
        self.refused_commits.push(RefusedCommit {
            refusal,
            commit,
            tips: Vec::new(),
            is_reported: false,
            parents,
            target_record_index,
        })
    }

    /// Returns the commits reachable from `tips` that have not been validated yet, parents first.
    fn list_unvalidated_commits(
        &self,
        repo: &Repo,
        tips: &[RefTip],
    ) -> Vec<(ObjectId, Result<CommitHeader, RecordRefusal>)> {
        enum TraversalStep {
            Enter(ObjectId),
            Leave(ObjectId, Result<CommitHeader, RecordRefusal>),
        }
        let mut unsorted_commits = self.read_unvalidated_commits(repo, tips.iter().map(|tip| tip.commit).collect());
        let mut sorted_commits = Vec::with_capacity(unsorted_commits.len());
        let mut stack = Vec::new();
        let mut initial_steps = tips.iter().rev().map(|tip| TraversalStep::Enter(tip.commit));
        while let Some(step) = stack.pop().or_else(|| initial_steps.next()) {
            match step {
                TraversalStep::Enter(id) => {
                    let Some(commit) = unsorted_commits.remove(&id) else { continue };
                    let parents = get_parents(&commit).to_vec();
                    stack.push(TraversalStep::Leave(id, commit));
                    stack.extend(parents.into_iter().map(TraversalStep::Enter));
                }
                TraversalStep::Leave(id, commit) => sorted_commits.push((id, commit)),
            }
        }
        sorted_commits
    }

    /// Reads unvalidated commits breadth-first from `frontier`, so that separate lineages are read in parallel.
    fn read_unvalidated_commits(
        &self,
        repo: &Repo,
        mut frontier: Vec<ObjectId>,
    ) -> HashMap<ObjectId, Result<CommitHeader, RecordRefusal>> {
        let mut commits = HashMap::default();
        while !frontier.is_empty() {
            frontier.sort_unstable();
            frontier.dedup();
            frontier.retain(|id| !commits.contains_key(id) && self.find_node(*id).is_none());
            let parsed_commits = repo.map_in_parallel(&frontier, |repo, &id| admission::read_commit(repo, id));
            let parents = parsed_commits.iter().flat_map(get_parents).copied().collect();
            commits.extend(mem::replace(&mut frontier, parents).into_iter().zip(parsed_commits));
        }
        commits
    }
}

fn get_parents(commit: &Result<CommitHeader, RecordRefusal>) -> &[ObjectId] {
    commit.as_ref().map_or(&[], |commit| &commit.parents)
}
