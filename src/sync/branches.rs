//! Fetches the project's branches: the trunk, which defines trust, and the branch of a handover.

use std::time::Instant;

use super::error::{RemoteResultExt, Result, SyncError};
use crate::git::{RemoteBranches, RemoteError, RemoteTransport, Repo, is_branch_name};
use crate::policy::trunk::{
    find_tracked_trunk, find_trunk_remote, is_trunk_configured, resolve_trunk, select_trunk_candidates,
};
use crate::policy::{BASELINE_PATH, CONFIG_PATH, SIGNERS_PATH, StoreContext};
use crate::util::log::log_dropped_error;

/// Updates the trunk's tracking ref from the trunk's own remote, and follows a change of that remote's default branch.
pub fn fetch_trunk(repo: &Repo, deadline: Instant) -> Result<()> {
    let tracked_branch = find_tracked_trunk(repo)?;
    let Some(remote) = tracked_branch.as_ref().map(|(remote, _)| remote.clone()).or_else(|| find_trunk_remote(repo))
    else {
        return Ok(());
    };
    let transport = repo.open_transport(&remote, deadline);

    let known_branch = tracked_branch.map(|(_, branch)| branch);
    let (fetch_result, branches) = match &known_branch {
        Some(branch) => {
            let (fetch_result, branches) =
                fetch_and_list_branches(repo, &transport, &[], &[transport.format_tracking_refspec(branch)]);
            (Some(fetch_result), branches)
        }
        None => (None, Some(transport.list_branches())),
    };
    match (branches.transpose().with_remote(&remote)?, fetch_result) {
        (Some(RemoteBranches { default_branch: Some(default_branch), .. }), Some(Ok(())))
            if Some(&default_branch) == known_branch.as_ref() => {}
        (Some(RemoteBranches { default_branch: Some(default_branch), .. }), _) => {
            switch_trunk(repo, &remote, &default_branch, deadline)?
        }
        (Some(RemoteBranches { names, .. }), None | Some(Err(_))) => {
            select_trunk_candidates(&names)
                .into_iter()
                .try_for_each(|branch| fetch_tracking_ref(&transport, branch))
                .with_remote(&remote)?;
        }
        (_, fetch_result) => fetch_result.transpose().map(drop).with_remote(&remote)?,
    }
    if let Some(trunk) = resolve_trunk(repo)?.as_known().filter(|_| repo.is_partial()) {
        transport.prefetch_paths(trunk.commit, &[CONFIG_PATH, SIGNERS_PATH, BASELINE_PATH]).with_remote(&remote)?;
    }
    Ok(())
}

/// Fetches `refspecs` and lists the remote's branches. Skips the listing if `majordomus.trunk` is set, which makes the
/// default branch irrelevant.
pub(super) fn fetch_and_list_branches(
    repo: &Repo,
    transport: &RemoteTransport<'_>,
    options: &[&str],
    refspecs: &[String],
) -> (Result<(), RemoteError>, Option<Result<RemoteBranches, RemoteError>>) {
    if is_trunk_configured(repo) {
        return (transport.fetch_refspecs(options, refspecs), None);
    }
    let (fetch_result, branches) = transport.list_branches_during(|| transport.fetch_refspecs(options, refspecs));
    (fetch_result, Some(branches))
}

/// Fetches `branch` and makes it the trunk. git itself never moves `REMOTE/HEAD` while the old branch exists.
pub(super) fn switch_trunk(repo: &Repo, remote: &str, branch: &str, deadline: Instant) -> Result<()> {
    fetch_tracking_ref(&repo.open_transport(remote, deadline), branch).with_remote(remote)?;
    Ok(repo.set_remote_head(remote, branch)?)
}

/// Fetches `branch` into its tracking ref. Returns whether the branch exists on the trunk's remote.
pub fn fetch_branch(repo: &Repo, context: &StoreContext, branch: &str, deadline: Instant) -> Result<bool> {
    let Some(remote) = context.find_source_remote(repo).filter(|_| is_branch_name(branch)) else { return Ok(false) };
    let transport = repo.open_transport(&remote, deadline);
    let Err(error) = fetch_tracking_ref(&transport, branch) else {
        return Ok(true);
    };
    match log_dropped_error(transport.list_branches().with_remote(&remote), "list the remote's branches") {
        Some(branches) if !branches.names.iter().any(|name| name == branch) => Ok(false),
        _ => Err(SyncError::from_remote_error(&remote, error)),
    }
}

fn fetch_tracking_ref(transport: &RemoteTransport<'_>, branch: &str) -> Result<(), RemoteError> {
    transport.fetch_refspecs(&[], &[transport.format_tracking_refspec(branch)])
}
