//! The payloads of a request and an answer.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::json::{JsonField, are_distinct};
use super::text::is_lower_hex;
use super::{ApprovalSubject, MatchedCommand, PolicyFiles, Timestamp};

pub const MAX_OPTION_COUNT: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RequestPayload {
    /// A random value that makes each request unique, so that an earlier answer cannot apply to it.
    pub nonce: String,
    pub r#type: RequestType,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<ApprovalSubject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_files: Option<PolicyFiles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched_command: Option<MatchedCommand>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    JsonSchema,
    BorshSerialize,
    BorshDeserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RequestType {
    Approval,
    Choice,
    Refinement,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AnswerPayload {
    #[serde(flatten)]
    pub answer: Answer,
    /// The approver's explanation of a denial. It has no effect on the request's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Value(ApprovalVerdict),
    Choice(String),
    Text(String),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, BorshSerialize, BorshDeserialize, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalVerdict {
    Allow,
    Deny,
}

impl RequestPayload {
    pub(super) fn from_json(payload: &JsonField<'_>) -> Result<Self> {
        let options = payload.get("options");
        let subject = payload.get("subject");
        let request = Self {
            nonce: payload.get("nonce").parse_string("be 32 lower-case hex digits", |hex| {
                (hex.len() == 32 && is_lower_hex(hex.as_bytes())).then(|| hex.to_owned())
            })?,
            r#type: payload.get("type").parse_string("be approval, choice or refinement", |name| name.parse().ok())?,
            message: payload.get("message").read_non_blank_string()?,
            title: payload.get("title").read_optional(JsonField::read_string)?,
            expires_at: payload.get("expires_at").read_optional(JsonField::read_timestamp)?,
            options: options
                .read_optional(|options| options.read_list(JsonField::read_non_blank_string))?
                .unwrap_or_default(),
            subject: subject.read_optional(|subject| ApprovalSubject::from_json(&subject))?.flatten(),
            policy_files: PolicyFiles::from_json(&payload.get("policy_files")),
            matched_command: MatchedCommand::from_json(&payload.get("matched_command")),
        };
        let option_count_range = if request.r#type == RequestType::Choice { 2..=MAX_OPTION_COUNT } else { 0..=0 };
        if !option_count_range.contains(&request.options.len()) || !are_distinct(&request.options) {
            return Err(options.create_error(&format!(
                "hold 2 to {MAX_OPTION_COUNT} distinct options in a choice, and none otherwise"
            )));
        }
        if request.subject.is_some() && request.r#type != RequestType::Approval {
            return Err(subject.create_error("be absent except in an approval"));
        }
        Ok(request)
    }
}

impl AnswerPayload {
    /// Discards a `reason` that is blank or that accompanies anything but a denial.
    pub fn new(answer: Answer, reason: Option<String>) -> Self {
        let reason =
            reason.filter(|reason| answer == Answer::Value(ApprovalVerdict::Deny) && !reason.trim().is_empty());
        Self { answer, reason }
    }

    /// Parses an answer payload. Release 0.1.0 ignores `reason`, so an invalid `reason` does not make the record
    /// malformed.
    pub(super) fn from_json(payload: &JsonField<'_>) -> Result<Self> {
        Ok(Self::new(Answer::from_json(payload)?, payload.get("reason").read_string().ok()))
    }
}

impl From<Answer> for AnswerPayload {
    fn from(answer: Answer) -> Self {
        Self::new(answer, None)
    }
}

impl Answer {
    fn from_json(payload: &JsonField<'_>) -> Result<Self> {
        let value = payload.get("value");
        let choice = payload.get("choice");
        let text = payload.get("text");
        match (value.is_present(), choice.is_present(), text.is_present()) {
            (true, false, false) => value.parse_string("be allow or deny", |value| value.parse().ok()).map(Self::Value),
            (false, true, false) => choice.read_non_blank_string().map(Self::Choice),
            (false, false, true) => text.read_non_blank_string().map(Self::Text),
            _ => Err(payload.create_error("have exactly one of value, choice and text")),
        }
    }
}
