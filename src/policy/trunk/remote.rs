//! Selects the remote branch that is fetched as the trunk. It need not exist locally yet.

use super::resolution::{DEFAULT_TRUNK_BRANCHES, find_primary_remote, split_branch_ref};
use crate::git::{GitError, ObjectId, RefTarget, Repo, is_branch_name};
use crate::policy::settings::ConfigKey;

/// Returns whether `majordomus.trunk` is set, which makes the remote's default branch irrelevant.
pub fn is_trunk_configured(repo: &Repo) -> bool {
    ConfigKey::Trunk.is_set(repo)
}

/// Returns the trunk's remote and branch, if `majordomus.trunk` or the remote's `HEAD` specifies them.
pub fn find_tracked_trunk(repo: &Repo) -> Result<Option<(String, String)>, GitError> {
    if repo.is_bare() {
        return Ok(None);
    }
    let configured_ref = ConfigKey::Trunk.get_text(repo);
    let Some(mut name) = configured_ref.or_else(|| Some(format!("refs/remotes/{}/HEAD", find_primary_remote(repo)?)))
    else {
        return Ok(None);
    };
    if let Some(RefTarget::Symbolic(target)) = repo.read_ref_target(&name)? {
        name = target;
    }
    Ok(match split_branch_ref(repo, &name) {
        Some((Some(remote), branch)) if is_branch_name(&branch) => Some((remote, branch)),
        _ => None,
    })
}

/// Returns the remote whose default branch becomes the trunk, for a clone without a tracked trunk.
pub fn find_trunk_remote(repo: &Repo) -> Option<String> {
    if is_trunk_configured(repo) || repo.is_bare() { None } else { find_primary_remote(repo) }
}

/// Returns which of `branches` to fetch from a remote that has no default branch.
///
/// Without a conventional name, it selects any branch, so that the trunk resolves as unknown and not as absent, which
/// would disable the rules.
pub fn select_trunk_candidates(branches: &[String]) -> Vec<&String> {
    let candidates: Vec<_> = branches.iter().filter(|name| DEFAULT_TRUNK_BRANCHES.contains(&name.as_str())).collect();
    if candidates.is_empty() { Vec::from_iter(branches.first()) } else { candidates }
}

/// Returns the default branch of the fork's `upstream` remote, and its commit if that has been fetched.
pub fn find_upstream_trunk(
    repo: &Repo,
    upstream: &str,
    fork_branch: &str,
) -> Result<(String, Option<ObjectId>), GitError> {
    let prefix = format!("refs/remotes/{upstream}/");
    let default_branch = match repo.read_ref_target(&format!("{prefix}HEAD"))? {
        Some(RefTarget::Symbolic(name)) => name.strip_prefix(&prefix).map(str::to_owned),
        _ => None,
    };
    for branch in default_branch.as_deref().into_iter().chain([fork_branch]).chain(DEFAULT_TRUNK_BRANCHES) {
        if let Some(commit) = repo.resolve_ref(&format!("{prefix}{branch}"))? {
            return Ok((branch.to_owned(), Some(commit)));
        }
    }
    Ok((fork_branch.to_owned(), None))
}
