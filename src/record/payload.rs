//! The kind-specific payload of a record.

use serde::Serialize;

use super::error::Result;
use super::json::JsonField;
use super::{AnswerPayload, HandoverPayload, RecordId, RecordKind, RequestPayload};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Payload {
    Handover(HandoverPayload),
    Closure {
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Request(RequestPayload),
    Answer(AnswerPayload),
    Withdrawal {},
    Retraction {
        records: Vec<RecordId>,
    },
}

impl Payload {
    pub fn get_kind(&self) -> RecordKind {
        match self {
            Self::Handover(_) => RecordKind::Handover,
            Self::Closure { .. } => RecordKind::Closure,
            Self::Request(_) => RecordKind::Request,
            Self::Answer(_) => RecordKind::Answer,
            Self::Withdrawal {} => RecordKind::Withdrawal,
            Self::Retraction { .. } => RecordKind::Retraction,
        }
    }

    pub(super) fn from_json(kind: RecordKind, payload: &JsonField<'_>) -> Result<Self> {
        payload.read_object()?;
        Ok(match kind {
            RecordKind::Handover => Self::Handover(HandoverPayload::from_json(payload)?),
            RecordKind::Closure => {
                Self::Closure { reason: payload.get("reason").read_optional(JsonField::read_string)? }
            }
            RecordKind::Request => Self::Request(RequestPayload::from_json(payload)?),
            RecordKind::Answer => Self::Answer(AnswerPayload::from_json(payload)?),
            RecordKind::Withdrawal => Self::Withdrawal {},
            RecordKind::Retraction => match payload.get("records").read_record_ids()? {
                records if records.is_empty() => return Err(payload.get("records").create_error("name a record")),
                records => Self::Retraction { records },
            },
        })
    }
}
