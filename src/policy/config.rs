//! Parses and validates `.majordomus/config.toml`.

use serde::Deserialize;

use super::{ApprovalRule, CONFIG_PATH, ConfigSource, ReadError, SyncConfig};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, format_error_chain};

pub const CONFIG_INVALID: DiagnosticCode = DiagnosticCode::new("config_invalid");

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The repository identity written into new records.
    pub repository: Option<String>,
    /// Former repository identities that are still accepted in records.
    pub former_repositories: Vec<String>,
    pub scan: ScanConfig,
    pub sync: SyncConfig,
    #[serde(rename = "approval")]
    pub approvals: Vec<ApprovalRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScanConfig {
    /// Glob patterns of scripts that are intended for interactive use.
    pub interactive: Vec<String>,
    pub exclude: Vec<String>,
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    pub baseline: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{CONFIG_PATH}, line {line_number}: {reason}")]
    Syntax { line_number: usize, reason: String },
    #[error("{CONFIG_PATH}: a repository identity is blank")]
    BlankIdentity,
    #[error("{CONFIG_PATH}, [[approval]] number {rule_number}: {reason}")]
    InvalidApprovalRule { rule_number: usize, reason: String },
    #[error("{CONFIG_PATH}, [sync]: {reason}")]
    InvalidSyncTable { reason: String },
}

impl ConfigError {
    pub fn to_diagnostic(&self) -> Diagnostic {
        Diagnostic::error(CONFIG_INVALID, format_error_chain(self))
    }
}

impl Config {
    /// Loads the config from `source`. Returns the defaults if it has no config file.
    pub fn load(source: ConfigSource<'_>) -> Result<Self, ConfigError> {
        match source.read_file(CONFIG_PATH)? {
            Some(text) => Self::parse(&text),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let config: Self = toml::from_str(text).map_err(|error| {
            let preceding_bytes = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line_number = memchr::memchr_iter(b'\n', preceding_bytes).count() + 1;
            ConfigError::Syntax { line_number, reason: error.message().to_owned() }
        })?;
        if config.repository.iter().chain(&config.former_repositories).any(|identity| identity.trim().is_empty()) {
            return Err(ConfigError::BlankIdentity);
        }
        for (rule, rule_number) in config.approvals.iter().zip(1..) {
            rule.validate_rule().map_err(|reason| ConfigError::InvalidApprovalRule { rule_number, reason })?;
        }
        config.sync.validate_settings().map_err(|reason| ConfigError::InvalidSyncTable { reason })?;
        Ok(config)
    }
}
