//! The `uninstall` command. It keeps records, keys and `.majordomus/`.

use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::hooks::{self, GitHook, HookInstallation};
use super::log::{SetupComponent, SetupLog, SetupStep};
use super::mirror;
use crate::git::{GitVersion, Repo};
use crate::ops::agents;
use crate::policy::revoke_push_consent;
use crate::policy::settings::ConfigKey;
use crate::policy::trunk::find_primary_remote;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Report};

const REMOTE_KEPT: DiagnosticCode = DiagnosticCode::new("remote_kept");

#[derive(Serialize, JsonSchema)]
pub struct UninstallReport {
    pub changed: bool,
    pub steps: Vec<SetupStep>,
}

pub fn run_uninstall(repo: &Repo) -> Result<Report<UninstallReport>> {
    let mut log = SetupLog::default();
    let hook = if repo.is_bare() { GitHook::PreReceive } else { GitHook::PrePush };
    hooks::remove_hook(&HookInstallation::new(repo, hook, GitVersion::detect_installed()?)?, &mut log)?;
    if !repo.is_bare() {
        let agent_report = agents::uninstall_agents(repo, &agents::AgentInstallRequest::default())?;
        agent_report.body.files.iter().for_each(|file| log.add_step(SetupComponent::Agents, true, file.to_string()));
        log.diagnostics.extend(agent_report.diagnostics);
    }
    if mirror::remove_refspecs_except(repo, None)? {
        log.add_step(SetupComponent::Fetch, true, "removed the refspecs for records");
    }
    revoke_push_consent(repo)?;
    let mut keys = vec![(SetupComponent::Hook, ConfigKey::Program), (SetupComponent::AutoSync, ConfigKey::AutoSync)];
    for key in [ConfigKey::Remote, ConfigKey::TeamRemote] {
        match find_private_remote(repo, key)? {
            Some(remote) => {
                let message = format!("{key} stays, so that no later sync sends {remote}'s records elsewhere");
                log.add_diagnostic(Diagnostic::info(REMOTE_KEPT, message));
            }
            None => keys.push((SetupComponent::Remote, key)),
        }
    }
    for (component, key) in keys {
        if key.unset_value(repo, None)? {
            log.add_step(component, true, format!("unset {key}"));
        }
    }
    Ok(Report::new(UninstallReport { changed: log.has_changes(), steps: log.steps }, log.diagnostics))
}

/// Returns the records remote set by `key`, if this clone has records that would be pushed to a different remote
/// without it.
fn find_private_remote(repo: &Repo, key: ConfigKey) -> Result<Option<String>> {
    let has_records = repo.has_refs("refs/majordomus/")? || repo.has_refs(mirror::MIRROR_REF_PREFIX)?;
    Ok(key.get_text(repo).filter(|remote| has_records && find_primary_remote(repo).as_ref() != Some(remote)))
}
