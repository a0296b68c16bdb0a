//! Resolves the trunk from git config and the refs.

use super::{Trunk, TrunkState, UnknownTrunk};
use crate::git::{GitError, RefTarget, Repo};
use crate::policy::settings::ConfigKey;

type Result<T> = std::result::Result<T, GitError>;

/// The branch names that identify the trunk when no HEAD does, provided that exactly one of them exists.
pub const DEFAULT_TRUNK_BRANCHES: [&str; 2] = ["main", "master"];

/// Resolves the trunk of a clone or a bare repository.
pub fn resolve_trunk(repo: &Repo) -> Result<TrunkState> {
    resolve_repository_trunk(repo).inspect(log_trunk_state)
}

/// Resolves the trunk of a repository that receives pushes, which by default is the branch that HEAD points at.
pub fn resolve_server_trunk(repo: &Repo) -> Result<TrunkState> {
    resolve_head_trunk(repo).inspect(log_trunk_state)
}

fn log_trunk_state(state: &TrunkState) {
    match state {
        TrunkState::Known(trunk) => tracing::debug!("trunk: {} at {}", trunk.reference, trunk.commit),
        TrunkState::Absent => tracing::debug!("trunk: none"),
        TrunkState::Unknown(reason) => tracing::debug!("trunk: unknown: {reason}"),
    }
}

/// Returns the remote that hosts the project's branches: `origin`, or else the only remote.
pub fn find_primary_remote(repo: &Repo) -> Option<String> {
    let mut remotes = repo.list_remotes();
    // Ignore a remote that was added only for records.
    if remotes.len() > 1 {
        let records_remotes = [ConfigKey::Remote, ConfigKey::TeamRemote].map(|key| key.get_text(repo));
        remotes.retain(|name| {
            name == "origin" || !records_remotes.iter().flatten().any(|records_remote| records_remote == name)
        });
    }
    let has_single_remote = remotes.len() == 1;
    remotes.into_iter().find(|name| has_single_remote || name == "origin")
}

fn resolve_repository_trunk(repo: &Repo) -> Result<TrunkState> {
    if let Some(name) = ConfigKey::Trunk.get_text(repo) {
        return resolve_configured_trunk(repo, &name);
    }
    if repo.is_bare() {
        return resolve_head_trunk(repo);
    }
    let remote = find_primary_remote(repo);
    if let Some(remote) = &remote {
        if let Some(trunk) = find_default_branch(repo, remote)? {
            return Ok(TrunkState::Known(trunk));
        }
        if repo.has_refs(&format!("refs/remotes/{remote}/"))? {
            return Ok(TrunkState::Unknown(UnknownTrunk::NoDefaultBranch { remote: remote.clone() }));
        }
    } else if repo.list_remotes().len() > 1 && repo.has_refs("refs/remotes/")? {
        return Ok(TrunkState::Unknown(UnknownTrunk::AmbiguousRemote));
    }
    let local_trunk = match find_main_or_master(repo, "refs/heads/")? {
        Some(trunk) => Some(trunk),
        None => find_trunk_by_symref(repo, "HEAD")?,
    };
    Ok(local_trunk.map_or(TrunkState::Absent, TrunkState::Known))
}

/// Returns the default branch of `remote`, according to its tracking refs.
pub fn find_default_branch(repo: &Repo, remote: &str) -> Result<Option<Trunk>> {
    let prefix = format!("refs/remotes/{remote}/");
    match find_trunk_by_symref(repo, &format!("{prefix}HEAD"))? {
        Some(trunk) => Ok(Some(trunk)),
        None => find_main_or_master(repo, &prefix),
    }
}

fn resolve_head_trunk(repo: &Repo) -> Result<TrunkState> {
    if let Some(name) = ConfigKey::Trunk.get_text(repo) {
        return resolve_configured_trunk(repo, &name);
    }
    if let Some(trunk) = find_trunk_by_symref(repo, "HEAD")? {
        return Ok(TrunkState::Known(trunk));
    }
    if let Some(trunk) = find_main_or_master(repo, "refs/heads/")? {
        return Ok(TrunkState::Known(trunk));
    }
    Ok(if !repo.has_refs("refs/heads/")? {
        TrunkState::Absent
    } else {
        TrunkState::Unknown(UnknownTrunk::UnbornServerHead)
    })
}

/// Splits the full ref name `reference` into its remote, if any, and its branch.
pub(super) fn split_branch_ref(repo: &Repo, reference: &str) -> Option<(Option<String>, String)> {
    if let Some(branch) = reference.strip_prefix("refs/heads/") {
        return Some((None, branch.to_owned()));
    }
    let remote_and_branch = reference.strip_prefix("refs/remotes/")?;
    // A remote name may contain `/`. Among matching names, the longest sorts last.
    repo.list_remotes().into_iter().rev().find_map(|remote| {
        let branch = remote_and_branch.strip_prefix(&remote)?.strip_prefix('/')?.to_owned();
        Some((Some(remote), branch))
    })
}

fn resolve_configured_trunk(repo: &Repo, name: &str) -> Result<TrunkState> {
    if let Some(trunk) = find_trunk_by_ref(repo, name)? {
        return Ok(TrunkState::Known(trunk));
    }
    if repo.is_bare() && name.starts_with("refs/heads/") && !repo.has_refs("refs/heads/")? {
        return Ok(TrunkState::Absent);
    }
    Ok(TrunkState::Unknown(UnknownTrunk::InvalidSetting { reference: name.to_owned() }))
}

fn find_trunk_by_symref(repo: &Repo, symbolic_ref: &str) -> Result<Option<Trunk>> {
    match repo.read_ref_target(symbolic_ref)? {
        Some(RefTarget::Symbolic(name)) => find_trunk_by_ref(repo, &name),
        _ => Ok(None),
    }
}

fn find_main_or_master(repo: &Repo, prefix: &str) -> Result<Option<Trunk>> {
    let [main, master] = DEFAULT_TRUNK_BRANCHES.map(|branch| find_trunk_by_ref(repo, &format!("{prefix}{branch}")));
    Ok(main?.xor(master?))
}

fn find_trunk_by_ref(repo: &Repo, reference: &str) -> Result<Option<Trunk>> {
    let Some((remote, branch)) = split_branch_ref(repo, reference) else { return Ok(None) };
    if branch == "HEAD" {
        return find_trunk_by_symref(repo, reference);
    }
    let commit = repo.resolve_ref(reference)?;
    Ok(commit.map(|commit| Trunk { reference: reference.to_owned(), branch, remote, commit }))
}
