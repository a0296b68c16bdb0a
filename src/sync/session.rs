//! Synchronizes the trusted records of this clone with its remote.

use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::branches::fetch_trunk;
use super::error::{Result, SyncError};
use super::fetch;
use super::mismatch::{MismatchPolicy, MismatchSet};
use super::push::push_changes;
use super::report::{SyncReport, SyncSummary, build_sync_summary};
use super::scope::PushScope;
use crate::git::{RemoteError, Repo};
use crate::policy::{RecordsRemote, RemoteSource, grant_push_consent};
use crate::record::{RecordId, RecordNamespace};
use crate::store::{Entry, RefLocation, Store, Transaction, collect_ancestor_ids};
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode};
use crate::util::files::FileLock;
use crate::util::log::log_dropped_error;

const PUSH_UNCONFIRMED: DiagnosticCode = DiagnosticCode::new("push_unconfirmed");

/// Fetches all records and pushes those in `scope`. An unreachable remote or a rejected push is returned as a
/// diagnostic, and pending records stay pending.
pub fn sync_records(
    repo: &Repo,
    namespace: RecordNamespace,
    scope: PushScope,
    timeout: Duration,
) -> Result<SyncReport<'_>> {
    sync_with_policy(repo, namespace, scope, MismatchPolicy::Report, timeout)
}

/// Like [`sync_records`], but takes a `mismatch_policy`. [`MismatchPolicy::Repair`] pushes the originals of altered
/// records even outside `scope`.
pub fn sync_with_policy(
    repo: &Repo,
    namespace: RecordNamespace,
    scope: PushScope,
    mismatch_policy: MismatchPolicy,
    timeout: Duration,
) -> Result<SyncReport<'_>> {
    let deadline = Instant::now() + timeout;
    let mut session =
        SyncSession { repo, namespace, scope, mismatch_policy, deadline, progress: SyncProgress::default() };
    let store = match session.run_sync() {
        Ok(store) => store,
        Err(error) => match Store::open(repo, namespace) {
            Ok(store) if error.is_remote_unavailable() => {
                session.progress.diagnostics.extend(error.to_failure().diagnostics);
                store
            }
            _ if session.progress.diagnostics.is_empty() => return Err(error),
            _ => return Err(SyncError::Aborted { log: session.progress.diagnostics, cause: Box::new(error) }),
        },
    };
    let SyncProgress { fetched_ids, pending_ids, diagnostics } = session.progress;
    let has_failed = diagnostics.iter().any(Diagnostic::is_error);
    Ok(SyncReport {
        summary: SyncSummary { has_failed, ..build_sync_summary(&store, &fetched_ids, &pending_ids) },
        store,
        diagnostics,
    })
}

#[derive(Default)]
struct SyncProgress {
    fetched_ids: HashSet<RecordId>,
    /// The ids of the records that were pending after the fetch.
    pending_ids: HashSet<RecordId>,
    diagnostics: Vec<Diagnostic>,
}

struct SyncSession<'r> {
    repo: &'r Repo,
    namespace: RecordNamespace,
    scope: PushScope,
    mismatch_policy: MismatchPolicy,
    deadline: Instant,
    progress: SyncProgress,
}

impl<'r> SyncSession<'r> {
    fn run_sync(&mut self) -> Result<Store<'r>> {
        let mut remote = RecordsRemote::load(self.repo).ok_or(SyncError::NoRemote)?;
        // Concurrent fetches into one mirror fail on each other's ref locks.
        let lock_guard = FileLock::acquire_with_deadline(&self.repo.state_dir().join("sync.lock"), self.deadline)?;
        let _lock_guard =
            lock_guard.ok_or_else(|| SyncError::from_remote_error(&remote.name, RemoteError::TimedOut))?;

        if remote.source == RemoteSource::Trunk && remote.validate_in_clone(self.repo).is_err() {
            // The latest trunk may configure a different remote. If this fetch fails, the missing remote is reported
            // below.
            log_dropped_error(fetch_trunk(self.repo, self.deadline), "fetch the trunk");
            remote = RecordsRemote::load(self.repo).unwrap_or(remote);
        }
        self.accept_remote(&remote)?;

        // Create local refs for mirror-only records before a fetch can prune them. This fails if the trunk is still
        // unknown.
        let previous_store = log_dropped_error(self.open_reconciled_store(), "open the store before the fetch");
        if let Some(previous_store) = &previous_store {
            // git rejects a regular fetch while a ref points at missing objects.
            fetch::refetch_missing_objects(previous_store, &remote.name, self.deadline)?;
        }

        let mut store = self.fetch_from_current_remote(&mut remote)?;
        self.progress.fetched_ids = collect_new_ids(&store, previous_store.as_ref());
        self.progress.pending_ids = store.iter_entries().filter(|entry| entry.is_pending()).map(Entry::id).collect();
        if self.scope == PushScope::FetchOnly {
            return Ok(store);
        }
        if matches!(self.scope, PushScope::All | PushScope::Lineage(_)) {
            grant_push_consent(self.repo)?;
        }
        self.progress.diagnostics.extend(remote.find_override(self.repo, &store.context().config.sync));

        // Any fetched ref proves that the remote does not hide the namespace, and saves the fetch after the push.
        let is_visibility_proven =
            store.count_refs_in(RefLocation::Mirror) > 0 && !self.repo.has_separate_push_url(&remote.name);
        let mut push_report = push_changes(&mut store, &remote.name, self.scope, self.mismatch_policy, self.deadline)?;
        let mut created_ids = push_report.created_ids;
        if !push_report.refusals.is_empty() {
            // Of two identical concurrent updates, the later one is also rejected, so fetch and retry before reporting.
            store = self.fetch_from_current_remote(&mut remote)?;
            push_report = push_changes(&mut store, &remote.name, self.scope, self.mismatch_policy, self.deadline)?;
            created_ids.extend(push_report.created_ids);
        }
        self.progress.diagnostics.extend(push_report.refusals);
        if !created_ids.is_empty() && !is_visibility_proven {
            store = self.fetch_from_current_remote(&mut remote)?;
            self.progress.diagnostics.extend(find_unconfirmed_push(&store, &remote.name, &created_ids));
        }
        self.progress.diagnostics.extend(MismatchSet::from_store(&store).to_diagnostics(
            &store,
            &remote.name,
            self.scope,
        ));
        Ok(store)
    }

    fn accept_remote(&self, remote: &RecordsRemote) -> Result<()> {
        remote.validate_in_clone(self.repo)?;
        Ok(remote.persist_team_choice(self.repo)?)
    }

    /// Fetches from `remote`. If the fetched trunk configures a different remote, updates `remote` and fetches again.
    fn fetch_from_current_remote(&mut self, remote: &mut RecordsRemote) -> Result<Store<'r>> {
        loop {
            let store = self.fetch_records(&remote.name)?;
            // This process read git's configuration before `persist_team_choice` wrote to it, so a trunk that has
            // dropped its remote resolves to the default remote. Records must not be pushed there.
            let current_remote = match RecordsRemote::from_config(self.repo, &store.context().config.sync) {
                Some(current_remote)
                    if current_remote.source != RemoteSource::Default || remote.source == RemoteSource::Default =>
                {
                    current_remote
                }
                _ => return Err(SyncError::RemoteNoLongerConfigured { remote: remote.name.clone() }),
            };
            if current_remote != *remote {
                self.accept_remote(&current_remote)?;
            }
            if std::mem::replace(remote, current_remote).name == remote.name {
                return Ok(store);
            }
        }
    }

    fn fetch_records(&mut self, remote: &str) -> Result<Store<'r>> {
        fetch::fetch_records_and_trunk(self.repo, self.namespace, remote, self.deadline)?;
        let store = self.open_reconciled_store()?;
        if fetch::refetch_missing_objects(&store, remote, self.deadline)? {
            self.open_reconciled_store()
        } else {
            Ok(store)
        }
    }

    fn open_reconciled_store(&mut self) -> Result<Store<'r>> {
        let mut transaction = Transaction::begin(self.repo, self.namespace)?;
        transaction.prune_and_pack_refs();
        self.progress.diagnostics.extend(transaction.reconcile_local_refs()?);
        Ok(transaction.into_store())
    }
}

/// Returns the ids of the records in `store` that `previous_store` lacked or had retracted.
fn collect_new_ids(store: &Store<'_>, previous_store: Option<&Store<'_>>) -> HashSet<RecordId> {
    collect_ancestor_ids(store.iter_entries().filter(|entry| !entry.has_child()), |entry| {
        previous_store
            .and_then(|previous_store| previous_store.find_by_commit(entry.commit()))
            .is_none_or(Entry::is_retracted)
    })
}

/// Returns an error if `store`, fetched after a push, shows that any of `created_ids` is missing from the remote.
fn find_unconfirmed_push(store: &Store<'_>, remote: &str, created_ids: &[RecordId]) -> Option<Diagnostic> {
    let missing_entry = created_ids
        .iter()
        .filter_map(|&id| store.get(id))
        .find(|entry| !entry.is_reachable_from(RefLocation::Mirror))?;
    let message = format!("{remote} accepted the push, but a fetch does not return the record, so no clone can get it");
    let hint = format!(
        "the server must store and advertise {}: check its `transfer.hideRefs` and `uploadpack.hideRefs`, or choose \
         another remote with `git majordomus init --remote NAME`",
        store.namespace().get_ref_prefix()
    );
    Some(Diagnostic::error(PUSH_UNCONFIRMED, message).with_record(missing_entry.id()).with_hint(hint))
}
