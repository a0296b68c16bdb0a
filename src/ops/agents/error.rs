//! The errors of this module, and their diagnostics.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::git::GitError;
use crate::ops::check::CheckError;
use crate::ops::continuity::ContinuityError;
use crate::ops::decision::DecisionError;
use crate::policy::{CONFIG_PATH, PolicyError};
use crate::store::StoreError;
use crate::sync::SyncError;
use crate::util::FileError;
use crate::util::diagnostic::{Diagnose, DiagnosticCode, Failure};
use crate::util::text::TextError;

const NO_WORKING_TREE: DiagnosticCode = DiagnosticCode::new("no_working_tree");
const SETTINGS_UNREADABLE: DiagnosticCode = DiagnosticCode::new("agent_settings_unreadable");

pub type Result<T, E = AgentError> = std::result::Result<T, E>;

/// The reason why an agent's settings file cannot be read or edited.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("it is not UTF-8 text")]
    NotUtf8,
    #[error("it is not a JSON object")]
    RootNotObject,
    /// `expected` is a type name with its article, such as "a table".
    #[error("`{key}` is not {expected}")]
    UnexpectedType { key: String, expected: &'static str },
    #[error("it has `{key}` twice")]
    DuplicateKey { key: String },
    #[error(transparent)]
    Read(#[from] TextError),
    #[error(transparent)]
    Jsonc(#[from] jsonc_parser::errors::ParseError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Toml(#[from] toml_edit::TomlError),
}

impl SettingsError {
    pub(super) fn new_unexpected_type(key_path: &[&str], expected: &'static str) -> Self {
        Self::UnexpectedType { key: key_path.join("."), expected }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("agent settings require a working tree, and this repository has none")]
    NoWorkingTree,
    #[error("cannot use {path}")]
    InvalidSettings { path: String, source: Box<SettingsError> },
    #[error("the project's settings were updated, but the user-level hooks were not")]
    UserHooksNotSaved(#[source] Box<Self>),
    #[error("cannot read {}", path.display())]
    ReadFile { path: PathBuf, source: io::Error },
    #[error("cannot remove {path}")]
    RemoveFile { path: String, source: io::Error },
    #[error("{CONFIG_PATH}: {reason}")]
    InvalidCommandPattern { reason: crate::shell::PatternError },
    #[error("the approval rule `{rule}` no longer matches")]
    RuleNoLongerMatches { rule: String },
    /// An error from loading a repository or its rules, which is returned by every later lookup.
    #[error(transparent)]
    Cached(#[from] Arc<Self>),
    #[error("cannot read the stored result of another hook")]
    ReadHookResult(#[source] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sync(#[from] SyncError),
    #[error(transparent)]
    Continuity(#[from] ContinuityError),
    #[error(transparent)]
    Decision(#[from] DecisionError),
}

impl Diagnose for AgentError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::NoWorkingTree => Failure::from_refusal(NO_WORKING_TREE, self),
            Self::InvalidSettings { .. } => Failure::from_refusal(SETTINGS_UNREADABLE, self)
                .with_hint("correct the file and try again; no agent's settings were changed"),
            Self::UserHooksNotSaved(_)
            | Self::ReadFile { .. }
            | Self::RemoveFile { .. }
            | Self::InvalidCommandPattern { .. }
            | Self::RuleNoLongerMatches { .. }
            | Self::ReadHookResult(_)
            | Self::Json(_) => Failure::from_error(self),
            Self::Cached(error) => error.to_failure(),
            Self::Check(error) => error.to_failure(),
            Self::Git(error) => error.to_failure(),
            Self::File(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
            Self::Store(error) => error.to_failure(),
            Self::Sync(error) => error.to_failure(),
            Self::Continuity(error) => error.to_failure(),
            Self::Decision(error) => error.to_failure(),
        }
    }
}
