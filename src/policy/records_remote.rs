//! Selects the remote that stores the records.

use super::settings::ConfigKey;
use super::trunk::find_primary_remote;
use super::trunk_config::load_trunk_config;
use super::{CONFIG_PATH, SyncConfig};
use crate::git::{GitError, Repo};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::log::log_dropped_error;
use crate::util::text::quote_shell_word;

pub const REMOTE_UNREACHABLE: DiagnosticCode = DiagnosticCode::new("remote_unreachable");
pub const RECORDS_REMOTE_MISSING: DiagnosticCode = DiagnosticCode::new("records_remote_missing");
const RECORDS_REMOTE_OVERRIDDEN: DiagnosticCode = DiagnosticCode::new("records_remote_overridden");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordsRemote {
    pub name: String,
    pub source: RemoteSource,
    /// The value of `[sync] url`. `None` unless it describes this remote and the clone has not configured the remote
    /// itself.
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteSource {
    /// Set by `majordomus.remote`, while the trunk configures no remote or a different one.
    Clone,
    /// Set by `[sync] remote` on the trunk.
    Trunk,
    /// Set by an earlier `[sync] remote`. Removing that setting must not send private records to `origin`.
    FormerTrunk,
    /// Not configured, so the remote that hosts the project's branches is used.
    Default,
}

/// The reason why the selected records remote cannot be used in a clone.
#[derive(Debug, thiserror::Error)]
pub enum RecordsRemoteError {
    #[error(
        "the trunk keeps records at {}, and this clone's remote {} has another URL",
        quote_shell_word(url),
        quote_shell_word(name)
    )]
    UrlMismatch { name: String, url: String },
    /// The value is omitted because it may be a URL with a password.
    #[error("{} is not the name of a remote", ConfigKey::Remote)]
    InvalidSetting,
    #[error("the trunk keeps records in the remote {}, which this clone does not have", quote_shell_word(name))]
    MissingTeamRemote { name: String, url: Option<String> },
    #[error("the trunk last kept records in the remote {}, which this clone does not have", quote_shell_word(name))]
    MissingFormerTeamRemote { name: String },
}

impl RecordsRemoteError {
    pub fn to_diagnostic(&self) -> Diagnostic {
        let hint = match self {
            Self::UrlMismatch { url, .. } => format!(
                "add it under another name:\ngit remote add records {}\ngit config {} records",
                quote_shell_word(url),
                ConfigKey::Remote
            ),
            Self::InvalidSetting => {
                "set it to a name that `git remote` lists; `git remote add NAME URL` makes one".into()
            }
            Self::MissingTeamRemote { name, url: Some(url) } => format!(
                "run `git majordomus init`, or add it with\ngit remote add {} {}",
                quote_shell_word(name),
                quote_shell_word(url)
            ),
            Self::MissingTeamRemote { name, url: None } => {
                format!("get its URL from a maintainer, and add it with\ngit remote add {} URL", quote_shell_word(name))
            }
            Self::MissingFormerTeamRemote { name } => format!(
                "choose a remote with `git majordomus init --remote NAME`, or run\ngit remote add {} URL",
                quote_shell_word(name)
            ),
        };
        let code = if matches!(self, Self::InvalidSetting) { REMOTE_UNREACHABLE } else { RECORDS_REMOTE_MISSING };
        Diagnostic::error(code, self.to_string()).with_hint(hint)
    }
}

impl RecordsRemote {
    /// Selects the remote from git config and the trunk's `config`. A bare repository ignores `config`, which applies
    /// to clones only.
    pub fn from_config(repo: &Repo, config: &SyncConfig) -> Option<Self> {
        let team_remote = config.remote.clone().filter(|_| !repo.is_bare());
        if let Some(name) = ConfigKey::Remote.get_text(repo) {
            let source = if team_remote.as_ref() == Some(&name) { RemoteSource::Trunk } else { RemoteSource::Clone };
            return Some(Self { name, source, url: None });
        }
        if let Some(name) = team_remote {
            return Some(Self { name, source: RemoteSource::Trunk, url: config.url.clone() });
        }
        if let Some(name) = ConfigKey::TeamRemote.get_text(repo) {
            return Some(Self { name, source: RemoteSource::FormerTrunk, url: None });
        }
        Some(Self { name: find_primary_remote(repo)?, source: RemoteSource::Default, url: None })
    }

    /// Loads the records remote, treating an unreadable trunk config as empty. Use the result for reading and fetching,
    /// never for pushing.
    pub fn load(repo: &Repo) -> Option<Self> {
        let config = log_dropped_error(load_trunk_config(repo), "load the trunk's config").unwrap_or_default();
        Self::from_config(repo, &config.sync)
    }

    /// Returns an error unless this remote is configured in the clone.
    pub fn validate_in_clone(&self, repo: &Repo) -> Result<(), RecordsRemoteError> {
        let name = self.name.clone();
        if !repo.list_remotes().contains(&name) {
            return Err(match self.source {
                RemoteSource::Clone | RemoteSource::Default => RecordsRemoteError::InvalidSetting,
                RemoteSource::Trunk => RecordsRemoteError::MissingTeamRemote { name, url: self.url.clone() },
                RemoteSource::FormerTrunk => RecordsRemoteError::MissingFormerTeamRemote { name },
            });
        }
        // The name of the clone's public remote may coincide with the team's name for a private one.
        if let Some(url) = &self.url
            && !repo.is_same_remote(&name, url)
            && find_primary_remote(repo).is_some_and(|primary_remote| repo.is_same_remote(&primary_remote, &name))
        {
            return Err(RecordsRemoteError::UrlMismatch { name, url: url.clone() });
        }
        Ok(())
    }

    /// Stores the trunk's choice in the clone's git config, for [`RemoteSource::FormerTrunk`].
    pub fn persist_team_choice(&self, repo: &Repo) -> Result<(), GitError> {
        if self.source == RemoteSource::Trunk && ConfigKey::TeamRemote.get_text(repo).as_ref() != Some(&self.name) {
            ConfigKey::TeamRemote.set_value(repo, &self.name)?;
        }
        Ok(())
    }

    /// Returns a warning if `majordomus.remote` selects a different repository than the trunk's `config`.
    pub fn find_override(&self, repo: &Repo, config: &SyncConfig) -> Option<Diagnostic> {
        let team_remote = config.remote.as_ref()?;
        if self.source != RemoteSource::Clone
            || repo.is_bare()
            || repo.is_same_remote(&self.name, config.url.as_ref().unwrap_or(team_remote))
        {
            return None;
        }
        let key = ConfigKey::Remote;
        let message = format!("{key} overrides {team_remote}, the remote for records in {CONFIG_PATH}");
        let hint = format!("to use the team's remote, run `git config --unset {key}`");
        Some(Diagnostic::warning(RECORDS_REMOTE_OVERRIDDEN, message).with_hint(hint))
    }
}

/// Returns the name of the remote selected by [`RecordsRemote::load`].
pub fn find_records_remote(repo: &Repo) -> Option<String> {
    RecordsRemote::load(repo).map(|remote| remote.name)
}

/// Returns the remote whose mirror is read. Defaults to `origin`, so that manually fetched records are visible without
/// a records remote.
pub fn get_mirrored_remote(records_remote: Option<&str>) -> &str {
    records_remote.unwrap_or("origin")
}
