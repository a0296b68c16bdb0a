//! Fetches the remote's records into the mirror and updates the trunk, which defines trust.

use std::time::Instant;

use super::branches::{fetch_and_list_branches, fetch_trunk, switch_trunk};
use super::error::{RemoteResultExt, Result};
use super::fetch_marker::write_fetch_marker;
use crate::git::{RemoteError, RemoteTransport, Repo};
use crate::policy::trunk::find_tracked_trunk;
use crate::record::RecordNamespace;
use crate::store::Store;
use crate::store::codes::OBJECT_MISSING;
use crate::util::log::log_dropped_error;

/// A fetch depth that exceeds any lineage. `--unshallow` would also fetch the history of the branches.
const FULL_DEPTH_OPTION: &str = "--depth=1000000";

const RECORD_FETCH_OPTIONS: &[&str] = &["--prune", "--no-filter"];

/// Fetches the records and the trunk, in a single `git fetch` if possible.
pub(super) fn fetch_records_and_trunk(
    repo: &Repo,
    namespace: RecordNamespace,
    remote: &str,
    deadline: Instant,
) -> Result<()> {
    let records_refspec = namespace.get_fetch_refspec(remote);
    let mirror_prefix = namespace.get_mirror_prefix(remote);
    let is_initial_fetch = !repo.has_refs(&mirror_prefix)?;
    let transport = repo.open_transport(remote, deadline);
    let transport = if is_initial_fetch { transport.without_ref_fsync() } else { transport };
    if !try_combined_fetch(repo, &transport, remote, &records_refspec, deadline)? {
        repo.remove_corrupt_refs(&mirror_prefix);
        transport.fetch_refspecs(RECORD_FETCH_OPTIONS, &[records_refspec]).with_remote(remote)?;
        fetch_trunk(repo, deadline)?;
    }
    if is_initial_fetch && repo.has_refs(&mirror_prefix)? {
        // Packing needs one fsync for all refs. They can be fetched again, so a failure here loses no data.
        log_dropped_error(repo.pack_refs(), "pack the fetched refs");
    }
    write_fetch_marker(repo, namespace, remote);
    Ok(())
}

/// Fetches `records_refspec` and the trunk in one `git fetch`. Returns `false` if they must be fetched separately.
fn try_combined_fetch(
    repo: &Repo,
    transport: &RemoteTransport<'_>,
    remote: &str,
    records_refspec: &str,
    deadline: Instant,
) -> Result<bool> {
    let Some((trunk_remote, branch)) = find_tracked_trunk(repo)? else { return Ok(false) };
    // `--no-filter` must not be applied to the trunk of a partial clone.
    if trunk_remote != remote || repo.is_partial() {
        return Ok(false);
    }
    let refspecs = [records_refspec.to_owned(), transport.format_tracking_refspec(&branch)];
    let (fetch_result, branches) = fetch_and_list_branches(repo, transport, RECORD_FETCH_OPTIONS, &refspecs);
    if matches!(fetch_result, Err(RemoteError::Failed(_))) {
        // The trunk may have been renamed, another fetch may have held a lock, or a crash may have corrupted a ref.
        log_dropped_error(fetch_result.with_remote(remote), "fetch the records and the trunk together");
        return Ok(false);
    }
    fetch_result.with_remote(remote)?;
    if let Some(branches) = branches.transpose().with_remote(remote)?
        && let Some(default_branch) = branches.default_branch
        && default_branch != branch
    {
        switch_trunk(repo, remote, &default_branch, deadline)?;
    }
    Ok(true)
}

/// Fetches objects that are corrupt, or that a shallow or filtered fetch omitted from the mirror. Returns whether there
/// were any.
pub(super) fn refetch_missing_objects(store: &Store<'_>, remote: &str, deadline: Instant) -> Result<bool> {
    let repo = store.repo();
    let has_missing_objects = store.get_refused_commits().iter().any(|node| node.refusal.code() == OBJECT_MISSING);
    let shallow_commits = repo.list_shallow_commits()?;
    let is_truncated = !shallow_commits.is_empty()
        && (has_missing_objects
            || store
                .iter_entries()
                .any(|entry| entry.parents().next().is_some() && shallow_commits.contains(&entry.commit())));
    let needs_refetch = has_missing_objects && (!is_truncated || repo.is_promisor(remote));
    // git ignores `--refetch` when combined with `--depth`, so a clone with both problems needs two fetches.
    let transport = repo.open_transport(remote, deadline);
    let refspecs = [store.namespace().get_fetch_refspec(remote)];
    if is_truncated {
        transport.fetch_refspecs(&[FULL_DEPTH_OPTION, "--no-filter"], &refspecs).with_remote(remote)?;
    }
    // With no ref to request, `git fetch --refetch` and upload-pack wait for each other until the timeout.
    if needs_refetch && transport.has_refs(&store.namespace().get_ref_prefix()).with_remote(remote)? {
        transport.fetch_refspecs(&["--refetch", "--no-filter"], &refspecs).with_remote(remote)?;
    }
    Ok(is_truncated || needs_refetch)
}
