//! The cached summary of a record's payload.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::record::{
    Answer, ApprovalSubject, HandoverSections, Payload, RecordId, RecordKind, RequestType, SectionSet, Timestamp,
};

/// The payload fields needed to list records and compute their state without reading git objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum PayloadSummary {
    Handover {
        branch: Option<Box<str>>,
        sections: SectionSet,
    },
    Closure,
    /// A decision request. `subject` is stored only for ref and policy subjects, which pushes are matched against.
    Request {
        r#type: RequestType,
        expires_at: Option<Timestamp>,
        options: Box<[String]>,
        subject: Option<Box<ApprovalSubject>>,
    },
    Answer(Answer),
    Withdrawal,
    Retraction(Vec<RecordId>),
}

impl PayloadSummary {
    pub fn from_payload(payload: Payload) -> Self {
        match payload {
            Payload::Handover(handover) => Self::Handover {
                branch: handover.source.branch.map(Into::into),
                sections: HandoverSections::parse(&handover.body).get_explicit_sections(),
            },
            Payload::Closure { .. } => Self::Closure,
            Payload::Request(request) => Self::Request {
                r#type: request.r#type,
                expires_at: request.expires_at,
                options: request.options.into(),
                subject: request
                    .subject
                    .filter(|subject| !matches!(subject, ApprovalSubject::Command { .. }))
                    .map(Box::new),
            },
            Payload::Answer(payload) => Self::Answer(payload.answer),
            Payload::Withdrawal {} => Self::Withdrawal,
            Payload::Retraction { records } => Self::Retraction(records),
        }
    }

    /// Returns the ids that a retraction names. Empty for any other kind.
    pub(super) fn get_retracted_ids(&self) -> &[RecordId] {
        match self {
            Self::Retraction(ids) => ids,
            _ => &[],
        }
    }

    pub fn kind(&self) -> RecordKind {
        match self {
            Self::Handover { .. } => RecordKind::Handover,
            Self::Closure => RecordKind::Closure,
            Self::Request { .. } => RecordKind::Request,
            Self::Answer(_) => RecordKind::Answer,
            Self::Withdrawal => RecordKind::Withdrawal,
            Self::Retraction(_) => RecordKind::Retraction,
        }
    }
}
