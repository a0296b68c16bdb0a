//! Stores the position of each branch: the record that will be the parent of its next handover.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::error::{ContinuityError, Result};
use crate::git::{Head, Repo};
use crate::policy::settings::Clock;
use crate::record::{RecordId, Timestamp};
use crate::store::{Entry, LineageState, StagedRecord, Store, Transaction};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::files::write_clone_state;
use crate::util::log::log_dropped_error;
use crate::util::text::InputSource;

const POSITION_ENDED: DiagnosticCode = DiagnosticCode::new("position_ended");
/// The maximum size of the positions file, sufficient for 100,000 branches.
const MAX_FILE_BYTES: usize = 16 << 20;

/// The position of this checkout. Modify it only while holding the store's lock.
pub(super) struct CheckoutPosition {
    path: PathBuf,
    /// The key in the positions file: the branch's ref, or the worktree's HEAD if it is detached.
    key: String,
    file: PositionsFile,
}

#[derive(Default, Serialize, Deserialize)]
struct PositionsFile {
    last_activity: Option<Timestamp>,
    positions: BTreeMap<String, PositionEntry>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct PositionEntry {
    record: Option<RecordId>,
    /// The id and commit of a handover that is being published. It becomes the position as soon as its ref exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<(RecordId, String)>,
}

impl CheckoutPosition {
    /// Loads the position of `head`. If the file is unreadable, returns an empty position and the error; the next write
    /// replaces the file.
    pub fn load(repo: &Repo, head: &Head) -> (Self, Option<ContinuityError>) {
        let path = repo.state_dir().join("positions.json");
        let key = match &head.branch {
            Some(branch) => format!("refs/heads/{branch}"),
            None if repo.git_dir() == repo.common_dir() => "HEAD".to_owned(),
            None => format!("worktrees/{}/HEAD", repo.git_dir().file_name().unwrap_or_default().display()),
        };
        let file = match InputSource::File(path.clone()).read_bytes(MAX_FILE_BYTES) {
            Ok(json) => serde_json::from_slice(&json).map_err(|_| "invalid JSON".to_owned()),
            Err(error) if error.is_not_found() => Ok(PositionsFile::default()),
            Err(error) => Err(error.to_string()),
        };
        let error = file
            .as_ref()
            .err()
            .map(|reason| ContinuityError::PositionUnreadable { path: path.clone(), reason: reason.clone() });
        (Self { path, key, file: file.unwrap_or_default() }, error)
    }

    /// Returns when this clone last published or resumed, on any branch.
    pub fn last_activity(&self) -> Option<Timestamp> {
        self.file.last_activity
    }

    /// Returns the position's record, or `None` if no position is set. The error states why the position has ended.
    pub fn resolve_record<'s>(&self, store: &'s Store<'_>) -> Result<Option<Entry<'s>>, Diagnostic> {
        let position_entry = self.get_entry();
        let next_entry = position_entry.next.and_then(|(id, _)| store.get(id));
        let Some(id) = next_entry.map(Entry::id).or(position_entry.record) else { return Ok(None) };
        let reason = match next_entry.or_else(|| store.get(id)) {
            None => "was retracted, or is no longer here",
            Some(entry) if !entry.is_trusted() => "is no longer trusted",
            Some(entry) if entry.is_head() => return Ok(Some(entry)),
            Some(entry) if entry.find_closure().is_some() => "is closed",
            Some(entry) if entry.compute_lineage_state() == LineageState::Closed => "is on a line that is closed",
            Some(entry) => return Ok(Some(entry)),
        };
        let message = format!(
            "the last handover here, {}, {reason}; one that follows no resume starts a new line",
            id.to_short_hex()
        );
        Err(Diagnostic::info(POSITION_ENDED, message))
    }

    /// Completes an interrupted publish, whose ref could otherwise still appear after the store was read.
    pub fn recover_interrupted_publish(&mut self, transaction: &mut Transaction<'_>) -> Result<()> {
        let Some((id, commit)) = self.get_entry().next else { return Ok(()) };
        if commit.parse().map_or(Ok(false), |commit| transaction.recover_record(id, commit))? {
            self.move_to(id)
        } else {
            self.write_entry(PositionEntry { next: None, ..self.get_entry() })
        }
    }

    /// Appends `staged_record` and moves the position to it, so that after a crash either both or neither took effect.
    pub fn publish_and_advance(
        &mut self,
        transaction: &mut Transaction<'_>,
        staged_record: StagedRecord,
    ) -> Result<RecordId> {
        let previous_entry = self.get_entry();
        self.write_entry(PositionEntry {
            record: previous_entry.record,
            next: Some((staged_record.id(), staged_record.commit().to_string())),
        })?;
        let append_result = transaction.append_staged_records(vec![staged_record]).map(|ids| ids[0]);
        // If this write fails, the entry written above still resolves to the correct record.
        let write_result = match append_result {
            Ok(id) => self.move_to(id),
            Err(_) => self.write_entry(previous_entry),
        };
        log_dropped_error(write_result, "write the position");
        Ok(append_result?)
    }

    pub fn move_to(&mut self, record: RecordId) -> Result<()> {
        self.file.last_activity = Some(Clock::get_global().now());
        self.write_entry(PositionEntry { record: Some(record), next: None })
    }

    fn get_entry(&self) -> PositionEntry {
        self.file.positions.get(&self.key).cloned().unwrap_or_default()
    }

    fn write_entry(&mut self, position_entry: PositionEntry) -> Result<()> {
        self.file.positions.insert(self.key.clone(), position_entry);
        let json = serde_json::to_vec_pretty(&self.file).expect("PositionsFile has only string keys");
        Ok(write_clone_state(&self.path, json)?)
    }
}
