//! The fetch that precedes `plan`, `resume` and `status`. It never pushes.

use std::time::{Duration, Instant};

use super::constants::NAMESPACE;
use super::error::Result;
use crate::git::Repo;
use crate::policy::{AutoSync, DEFAULT_SYNC_TIMEOUT};
use crate::store::Store;
use crate::sync::{PushScope, sync_records};
use crate::util::diagnostic::{Diagnostic, Failure, Severity};

/// The default timeout of an automatic fetch. It is short because the command continues with local records if the
/// remote is unreachable.
const AUTO_FETCH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default)]
pub struct FetchRequest {
    /// Whether to fetch even without auto-sync, and to report a failure as an error instead of a warning.
    pub is_required: bool,
    /// The fetch timeout. Defaults to 60 s for a required fetch, and to 10 s for an automatic one.
    pub timeout: Option<Duration>,
}

pub(super) struct FetchedStore<'r> {
    pub store: Store<'r>,
    /// The deadline for further fetches. `None` if the records were not fetched.
    pub deadline: Option<Instant>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'r> FetchedStore<'r> {
    fn open_local(repo: &'r Repo, diagnostics: Vec<Diagnostic>) -> Result<Self> {
        Ok(Self { store: Store::open(repo, NAMESPACE)?, deadline: None, diagnostics })
    }
}

impl FetchRequest {
    /// Opens the store, fetching first if `is_required` is set or auto-sync is enabled.
    pub(super) fn open_store(self, repo: &Repo) -> Result<FetchedStore<'_>> {
        if !self.is_required && (repo.list_remotes().is_empty() || !AutoSync::load(repo)?.can_fetch()) {
            return FetchedStore::open_local(repo, Vec::new());
        }
        let timeout = self.timeout.unwrap_or(if self.is_required { DEFAULT_SYNC_TIMEOUT } else { AUTO_FETCH_TIMEOUT });
        let deadline = Instant::now() + timeout;
        match sync_records(repo, NAMESPACE, PushScope::FetchOnly, timeout) {
            Ok(sync_result) => Ok(FetchedStore {
                deadline: (!sync_result.has_failed()).then_some(deadline),
                store: sync_result.store,
                diagnostics: self.adjust_severity(sync_result.diagnostics),
            }),
            Err(error) if self.is_required => Err(error.into()),
            // This occurs, for example, in a sandbox in which `.git` is read-only.
            Err(error) => FetchedStore::open_local(repo, self.adjust_severity(Failure::from(error).diagnostics)),
        }
    }

    /// Downgrades the errors of an automatic fetch to warnings.
    pub(super) fn adjust_severity(self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        for diagnostic in diagnostics.iter_mut().filter(|diagnostic| !self.is_required && diagnostic.is_error()) {
            diagnostic.severity = Severity::Warning;
            diagnostic.message.insert_str(0, "the automatic fetch failed, so this result may be out of date: ");
        }
        diagnostics
    }
}
