//! The subject of an approval request.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::Serialize;

use super::RecordedObjectId;
use super::error::Result;
use super::json::JsonField;

/// The exact action that an approval authorizes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalSubject {
    Ref { name: String, old: RecordedObjectId, new: RecordedObjectId },
    Policy { before: String, after: String },
    Command { text: String, directory: String },
}

impl ApprovalSubject {
    /// Parses a subject. Returns `None` if it has only unknown keys.
    pub(super) fn from_json(subject: &JsonField<'_>) -> Result<Option<Self>> {
        subject.read_object()?;
        let ref_update = subject.get("ref");
        let policy = subject.get("policy");
        let command = subject.get("command");
        Ok(match (ref_update.is_present(), policy.is_present(), command.is_present()) {
            (false, false, false) => None,
            (true, false, false) => Some(Self::Ref {
                name: ref_update.get("name").read_non_blank_string()?,
                old: ref_update.get("old").read_object_id()?,
                new: ref_update.get("new").read_object_id()?,
            }),
            (false, true, false) => Some(Self::Policy {
                before: policy.get("before").read_string()?,
                after: policy.get("after").read_string()?,
            }),
            (false, false, true) => Some(Self::Command {
                text: command.get("text").read_non_blank_string()?,
                directory: command.get("directory").read_string()?,
            }),
            // Otherwise an approver could be shown one subject and authorize another.
            _ => return Err(subject.create_error("have only one of ref, policy and command")),
        })
    }
}
