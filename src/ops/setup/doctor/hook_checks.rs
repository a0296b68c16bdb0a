//! Checks that git and the agents are configured to run the hooks and fetch records.

use super::check_result::CheckResult;
use crate::git::{GitVersion, Repo};
use crate::ops::gate::{GATE_NOT_ENFORCED, GateSettings};
use crate::ops::setup::error::Result;
use crate::ops::setup::hooks::{GitHook, HookInstallation};
use crate::ops::setup::mirror::MIRROR_REF_PREFIX;
use crate::ops::setup::preconditions::require_remote;
use crate::ops::setup::records_remote::build_no_remote_warning;
use crate::ops::setup::{hooks, mirror};
use crate::policy::settings::{self, ConfigKey, EnforcementMode};
use crate::policy::{RecordsRemote, RemoteSource};
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode};
use crate::util::text::quote_shell_word;

const PROGRAM_MISSING: DiagnosticCode = DiagnosticCode::new("program_missing");
const SCAN_NOT_ENFORCED: DiagnosticCode = DiagnosticCode::new("scan_not_enforced");
const JJ_RUNS_NO_HOOK: DiagnosticCode = DiagnosticCode::new("jj_runs_no_hook");
const REFSPEC_MISSING: DiagnosticCode = DiagnosticCode::new("refspec_missing");
const REFSPEC_HAZARD: DiagnosticCode = DiagnosticCode::new("refspec_hazard");
const MIRROR_ORPHANED: DiagnosticCode = DiagnosticCode::new("mirror_orphaned");

pub fn check_hook(repo: &Repo, hook: GitHook, git_version: GitVersion) -> Result<CheckResult> {
    let installation = HookInstallation::new(repo, hook, git_version)?;
    let Some(hook_source) = installation.find_hook_source()? else {
        return Ok(CheckResult::from_diagnostic(installation.diagnose_inactive_hook()?));
    };
    let missing_program_error = hooks::find_program(repo).is_none().then(|| {
        Diagnostic::error(PROGRAM_MISSING, "the hook cannot find git-majordomus, so it refuses every push")
            .with_hint(format!("put it on PATH, or run `{}` again", hook.get_init_command()))
    });
    Ok(CheckResult::from_summary(installation.describe_source(&hook_source))
        .with_diagnostics(missing_program_error)
        .with_diagnostics(check_gate_settings(repo))
        .with_diagnostics(installation.diagnose_active_hook(&hook_source)?)
        .with_diagnostics(check_jujutsu(repo)))
}

/// Returns a warning if this is a Jujutsu repository, which has `.jj` next to `.git` in the main worktree.
fn check_jujutsu(repo: &Repo) -> Option<Diagnostic> {
    let worktree_roots = [repo.work_dir()?, &repo.common_dir().join("..")];
    worktree_roots.iter().any(|root| root.join(".jj").is_dir()).then(|| {
        let message = "this is a Jujutsu repository, and `jj git push` runs no hook, so its pushes are not checked";
        Diagnostic::warning(JJ_RUNS_NO_HOOK, message).with_hint(
            "push with `git push`, or run `git majordomus init --server` on the remote, which checks every push",
        )
    })
}

fn check_gate_settings(repo: &Repo) -> impl Iterator<Item = Diagnostic> {
    let config_errors = [settings::get_gate_mode(repo).err(), GateSettings::load(repo).err()]
        .map(|error| error.as_ref().map(settings::SettingError::to_diagnostic));
    let mode_settings = [
        (ConfigKey::Gate, settings::get_gate_mode(repo), GATE_NOT_ENFORCED),
        (ConfigKey::Scan, settings::get_scan_mode(repo), SCAN_NOT_ENFORCED),
    ];
    let mode_warnings = mode_settings.map(|(key, parsed_mode, code)| {
        let mode = key.get_text(repo).filter(|_| parsed_mode.is_ok_and(|mode| mode != EnforcementMode::Enforce))?;
        let message = format!("{key} is {}, not enforce", quote_shell_word(&mode));
        Some(Diagnostic::warning(code, message).with_hint(format!("run `git config {key} enforce`")))
    });
    config_errors.into_iter().chain(mode_warnings).flatten()
}

pub fn check_agents(repo: &Repo) -> Result<CheckResult> {
    let report = crate::ops::agents::inspect_agent_settings(repo)?;
    let agent_names: Vec<_> = report.body.iter().map(|agent| agent.get_display_name()).collect();
    let summary = if agent_names.is_empty() {
        "no agent has our hooks; `git majordomus agent install` adds them".to_owned()
    } else {
        format!("set up for {}", agent_names.join(", "))
    };
    Ok(CheckResult::from_summary(summary).with_diagnostics(report.diagnostics))
}

pub fn check_fetch_refspecs(repo: &Repo) -> Result<CheckResult> {
    let result = match RecordsRemote::load(repo) {
        Some(remote) => check_records_remote(repo, &remote),
        None => CheckResult::from_diagnostic(build_no_remote_warning()),
    };
    let refspec_warnings = mirror::find_unsafe_refspecs(repo).into_iter().map(|(key, refspec)| {
        Diagnostic::warning(REFSPEC_HAZARD, format!("with {refspec}, `git fetch --prune` deletes unpushed records"))
            .with_hint(format!(
                "run `git config --unset --fixed-value {} {}`",
                quote_shell_word(&key),
                quote_shell_word(&refspec)
            ))
    });
    let mirror_warnings = mirror::find_orphaned_mirrors(repo)?.into_iter().map(|remote| {
        let ref_prefix = format!("{MIRROR_REF_PREFIX}{remote}/");
        let delete_command = format!(
            "git for-each-ref --format='delete %(refname)' {} | git update-ref --stdin",
            quote_shell_word(&ref_prefix)
        );
        Diagnostic::warning(
            MIRROR_ORPHANED,
            format!("{ref_prefix} is not read: {remote} is not the remote for records"),
        )
        .with_hint(format!("once the remote for records has all that you need of it, run\n{delete_command}"))
    });
    Ok(result.with_diagnostics(refspec_warnings).with_diagnostics(mirror_warnings))
}

fn check_records_remote(repo: &Repo, remote: &RecordsRemote) -> CheckResult {
    let name = &remote.name;
    if remote.source == RemoteSource::Clone {
        if let Err(error) = require_remote(repo, name) {
            return CheckResult::default().with_diagnostics(error.to_failure().diagnostics);
        }
    } else if let Err(error) = remote.validate_in_clone(repo) {
        return CheckResult::from_diagnostic(error.to_diagnostic());
    }
    if mirror::has_refspecs(repo, name) {
        return CheckResult::from_summary(mirror::format_summary(repo, name));
    }
    match mirror::find_skip_reason(repo) {
        Some(skip_reason) => CheckResult::from_summary(skip_reason),
        None => CheckResult::from_diagnostic(
            Diagnostic::error(REFSPEC_MISSING, format!("a plain fetch of {name} brings no records"))
                .with_hint("run `git majordomus init`"),
        ),
    }
}
