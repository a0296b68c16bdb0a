//! The installation state of one hook in one repository: what git runs for it, and where a shim can be installed.

use std::fs;
use std::path::{Path, PathBuf};

use super::GitHook;
use super::owner::{HookOwner, PRE_COMMIT_CONFIG_FILE};
use super::script::HookScript;
use crate::git::{GitVersion, HooksDirectory, Repo};
use crate::ops::setup::error::Result;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};
use crate::util::text::quote_shell_word;

const HOOK_NOT_LIVE: DiagnosticCode = DiagnosticCode::new("hook_not_live");
const HOOK_GARBLED: DiagnosticCode = DiagnosticCode::new("hook_garbled");
const HOOK_OUTDATED: DiagnosticCode = DiagnosticCode::new("hook_outdated");
const HOOKS_OVERRIDDEN: DiagnosticCode = DiagnosticCode::new("hooks_overridden");
const CONFIG_HOOK_MISSING: DiagnosticCode = DiagnosticCode::new("config_hook_missing");

pub struct HookInstallation<'r> {
    pub(super) repo: &'r Repo,
    pub(super) hook: GitHook,
    hooks_directory: HooksDirectory,
    git_version: GitVersion,
    can_modify_worktree: bool,
}

/// The mechanism through which git runs the gate.
pub enum HookSource {
    /// The path of the shim, or of a file that calls the gate.
    File(PathBuf),
    GitConfig,
}

impl<'r> HookInstallation<'r> {
    pub fn new(repo: &'r Repo, hook: GitHook, git_version: GitVersion) -> Result<Self> {
        Ok(Self {
            repo,
            hook,
            hooks_directory: repo.resolve_hooks_directory()?,
            git_version,
            can_modify_worktree: true,
        })
    }

    pub fn with_personal_mode(self, is_personal: bool) -> Self {
        Self { can_modify_worktree: !is_personal, ..self }
    }

    /// Returns how git runs the gate, or `None` if it does not. The result is not cached.
    pub fn find_hook_source(&self) -> Result<Option<HookSource>> {
        if let Some(path) = self.find_gate_caller() {
            return Ok(Some(HookSource::File(path)));
        }
        Ok(self.is_config_hook_active()?.then_some(HookSource::GitConfig))
    }

    pub(super) fn is_checked_by_hook_file(&self) -> bool {
        // The pre-commit framework passes only the first ref to the hooks in its settings.
        !self.hooks_directory.is_overridden
            && self.find_gate_caller().is_some_and(|path| !path.ends_with(PRE_COMMIT_CONFIG_FILE))
    }

    /// Returns the hook file, or the file that it delegates to, that calls the gate.
    fn find_gate_caller(&self) -> Option<PathBuf> {
        let (hook_script, owner) = self.load_hook_script().filter(|(hook_script, _)| hook_script.is_executable())?;
        let chained_hook =
            owner.get_chained_hook_path(&hook_script.path).map(HookScript::load).filter(HookScript::is_executable);
        let config_files = owner
            .list_config_files(&hook_script.path, self.get_base_directory(), self.hook)
            .into_iter()
            .map(HookScript::load);
        Some(
            chained_hook
                .into_iter()
                .chain(config_files)
                .chain([hook_script])
                .find(|script| script.calls_gate(self.hook))?
                .path,
        )
    }

    fn is_config_hook_active(&self) -> Result<bool> {
        Ok(self.supports_config_hooks() && self.is_configured()? && self.find_disabling_key()?.is_none())
    }

    pub fn describe_source(&self, hook_source: &HookSource) -> String {
        match hook_source {
            HookSource::File(path) => format!("{} runs from {}", self.hook.as_str(), self.format_path(path)),
            HookSource::GitConfig => format!("{} runs from git config, beside any other hook", self.hook.as_str()),
        }
    }

    /// Returns an error that explains why git does not run the gate, with a hint to fix it.
    pub fn diagnose_inactive_hook(&self) -> Result<Diagnostic> {
        let name = self.hook.as_str();
        let init_command = self.hook.get_init_command();

        if let Some(key) = self.find_disabling_key()? {
            return Ok(
                build_inactive_hook_error(&format!("{key} is false")).with_hint(format!("run `git config {key} true`"))
            );
        }
        let is_configured = self.is_configured()?;
        let can_install = !self.find_free_hook_paths().is_empty() || (self.supports_config_hooks() && !is_configured);
        let Some((hook_script, owner)) = self.load_hook_script() else {
            let hint = if can_install {
                format!("run `{init_command}`")
            } else {
                format!("unset it, then run `{init_command}`")
            };
            return Ok(build_inactive_hook_error("core.hooksPath names no directory, which disables git's hooks")
                .with_hint(hint));
        };
        let path = self.format_path(&hook_script.path);
        if hook_script.path.is_file() && !hook_script.is_executable() && hook_script.calls_gate(self.hook) {
            return Ok(build_inactive_hook_error(&format!("{path} is not executable"))
                .with_hint(format!("run `chmod +x {}`", quote_shell_word(&path))));
        }
        let reason = match owner {
            _ if is_configured => format!("git {} ignores the hook in git config", self.git_version),
            HookOwner::Unowned if self.hooks_directory.is_shared => {
                format!("{path} would serve other repositories too")
            }
            HookOwner::Unowned if !can_install => format!("{path} would be in the working tree"),
            HookOwner::Unowned => format!("there is no {name} hook at {path}"),
            _ if !hook_script.is_executable() => {
                format!("{path} belongs to {owner}, and git cannot run it")
            }
            _ => format!("the {name} hook belongs to {owner}"),
        };
        if can_install && (owner == HookOwner::Unowned || hook_script.is_executable() || self.supports_config_hooks()) {
            return Ok(build_inactive_hook_error(&reason).with_hint(format!("run `{init_command}`")));
        }
        let config_files = owner.list_config_files(&hook_script.path, self.get_base_directory(), self.hook);
        let file = config_files.iter().find(|file| file.exists()).or(config_files.first()).unwrap_or(&hook_script.path);
        if owner == HookOwner::Husky && !hook_script.is_present() {
            return Ok(
                build_inactive_hook_error("husky is not installed in this working tree").with_hint("run `npx husky`")
            );
        }
        if owner == HookOwner::CustomScript && !hook_script.is_shell_script() {
            let command = format!("git majordomus hook {name}");
            let hint =
                format!("make {path} run `{command}` with its own arguments and input, and fail when that fails");
            return Ok(build_inactive_hook_error(&reason).with_hint(hint));
        }
        let (instruction, snippet) = owner.get_snippet(self.hook);
        Ok(build_inactive_hook_error(&reason)
            .with_hint(format!("{instruction} {}:\n{snippet}", self.format_path(file))))
    }

    /// Returns diagnostics for conditions that can still prevent an installed hook from running.
    pub fn diagnose_active_hook(&self, hook_source: &HookSource) -> Result<Vec<Diagnostic>> {
        let HookSource::File(path) = hook_source else { return Ok(Vec::new()) };
        let encoding_error = HookScript::load(path.clone()).has_invalid_encoding().then(|| {
            let message =
                format!("{} has CRLF line endings or is UTF-16, so the shell cannot run it", self.format_path(path));
            Diagnostic::error(HOOK_GARBLED, message).with_hint("save it as UTF-8 with LF line endings")
        });
        let file_diagnostics = encoding_error.into_iter().chain(self.check_shim_version(path));
        if self.is_config_hook_active()? {
            return Ok(file_diagnostics.collect());
        }
        let disabling_key = self.find_disabling_key()?;
        let missing_hook_warning = (self.hook == GitHook::PrePush && self.supports_config_hooks()).then(|| {
            let message = "git config has no live pre-push hook, so a push from Gemini CLI's shell is not checked";
            let command = disabling_key
                .map_or_else(|| self.hook.get_init_command().to_owned(), |key| format!("git config {key} true"));
            Diagnostic::warning(CONFIG_HOOK_MISSING, message).with_hint(format!("run `{command}`"))
        });
        let override_warning = self.hooks_directory.is_overridden.then(|| {
            let message = "this shell's environment overrides core.hooksPath, so a push from it may skip the hook";
            Diagnostic::warning(HOOKS_OVERRIDDEN, message).with_hint(
                "Gemini CLI's shell does that; `git majordomus init --server` on the remote checks every push",
            )
        });
        Ok(file_diagnostics.chain(missing_hook_warning).chain(override_warning).collect())
    }

    fn check_shim_version(&self, path: &Path) -> Option<Diagnostic> {
        HookScript::load(path.to_owned()).ignores_lfs_storage().then(|| {
            let message = format!(
                "{} is outdated: with lfs.storage set, a push uploads no Git LFS objects",
                self.format_path(path)
            );
            let hint = if self.find_free_hook_paths().iter().any(|free_path| free_path == path) {
                format!("run `{}`", self.hook.get_init_command())
            } else {
                "in that file, replace the `[ -d …/lfs/objects ]` test with `true`".to_owned()
            };
            let severity = if self.repo.has_lfs_storage() { Severity::Error } else { Severity::Warning };
            Diagnostic::new(severity, HOOK_OUTDATED, message).with_hint(hint)
        })
    }

    pub(super) fn supports_config_hooks(&self) -> bool {
        self.git_version >= GitVersion::MIN_FOR_CONFIG_HOOKS
    }

    /// Returns the paths at which a shim would be run without overwriting a third-party file.
    pub(super) fn find_free_hook_paths(&self) -> Vec<PathBuf> {
        let Some((hook_script, owner)) = self.load_hook_script() else { return Vec::new() };
        if self.hooks_directory.is_shared
            || (!self.can_modify_worktree && self.to_worktree_relative_path(&hook_script.path).is_some())
        {
            return Vec::new();
        }
        let mut paths = Vec::from_iter(owner.get_chained_hook_path(&hook_script.path));
        if owner == HookOwner::Unowned {
            // No dispatcher runs this directory yet. One that is installed later will replace the hook file itself.
            paths.extend(
                HookOwner::Dispatcher
                    .get_chained_hook_path(&hook_script.path)
                    .filter(|_| hook_script.path.with_extension("d").is_dir()),
            );
            paths.push(hook_script.path);
        }

        paths.retain(|path| {
            let script = HookScript::load(path.clone());
            !script.is_present() || script.is_shim(self.hook)
        });
        paths
    }

    /// Returns all paths that may hold a shim: installed by this tool, renamed by a hook manager, or inactive because
    /// of `core.hooksPath`.
    pub(super) fn list_possible_shim_paths(&self) -> Vec<PathBuf> {
        let configured_directory = self.hooks_directory.path.clone().filter(|_| !self.hooks_directory.is_shared);
        let hook_paths = configured_directory
            .into_iter()
            .chain([self.repo.get_default_hooks_directory()])
            .map(|directory| directory.join(self.hook.as_str()));

        hook_paths.flat_map(iter_shim_locations).collect()
    }

    pub(super) fn is_tracked(&self, path: &Path) -> Result<bool> {
        let Some(path) = self.to_worktree_relative_path(path) else { return Ok(false) };
        Ok(self.repo.read_index()?.get(&path.to_string_lossy().replace('\\', "/"))?.is_some())
    }

    /// Formats `path` relative to the directory in which the command was started, if it is inside that directory.
    pub(super) fn format_path(&self, path: &Path) -> String {
        path.strip_prefix(self.repo.start_dir()).unwrap_or(path).display().to_string()
    }

    /// Returns the hook file that git runs and its owner, or `None` if there is no hooks directory.
    fn load_hook_script(&self) -> Option<(HookScript, HookOwner)> {
        let hook_script = HookScript::load(self.hooks_directory.path.as_ref()?.join(self.hook.as_str()));
        let owner = HookOwner::from_script(&hook_script, self.hook);
        Some((hook_script, owner))
    }

    fn is_configured(&self) -> Result<bool> {
        let repo = self.repo.reopen()?;
        let events = repo.get_config_values(&self.hook.format_config_key("event"));
        // An empty value resets the preceding values.
        let mut events = events.iter().rev().take_while(|event| !event.is_empty());
        Ok(events.any(|event| event == self.hook.as_str())
            && repo.get_config(&self.hook.format_config_key("command")).is_some())
    }

    /// Returns the git config key that disables this tool's config-based hook, if any.
    fn find_disabling_key(&self) -> Result<Option<String>> {
        for key in [self.hook.format_config_key("enabled"), format!("hook.{}.enabled", self.hook.as_str())] {
            if self.supports_config_hooks() && self.repo.get_config_bool(&key)? == Some(false) {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    fn get_base_directory(&self) -> &Path {
        self.repo.work_dir().unwrap_or(self.repo.git_dir())
    }

    /// Returns `path` relative to the worktree root, or `None` if it is outside the working tree after resolving
    /// symlinks.
    pub(super) fn to_worktree_relative_path(&self, path: &Path) -> Option<PathBuf> {
        let path = resolve_symlinks(path.parent()?)?.join(path.file_name()?);
        let relative_path = path.strip_prefix(resolve_symlinks(self.repo.work_dir()?)?).ok()?;
        (!path.starts_with(resolve_symlinks(self.repo.common_dir())?)).then(|| relative_path.to_owned())
    }
}

fn build_inactive_hook_error(reason: &str) -> Diagnostic {
    Diagnostic::error(HOOK_NOT_LIVE, format!("pushes are not checked: {reason}"))
}

/// Returns `hook_path`, and the paths to which hook managers move or chain that file.
fn iter_shim_locations(hook_path: PathBuf) -> impl Iterator<Item = PathBuf> {
    let chained_paths =
        [HookOwner::PreCommit, HookOwner::Dispatcher].map(|owner| owner.get_chained_hook_path(&hook_path));
    chained_paths.into_iter().flatten().chain([hook_path.with_extension("old"), hook_path])
}

/// Canonicalizes the longest existing prefix of `path`.
fn resolve_symlinks(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|ancestor| Some(fs::canonicalize(ancestor).ok()?.join(path.strip_prefix(ancestor).ok()?)))
}
