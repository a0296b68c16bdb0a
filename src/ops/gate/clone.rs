//! Builds the push context for the pre-push hook.

use std::time::{Duration, Instant};

use super::error::{GateError, Result};
use super::push::{HookSide, PushContext, UPSTREAM_REMOTE, is_ref_written};
use super::update::PushedRefUpdate;
use crate::git::Repo;
use crate::policy::settings::ConfigKey;
use crate::policy::trunk::{find_initial_trunk_ref, find_primary_remote, find_upstream_trunk, resolve_trunk};
use crate::policy::{RecordsRemote, RemoteSource, TrunkState};
use crate::record::RecordNamespace;
use crate::store::{Entry, Store, collect_ancestor_ids};
use crate::sync::fetch_trunk;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::log::log_dropped_error;
use crate::util::text::format_count;

const WRONG_REMOTE: DiagnosticCode = DiagnosticCode::new("wrong_remote");
const HANDOVERS_PENDING: DiagnosticCode = DiagnosticCode::new("handovers_pending");

/// The timeout of a fetch. pre-push fetches only if stale local state would otherwise reject the push.
const FETCH_TIMEOUT: Duration = Duration::from_secs(15);

impl<'r> PushContext<'r> {
    /// Builds the context of a push to `target`, which is a remote name or a URL.
    pub fn from_clone(repo: &'r Repo, target: Option<&str>, mut updates: Vec<PushedRefUpdate>) -> Result<Self> {
        updates.retain(|update| update.old != update.new);
        let remote = target.map_or_else(|| find_primary_remote(repo), |target| find_remote_name(repo, target));
        let mut trunk_state = resolve_trunk(repo)?;
        if matches!(trunk_state, TrunkState::Unknown(_)) && !updates.is_empty() {
            log_dropped_error(fetch_trunk(repo, Instant::now() + FETCH_TIMEOUT), "fetch the trunk");
            trunk_state = resolve_trunk(repo)?;
        }
        let trunk_remote =
            trunk_state.as_known().and_then(|trunk| trunk.remote.clone()).or_else(|| find_primary_remote(repo));
        let is_trunk_remote = trunk_remote
            .as_ref()
            .zip(target)
            .is_none_or(|(trunk_remote, target)| repo.may_be_same_remote(trunk_remote, target));
        let is_upstream = !is_trunk_remote
            && repo.list_remotes().iter().any(|remote| remote == UPSTREAM_REMOTE)
            && target.is_some_and(|target| repo.may_be_same_remote(UPSTREAM_REMOTE, target));
        let has_trunk = is_trunk_remote || is_upstream;

        let (trunk_name, fetched_commit) = match trunk_state {
            TrunkState::Known(trunk) if is_upstream => {
                let (branch, commit) = find_upstream_trunk(repo, UPSTREAM_REMOTE, &trunk.branch)?;
                // Until upstream is fetched, fall back to the fork's policy.
                (Some(format!("refs/heads/{branch}")), commit.or(Some(trunk.commit)))
            }
            TrunkState::Known(trunk) => {
                let tracking_commit = trunk_remote
                    .map(|trunk_remote| repo.resolve_ref(&format!("refs/remotes/{trunk_remote}/{}", trunk.branch)));
                (Some(format!("refs/heads/{}", trunk.branch)), tracking_commit.transpose()?.flatten())
            }
            TrunkState::Unknown(reason)
                if !updates.is_empty() && find_initial_trunk_ref(|name| is_ref_written(&updates, name)).is_none() =>
            {
                return Err(GateError::Policy(reason.into()));
            }
            TrunkState::Unknown(_) | TrunkState::Absent => {
                (find_initial_trunk_ref(|name| is_ref_written(&updates, name)), None)
            }
        };
        // The trunk value that git just read from the remote is newer than the last fetch. Prefer it if the commit
        // exists locally.
        let trunk_update = updates
            .iter()
            .find(|update| has_trunk && trunk_name.as_ref().is_some_and(|trunk_name| update.name == *trunk_name));
        let trunk = trunk_update.and_then(|update| update.old).filter(|old| repo.has_object(*old)).or(fetched_commit);
        // Load the records remote from the trunk's config only if the push contains handovers.
        let has_handovers = updates
            .iter()
            .any(|update| update.name.starts_with(RecordNamespace::Continuity.get_ref_prefix().as_bytes()));
        let configured_remote = has_handovers.then(|| RecordsRemote::load(repo)).flatten();
        let configured_remote = configured_remote.filter(|remote| remote.source != RemoteSource::Default);
        let has_other_records_remote = configured_remote
            .zip(target)
            .is_some_and(|(records_remote, target)| !repo.is_same_remote(&records_remote.name, target));
        let side = HookSide::Clone { remote, has_trunk, is_upstream, has_other_records_remote };
        Ok(Self { repo, side, updates, trunk, trunk_name, diagnostics: Vec::new() })
    }

    /// Fetches new decision records into the mirror refs. Returns whether the fetch succeeded.
    pub fn fetch_decisions(&self) -> bool {
        // git would interpret the name of a nonexistent remote as a path.
        let remote = RecordsRemote::load(self.repo).filter(|remote| remote.validate_in_clone(self.repo).is_ok());
        let Some(RecordsRemote { name: remote, .. }) = remote else { return false };
        let transport = self.repo.open_transport(&remote, Instant::now() + FETCH_TIMEOUT);
        let refspecs = [RecordNamespace::Decisions.get_fetch_refspec(&remote)];
        let result = transport.fetch_refspecs(&["--no-filter", "--no-prune"], &refspecs);
        log_dropped_error(result, "fetch the decisions").is_some()
    }

    /// Returns an error if the push sends handovers to a remote other than the records remote. Decisions are exempt,
    /// because a server needs the Allow to accept a protected update.
    pub fn check_handover_remote(&self) -> Option<Diagnostic> {
        let is_wrong_remote = matches!(self.side, HookSide::Clone { has_other_records_remote: true, .. });
        let has_handover_updates =
            self.iter_record_updates(RecordNamespace::Continuity).any(|(_, update)| update.new.is_some());
        if !is_wrong_remote || !has_handover_updates {
            return None;
        }
        let message =
            format!("this push sends handovers to another remote than `[sync] remote` or {} names", ConfigKey::Remote);
        let hint = "`git majordomus continuity sync` sends them there; to copy them on purpose, add --no-verify";
        Some(Diagnostic::error(WRONG_REMOTE, message).with_hint(hint))
    }

    /// Returns an informational diagnostic if handovers remain unsynced after this push. It never rejects the push.
    pub fn check_unsynced_handovers(&self) -> Option<Diagnostic> {
        let namespace = RecordNamespace::Continuity;
        if !log_dropped_error(self.repo.has_refs(&namespace.get_ref_prefix()), "list the handover refs")? {
            return None;
        }
        let store = log_dropped_error(Store::open(self.repo, namespace), "open the handover store")?;
        store.context().remote.as_ref()?;
        let pushed_entries =
            self.iter_record_updates(namespace).filter_map(|(_, update)| store.find_by_commit(update.new?));
        let pending_count =
            store.count_pending_records() - collect_ancestor_ids(pushed_entries, Entry::is_pending).len();
        let message =
            format!("{} of handovers not synced yet; a push does not send them", format_count(pending_count, "record"));
        (pending_count > 0)
            .then(|| Diagnostic::info(HANDOVERS_PENDING, message).with_hint("run `git majordomus continuity sync`"))
    }
}

fn find_remote_name(repo: &Repo, target: &str) -> Option<String> {
    let remotes = repo.list_remotes();
    let named_remote = remotes.iter().find(|remote| *remote == target);
    named_remote.or_else(|| remotes.iter().find(|remote| repo.is_same_remote(remote, target))).cloned()
}
