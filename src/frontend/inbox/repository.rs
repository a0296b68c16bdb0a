//! Reads and syncs one repository that the inbox watches.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashSet;

use super::error::InboxError;
use super::options::PeriodicSyncOptions;
use super::snapshot::{InboxItem, RepositorySnapshot};
use crate::frontend::result::Result;
use crate::git::{Repo, SharedRepo};
use crate::ops::continuity;
use crate::ops::continuity::LogRequest;
use crate::ops::decision::{self, DecisionHistory, RequestState, get_trusted_decisions};
use crate::ops::gate::RefChange;
use crate::policy::SyncMode;
use crate::policy::settings::Clock;

use crate::record::{ApprovalSubject, PublicKey, RecordId, RecordNamespace, Timestamp};
use crate::store::{RecordRefusal, Store};
use crate::sync::{PushScope, sync_records};
use crate::util::diagnostic::Diagnostic;

const MAX_PENDING_COUNT: usize = 100;
const MAX_DECIDED_COUNT: usize = 50;
const MAX_HANDOVER_COUNT: usize = 100;

pub struct WatchedRepository {
    /// The display name: the shortest suffix of `path` that is unique among the watched repositories.
    pub name: String,
    pub path: PathBuf,
    repo: SharedRepo,
    /// The ids of the requests that this process answered with sync enabled. Their answers are pushed even if the
    /// request is local.
    push_required_ids: Mutex<HashSet<RecordId>>,
}

impl WatchedRepository {
    /// Opens the repository that contains each of `directories`. Worktrees of the same repository are deduplicated.
    pub fn open_all(directories: &[PathBuf]) -> Result<Vec<Self>> {
        let mut repositories: Vec<(PathBuf, PathBuf, Repo)> = Vec::new();
        for directory in directories {
            if !directory.is_dir() {
                return Err(InboxError::NotADirectory { path: directory.clone() }.into());
            }
            let repo = Repo::discover_from(directory)?;
            let common_directory = canonicalize_path(repo.common_dir())?;
            if repositories.iter().all(|(other_directory, ..)| *other_directory != common_directory) {
                repositories.push((
                    common_directory,
                    canonicalize_path(repo.work_dir().unwrap_or(repo.common_dir()))?,
                    repo,
                ));
            }
        }
        let paths: Vec<_> = repositories.iter().map(|(_, path, _)| path.clone()).collect();
        Ok(repositories
            .into_iter()
            .map(|(_, path, repo)| Self {
                name: find_unique_path_suffix(&path, &paths),
                path,
                repo: repo.to_shared(),
                push_required_ids: Mutex::default(),
            })
            .collect())
    }

    /// Returns the repository, or an error if it is no longer at the path where it was opened.
    pub fn get_repo(&self) -> Result<Repo> {
        let repo = self.repo.to_thread_local();
        if repo.git_dir().join("HEAD").exists() {
            return Ok(repo);
        }
        Err(InboxError::RepositoryMissing { path: self.path.clone() }.into())
    }

    /// Marks the answer to `request_id` as one that must be pushed to the remote.
    pub fn require_push(&self, request_id: RecordId) {
        self.push_required_ids.lock().unwrap_or_else(PoisonError::into_inner).insert(request_id);
    }

    fn is_push_required(&self, request_id: RecordId) -> bool {
        self.push_required_ids.lock().unwrap_or_else(PoisonError::into_inner).contains(&request_id)
    }

    /// Returns the approver name of `key` in this repository. Fails if `key` is not an approver, because every answer
    /// would then be rejected.
    pub fn resolve_approver_name(&self, key: &PublicKey, sync_options: Option<PeriodicSyncOptions>) -> Result<String> {
        let sync_mode =
            sync_options.map_or(SyncMode::Disabled, |sync_options| SyncMode::Enabled { timeout: sync_options.timeout });
        decision::resolve_approver_name(&self.get_repo()?, key, sync_mode)?.ok_or_else(|| {
            InboxError::NotAnApprover { key: Box::new(key.clone()), repository_name: self.name.clone() }.into()
        })
    }

    /// Reads the requests and handovers of this repository. `repository_index` is its index among the watched
    /// repositories.
    pub fn read_snapshot(&self, repository_index: usize) -> Result<RepositorySnapshot> {
        let repo = self.get_repo()?;
        let now = Clock::get_global().now();
        let store = Store::open(&repo, RecordNamespace::Decisions)?;
        let mut all_decisions = get_trusted_decisions(&store);
        all_decisions
            .sort_by_cached_key(|decision| (Reverse(decision.get_last_change_time(now)), decision.request.id()));
        let (pending_decisions, completed_decisions): (Vec<_>, Vec<_>) =
            all_decisions.iter().partition(|candidate| candidate.get_state(now) == RequestState::Pending);

        let log_report = continuity::get_log(
            &repo,
            &LogRequest { id: None, include_all_lineages: true, limit: Some(MAX_HANDOVER_COUNT) },
        )?;
        let continuity_store = Store::open(&repo, RecordNamespace::Continuity)?;
        let mut diagnostics = store.collect_diagnostics();

        let snapshot = RepositorySnapshot {
            pending_items: self.build_items(
                &repo,
                repository_index,
                pending_decisions.iter().copied().take(MAX_PENDING_COUNT),
                now,
                &mut diagnostics,
            ),
            omitted_count: pending_decisions.len().saturating_sub(MAX_PENDING_COUNT),
            decided_items: self.build_items(
                &repo,
                repository_index,
                completed_decisions.into_iter().take(MAX_DECIDED_COUNT),
                now,
                &mut diagnostics,
            ),
            handovers: log_report.body,
            lineages: continuity_store
                .list_lineages()
                .iter()
                .map(|lineage| (lineage.root.id(), lineage.to_view()))
                .collect(),
            diagnostics,
        };
        // A clone that was moved during the read looks empty.
        self.get_repo()?;
        Ok(snapshot)
    }

    /// Builds an item for each of `decisions`, and appends the reasons for omitting an invalid one to `diagnostics`.
    fn build_items<'s>(
        &self,
        repo: &Repo,
        repository_index: usize,
        decisions: impl Iterator<Item = &'s DecisionHistory<'s>>,
        now: Timestamp,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<InboxItem> {
        let mut items = Vec::new();
        for decision in decisions {
            let unpushed_keys = decision.list_unpushed_answer_keys(self.is_push_required(decision.request.id()));
            match build_item(repo, repository_index, decision, now, !unpushed_keys.is_empty()) {
                Ok(item) => items.extend(item),
                Err(refusal) => diagnostics.extend(refusal.diagnostics),
            }
        }
        items
    }

    pub fn fetch_handovers(&self, timeout: Duration) -> Result<()> {
        sync_records(&self.get_repo()?, RecordNamespace::Continuity, PushScope::FetchOnly, timeout)?;
        Ok(())
    }

    /// Fetches requests and pushes the unpushed answers signed by `key`. Returns the diagnostics of any failed sync.
    pub fn sync_decisions(&self, key: &PublicKey, sync_options: PeriodicSyncOptions) -> Result<Vec<Diagnostic>> {
        Ok(decision::sync_answers(&self.get_repo()?, key, sync_options.timeout, |id| self.is_push_required(id))?)
    }
}

fn canonicalize_path(path: &Path) -> Result<PathBuf, InboxError> {
    path.canonicalize().map_err(|source| InboxError::ResolvePath { path: path.to_owned(), source })
}

fn find_unique_path_suffix(path: &Path, all_paths: &[PathBuf]) -> String {
    let suffixes = path.ancestors().skip(1).filter_map(|ancestor| path.strip_prefix(ancestor).ok());
    let mut unique_suffixes =
        suffixes.filter(|suffix| all_paths.iter().filter(|other_path| other_path.ends_with(suffix)).count() == 1);
    unique_suffixes.next().unwrap_or(path).display().to_string()
}

fn build_item(
    repo: &Repo,
    repository_index: usize,
    decision: &DecisionHistory<'_>,
    now: Timestamp,
    has_unpushed_answer: bool,
) -> Result<Option<InboxItem>, RecordRefusal> {
    let mut view = decision.build_view(now)?;
    Ok(view.content.take().map(|content| InboxItem {
        ref_change: match &content.subject {
            Some(ApprovalSubject::Ref { name, old, new }) => Some(RefChange::from_subject(repo, name, *old, *new)),
            _ => None,
        },
        changed_at: decision.get_last_change_time(now),
        has_unpushed_answer,
        repository_index,
        view,
        content,
    }))
}
