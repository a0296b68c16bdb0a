//! Keeps the inbox snapshot up to date, and signs and stores the approver's answers.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::backoff::ExponentialBackoff;
use super::key::UnlockedApproverKey;
use super::options::PeriodicSyncOptions;
use super::repository::WatchedRepository;
use super::snapshot::{InboxActivity, InboxItem, InboxSnapshot};
use crate::frontend::result::Result;
use crate::ops::decision;
use crate::ops::decision::{AnswerRequest, RequestState};
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::record::{Answer, RecordNamespace, Signer};
use crate::store;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};
use crate::util::log::log_dropped_error;

const ANSWERED: DiagnosticCode = DiagnosticCode::new("answered");

/// The maximum interval between two reads of a repository. It bounds the delay in detecting a change to the signer
/// lists, which updates no record ref.
const MAX_REFRESH_INTERVAL: Duration = Duration::from_secs(10);
/// The interval between two checks for new handovers.
const HANDOVER_POLL_INTERVAL: Duration = Duration::from_millis(500);
const HANDOVER_FETCH_INTERVAL: Duration = Duration::from_secs(60);
/// The timeout of each of the two syncs of an answer. [`InboxService::run_sync_loop`] retries with the full timeout.
const ANSWER_SYNC_TIMEOUT: Duration = Duration::from_secs(10);
/// A sync that runs longer than this is reported as stalled before it times out.
const SYNC_STALL_THRESHOLD: Duration = Duration::from_secs(10);

/// The state of one repository's sync with its remote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SyncStatus {
    Disabled,
    /// The first sync has not finished.
    Starting,
    Stalled,
    Failed,
    Synced,
}

pub struct InboxService {
    pub repositories: Vec<WatchedRepository>,
    /// The name of the key in the signer list.
    pub approver_name: String,
    pub sync_options: Option<PeriodicSyncOptions>,
    key: UnlockedApproverKey,
    snapshot_sender: watch::Sender<InboxSnapshot>,
    /// One lock per repository, so that an older read never overwrites a newer one.
    refresh_locks: Vec<Mutex<()>>,
    /// For each repository, the start time of the sync in progress, or `None` between syncs.
    sync_start_times: Vec<Mutex<Option<Instant>>>,
    /// Called after each snapshot change. The web server's tasks subscribe to `snapshot_sender` instead.
    change_listener: OnceLock<Box<dyn Fn() + Send + Sync>>,
    log_diagnostics: fn(&[Diagnostic]),
}

impl InboxService {
    pub fn new(
        repositories: Vec<WatchedRepository>,
        key: UnlockedApproverKey,
        approver_name: String,
        sync_options: Option<PeriodicSyncOptions>,
        log_diagnostics: fn(&[Diagnostic]),
    ) -> Result<Self> {
        let repository_snapshots =
            repositories.iter().enumerate().map(|(index, repository)| repository.read_snapshot(index).map(Arc::new));
        Ok(Self {
            snapshot_sender: watch::Sender::new(InboxSnapshot {
                repositories: repository_snapshots.collect::<Result<_>>()?,
                ..InboxSnapshot::default()
            }),
            refresh_locks: repositories.iter().map(|_| Mutex::default()).collect(),
            sync_start_times: repositories.iter().map(|_| Mutex::default()).collect(),
            change_listener: OnceLock::new(),
            repositories,
            approver_name,
            sync_options,
            key,
            log_diagnostics,
        })
    }

    pub fn get_snapshot(&self) -> InboxSnapshot {
        self.snapshot_sender.borrow().clone()
    }

    pub fn subscribe_to_snapshots(&self) -> watch::Receiver<InboxSnapshot> {
        self.snapshot_sender.subscribe()
    }

    /// Registers `listener` to be called after every snapshot change. It must not block.
    pub fn set_change_listener(&self, listener: impl Fn() + Send + Sync + 'static) {
        self.change_listener.get_or_init(|| Box::new(listener));
    }

    pub fn get_key_fingerprint(&self) -> String {
        self.key.public_key().compute_fingerprint()
    }

    pub fn get_sync_status(&self, snapshot: &InboxSnapshot, index: usize) -> SyncStatus {
        let start_time = *self.sync_start_times[index].lock().unwrap_or_else(PoisonError::into_inner);
        match snapshot.diagnostics.get(&InboxActivity::SyncRepository(index)) {
            _ if self.sync_options.is_none() => SyncStatus::Disabled,
            Some(diagnostics) if !diagnostics.is_empty() => SyncStatus::Failed,
            _ if start_time.is_some_and(|time| time.elapsed() > SYNC_STALL_THRESHOLD) => SyncStatus::Stalled,
            Some(_) => SyncStatus::Synced,
            None => SyncStatus::Starting,
        }
    }

    /// Signs and stores `answer`, and returns the resulting state of the request. The error is the reason why nothing
    /// was stored.
    pub fn submit_answer(
        &self,
        item: &InboxItem,
        answer: Answer,
        reason: Option<String>,
        frontend_name: &str,
    ) -> Result<RequestState, String> {
        let repository = &self.repositories[item.repository_index];
        let sync_mode = match self.sync_options {
            Some(sync_options) => SyncMode::Enabled { timeout: sync_options.timeout.min(ANSWER_SYNC_TIMEOUT) },
            None => SyncMode::Disabled,
        };
        let request = AnswerRequest { id: item.get_id().to_string(), answer, reason, sync_mode };
        let answer_result =
            repository.get_repo().and_then(|repo| Ok(decision::submit_answer(&repo, &request, &self.key)?));
        if answer_result.as_ref().is_ok_and(|report| report.body.sync.is_some()) {
            repository.require_push(item.get_id());
        }
        self.refresh_repository(item.repository_index);
        match answer_result {
            Ok(mut report) => {
                let state = report.body.request.metadata.state;
                report
                    .diagnostics
                    .push(Diagnostic::info(ANSWERED, format!("{state} on {frontend_name}")).with_record(item.get_id()));
                (self.log_diagnostics)(&report.diagnostics);
                Ok(state)
            }
            Err(failure) => {
                (self.log_diagnostics)(&failure.diagnostics);
                Err(failure.to_string())
            }
        }
    }

    /// Replaces the diagnostics of `activity` and logs those that are new. Empty `diagnostics` mean that it succeeded.
    pub fn set_diagnostics(&self, activity: InboxActivity, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        let diagnostics: Vec<_> =
            diagnostics.into_iter().map(|diagnostic| diagnostic.with_severity(Severity::Warning)).collect();
        let snapshot = self.get_snapshot();
        if snapshot.diagnostics.get(&activity) == Some(&diagnostics) {
            return;
        }
        let existing_diagnostics = snapshot.list_diagnostics();
        (self.log_diagnostics)(
            &diagnostics
                .iter()
                .filter(|diagnostic| !existing_diagnostics.contains(diagnostic))
                .cloned()
                .collect::<Vec<_>>(),
        );
        self.update_snapshot(|snapshot| _ = snapshot.diagnostics.insert(activity, diagnostics));
    }

    /// Refreshes the repository at `index` whenever its records change or a request expires.
    pub fn watch_repository(&self, index: usize) -> ! {
        let repo = loop {
            match self.repositories[index].get_repo() {
                Ok(repo) => break repo,
                Err(_) => self.refresh_repository(index),
            }
            thread::sleep(MAX_REFRESH_INTERVAL);
        };
        let mut decision_watcher = store::watch_records(&repo, RecordNamespace::Decisions);
        let mut handover_watcher = store::watch_records(&repo, RecordNamespace::Continuity);
        loop {
            self.refresh_repository(index);
            let snapshot = self.get_snapshot();
            let now = Clock::get_global().now();
            let expiry_times =
                snapshot.repositories[index].pending_items.iter().filter_map(|item| item.view.metadata.expires_at);
            let deadline = Instant::now()
                + expiry_times
                    .map(|expires_at| expires_at.duration_since(now))
                    .fold(MAX_REFRESH_INTERVAL, Duration::min);
            while !decision_watcher.wait_for_change(Instant::now() + HANDOVER_POLL_INTERVAL)
                && !handover_watcher.has_changed()
                && Instant::now() < deadline
            {}
        }
    }

    pub fn run_sync_loop(&self, index: usize, sync_options: PeriodicSyncOptions) -> ! {
        let repository = &self.repositories[index];
        let mut backoff = ExponentialBackoff::default();
        let mut next_handover_fetch_time = Instant::now();
        loop {
            self.set_sync_start_time(index, Some(Instant::now()));
            let mut diagnostics = repository
                .sync_decisions(self.key.public_key(), sync_options)
                .unwrap_or_else(|failure| failure.diagnostics);
            diagnostics.retain(Diagnostic::is_error);
            let has_succeeded = diagnostics.is_empty();
            self.set_repository_diagnostics(index, InboxActivity::SyncRepository(index), diagnostics);
            if has_succeeded {
                backoff = ExponentialBackoff::default();
                if Instant::now() >= next_handover_fetch_time {
                    // Only the graph needs handovers, and the next decision sync reports an unreachable remote.
                    log_dropped_error(repository.fetch_handovers(sync_options.timeout), "fetch handovers");
                    next_handover_fetch_time = Instant::now() + HANDOVER_FETCH_INTERVAL;
                }
            }
            self.set_sync_start_time(index, None);
            thread::sleep(if has_succeeded {
                sync_options.interval
            } else {
                backoff.next_delay().max(sync_options.interval)
            });
        }
    }

    fn set_sync_start_time(&self, index: usize, start_time: Option<Instant>) {
        *self.sync_start_times[index].lock().unwrap_or_else(PoisonError::into_inner) = start_time;
    }

    /// Reads the repository at `index` into the snapshot. On failure the previous data is kept, which is safe because
    /// every answer is validated against the store.
    fn refresh_repository(&self, index: usize) {
        let _lock_guard = self.refresh_locks[index].lock();
        let read_result = self.repositories[index].read_snapshot(index);
        let update_result = read_result.map(|repository_snapshot| {
            self.update_snapshot(|snapshot| snapshot.repositories[index] = Arc::new(repository_snapshot))
        });
        self.set_repository_diagnostics(index, InboxActivity::ReadRepository(index), into_diagnostics(update_result));
    }

    fn set_repository_diagnostics(&self, index: usize, activity: InboxActivity, diagnostics: Vec<Diagnostic>) {
        let name = &self.repositories[index].name;
        self.set_diagnostics(
            activity,
            diagnostics
                .into_iter()
                .map(|diagnostic| Diagnostic { message: format!("{name}: {}", diagnostic.message), ..diagnostic }),
        );
    }

    fn update_snapshot(&self, modify: impl FnOnce(&mut InboxSnapshot)) {
        self.snapshot_sender.send_modify(|snapshot| {
            modify(snapshot);
            snapshot.version += 1;
        });
        if let Some(listener) = self.change_listener.get() {
            listener();
        }
    }
}

/// Returns the diagnostics of a failed `result`, and none on success.
pub fn into_diagnostics(result: Result<()>) -> Vec<Diagnostic> {
    match result {
        Ok(()) => Vec::new(),
        Err(failure) => failure.diagnostics,
    }
}
