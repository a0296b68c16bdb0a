//! Loads the config that applies to a clone.

use super::error::{PolicyError, Result};
use super::trunk::resolve_trunk;
use super::{Config, ConfigSource, TrunkState};
use crate::git::{ObjectId, Repo};

/// Loads the trunk's config, without the cost of resolving identity and trust.
pub(super) fn load_trunk_config(repo: &Repo) -> Result<Config> {
    load_commit_config(repo, find_policy_commit(repo, &resolve_trunk(repo)?)?)
}

/// Returns the commit whose policy applies: the trunk's tip, or HEAD if there is no trunk.
pub(super) fn find_policy_commit(repo: &Repo, state: &TrunkState) -> Result<Option<ObjectId>> {
    match state {
        TrunkState::Known(trunk) => Ok(Some(trunk.commit)),
        TrunkState::Absent => Ok(repo.read_head()?.commit),
        TrunkState::Unknown(reason) => Err(reason.clone().into()),
    }
}

/// Loads the config at `commit`. Returns the defaults if `commit` is `None`.
pub(super) fn load_commit_config(repo: &Repo, commit: Option<ObjectId>) -> Result<Config> {
    let Some(commit) = commit else { return Ok(Config::default()) };
    Config::load(ConfigSource::Tree(repo, repo.read_commit(commit)?.tree)).map_err(PolicyError::InvalidTrunkConfig)
}
