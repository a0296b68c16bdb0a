//! The trunk, config, identity and trust against which records are validated.

use super::error::Result;
use super::trunk::{find_primary_remote, resolve_trunk};
use super::trunk_config::{find_policy_commit, load_commit_config};
use super::trust::TrustStore;
use super::{Config, RecordsRemote, RepositoryIdentity, Trunk};
use crate::git::Repo;

#[derive(Clone)]
pub struct StoreContext {
    pub trunk: Option<Trunk>,
    /// The project config as committed on the trunk.
    pub config: Config,
    pub identity: RepositoryIdentity,
    pub trust: TrustStore,
    /// The name of the records remote. `None` if the clone has none.
    pub remote: Option<String>,
}

impl StoreContext {
    /// Loads the context of a clone. Fails if the trunk or the identity is unknown, because that must never disable the
    /// rules.
    pub fn load_for_clone(repo: &Repo) -> Result<Self> {
        let state = resolve_trunk(repo)?;
        let commit = find_policy_commit(repo, &state)?;
        let config = load_commit_config(repo, commit)?;
        Ok(Self {
            identity: RepositoryIdentity::from_config(repo, &config, commit)?,
            trust: TrustStore::load_for_clone(repo, &state),
            trunk: state.as_known().cloned(),
            remote: RecordsRemote::from_config(repo, &config.sync).map(|remote| remote.name),
            config,
        })
    }

    /// Returns the remote that hosts the project's branches, which can differ from the records remote.
    pub fn find_source_remote(&self, repo: &Repo) -> Option<String> {
        self.trunk.as_ref().and_then(|trunk| trunk.remote.clone()).or_else(|| find_primary_remote(repo))
    }

    /// Returns `false` while a local branch substitutes for a remote trunk that has not been fetched.
    pub fn is_trunk_authoritative(&self) -> bool {
        self.remote.is_none() || self.trunk.as_ref().is_some_and(|trunk| trunk.remote.is_some())
    }
}
