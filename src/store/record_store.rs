//! The loaded state of a store, and the ways to open one.

use foldhash::HashMap;

use super::admission::AdmissionRules;
use super::error::Result;
use super::graph::{NodeIndex, RecordGraph, RefusedCommit};
use super::index::IndexVec;
use super::loading::{self, CacheMode, LoadedGraph};
use super::record_status::{self, RecordStatuses};
use super::refs::{RefLocation, RefName, RootRefs};
use crate::git::{ObjectId, Repo};
use crate::policy::StoreContext;
use crate::record::{RecordId, RecordNamespace};

/// A snapshot of the records of one namespace. Writing requires a [`Transaction`](super::Transaction).
pub struct Store<'r> {
    pub(super) repo: &'r Repo,
    pub(super) namespace: RecordNamespace,
    pub(super) context: StoreContext,
    pub(super) graph: RecordGraph,
    /// The status of each record in `graph`, by record index.
    pub(super) statuses: RecordStatuses,
    pub(super) loose_ref_count: usize,
}

impl<'r> Store<'r> {
    /// Opens the store of this clone's local and mirrored records.
    pub fn open(repo: &'r Repo, namespace: RecordNamespace) -> Result<Self> {
        Self::open_with_context(repo, namespace, StoreContext::load_for_clone(repo)?, CacheMode::ReadWrite)
    }

    pub fn open_with_context(
        repo: &'r Repo,
        namespace: RecordNamespace,
        context: StoreContext,
        cache_mode: CacheMode,
    ) -> Result<Self> {
        let roots = RootRefs::for_clone(namespace, context.remote.as_deref());
        Self::from_roots(repo, namespace, context, roots, cache_mode)
    }

    /// Opens the store of the records reachable from `roots`, which may include the refs of an incoming push.
    pub fn from_roots(
        repo: &'r Repo,
        namespace: RecordNamespace,
        context: StoreContext,
        roots: RootRefs,
        cache_mode: CacheMode,
    ) -> Result<Self> {
        let rules = AdmissionRules { hash_kind: repo.hash_kind(), namespace, identity: &context.identity };
        let LoadedGraph { graph, loose_ref_count } = loading::load_graph(repo, rules, roots, cache_mode)?;
        Ok(Self {
            statuses: record_status::compute_record_status(&graph, &context.trust),
            repo,
            namespace,
            context,
            graph,
            loose_ref_count,
        })
    }

    pub fn repo(&self) -> &'r Repo {
        self.repo
    }

    pub fn namespace(&self) -> RecordNamespace {
        self.namespace
    }

    pub fn context(&self) -> &StoreContext {
        &self.context
    }

    /// Returns the commits and refs that failed admission, ancestors first.
    pub fn get_refused_commits(&self) -> &[RefusedCommit] {
        self.graph.refused_commits.as_slice()
    }

    /// Returns the refused commits that are reachable from a ref in `location`, descendants first.
    pub fn list_refusals_reachable_from(&self, location: RefLocation) -> Vec<&RefusedCommit> {
        let mut has_reachable_child = IndexVec::from_repeated(false, self.graph.refused_commits.len());
        let mut reachable_commits = Vec::new();
        for (index, node) in self.graph.refused_commits.iter_enumerated().rev() {
            if !has_reachable_child[index] && !node.has_ref_in(location) {
                continue;
            }
            for &parent in &node.parents {
                if let NodeIndex::Refused(parent_index) = parent {
                    has_reachable_child[parent_index] = true;
                }
            }
            reachable_commits.push(node);
        }
        reachable_commits
    }

    /// Returns the number of admitted records, retracted or not, that have a ref in `location`.
    pub fn count_refs_in(&self, location: RefLocation) -> usize {
        self.graph.ref_locations.as_slice().iter().filter(|locations| locations.contains(location)).count()
    }

    /// Returns the full name of the ref of record `id`, which is the same locally and on the remote.
    pub fn format_ref_name(&self, id: RecordId) -> String {
        format!("{}{id}", self.namespace.get_ref_prefix())
    }

    /// Updates the in-memory state after a sync has changed mirror refs. `new_targets` maps each changed ref to its
    /// record's commit, or to `None` if the ref was deleted.
    pub fn apply_mirror_changes(&mut self, new_targets: &HashMap<RefName, Option<ObjectId>>) {
        for index in self.graph.records.iter_indexes() {
            match new_targets.get(&RefName::Id(self.graph.records.get_id(index))) {
                Some(Some(_)) => self.graph.ref_locations[index].insert(RefLocation::Mirror),
                Some(None) => self.graph.ref_locations[index].remove(RefLocation::Mirror),
                None => {}
            }
        }
        for node in self.graph.refused_commits.iter_mut() {
            node.tips.retain(|tip| tip.location != RefLocation::Mirror || !new_targets.contains_key(&tip.name));
        }
        self.recompute_record_status();
    }

    /// Deletes the record cache. Call this when objects may have changed since they were admitted.
    pub fn discard_cache(&self) {
        loading::open_record_cache(self.repo, self.get_admission_rules()).remove_file();
    }

    pub(super) fn get_admission_rules(&self) -> AdmissionRules<'_> {
        AdmissionRules { hash_kind: self.repo.hash_kind(), namespace: self.namespace, identity: &self.context.identity }
    }

    /// Recomputes `statuses`. Call this after the graph or its refs have changed.
    pub(super) fn recompute_record_status(&mut self) {
        self.statuses = record_status::compute_record_status(&self.graph, &self.context.trust);
    }
}
