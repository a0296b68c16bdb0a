//! Recognizes the names that the remote's trunk has or had, so that a suggested command never pushes to them.

use super::Trunk;
use crate::git::{GitError, Repo};
use crate::util::log::log_dropped_error;

const CONVENTIONAL_TRUNK_NAMES: [&str; 3] = ["main", "master", "trunk"];

/// Returns whether `branch` appears to be the name of the remote's trunk before a rename.
///
/// git does not record renames. The heuristic requires a conventional name or the branch that `git clone` checked
/// out, and a tracking ref that is missing or fully merged into `trunk`.
pub fn is_former_trunk(repo: &Repo, branch: &str, trunk: &Trunk) -> Result<bool, GitError> {
    let Some(remote) = trunk.remote.as_deref().filter(|_| branch != trunk.branch) else { return Ok(false) };
    let is_stale = match repo.resolve_tracking_ref(remote, branch)? {
        Some(tip) => repo.with_history(|history| history.is_ancestor(tip, trunk.commit))?,
        None => true,
    };
    Ok(is_stale && (CONVENTIONAL_TRUNK_NAMES.contains(&branch) || repo.was_created_by_clone(branch)?))
}

/// Returns whether pushing `branch` under its own name would update the remote's trunk or recreate its former name.
pub fn is_trunk_name(repo: &Repo, branch: &str, trunk: Option<&Trunk>) -> Result<bool, GitError> {
    // A local trunk is used while the remote has no branch, and the first push must create the remote trunk.
    let Some(trunk) = trunk.filter(|trunk| trunk.remote.is_some() || has_remote_branches(repo)) else {
        return Ok(false);
    };
    Ok(branch == trunk.branch || is_former_trunk(repo, branch, trunk)?)
}

fn has_remote_branches(repo: &Repo) -> bool {
    log_dropped_error(repo.has_refs("refs/remotes/"), "list the remote-tracking refs").unwrap_or(true)
}
