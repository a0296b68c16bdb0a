//! Determines the trunk of a repository during a push, which can create it.

use super::resolution::{DEFAULT_TRUNK_BRANCHES, resolve_server_trunk};
use super::{TrunkState, UnknownTrunk};
use crate::git::{DestinationRef, GitError, ObjectId, Repo};
use crate::policy::settings::ConfigKey;

/// The trunk of a server that is receiving a push. Each `reference` is a full ref name that is not symbolic.
pub enum PushTrunk {
    Existing {
        reference: String,
        commit: ObjectId,
        /// A pushed ref that would displace the trunk and its approval rules, because HEAD names no branch.
        conflicting_ref: Option<String>,
    },
    /// The push creates the trunk.
    Created {
        reference: String,
    },
    Absent,
    Unknown(UnknownTrunk),
}

/// Resolves the trunk of a server. `is_written` returns whether the push creates or updates a ref.
pub fn resolve_push_trunk(repo: &Repo, is_written: impl Fn(&str) -> bool) -> Result<PushTrunk, GitError> {
    let configured_ref = ConfigKey::Trunk.get_text(repo);
    let head = resolve_destination(repo, configured_ref.as_deref().unwrap_or("HEAD"))?;
    let head_target = head.name.to_string();
    let unresolved_trunk = match resolve_server_trunk(repo)? {
        TrunkState::Known(trunk) if head.current_target.is_some() && head_target != "HEAD" => {
            return Ok(PushTrunk::Existing { reference: head_target, commit: trunk.commit, conflicting_ref: None });
        }
        TrunkState::Known(trunk) => {
            let reference = resolve_destination(repo, &trunk.reference)?.name.to_string();
            let mut candidates = list_default_trunk_refs().into_iter().chain([head_target]);
            let conflicting_ref = candidates.find(|name| *name != reference && is_written(name));
            return Ok(PushTrunk::Existing { reference, commit: trunk.commit, conflicting_ref });
        }
        TrunkState::Absent => PushTrunk::Absent,
        TrunkState::Unknown(reason) => PushTrunk::Unknown(reason),
    };
    let mut has_default_branch = false;
    for name in list_default_trunk_refs() {
        has_default_branch |= repo.resolve_ref(&name)?.is_some();
    }
    if is_written(&head_target) {
        return Ok(PushTrunk::Created { reference: head_target });
    }
    Ok(match find_initial_trunk_ref(is_written) {
        Some(reference) if configured_ref.is_none() && !has_default_branch => PushTrunk::Created { reference },
        _ => unresolved_trunk,
    })
}

/// Returns the ref that becomes the trunk of a repository without one: `main` or `master`, if `is_written` is true for
/// exactly one of them.
pub fn find_initial_trunk_ref(is_written: impl Fn(&str) -> bool) -> Option<String> {
    let [main, master] = list_default_trunk_refs().map(|name| is_written(&name).then_some(name));
    main.xor(master)
}

fn list_default_trunk_refs() -> [String; 2] {
    DEFAULT_TRUNK_BRANCHES.map(|branch| format!("refs/heads/{branch}"))
}

fn resolve_destination(repo: &Repo, name: &str) -> Result<DestinationRef, GitError> {
    Ok(repo.resolve_destinations(&[name.into()])?.remove(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn initial_trunk_requires_exactly_one_default_branch() {
        for (written_refs, expected_ref) in [
            (&["refs/heads/main", "refs/heads/topic"][..], Some("refs/heads/main")),
            (&["refs/heads/master"], Some("refs/heads/master")),
            (&["refs/heads/main", "refs/heads/master"], None),
            (&["refs/heads/topic", "refs/tags/main"], None),
        ] {
            assert_eq!(find_initial_trunk_ref(|name| written_refs.contains(&name)).as_deref(), expected_ref);
        }
    }
}
