//! Separates the open handovers of this checkout from those of other work.

use super::error::Result;
use super::select::{CheckoutState, compute_landed_flags, get_handover_branch};
use super::view::read_handover;
use super::{CarriedSection, HandoverSections, Section};
use crate::record::RecordKind;
use crate::store::{Entry, Store};
use crate::util::log::log_dropped_error;

const MAX_OTHER_HANDOVER_COUNT: usize = 5;
/// The maximum number of other heads that are compared with the trunk, newest first.
const MAX_COMPARED_COUNT: usize = 20;

pub struct OpenHandovers<'s> {
    /// The newest open head of each lineage that continues the position or was made on this branch.
    pub checkout_heads: Vec<Entry<'s>>,
    /// The newest remaining open heads that have not landed.
    pub other_handovers: Vec<OtherHandover<'s>>,
    /// The number of older open heads that `other_handovers` omits.
    pub omitted_count: usize,
    /// The newest untrusted handover of this branch, or of any branch if nothing else is open. `None` unless
    /// `checkout_heads` is empty.
    pub untrusted_head: Option<Entry<'s>>,
}

/// A handover of other work. It omits the Next Action, which is another agent's task.
pub struct OtherHandover<'s> {
    pub entry: Entry<'s>,
    pub branch: Option<&'s str>,
    pub objective: Option<String>,
}

impl<'s> OpenHandovers<'s> {
    pub fn load(store: &'s Store<'s>) -> Result<Self> {
        let checkout_state = CheckoutState::load(store, &mut Vec::new())?;
        let mut checkout_heads: Vec<Entry<'s>> = Vec::new();
        for head in checkout_state.find_checkout_heads()? {
            if !checkout_heads.iter().any(|newer_head| newer_head.get_lineage_root() == head.get_lineage_root()) {
                checkout_heads.push(head);
            }
        }
        let mut other_heads = checkout_state.open_heads.clone();
        other_heads.retain(|head| {
            !checkout_heads.iter().any(|checkout_head| checkout_head.get_lineage_root() == head.get_lineage_root())
        });

        let mut other_handovers = Vec::new();
        let mut compared_count = 0;
        while other_handovers.len() < MAX_OTHER_HANDOVER_COUNT
            && compared_count < other_heads.len().min(MAX_COMPARED_COUNT)
        {
            let batch_end = other_heads.len().min(compared_count + MAX_OTHER_HANDOVER_COUNT - other_handovers.len());
            let batch = &other_heads[compared_count..batch_end];
            let unlanded_heads =
                batch.iter().zip(compute_landed_flags(store, batch)?).filter(|(_, has_landed)| !has_landed);
            other_handovers.extend(unlanded_heads.filter_map(|(&entry, _)| OtherHandover::load(entry)));
            compared_count = batch_end;
        }

        let branch = checkout_state.head.branch.as_deref();
        let mut untrusted_heads = if checkout_heads.is_empty() { store.list_untrusted_tips() } else { Vec::new() };
        untrusted_heads.retain(|tip| {
            tip.kind() == RecordKind::Handover && (other_handovers.is_empty() || get_handover_branch(*tip) == branch)
        });
        Ok(Self {
            checkout_heads,
            other_handovers,
            omitted_count: other_heads.len() - compared_count,
            untrusted_head: untrusted_heads.first().copied(),
        })
    }
}

impl<'s> OtherHandover<'s> {
    /// Loads the summary of `entry`. Returns `None` if the record fails verification.
    fn load(entry: Entry<'s>) -> Option<Self> {
        let handover = log_dropped_error(read_handover(entry), "read an open handover")??;
        let carried_section = CarriedSection::collect_sections(entry, &[Section::Objective]).into_iter().next();
        let objective = carried_section
            .map(|carried_section| carried_section.text)
            .or_else(|| HandoverSections::parse(&handover.body).get_text(Section::Objective));
        Some(Self { entry, branch: get_handover_branch(entry), objective })
    }
}
