//! Blockers and warnings of a plan or a publish, with the commands that resolve them.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::util::diagnostic::DiagnosticCode;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ContinuityIssue {
    #[schemars(with = "String")]
    pub code: IssueCode,
    pub message: String,
    /// Suggested commands for a user or an agent to run. This tool never runs them.
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum IssueCode {
    SourceIncomplete,
    LocalAhead,
    RemoteAhead,
    LocalDirty,
    SourceRewritten,
    OtherHeadOnBranch,
    NewerRecordUnreadable,

    HeadMissing,
    BranchDiffers,
    LocalBehind,
    HistoryIncomplete,

    LineDiverged,
    WouldDiverge,
    SourceDiverged,

    SeveralResumable,

    // Only `publish` reports the next three codes.
    CommitsNotPushed,
    RecordPending,
    DeviceNotListed,

    /// The code of an untrusted or a refused record.
    #[serde(untagged)]
    Refused(DiagnosticCode),
}

impl IssueCode {
    /// The blocker codes that `--accept` can downgrade to warnings.
    pub const ACCEPTABLE: [Self; 7] = [
        Self::HeadMissing,
        Self::BranchDiffers,
        Self::LocalBehind,
        Self::HistoryIncomplete,
        Self::LineDiverged,
        Self::WouldDiverge,
        Self::SourceDiverged,
    ];

    /// Returns the best status that a plan with this code can have.
    pub fn to_plan_status(self) -> PlanStatus {
        match self {
            Self::Refused(_) => PlanStatus::Refused,
            Self::SeveralResumable => PlanStatus::ChooseRecord,
            Self::LineDiverged | Self::WouldDiverge | Self::SourceDiverged => PlanStatus::Conflict,
            Self::HeadMissing | Self::BranchDiffers | Self::LocalBehind | Self::HistoryIncomplete => {
                PlanStatus::RequiresSourceUpdate
            }
            _ => PlanStatus::ReadyWithWarnings,
        }
    }

    pub(super) fn with_message(self, message: impl Into<String>) -> ContinuityIssue {
        ContinuityIssue { code: self, message: message.into(), commands: Vec::new() }
    }
}

impl fmt::Display for IssueCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(code) => code.fmt(f),
            _ => self.serialize(f),
        }
    }
}

impl ContinuityIssue {
    pub(super) fn with_commands(self, commands: impl IntoIterator<Item = String>) -> Self {
        Self { commands: commands.into_iter().collect(), ..self }
    }
}

/// The status of a plan. Values are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Ready,
    ReadyWithWarnings,
    NothingToResume,
    RequiresSourceUpdate,
    Conflict,
    ChooseRecord,
    Refused,
}

impl PlanStatus {
    pub fn is_ready(self) -> bool {
        self <= Self::ReadyWithWarnings
    }
}
