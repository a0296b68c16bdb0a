//! Reads the settings in git config. An empty value is treated as unset.

use std::path::PathBuf;
use std::time::Duration;

use super::ConfigKey;
use crate::git::{GitError, Repo};
use crate::policy::CONFIG_INVALID;
use crate::util::diagnostic::Diagnostic;
use crate::util::text::parse_duration;

const DEFAULT_APPROVAL_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const DEFAULT_GATE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
#[error("{key} in git config: {reason}")]
pub struct SettingError {
    key: ConfigKey,
    reason: String,
}

impl SettingError {
    pub fn to_diagnostic(&self) -> Diagnostic {
        Diagnostic::error(CONFIG_INVALID, self.to_string())
            .with_hint(format!("correct it, or run `git config --unset {}` in that repository", self.key))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum EnforcementMode {
    #[default]
    Enforce,
    Warn,
    Off,
}

impl ConfigKey {
    /// Returns the unparsed value.
    pub fn get_text(self, repo: &Repo) -> Option<String> {
        repo.get_config(self.as_str())
    }

    /// Returns all values of a multi-valued key.
    pub fn get_values(self, repo: &Repo) -> Vec<String> {
        repo.get_config_values(self.as_str())
    }

    pub fn is_set(self, repo: &Repo) -> bool {
        self.get_text(repo).is_some()
    }

    /// Sets the key in the repository's config, and returns whether the config changed.
    pub fn set_value(self, repo: &Repo, value: &str) -> Result<bool, GitError> {
        repo.set_config(self.as_str(), value)
    }

    /// Adds `value` to a multi-valued key, and returns whether the config changed.
    pub fn add_value(self, repo: &Repo, value: &str) -> Result<bool, GitError> {
        repo.add_config(self.as_str(), value)
    }

    /// Removes `value`, or all values if it is `None`, and returns whether the config changed.
    pub fn unset_value(self, repo: &Repo, value: Option<&str>) -> Result<bool, GitError> {
        repo.unset_config(self.as_str(), value)
    }

    fn parse_value<T>(self, repo: &Repo, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, SettingError> {
        self.get_text(repo).map(|text| parse(&text)).transpose().map_err(|reason| SettingError { key: self, reason })
    }
}

/// Returns how long the guard waits for an answer. The default is 5 minutes.
pub fn get_approval_timeout(repo: &Repo) -> Result<Duration, SettingError> {
    Ok(ConfigKey::ApprovalWait.parse_value(repo, parse_duration)?.unwrap_or(DEFAULT_APPROVAL_TIMEOUT))
}

pub fn get_approver_key_path(repo: &Repo) -> Result<Option<PathBuf>, GitError> {
    repo.get_config_path(ConfigKey::ApproverKey.as_str())
}

pub fn get_auto_sync_override(repo: &Repo) -> Result<Option<bool>, GitError> {
    repo.get_config_bool(ConfigKey::AutoSync.as_str())
}

pub fn get_gate_mode(repo: &Repo) -> Result<EnforcementMode, SettingError> {
    Ok(ConfigKey::Gate.parse_value(repo, parse_enforcement_mode)?.unwrap_or_default())
}

/// Returns the timeout for validating one push. The default is 60 s.
pub fn get_gate_timeout(repo: &Repo) -> Result<Duration, SettingError> {
    Ok(ConfigKey::GateTimeout.parse_value(repo, parse_duration)?.unwrap_or(DEFAULT_GATE_TIMEOUT))
}

pub fn get_program_path(repo: &Repo) -> Option<PathBuf> {
    ConfigKey::Program.get_text(repo).map(PathBuf::from)
}

pub fn get_scan_mode(repo: &Repo) -> Result<EnforcementMode, SettingError> {
    Ok(ConfigKey::Scan.parse_value(repo, parse_enforcement_mode)?.unwrap_or_default())
}

pub fn get_signers_file_path(repo: &Repo) -> Result<Option<PathBuf>, GitError> {
    repo.get_config_path(ConfigKey::SignersFile.as_str())
}

fn parse_enforcement_mode(text: &str) -> Result<EnforcementMode, String> {
    text.trim().parse().map_err(|_| "expected enforce, warn or off".to_owned())
}
