//! Lineages, heads and ancestry, all computed from parent links only.

use std::collections::BTreeMap;

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::NodeIndex;
use super::index::{IndexVec, RecordIndex, TypedIndex};
use super::record_status::flag_retracted_refusals;
use super::{Entry, RefusedCommit, Store};
use crate::record::{RecordId, RecordKind};

/// The records that descend from one root record, represented by that root and the heads.
pub struct Lineage<'s> {
    pub root: Entry<'s>,
    /// The heads of the lineage, newest first. Never empty.
    pub heads: Vec<Entry<'s>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LineageState {
    Linear,
    Diverged,
    Closed,
}

impl LineageState {
    fn from_open_head_count(open_head_count: usize) -> Self {
        match open_head_count {
            0 => Self::Closed,
            1 => Self::Linear,
            _ => Self::Diverged,
        }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct LineageView {
    pub id: RecordId,
    /// The ids of all heads, including closures.
    pub heads: Vec<RecordId>,
    pub open_heads: Vec<RecordId>,
    pub state: LineageState,
}

impl<'s> Lineage<'s> {
    pub fn iter_open_heads(&self) -> impl Iterator<Item = Entry<'s>> {
        self.heads.iter().copied().filter(|head| head.kind().is_open())
    }

    pub fn compute_state(&self) -> LineageState {
        LineageState::from_open_head_count(self.iter_open_heads().count())
    }

    pub fn to_view(&self) -> LineageView {
        LineageView {
            id: self.root.id(),
            heads: self.heads.iter().map(|head| head.id()).collect(),
            open_heads: self.iter_open_heads().map(Entry::id).collect(),
            state: self.compute_state(),
        }
    }
}

impl<'s> Entry<'s> {
    /// Returns this record and all of its ancestors, children first.
    pub fn iter_ancestors(self) -> impl Iterator<Item = Entry<'s>> {
        let root_index = self.get_lineage_root().index;
        let mut is_ancestor = IndexVec::from_repeated(false, self.index.to_usize() + 1);
        is_ancestor[self.index] = true;
        let indexes = (root_index.to_usize()..is_ancestor.len()).rev().map(RecordIndex::from_usize);
        indexes.map(move |index| self.store.get_entry(index)).filter(move |entry| {
            if is_ancestor[entry.index] {
                entry.parents().for_each(|parent| is_ancestor[parent.index] = true);
            }
            is_ancestor[entry.index]
        })
    }

    /// Returns this record and all of its descendants, parents first.
    pub fn iter_descendants(self) -> impl Iterator<Item = Entry<'s>> {
        let mut is_descendant = IndexVec::from_repeated(false, self.store.statuses.len());
        let indexes = (self.index.to_usize()..is_descendant.len()).map(RecordIndex::from_usize);
        indexes.map(move |index| self.store.get_entry(index)).filter(move |entry| {
            is_descendant[entry.index] = *entry == self || entry.parents().any(|parent| is_descendant[parent.index]);
            is_descendant[entry.index] && entry.get_status().is_visible()
        })
    }

    /// Returns the state of the lineage that contains this record.
    pub fn compute_lineage_state(self) -> LineageState {
        LineageState::from_open_head_count(self.get_lineage_root().find_open_heads().len())
    }

    /// Returns the open heads among this record and its descendants, newest first.
    pub fn find_open_heads(self) -> Vec<Entry<'s>> {
        let mut heads: Vec<_> = self.iter_descendants().filter(|entry| entry.is_open_head()).collect();
        heads.sort_by_key(|head| head.get_recency_key());
        heads
    }

    /// Returns the trusted closure that is a direct child of this record, if any.
    pub fn find_closure(self) -> Option<Entry<'s>> {
        self.iter_descendants().find(|entry| {
            entry.kind() == RecordKind::Closure && entry.is_trusted() && entry.parents().any(|parent| parent == self)
        })
    }

    /// Returns a refused commit whose parent is this record or one of its descendants, if any.
    pub fn find_refused_descendant(self) -> Option<&'s RefusedCommit> {
        let mut refusals = self.store.iter_active_refusals().peekable();
        refusals.peek()?;
        let descendants: HashSet<_> = self.iter_descendants().map(|entry| entry.index).collect();
        refusals.find(|node| {
            node.parents
                .iter()
                .any(|parent| matches!(parent, NodeIndex::Admitted(index) if descendants.contains(index)))
        })
    }
}

/// Returns the ids of `entries` and of all their ancestors. The traversal stops at each record for which `predicate` is
/// false.
pub fn collect_ancestor_ids<'s>(
    entries: impl Iterator<Item = Entry<'s>>,
    predicate: impl Fn(Entry<'s>) -> bool,
) -> HashSet<RecordId> {
    let mut stack = Vec::from_iter(entries);
    let mut visited_ids = HashSet::default();
    while let Some(entry) = stack.pop() {
        if predicate(entry) && visited_ids.insert(entry.id()) {
            stack.extend(entry.parents());
        }
    }
    visited_ids
}

impl Store<'_> {
    /// Returns all lineages that have a trusted record, ordered by their newest head, newest first.
    pub fn list_lineages(&self) -> Vec<Lineage<'_>> {
        let mut heads = BTreeMap::<_, Vec<_>>::new();
        for head in self.iter_entries().filter(|entry| entry.is_head() && entry.kind() != RecordKind::Retraction) {
            heads.entry(head.get_lineage_root().index).or_default().push(head);
        }
        let mut lineages: Vec<_> =
            heads.into_iter().map(|(root_index, heads)| Lineage { root: self.get_entry(root_index), heads }).collect();
        lineages.iter_mut().for_each(|lineage| lineage.heads.sort_by_key(|head| head.get_recency_key()));
        lineages.sort_by_key(|lineage| lineage.heads[0].get_recency_key());
        lineages
    }

    /// Returns the untrusted records that have no child, newest first.
    pub fn list_untrusted_tips(&self) -> Vec<Entry<'_>> {
        let mut tips: Vec<_> = self.iter_entries().filter(|entry| !entry.is_trusted() && !entry.has_child()).collect();
        tips.sort_by_key(|tip| tip.get_recency_key());
        tips
    }

    /// Returns the refused commits that keep a retracted record reachable, and are therefore deleted with it.
    pub fn iter_retracted_refusals(&self) -> impl Iterator<Item = &RefusedCommit> {
        self.filter_refusals(true)
    }

    pub(super) fn iter_active_refusals(&self) -> impl Iterator<Item = &RefusedCommit> {
        self.filter_refusals(false)
    }

    fn filter_refusals(&self, expected_retracted: bool) -> impl Iterator<Item = &RefusedCommit> {
        let is_retracted = flag_retracted_refusals(&self.graph, &self.statuses);
        let nodes = self.graph.refused_commits.iter_enumerated();
        nodes.filter(move |&(index, _)| is_retracted[index] == expected_retracted).map(|(_, node)| node)
    }
}
