//! The conditions that a setup command checks before it modifies anything.

use super::error::{Result, SetupError};
use crate::git::{GitVersion, Repo};

pub fn require_supported_git() -> Result<GitVersion> {
    let installed_version = GitVersion::detect_installed()?;
    if installed_version < GitVersion::MIN_SUPPORTED {
        return Err(SetupError::GitTooOld { installed_version });
    }
    Ok(installed_version)
}

pub fn require_remote(repo: &Repo, remote: &str) -> Result<()> {
    if repo.list_remotes().iter().any(|name| name == remote) { Ok(()) } else { Err(SetupError::UnknownRemote) }
}
