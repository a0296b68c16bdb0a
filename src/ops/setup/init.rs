//! The `init` command for a clone.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Result, SetupError};
use super::hooks::{self, GitHook, HookInstallation};
use super::log::{SetupComponent, SetupLog, SetupStep};
use super::mirror;
use super::preconditions::{require_remote, require_supported_git};
use super::project::ProjectFiles;
use super::records_remote::{install_remote, share_remote};
use crate::git::{ByteSlice, Repo};
use crate::ops::trust::{AddSignerRequest, add_signer, list_signers, validate_signer_name};
use crate::policy::settings::ConfigKey;
use crate::policy::trunk::{is_trunk_name, resolve_trunk};
use crate::policy::trust::{DeviceKey, format_add_command, format_named_add_command};
use crate::policy::{
    CONFIG_DIRECTORY, CONFIG_PATH, PolicyError, RecordsRemote, RemoteSource, SIGNERS_PATH, StoreContext,
    grant_push_consent,
};
use crate::record::{PublicKey, Signer, SignerRole};
use crate::sync::fetch_trunk;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Report, Severity};
use crate::util::files::FileLock;
use crate::util::log::log_dropped_error;
use crate::util::process::Process;
use crate::util::text::quote_shell_word;

const CHECKOUT_BEHIND: DiagnosticCode = DiagnosticCode::new("checkout_behind");

pub struct InitRequest {
    /// The name of this device. Defaults to the host name.
    pub device_name: Option<String>,
    /// Whether to leave all tracked files unchanged.
    pub is_personal: bool,
    /// The name of the records remote.
    pub remote: Option<String>,
    pub auto_sync: bool,
    pub timeout: Duration,
}

#[derive(Serialize, JsonSchema)]
pub struct InitReport {
    pub changed: bool,
    pub steps: Vec<SetupStep>,
    pub public_key: PublicKey,
    pub fingerprint: String,
    /// The trunk's full ref name.
    pub trunk: Option<String>,
    pub repository: Option<String>,
    /// The name of the records remote.
    pub remote: Option<String>,
    pub hook_live: bool,
    pub to_commit: Vec<&'static str>,
    /// The commands that commit and push the files in `to_commit`.
    pub commands: Vec<String>,
    /// The command that makes another machine trust this device, if the project's signers list will not.
    pub trust_command: Option<String>,
}

pub fn init_clone(repo: &Repo, request: &InitRequest) -> Result<Report<InitReport>> {
    let git_version = require_supported_git()?;
    let worktree_root = repo.work_dir().ok_or(SetupError::BareRepository)?;
    let name = request.device_name.as_deref().map(validate_signer_name).transpose()?;
    // If the remote configured on the trunk is missing, it is added or reported below.
    let remote = request.remote.clone().or_else(|| {
        RecordsRemote::load(repo).filter(|remote| remote.source == RemoteSource::Clone).map(|remote| remote.name)
    });
    if let Some(remote) = &remote {
        require_remote(repo, remote)?;
    }
    let _lock_guard = FileLock::acquire_exclusive(&repo.state_dir().join("setup.lock"))?;
    let project = (!request.is_personal).then(|| ProjectFiles::open(repo, worktree_root)).transpose()?;

    let mut log = SetupLog::default();
    // Set the records remote first, because it affects which remote has the trunk.
    if let Some(remote) = &request.remote {
        log.add_step(
            SetupComponent::Remote,
            ConfigKey::Remote.set_value(repo, remote)?,
            format!("records go to {remote} alone"),
        );
    }
    let repo = &repo.reopen()?;
    let context = fetch_trunk_and_load_context(repo, request.timeout, &mut log)?;

    let had_key = DeviceKey::load().map_err(PolicyError::from)?.is_some();
    let key = DeviceKey::load_or_create()?.public_key().clone();
    log.add_step(SetupComponent::Key, !had_key, key.compute_fingerprint());

    let project = match project {
        Some(project) if project.is_behind_trunk(&context)? => {
            log.add_diagnostic(build_checkout_behind_warning());
            None
        }
        project => project,
    };
    let is_known = context.trust.is_in_shared_list(&key);
    if is_known {
        let name = context.trust.get_signer_name(&key).unwrap_or_default();
        log.add_step(SetupComponent::Trust, false, format!("others trust this device as {name}"));
    } else if project.is_some() || request.is_personal {
        register_device(repo, request, &key, &mut log)?;
    }
    if let Some(project) = &project {
        let summary = match &context.identity.current_id {
            Some(identity) => format!("{identity:.12}, in {CONFIG_PATH}"),
            None => format!("the first commit will be it; run this again then, to write it into {CONFIG_PATH}"),
        };
        log.add_step(SetupComponent::Identity, project.declare_identity(&context)?, summary);
    }

    if let Some(remote) = &request.remote {
        share_remote(repo, &context, project.as_ref(), remote, &mut log)?;
    }
    let remote = install_remote(repo, &context, &mut log)?;
    let repo = &repo.reopen()?;
    match &remote {
        Some(remote) => mirror::install_refspecs(repo, remote, &mut log)?,
        None => {
            mirror::remove_refspecs_except(repo, None)?;
        }
    }
    grant_push_consent(repo)?;
    if request.auto_sync {
        log.add_step(
            SetupComponent::AutoSync,
            ConfigKey::AutoSync.set_value(repo, "true")?,
            "every new record is sent at once",
        );
    }
    let hook_live = hooks::install_hook(
        &HookInstallation::new(repo, GitHook::PrePush, git_version)?.with_personal_mode(request.is_personal),
        &mut log,
    )?;

    let to_commit = project.as_ref().map(ProjectFiles::list_uncommitted_paths).transpose()?.unwrap_or_default();
    let mut commands = Vec::new();
    if let Some(project) = project.as_ref().filter(|_| !to_commit.is_empty()) {
        commands.extend(project.format_commit_commands());
        commands.extend(format_setup_push(repo, &context)?);
    }
    // Two machines can share a host name, so the command includes only an explicit name.
    let trust_add_command = name.map_or_else(|| format_add_command(&key), |name| format_named_add_command(name, &key));
    let body = InitReport {
        changed: log.has_changes(),
        steps: log.steps,
        fingerprint: key.compute_fingerprint(),
        trust_command: (!is_known && project.is_none()).then(|| format!("{trust_add_command} --personal")),
        public_key: key,
        trunk: context.trunk.map(|trunk| trunk.reference),
        repository: context.identity.current_id,
        remote,
        hook_live,
        to_commit,
        commands,
    };
    Ok(Report::new(body, log.diagnostics))
}

/// Fetches the trunk and loads the store context. The trunk's name, rules and `[sync]` table may have changed since the
/// clone was created.
fn fetch_trunk_and_load_context(repo: &Repo, timeout: Duration, log: &mut SetupLog) -> Result<StoreContext> {
    let previous_state = resolve_trunk(repo)?;
    if let Err(error) = fetch_trunk(repo, Instant::now() + timeout) {
        Failure::from(error)
            .diagnostics
            .into_iter()
            .for_each(|diagnostic| log.add_diagnostic(diagnostic.with_severity(Severity::Warning)));
    }
    let context = StoreContext::load_for_clone(&repo.reopen()?).map_err(|error| SetupError::ContextUnavailable {
        source: Box::new(error),
        warnings: log.diagnostics.clone(),
    })?;
    match &context.trunk {
        Some(trunk) => log.add_step(
            SetupComponent::Trunk,
            previous_state.as_known().is_none_or(|previous_trunk| previous_trunk.reference != trunk.reference),
            &trunk.reference,
        ),
        None => log.add_step(SetupComponent::Trunk, false, "none yet"),
    }
    Ok(context)
}

/// Returns the command that pushes the setup commit. It targets the trunk only if no other commit would be pushed with
/// it.
fn format_setup_push(repo: &Repo, context: &StoreContext) -> Result<Option<String>> {
    let Some(remote) = context.find_source_remote(repo) else { return Ok(None) };
    let head = repo.read_head()?;
    let trunk = context.trunk.as_ref();
    let is_safe = match (&head.branch, trunk.zip(head.commit)) {
        (None, _) => false,
        (Some(branch), Some((trunk, commit))) if *branch == trunk.branch => {
            repo.with_history(|history| history.is_ancestor(commit, trunk.commit))?
        }
        (Some(branch), _) => !is_trunk_name(repo, branch, trunk)?,
    };
    let refspec = if is_safe { "HEAD" } else { "HEAD:refs/heads/majordomus-setup" };
    Ok(Some(format!("git push {} {refspec}", quote_shell_word(&remote))))
}

fn register_device(repo: &Repo, request: &InitRequest, key: &PublicKey, log: &mut SetupLog) -> Result<()> {
    let name = request.device_name.clone().map_or_else(|| generate_device_name(repo, key), Ok)?;
    let add_request =
        AddSignerRequest { name, key: key.to_string(), role: SignerRole::Device, is_personal: request.is_personal };
    let add_report = add_signer(Ok(repo.clone()), &add_request)?.body;
    let list_name = if request.is_personal { "your personal list" } else { SIGNERS_PATH };
    for signer in add_report.signers {
        log.add_step(
            SetupComponent::Trust,
            add_report.changed,
            format!("this device is {} in {list_name}", signer.grant.name),
        );
    }
    Ok(())
}

/// Returns the host name, with a suffix if needed to make it unique, because `trust remove NAME` removes every key with
/// that name.
fn generate_device_name(repo: &Repo, key: &PublicKey) -> Result<String> {
    let stdout = log_dropped_error(Process::new("hostname").capture_stdout(), "read the host name").unwrap_or_default();

    let host: String =
        stdout.chars().take_while(|character| character.is_alphanumeric() || matches!(character, '-' | '_')).collect();
    let host = if host.is_empty() { "device" } else { &host };
    let listing = list_signers(repo)?.body;
    let other_signers =
        listing.signers.iter().chain(&listing.awaiting_trunk).filter(|signer| signer.grant.public_key != *key);
    let mut name = host.to_owned();
    for suffix in 2.. {
        if other_signers.clone().all(|signer| signer.grant.name != name) {
            break;
        }
        name = format!("{host}-{suffix}");
    }
    Ok(name)
}

fn build_checkout_behind_warning() -> Diagnostic {
    let message = format!("the trunk has files in {CONFIG_DIRECTORY}/ that this checkout lacks, so none was written");
    Diagnostic::warning(CHECKOUT_BEHIND, message)
        .with_hint("to list this device there, bring the trunk into this checkout and run `git majordomus init` again")
}
