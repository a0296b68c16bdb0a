//! The `init --server` command, for a bare repository that receives pushes.

use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Result, SetupError};
use super::hooks::{self, GitHook, HookInstallation};
use super::log::{SetupComponent, SetupLog, SetupStep};
use super::preconditions::require_supported_git;
use crate::git::Repo;
use crate::policy::TrunkState;
use crate::policy::trunk::resolve_server_trunk;
use crate::util::diagnostic::{Report, Severity};

#[derive(Serialize, JsonSchema)]
pub struct ServerInitReport {
    pub changed: bool,
    pub steps: Vec<SetupStep>,
    pub hook_live: bool,
}

pub fn init_server(repo: &Repo) -> Result<Report<ServerInitReport>> {
    let git_version = require_supported_git()?;
    if !repo.is_bare() {
        return Err(SetupError::NonBareRepository);
    }
    let mut log = SetupLog::default();
    match resolve_server_trunk(repo)? {
        TrunkState::Known(trunk) => log.add_step(SetupComponent::Trunk, false, trunk.reference),
        TrunkState::Absent => {
            log.add_step(SetupComponent::Trunk, false, "none yet; the push that creates it brings the policy")
        }
        TrunkState::Unknown(reason) => log.add_diagnostic(reason.to_diagnostic().with_severity(Severity::Warning)),
    }
    let hook_live = hooks::install_hook(&HookInstallation::new(repo, GitHook::PreReceive, git_version)?, &mut log)?;
    Ok(Report::new(ServerInitReport { changed: log.has_changes(), steps: log.steps, hook_live }, log.diagnostics))
}
