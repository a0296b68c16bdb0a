//! Installs and removes one hook.

use std::path::{MAIN_SEPARATOR, PathBuf};
use std::{env, fs};

use super::git_hook::GitHook;
use super::installation::HookInstallation;
use super::script::{HookScript, is_executable};
use crate::git::{GitVersion, Repo};
use crate::ops::setup::error::{Result, SetupError};
use crate::ops::setup::log::{SetupComponent, SetupLog};
use crate::policy::settings::{self, ConfigKey};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};

const HOOK_KEPT: DiagnosticCode = DiagnosticCode::new("hook_kept");
const HOOK_UNTRACKED: DiagnosticCode = DiagnosticCode::new("hook_untracked");

/// Installs the hook if that is safe, and otherwise logs the manual steps. Returns whether git now runs the gate.
pub fn install_hook(installation: &HookInstallation<'_>, log: &mut SetupLog) -> Result<bool> {
    let repo = installation.repo;
    let hook = installation.hook;
    let program = env::current_exe().map_err(SetupError::ExecutablePathUnknown)?;
    // The path is read by a POSIX shell, including on Windows.
    let mut is_changed = ConfigKey::Program.set_value(repo, &program.to_string_lossy().replace(MAIN_SEPARATOR, "/"))?;

    let is_active = installation.find_hook_source()?.is_some();
    for script in installation
        .find_free_hook_paths()
        .into_iter()
        .map(HookScript::load)
        .filter(|script| !is_active || script.is_present())
    {
        if script.install_shim(hook)? {
            is_changed = true;
            if installation.to_worktree_relative_path(&script.path).is_some()
                && !installation.is_tracked(&script.path)?
            {
                let message = format!("{} is a new file in the working tree", installation.format_path(&script.path));
                let hint = "commit it to check everybody's pushes, or name it in .git/info/exclude";
                log.add_diagnostic(Diagnostic::info(HOOK_UNTRACKED, message).with_hint(hint));
            }
        }
    }
    let mut hook_source = installation.find_hook_source()?;
    // A shell that overrides core.hooksPath skips hook files. The file is kept for an older git on the same machine.
    if (hook_source.is_none() || hook == GitHook::PrePush) && installation.supports_config_hooks() {
        is_changed |= repo.set_config(&hook.format_config_key("command"), &hook.format_config_command())?;
        is_changed |= repo.add_config(&hook.format_config_key("event"), hook.as_str())?;
        hook_source = installation.find_hook_source()?;
    }
    match &hook_source {
        Some(hook_source) => {
            log.add_step(SetupComponent::Hook, is_changed, installation.describe_source(hook_source));
            installation
                .diagnose_active_hook(hook_source)?
                .into_iter()
                .for_each(|diagnostic| log.add_diagnostic(diagnostic.with_severity(Severity::Warning)));
        }
        None => log.add_diagnostic(installation.diagnose_inactive_hook()?.with_severity(Severity::Warning)),
    }
    Ok(hook_source.is_some())
}

/// Removes this tool's shims and hook settings. Calls in third-party files are only reported.
pub fn remove_hook(installation: &HookInstallation<'_>, log: &mut SetupLog) -> Result<()> {
    let repo = installation.repo;
    let hook = installation.hook;
    for path in installation.list_possible_shim_paths() {
        // A tracked shim belongs to the project and is kept.
        if HookScript::load(path.clone()).is_shim(hook) && !installation.is_tracked(&path)? {
            fs::remove_file(&path).map_err(|source| SetupError::RemoveHook { path: path.clone(), source })?;
            log.add_step(SetupComponent::Hook, true, format!("removed {}", installation.format_path(&path)));
        }
    }
    if hook == GitHook::PrePush && log.has_changes() && repo.restore_lfs_hooks() {
        log.add_step(SetupComponent::Hook, true, "restored the hook of Git LFS");
    }
    if repo.unset_config(&hook.format_config_key("command"), None)?
        | repo.unset_config(&hook.format_config_key("event"), None)?
    {
        log.add_step(SetupComponent::Hook, true, format!("removed the {} hook from git config", hook.as_str()));
    }
    if let Some(hook_source) = installation.find_hook_source()? {
        let message = format!(
            "{}; it is tracked or has other content, so it was kept",
            installation.describe_source(&hook_source)
        );
        log.add_diagnostic(
            Diagnostic::warning(HOOK_KEPT, message).with_hint("remove the call of git majordomus from it manually"),
        );
    }
    Ok(())
}

/// Returns whether the `git push` that started this process also runs a hook file that checks every ref.
///
/// If so, the config-based hook skips its check, so that the gate runs once.
pub fn is_checked_by_hook_file(repo: &Repo) -> Result<bool> {
    Ok(HookInstallation::new(repo, GitHook::PrePush, GitVersion::MIN_FOR_CONFIG_HOOKS)?.is_checked_by_hook_file())
}

/// Returns the path of the binary that a hook would run with the current PATH.
pub fn find_program(repo: &Repo) -> Option<PathBuf> {
    let name = format!("git-majordomus{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    let path_candidates = env::split_paths(&path).map(|directory| directory.join(&name));
    path_candidates.chain(settings::get_program_path(repo)).find(|path| is_executable(path))
}
