//! The entry point of the pre-push and pre-receive hooks.

use super::error::{GateError, Result};
use super::push::PushContext;
use super::report::{GateReport, finalize_report};
use super::settings::GateSettings;
use super::update::PushedRefUpdate;
use super::validation;
use crate::git::{HashKind, Repo};
use crate::policy::settings::{ConfigKey, EnforcementMode, get_gate_mode};
use crate::util::diagnostic::Report;
use crate::util::thread::run_with_timeout;

pub enum GateHook {
    PrePush {
        /// A remote name, or a URL as given on the command line.
        remote: Option<String>,
        /// The remote's URL after `insteadOf` rewriting.
        url: Option<String>,
    },
    PreReceive,
}

/// Validates the ref updates that `read_updates` returns. An error, a panic or a timeout, also in `read_updates`, rejects
/// the push.
pub fn check_push(
    repo: Repo,
    hook: GateHook,
    read_updates: impl FnOnce(&GateHook, HashKind) -> Result<Vec<PushedRefUpdate>> + Send + 'static,
) -> Result<Report<GateReport>> {
    let mode = get_gate_mode(&repo).map_err(GateError::InvalidSetting)?;
    if mode == EnforcementMode::Off {
        return Ok(finalize_report(Report::new(GateReport::default(), Vec::new()), EnforcementMode::Off));
    }
    let bypass_hint = match hook {
        GateHook::PrePush { .. } => {
            "`git push --no-verify` skips this check; a server's own check still applies".to_owned()
        }
        GateHook::PreReceive => {
            format!("an administrator can accept a push with `git config {} warn` there", ConfigKey::Gate)
        }
    };
    let result = GateSettings::load(&repo).map_err(GateError::InvalidSetting).and_then(|settings| {
        run_with_timeout(settings.timeout, move || {
            let updates = read_updates(&hook, repo.hash_kind())?;
            validate_updates(repo, &hook, updates, settings.scan_mode)
        })?
    });
    let report = result.unwrap_or_else(|error| {
        let mut diagnostics = error.to_rejection();
        for diagnostic in &mut diagnostics {
            diagnostic.hint.get_or_insert_with(|| bypass_hint.clone());
        }
        Report::new(GateReport::default(), diagnostics)
    });
    Ok(finalize_report(report, mode))
}

fn validate_updates(
    mut repo: Repo,
    hook: &GateHook,
    updates: Vec<PushedRefUpdate>,
    scan_mode: EnforcementMode,
) -> Result<Report<GateReport>> {
    let push = match hook {
        GateHook::PrePush { remote, url } => {
            let name = remote.as_ref().filter(|name| url.is_none() || repo.list_remotes().contains(name));
            PushContext::from_clone(&repo, name.or(url.as_ref()).map(String::as_str), updates)?
        }
        GateHook::PreReceive => PushContext::from_server(&mut repo, updates)?,
    };
    Ok(validation::validate_push(&push, scan_mode))
}
