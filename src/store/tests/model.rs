//! A random record graph, and the rules of `docs/format.md` evaluated on it by brute force.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::record::{RecordKind, SignerRole};
use crate::store::{LineageState, RefLocation};

const MAX_NODE_COUNT: usize = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestSigner {
    /// The value of every byte of the public key.
    pub key_byte: u8,
    pub role: SignerRole,
    pub is_trusted: bool,
}

pub const SIGNERS: [TestSigner; 5] = [
    TestSigner { key_byte: 1, role: SignerRole::Device, is_trusted: true },
    TestSigner { key_byte: 2, role: SignerRole::Device, is_trusted: true },
    TestSigner { key_byte: 3, role: SignerRole::Device, is_trusted: false },
    TestSigner { key_byte: 4, role: SignerRole::Approver, is_trusted: true },
    TestSigner { key_byte: 5, role: SignerRole::Approver, is_trusted: false },
];

/// A commit. All indexes are into [`Model::nodes`].
#[derive(Clone, Debug)]
pub struct Node {
    /// `None` for a commit that fails admission.
    pub kind: Option<RecordKind>,
    pub signer: TestSigner,
    pub parents: Vec<usize>,
    /// The nodes that a retraction names. They may follow the retraction.
    pub targets: Vec<usize>,
    pub ref_locations: Vec<RefLocation>,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub nodes: Vec<Node>,
}

pub fn generate_model() -> impl Strategy<Value = Model> {
    use RecordKind::*;
    let kinds = [Handover, Handover, Handover, Handover, Closure, Request, Answer, Withdrawal, Retraction, Retraction];
    let choices = (
        prop::option::weighted(0.9, select(kinds.to_vec())),
        any::<Index>(),
        prop::collection::vec(any::<Index>(), 0..=3),
        prop::sample::subsequence(vec![RefLocation::Local, RefLocation::Mirror], 0..=2),
    );
    prop::collection::vec(choices, 1..=MAX_NODE_COUNT).prop_map(|choices| {
        let node_count = choices.len();
        let mut model = Model::default();
        for (kind, signer_choice, link_choices, ref_locations) in choices {
            let node = model.build_node(kind, signer_choice, &link_choices, node_count);
            model.nodes.push(Node { ref_locations, ..node });
        }
        model
    })
}

impl Model {
    /// Builds a node that satisfies the format's rules for `kind`. If `kind` needs a parent and none is available,
    /// builds a root record.
    fn build_node(&self, kind: Option<RecordKind>, signer_choice: Index, links: &[Index], node_count: usize) -> Node {
        let candidates = self.filter_indexes(|index| match (kind, self.nodes[index].kind) {
            (None, _) => true,
            (Some(kind), parent_kind) => parent_kind.is_some_and(|parent_kind| kind.can_have_parent(parent_kind)),
        });
        let mut parents = Vec::new();
        if !candidates.is_empty() {
            let candidates = Vec::from_iter(candidates);
            parents.extend(links.iter().map(|link| *link.get(&candidates)).collect::<BTreeSet<_>>());
        }
        if let (Some(kind), Some(&first_parent)) = (kind, parents.first()) {
            parents.retain(|&parent| self.find_root(parent) == self.find_root(first_parent));
            parents.truncate(*kind.get_parent_count_range().end());
        }
        let kind = match kind {
            Some(RecordKind::Closure) if parents.is_empty() => Some(RecordKind::Handover),
            Some(RecordKind::Answer | RecordKind::Withdrawal) if parents.is_empty() => Some(RecordKind::Request),
            kind => kind,
        };
        let signers: Vec<_> = match kind {
            Some(RecordKind::Withdrawal) => vec![self.nodes[parents[0]].signer],
            _ => SIGNERS
                .into_iter()
                .filter(|signer| kind.is_none_or(|kind| kind.can_be_signed_as(signer.role)))
                .collect(),
        };
        let mut targets = Vec::new();
        if kind == Some(RecordKind::Retraction) {
            targets.extend(links.iter().chain([&signer_choice]).map(|link| link.index(node_count)));
        }
        Node { kind, signer: *signer_choice.get(&signers), parents, targets, ref_locations: Vec::new() }
    }

    pub fn filter_indexes(&self, predicate: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        (0..self.nodes.len()).filter(|&index| predicate(index)).collect()
    }

    fn has_node(&self, predicate: impl Fn(usize) -> bool) -> bool {
        (0..self.nodes.len()).any(predicate)
    }

    /// Returns whether `ancestor` is `descendant` or one of its ancestors.
    pub fn is_ancestor(&self, ancestor: usize, descendant: usize) -> bool {
        ancestor == descendant
            || ancestor < descendant
                && self.nodes[descendant].parents.iter().any(|&parent| self.is_ancestor(ancestor, parent))
    }

    pub fn find_root(&self, index: usize) -> usize {
        self.nodes[index].parents.first().map_or(index, |&parent| self.find_root(parent))
    }

    pub fn is_reachable_from(&self, index: usize, location: RefLocation) -> bool {
        self.has_node(|tip| self.nodes[tip].ref_locations.contains(&location) && self.is_ancestor(index, tip))
    }

    pub fn is_reachable_after_retraction(&self, index: usize, location: RefLocation) -> bool {
        self.has_node(|tip| {
            self.nodes[tip].ref_locations.contains(&location) && self.is_ancestor(index, tip) && !self.is_retracted(tip)
        })
    }

    /// Returns whether the node is an admitted record that a ref reaches.
    pub fn is_stored(&self, index: usize) -> bool {
        self.nodes[index].kind.is_some()
            && (self.is_reachable_from(index, RefLocation::Local) || self.is_reachable_from(index, RefLocation::Mirror))
    }

    pub fn is_visible(&self, index: usize) -> bool {
        self.is_stored(index) && !self.is_retracted(index)
    }

    pub fn is_retracted(&self, index: usize) -> bool {
        self.has_node(|retraction| {
            let node = &self.nodes[retraction];
            node.targets.iter().any(|&target| self.is_ancestor(target, index) && self.can_retract(node.signer, target))
                && node.signer.is_trusted
                && self.is_stored(retraction)
        })
    }

    fn can_retract(&self, signer: TestSigner, target: usize) -> bool {
        let is_own_record = signer == self.nodes[target].signer;
        match (self.nodes[target].kind, signer.role) {
            (None | Some(RecordKind::Retraction), _) => false,
            (_, SignerRole::Approver) => true,
            (Some(RecordKind::Handover | RecordKind::Closure), _) => is_own_record,
            (Some(RecordKind::Request), _) => is_own_record && !self.has_trusted_answer(target),
            (Some(RecordKind::Answer | RecordKind::Withdrawal), _) => false,
        }
    }

    fn has_trusted_answer(&self, request: usize) -> bool {
        self.has_node(|index| {
            let node = &self.nodes[index];
            node.kind == Some(RecordKind::Answer)
                && node.parents == [request]
                && node.signer.is_trusted
                && self.is_stored(index)
        })
    }

    pub fn is_visible_and_trusted(&self, index: usize) -> bool {
        self.nodes[index].signer.is_trusted && self.is_visible(index)
    }

    pub fn is_head(&self, index: usize) -> bool {
        self.is_visible_and_trusted(index)
            && !self.has_node(|other_node| {
                other_node != index && self.is_ancestor(index, other_node) && self.is_visible_and_trusted(other_node)
            })
    }

    pub fn compute_lineage_state(&self, root: usize) -> LineageState {
        let open_heads = self.filter_indexes(|index| {
            matches!(self.nodes[index].kind, Some(RecordKind::Handover | RecordKind::Request))
                && self.find_root(index) == root
                && self.is_head(index)
        });
        match open_heads.len() {
            0 => LineageState::Closed,
            1 => LineageState::Linear,
            _ => LineageState::Diverged,
        }
    }
}
