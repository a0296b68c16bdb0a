//! The decision operations available to remote callers.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::constants::NAMESPACE;
use super::error::Result;
use super::list::select_newest_decisions;
use super::notification::notify_from_remote_caller;
use super::synced_store::SyncedStore;
use super::{DecisionHistory, NotifyReport, NotifyRequest, RequestMetadata, RequestState};
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::store::Store;
use crate::sync::PushScope;
use crate::util::diagnostic::{Diagnostic, Report};
use crate::util::log::log_dropped_error;

/// A restricted view of a repository's decisions. It exposes no repository handle, key or request text, and cannot ask,
/// answer or wait.
pub struct DecisionObserver {
    /// The directory from which the repository is reopened on each call, so that git config changes apply immediately.
    directory: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct RequestMetadataReport {
    pub request: RequestMetadata,
}

#[derive(Serialize, JsonSchema)]
pub struct RequestMetadataListReport {
    /// The requests, newest first, then by id.
    pub requests: Vec<RequestMetadata>,
    /// The number of matching requests before `limit` was applied.
    pub total: usize,
}

impl DecisionObserver {
    pub fn new(repo: &Repo) -> Self {
        Self { directory: repo.start_dir().to_owned() }
    }

    pub fn get_request(&self, id: &str) -> Result<Report<RequestMetadataReport>> {
        let repo = self.open_repo()?;
        let store = Store::open(&repo, NAMESPACE)?;
        let decision = DecisionHistory::find_trusted(&store, id)?;
        decision.read_verified_request()?;
        Ok(Report::new(RequestMetadataReport { request: decision.get_metadata(Clock::get_global().now()) }, Vec::new()))
    }

    pub fn list_requests(&self, include_all_states: bool, limit: usize) -> Result<Report<RequestMetadataListReport>> {
        let repo = self.open_repo()?;
        let now = Clock::get_global().now();
        let store = Store::open(&repo, NAMESPACE)?;
        let (newest_decisions, total_count) = select_newest_decisions(&store, limit, |decision| {
            include_all_states || decision.get_state(now) == RequestState::Pending
        });
        let verified_decisions = newest_decisions.iter().filter(|decision| {
            log_dropped_error(decision.read_verified_request(), "verify a listed request").is_some()
        });
        let requests = verified_decisions.map(|decision| decision.get_metadata(now)).collect();
        Ok(Report::new(RequestMetadataListReport { requests, total: total_count }, Vec::new()))
    }

    pub fn send_notification(&self, request: &NotifyRequest) -> Result<Report<NotifyReport>> {
        notify_from_remote_caller(&self.open_repo()?, request)
    }

    /// Fetches decision records without pushing. Returns the sync diagnostics.
    pub fn fetch_decisions(&self, timeout: Duration) -> Result<Vec<Diagnostic>> {
        Ok(SyncedStore::open(&self.open_repo()?, PushScope::FetchOnly, SyncMode::Enabled { timeout })?.diagnostics)
    }

    fn open_repo(&self) -> Result<Repo> {
        Ok(Repo::discover_from(&self.directory)?)
    }
}
