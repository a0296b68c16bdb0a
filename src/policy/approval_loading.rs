//! Loads the approval rules that the guard applies to commands.

use std::collections::BTreeSet;

use super::approval_recovery::parse_approval_rules;
use super::error::{PolicyError, Result};
use super::trunk::resolve_trunk;
use super::{ApprovalRule, CONFIG_PATH, ConfigSource, TrunkState};
use crate::git::{ObjectId, Repo};

/// Loads the trunk's rules. If the trunk is unknown, loads those of every branch that could be the trunk.
pub fn load_trunk_approval_rules(repo: &Repo) -> Result<Vec<ApprovalRule>> {
    let commits: BTreeSet<ObjectId> = match resolve_trunk(repo)? {
        TrunkState::Known(trunk) => [trunk.commit].into(),
        TrunkState::Absent => repo.read_head()?.commit.into_iter().collect(),
        TrunkState::Unknown(_) => repo
            .list_refs_with_prefix("refs/remotes/")?
            .into_iter()
            .map(|(_, id)| id)
            .chain(repo.read_head()?.commit)
            .collect(),
    };
    let mut rules = Vec::new();
    for commit in commits {
        let tree = repo.fetch_commit_tree(commit)?;
        repo.fetch_file(tree, CONFIG_PATH)?;
        rules.extend(load_approval_rules(ConfigSource::Tree(repo, tree))?);
    }
    Ok(rules)
}

/// Loads the rules in `source`. An error in another setting is ignored, unless it could hide a rule.
pub fn load_approval_rules(source: ConfigSource<'_>) -> Result<Vec<ApprovalRule>> {
    match source.read_file(CONFIG_PATH)? {
        Some(text) => parse_approval_rules(&text).map_err(PolicyError::InvalidApprovalRules),
        None => Ok(Vec::new()),
    }
}
