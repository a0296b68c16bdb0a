//! Maintains the local refs: every trusted head has one, no retracted record has one, and superseded refs are pruned.

use super::error::Result;
use super::index::RecordIndex;
use super::record_status::RetractionCause;
use super::{Entry, RefLocation, RefName, Transaction};
use crate::git::RefEdit;
use crate::policy::trust::TrustLevel;
use crate::record::Payload;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::files::write_clone_state;
use crate::util::log::log_dropped_error;
use crate::util::text::quote_shell_word;

const HANDOVER_KEPT: DiagnosticCode = DiagnosticCode::new("handover_kept");

/// The loose ref count above which refs are packed. Listing a loose ref takes about 50 times as long as a packed one.
const MAX_LOOSE_REF_COUNT: usize = 64;

impl Transaction<'_> {
    /// Creates local refs for trusted heads, so that they do not depend on the remote's refs, then deletes the refs of
    /// retracted records.
    pub fn reconcile_local_refs(&mut self) -> Result<Vec<Diagnostic>> {
        let unreferenced_heads: Vec<_> = self
            .iter_entries()
            .filter(|entry| entry.is_head() && !entry.is_reachable_after_retraction(RefLocation::Local))
            .collect();
        self.create_refs(unreferenced_heads.iter().map(|head| (head.id(), head.commit())))?;
        let created_indexes: Vec<_> = unreferenced_heads.iter().map(|head| head.index).collect();
        self.loose_ref_count += created_indexes.len();

        let mut diagnostics = Vec::new();
        let mut deleted_indexes = Vec::new();
        for entry in self.iter_retracted_entries() {
            diagnostics.extend(self.back_up_local_handover(entry)?);
            if entry.has_ref_in(RefLocation::Local) {
                deleted_indexes.push(entry.index);
            }
        }
        let mut deletions = self.build_ref_deletions(&deleted_indexes);
        let prefix = self.namespace.get_ref_prefix();
        for tip in self.iter_retracted_refusals().flat_map(|node| &node.tips) {
            let was_replaced = created_indexes.iter().any(|&index| tip.name == RefName::Id(self.get_entry(index).id()));
            if tip.location == RefLocation::Local && !was_replaced {
                deletions.push(RefEdit::Delete { name: tip.name.to_full_name(&prefix) });
            }
        }
        self.repo.edit_refs(&deletions)?;

        if !created_indexes.is_empty() || !deleted_indexes.is_empty() {
            created_indexes.iter().for_each(|&index| self.graph.ref_locations[index].insert(RefLocation::Local));
            deleted_indexes.iter().for_each(|&index| self.graph.ref_locations[index].remove(RefLocation::Local));
            self.recompute_record_status();
        }
        Ok(diagnostics)
    }

    /// Deletes superseded local refs and packs the remaining ones. A failure loses no data, so it is only logged.
    pub fn prune_and_pack_refs(&mut self) {
        let superseded_indexes: Vec<_> =
            self.find_superseded_entries(RefLocation::Local).into_iter().map(|entry| entry.index).collect();
        let deletion_result = self.repo.edit_refs(&self.build_ref_deletions(&superseded_indexes));
        if log_dropped_error(deletion_result, "delete superseded refs").is_some() {
            superseded_indexes.iter().for_each(|&index| self.graph.ref_locations[index].remove(RefLocation::Local));
        }
        if self.loose_ref_count > MAX_LOOSE_REF_COUNT && log_dropped_error(self.repo.pack_refs(), "pack refs").is_some()
        {
            self.loose_ref_count = 0;
        }
    }

    fn build_ref_deletions(&self, indexes: &[RecordIndex]) -> Vec<RefEdit> {
        indexes
            .iter()
            .map(|&index| RefEdit::Delete { name: self.format_ref_name(self.get_entry(index).id()) })
            .collect()
    }

    /// Saves the text of `entry` to a file if it is a handover signed by this device and was retracted only through an
    /// ancestor.
    fn back_up_local_handover(&self, entry: Entry<'_>) -> Result<Option<Diagnostic>> {
        let status = entry.get_status();
        if status.retraction_cause != Some(RetractionCause::Inherited)
            || status.trust_level != TrustLevel::ThisDevice
            || !entry.is_reachable_from(RefLocation::Local)
        {
            return Ok(None);
        }
        let path = self.repo.state_dir().join("retracted").join(format!("{}.md", entry.id()));
        let local_record = log_dropped_error(entry.read_record(), "read a retracted handover");
        let Some(Payload::Handover(handover)) = local_record.map(|record| record.payload) else { return Ok(None) };
        write_clone_state(&path, handover.body)?;
        let path = path.to_string_lossy();
        let message = format!("this handover from this device was retracted with its ancestor; its text is in {path}");
        let hint = format!(
            "check it for the secret, then run `git majordomus continuity publish {}`",
            quote_shell_word(&path)
        );
        Ok(Some(Diagnostic::warning(HANDOVER_KEPT, message).with_record(entry.id()).with_hint(hint)))
    }
}
