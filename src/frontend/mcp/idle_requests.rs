//! The requests that a repeated `decision_ask` may reuse, so that one Allow never serves two agents.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::record::RecordId;

/// The requests that this connection made and that no call is waiting on, each with its call's working directory.
///
/// Subagents share their parent's connection, so a concurrent call or another directory means another agent.
#[derive(Clone, Default)]
pub struct IdleRequests(Arc<Mutex<Vec<(PathBuf, RecordId)>>>);

impl IdleRequests {
    pub fn insert(&self, directory: &Path, id: RecordId) {
        self.lock_entries().push((directory.to_owned(), id));
    }

    /// Removes and returns the request made in `directory` whose id starts with `id_prefix`.
    pub fn take_by_prefix(&self, directory: &Path, id_prefix: &str) -> Option<RecordId> {
        let id_prefix = id_prefix.to_ascii_lowercase();
        let mut entries = self.lock_entries();
        let index =
            entries.iter().position(|(path, id)| path == directory && id.to_string().starts_with(&id_prefix))?;
        Some(entries.swap_remove(index).1)
    }

    fn lock_entries(&self) -> MutexGuard<'_, Vec<(PathBuf, RecordId)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
