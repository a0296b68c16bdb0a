//! Selects a handover when no id is given.

use super::error::Result;
use super::landed::ChangeComparer;
use super::position::CheckoutPosition;
use crate::git::Head;
use crate::record::{Payload, RecordKind, Timestamp};
use crate::store::{Entry, PayloadSummary, Store};
use crate::util::diagnostic::{Diagnose, Diagnostic, Severity};
use crate::util::log::log_dropped_error;

pub(super) enum HeadSelection<'s> {
    /// The newest open head of a single lineage.
    Single(Entry<'s>),
    /// The open heads of several lineages, newest first.
    Ambiguous(Vec<Entry<'s>>),
    /// The untrusted heads, newest first, if there is no trusted candidate.
    Untrusted(Vec<Entry<'s>>),
    Empty,
}

/// The HEAD and position of a checkout, with the store's open heads.
pub(super) struct CheckoutState<'s> {
    store: &'s Store<'s>,
    pub head: Head,
    pub position: Option<Entry<'s>>,
    last_activity: Option<Timestamp>,
    /// The open heads of all lineages, newest first.
    pub open_heads: Vec<Entry<'s>>,
}

impl<'s> CheckoutState<'s> {
    pub fn load(store: &'s Store<'s>, diagnostics: &mut Vec<Diagnostic>) -> Result<Self> {
        let head = store.repo().read_head()?;
        let (position, position_error) = CheckoutPosition::load(store.repo(), &head);
        if let Some(error) = position_error {
            diagnostics.extend(
                error
                    .to_failure()
                    .diagnostics
                    .into_iter()
                    .map(|diagnostic| diagnostic.with_severity(Severity::Warning)),
            );
        }
        let mut open_heads: Vec<_> = store.iter_entries().filter(|entry| entry.is_open_head()).collect();
        open_heads.sort_by_key(|head| head.get_recency_key());
        let record = position.resolve_record(store).unwrap_or_else(|diagnostic| {
            diagnostics.push(diagnostic);
            None
        });
        Ok(Self { store, head, position: record, last_activity: position.last_activity(), open_heads })
    }

    pub fn select_head(&self) -> Result<HeadSelection<'s>> {
        let checkout_heads = self.find_checkout_heads()?;
        let heads = if checkout_heads.is_empty() {
            self.filter_unlanded(self.open_heads.clone())?
        } else {
            self.add_newer_heads_of_other_lineages(checkout_heads)?
        };
        Ok(match heads.first() {
            Some(first_head) if heads.iter().all(|head| head.get_lineage_root() == first_head.get_lineage_root()) => {
                HeadSelection::Single(*first_head)
            }
            Some(_) => HeadSelection::Ambiguous(heads),
            None => {
                let mut untrusted_heads = self.store.list_untrusted_tips();
                untrusted_heads.retain(|tip| tip.kind() == RecordKind::Handover);
                if untrusted_heads.is_empty() {
                    HeadSelection::Empty
                } else {
                    HeadSelection::Untrusted(untrusted_heads)
                }
            }
        })
    }

    /// Returns the open heads that descend from the position or, if there are none, those published on this branch.
    pub fn find_checkout_heads(&self) -> Result<Vec<Entry<'s>>> {
        let descendant_heads = self.position.map(Entry::find_open_heads).unwrap_or_default();
        if !descendant_heads.is_empty() {
            return Ok(descendant_heads);
        }
        let branch = self.head.branch.as_deref();
        let branch_heads: Vec<_> = self
            .open_heads
            .iter()
            .copied()
            .filter(|head| branch.is_some() && get_handover_branch(*head) == branch)
            .collect();
        if branch_heads.len() < 2 {
            return Ok(branch_heads);
        }
        // The branch name may have been reused after earlier work landed.
        let unlanded_heads = self.filter_unlanded(branch_heads.clone())?;
        Ok(if unlanded_heads.is_empty() { branch_heads } else { unlanded_heads })
    }

    /// On the trunk, adds the newer unlanded heads of other lineages to `checkout_heads`. A lineage on the trunk never
    /// lands, so an old one would otherwise hide newer work.
    fn add_newer_heads_of_other_lineages(&self, mut checkout_heads: Vec<Entry<'s>>) -> Result<Vec<Entry<'s>>> {
        let trunk = self.store.context().trunk.as_ref();
        if trunk.is_some_and(|trunk| self.head.branch.as_ref() == Some(&trunk.branch)) {
            let cutoff_time = self.last_activity.max(Some(checkout_heads[0].created_at()));
            let lineage_root = checkout_heads[0].get_lineage_root();
            let newer_heads = self
                .open_heads
                .iter()
                .copied()
                .filter(|head| head.get_lineage_root() != lineage_root && Some(head.created_at()) > cutoff_time);
            checkout_heads.extend(self.filter_unlanded(newer_heads.collect())?);
            checkout_heads.sort_by_key(|head| head.get_recency_key());
        }
        Ok(checkout_heads)
    }

    fn filter_unlanded(&self, heads: Vec<Entry<'s>>) -> Result<Vec<Entry<'s>>> {
        let landed_flags = compute_landed_flags(self.store, &heads)?;
        Ok(heads.into_iter().zip(landed_flags).filter(|(_, is_landed)| !is_landed).map(|(head, _)| head).collect())
    }
}

/// Returns, for each of `heads`, whether its changes are on the trunk.
pub(super) fn compute_landed_flags(store: &Store<'_>, heads: &[Entry<'_>]) -> Result<Vec<bool>> {
    let trunk = store.context().trunk.as_ref();
    ChangeComparer::with_history(store.repo(), |comparer| {
        let landed_flags = store.read_records(heads).into_iter().map(|record| {
            match log_dropped_error(record, "read an open handover").map(|record| record.payload) {
                Some(Payload::Handover(handover)) => comparer.has_landed(&handover.source, trunk),
                _ => false,
            }
        });
        Ok(landed_flags.collect())
    })
}

pub(super) fn get_handover_branch<'s>(entry: Entry<'s>) -> Option<&'s str> {
    match entry.payload_summary() {
        PayloadSummary::Handover { branch, .. } => branch.as_deref(),
        _ => None,
    }
}
