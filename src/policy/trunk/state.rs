//! The result of resolving the trunk.

use crate::git::ObjectId;
use crate::policy::settings::ConfigKey;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::quote_shell_word;

pub const TRUNK_UNKNOWN: DiagnosticCode = DiagnosticCode::new("trunk_unknown");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trunk {
    /// The full ref name, such as `refs/remotes/origin/main`.
    pub reference: String,
    /// The branch's short name, such as `main`.
    pub branch: String,
    /// The remote that the ref tracks. `None` for a local branch.
    pub remote: Option<String>,
    pub commit: ObjectId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrunkState {
    Known(Trunk),
    /// There is no branch that could be the trunk.
    Absent,
    /// Branches exist, but the trunk cannot be determined. This state must never disable the rules.
    Unknown(UnknownTrunk),
}

/// The reason why the trunk cannot be determined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownTrunk {
    #[error("the default branch of {remote} is not known here")]
    NoDefaultBranch { remote: String },
    #[error("there are several remotes and none is origin, so the trunk is not known")]
    AmbiguousRemote,
    #[error("HEAD names no branch, so the trunk is not known")]
    UnbornServerHead,
    #[error("{} is {}, which is not the full name of a branch here", ConfigKey::Trunk, quote_shell_word(reference))]
    InvalidSetting { reference: String },
}

impl UnknownTrunk {
    pub fn to_diagnostic(&self) -> Diagnostic {
        let set_command = format!("`git config {} refs/remotes/REMOTE/BRANCH`", ConfigKey::Trunk);
        let hint = match self {
            Self::NoDefaultBranch { .. } => format!(
                "run `git majordomus continuity sync`, which asks the remote, or name the branch with {set_command}"
            ),
            Self::AmbiguousRemote => format!("name it with {set_command}"),
            Self::UnbornServerHead => "in the bare repository, run `git symbolic-ref HEAD refs/heads/BRANCH`".into(),
            Self::InvalidSetting { .. } => {
                "fetch that branch, or set a full name such as refs/remotes/origin/main".into()
            }
        };
        Diagnostic::error(TRUNK_UNKNOWN, self.to_string()).with_hint(hint)
    }
}

impl TrunkState {
    pub fn as_known(&self) -> Option<&Trunk> {
        match self {
            Self::Known(trunk) => Some(trunk),
            Self::Absent | Self::Unknown(_) => None,
        }
    }
}
