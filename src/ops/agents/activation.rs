//! Decides where an agent's hooks are active, and which approval rules apply there.

use std::env;
use std::path::{Path, PathBuf};

use super::agent::Agent;
use super::deduplicate::HookScope;
use super::install::HookFeature;
use super::rules::CommandApprovalRules;
use crate::git::Repo;

/// Returns whether a hook declared in `scope` handles `feature` in `directory`. A user-level hook does only if the
/// repository of `directory`, or that of the session's project, enables it.
pub fn is_hook_active(agent: Agent, scope: HookScope, feature: HookFeature, directory: &Path) -> bool {
    scope != HookScope::User
        || is_user_hook_enabled(agent, feature, directory)
        || find_project_directory(agent)
            .is_some_and(|project| project != directory && is_user_hook_enabled(agent, feature, &project))
}

/// Returns whether any command in `directory` may require approval, so that a failure of the hook must deny it.
pub fn may_require_approval(agent: Agent, scope: HookScope, directory: &Path) -> bool {
    is_hook_active(agent, scope, HookFeature::Hooks, directory) && !load_approval_rules(agent, directory).is_empty()
}

/// Loads the rules for `directory` and for the session's project, whose rules apply even outside its directory.
pub fn load_approval_rules(agent: Agent, directory: &Path) -> CommandApprovalRules {
    CommandApprovalRules::load(directory, find_project_directory(agent).as_deref())
}

fn is_user_hook_enabled(agent: Agent, feature: HookFeature, directory: &Path) -> bool {
    match Repo::discover_from(directory) {
        Ok(repo) => feature.is_enabled(&repo, agent),
        // A repository that cannot be opened is still guarded, since its setting is unknown.
        Err(_) => feature == HookFeature::Hooks && directory.ancestors().any(|ancestor| ancestor.join(".git").exists()),
    }
}

fn find_project_directory(agent: Agent) -> Option<PathBuf> {
    agent.get_project_variable().and_then(env::var_os).map(PathBuf::from).or_else(|| env::current_dir().ok())
}
