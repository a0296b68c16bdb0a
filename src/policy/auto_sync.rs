//! The auto-sync setting, which controls whether commands fetch and push records without `--sync`.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use super::error::{PolicyError, Result};
use super::settings;
use super::sync_mode::SyncMode;
use super::trunk_config::load_trunk_config;
use crate::git::Repo;
use crate::util::files::write_clone_state;
use crate::util::log::log_dropped_error;

pub const DEFAULT_SYNC_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AutoSync {
    Off,
    /// The trunk sets `[sync] auto`, and neither `init` nor an explicit sync has been run in this clone.
    FetchOnly,
    FetchAndPush,
}

impl AutoSync {
    /// Reads `majordomus.autoSync`, falling back to `[sync] auto` on the trunk if it is unset.
    pub fn load(repo: &Repo) -> Result<Self> {
        if let Some(is_enabled) = settings::get_auto_sync_override(repo)? {
            return Ok(if is_enabled { Self::FetchAndPush } else { Self::Off });
        }
        // The command reports an unknown trunk or an invalid config itself, when it opens the store.
        if !log_dropped_error(load_trunk_config(repo), "load the trunk's config").is_some_and(|config| config.sync.auto)
        {
            return Ok(Self::Off);
        }
        Ok(if get_consent_path(repo).exists() { Self::FetchAndPush } else { Self::FetchOnly })
    }

    pub fn can_fetch(self) -> bool {
        self != Self::Off
    }

    pub fn can_push(self) -> bool {
        self == Self::FetchAndPush
    }
}

impl SyncMode {
    /// Enables a disabled sync, with the default timeout, if auto-sync can push.
    pub fn apply_auto_sync(self, repo: &Repo) -> Result<Self> {
        let can_push = AutoSync::load(repo)?.can_push();
        Ok(if self.is_enabled() { self } else { Self::from_flag(can_push, DEFAULT_SYNC_TIMEOUT) })
    }
}

/// Allows `[sync] auto` to push from this clone. Returns `false` if it was already allowed.
pub fn grant_push_consent(repo: &Repo) -> Result<bool> {
    let path = get_consent_path(repo);
    if path.exists() {
        return Ok(false);
    }
    write_clone_state(&path, "")?;
    Ok(true)
}

/// Reverts [`grant_push_consent`]. Returns `false` if consent had not been granted.
pub fn revoke_push_consent(repo: &Repo) -> Result<bool> {
    let path = get_consent_path(repo);
    match fs::remove_file(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(source) => Err(PolicyError::RemoveConsent { path, source }),
        Ok(()) => Ok(true),
    }
}

/// Returns the path of the consent marker. It is inside the git directory, where cloned content cannot create files.
fn get_consent_path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("push-consent")
}
