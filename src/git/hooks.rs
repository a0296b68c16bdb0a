//! Resolves git's hooks directory. See core.hooksPath in git-config(1).

use std::path::{Path, PathBuf};

use super::Repo;
use super::error::Result;
use crate::util::log::log_dropped_error;

pub struct HooksDirectory {
    /// The hooks directory. `None` if `core.hooksPath` is empty or is not a directory, such as `/dev/null`.
    pub path: Option<PathBuf>,
    /// Whether the global or system configuration sets this directory for all repositories.
    pub is_shared: bool,
    /// Whether the environment overrides `core.hooksPath` for this process, as Gemini CLI's shell does.
    pub is_overridden: bool,
}

impl Repo {
    /// Returns the hooks directory set by the config files. An environment override applies to one shell only, so it
    /// only sets `is_overridden`.
    pub fn resolve_hooks_directory(&self) -> Result<HooksDirectory> {
        let fields = self.query_config(&["--show-scope", "--type=path", "--get-all", "core.hooksPath"])?;
        let (command_values, file_values): (Vec<_>, Vec<_>) =
            fields.as_chunks::<2>().0.iter().partition(|[scope, _]| scope == "command");
        let is_overridden = !command_values.is_empty();
        let Some([scope, configured_path]) = file_values.last() else {
            return Ok(HooksDirectory {
                path: Some(self.get_default_hooks_directory()),
                is_shared: false,
                is_overridden,
            });
        };
        let path = self.work_dir().unwrap_or(self.git_dir()).join(configured_path);
        Ok(HooksDirectory {
            path: (!configured_path.is_empty() && (path.is_dir() || !path.exists())).then_some(path),
            is_shared: !matches!(scope.as_str(), "local" | "worktree") && Path::new(configured_path).is_absolute(),
            is_overridden,
        })
    }

    /// Runs `git lfs update` to install missing LFS hooks if Git LFS is in use. Returns whether it ran successfully.
    pub fn restore_lfs_hooks(&self) -> bool {
        (self.has_lfs_storage() || self.common_dir().join("lfs/objects").is_dir())
            && log_dropped_error(self.build_git_command(["lfs", "update"]).capture_stdout(), "restore the LFS hooks")
                .is_some()
    }

    /// Returns whether `lfs.storage` configures a directory for Git LFS objects.
    pub fn has_lfs_storage(&self) -> bool {
        self.query_config(&["--get", "lfs.storage"]).is_ok_and(|values| values.iter().any(|value| !value.is_empty()))
    }

    pub fn get_default_hooks_directory(&self) -> PathBuf {
        self.common_dir().join("hooks")
    }
}
