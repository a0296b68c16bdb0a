//! The identity of the repository that a record belongs to. It is never derived from a URL.

use super::Config;
use super::error::{PolicyError, Result};
use super::settings::ConfigKey;
use crate::git::{FirstParentEnd, ObjectId, Repo};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RepositoryIdentity {
    /// The identity written into new records. `None` before the first commit.
    pub current_id: Option<String>,
    pub former_ids: Vec<String>,
}

impl RepositoryIdentity {
    /// Returns the identity declared in `config`, or else the root commit of `trunk`. A bare repository can declare it
    /// in git config.
    pub fn from_config(repo: &Repo, config: &Config, trunk: Option<ObjectId>) -> Result<Self> {
        let server_identity = if repo.is_bare() { ConfigKey::Repository.get_text(repo) } else { None };
        let current_id = match server_identity.or_else(|| config.repository.clone()) {
            Some(declared_identity) => Some(declared_identity),
            None => trunk.map(|tip| find_root_commit(repo, tip)).transpose()?,
        };
        Ok(Self { current_id, former_ids: config.former_repositories.clone() })
    }

    pub fn is_accepted(&self, repository: &str) -> bool {
        self.current_id.iter().chain(&self.former_ids).any(|identity| identity == repository)
    }
}

/// Returns the first-parent root of `tip`. The traversal is linear in the history length, so it stops at the cached tip
/// of the previous call.
fn find_root_commit(repo: &Repo, tip: ObjectId) -> Result<String> {
    let cache = repo.open_history_cache("root", ());
    let cached_entry: Option<(String, String)> = cache.read_value();
    let cached_tip = cached_entry.as_ref().and_then(|(tip, _)| tip.parse().ok());
    let root = match (repo.follow_first_parents(tip, cached_tip)?, cached_entry) {
        (FirstParentEnd::Root(root), _) => root.to_string(),
        (FirstParentEnd::StopCommit, Some((_, root))) => root,
        _ => return Err(PolicyError::UnknownIdentity),
    };
    // A quarantined `tip` is not cached: its push may still be rejected and its objects deleted.
    if cached_tip != Some(tip) && repo.has_object_outside_quarantine(tip) {
        cache.write_value(&(tip.to_string(), &root));
    }
    Ok(root)
}
