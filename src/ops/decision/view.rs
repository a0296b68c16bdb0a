//! The serializable views of a request and its answers that appear in reports.

use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::state::DENY;
use super::{DecisionHistory, PolicyDiff, RequestState};
use crate::policy::trust::TrustLevel;
use crate::record::{Answer, ApprovalSubject, MatchedCommand, Payload, RecordId, RequestType, Timestamp};
use crate::store::{Entry, RecordRefusal};
use crate::sync::SyncSummary;
use crate::util::diagnostic::{Diagnostic, Report};

/// The fields of a request that contain no user-supplied text.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RequestMetadata {
    pub id: RecordId,
    pub r#type: RequestType,
    pub state: RequestState,
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    /// The creation time of the earliest valid answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RequestView {
    #[serde(flatten)]
    pub metadata: RequestMetadata,
    pub trust: TrustLevel,
    /// The requester's name in a signer list, or the key's fingerprint if it is unlisted.
    pub signer: String,
    pub fingerprint: String,
    /// The request's text and subject. Absent if the requesting device is untrusted.
    #[serde(flatten)]
    pub content: Option<RequestContent>,
    /// The answer that determined the state. With the state `expired`, an Allow that no longer authorizes anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<AnswerView>,
    /// Answers overridden by a denial, a withdrawal or a conflicting answer, or created after expiry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overruled: Vec<AnswerView>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RequestContent {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<ApprovalSubject>,
    /// The inner command that matches an approval rule, as the requester reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched_command: Option<MatchedCommand>,
    /// The policy diff. Present only if `subject` is a policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_change: Option<PolicyDiff>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AnswerView {
    pub id: RecordId,
    #[serde(flatten)]
    pub answer: Answer,
    /// The approver's explanation of a denial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The approver's name in the list of signers.
    pub approver: String,
    pub fingerprint: String,
    pub created_at: Timestamp,
}

/// The report of every operation on a single request.
#[derive(Clone, Serialize, JsonSchema)]
pub struct DecisionReport {
    pub request: RequestView,
    /// The summary of the last sync, or null if none ran.
    pub sync: Option<SyncSummary>,
}

impl DecisionHistory<'_> {
    pub fn get_metadata(&self, now: Timestamp) -> RequestMetadata {
        RequestMetadata {
            id: self.request.id(),
            r#type: self.constraints.r#type,
            state: self.get_state(now),
            created_at: self.request.created_at(),
            expires_at: self.constraints.expires_at,
            answered_at: self.iter_valid_answers().map(|(entry, _)| entry.created_at()).min(),
        }
    }

    /// Builds the full view from re-verified records. Omits the content and answers of an untrusted request.
    pub fn build_view(&self, now: Timestamp) -> Result<RequestView, RecordRefusal> {
        let view = self.build_unredacted_view(now)?;
        Ok(match view.trust {
            TrustLevel::Untrusted => RequestView { content: None, answer: None, overruled: Vec::new(), ..view },
            _ => view,
        })
    }

    pub(super) fn build_unredacted_view(&self, now: Timestamp) -> Result<RequestView, RecordRefusal> {
        let payload = self.read_untrusted_request()?;
        let metadata = self.get_metadata(now);
        let answers = self.iter_valid_answers().map(|(entry, answer)| AnswerView::load(entry, answer));
        let mut answers = answers.collect::<Result<Vec<_>, _>>()?;
        // Of several denials, one with a reason is reported.
        answers.sort_by_key(|answer| (answer.reason.is_none(), answer.created_at, answer.id));
        let (effective_answers, overruled_answers): (Vec<_>, _) =
            answers.into_iter().partition(|answer| match metadata.state {
                RequestState::Expired => metadata.expires_at.is_some_and(|expires_at| answer.created_at < expires_at),
                state => RequestState::from_answer(&answer.answer) == state,
            });
        Ok(RequestView {
            metadata,
            trust: self.request.trust_level(),
            signer: self.request.get_signer_name(),
            fingerprint: self.request.key().compute_fingerprint(),
            content: Some(RequestContent {
                policy_change: PolicyDiff::from_request(&payload),
                title: payload.title,
                message: payload.message,
                options: payload.options,
                matched_command: payload
                    .matched_command
                    .filter(|_| matches!(payload.subject, Some(ApprovalSubject::Command { .. }))),
                subject: payload.subject,
            }),
            answer: effective_answers.into_iter().next(),
            overruled: overruled_answers,
        })
    }

    /// Builds the report for this request. Appends signer list problems and ignored replies to `diagnostics`.
    pub(super) fn build_report(
        &self,
        now: Timestamp,
        sync_summary: Option<SyncSummary>,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Result<Report<DecisionReport>> {
        let trust = &self.request.store().context().trust;
        diagnostics.extend_from_slice(trust.diagnostics());
        diagnostics.extend_from_slice(trust.get_unsupported_signers());
        diagnostics.extend(self.describe_ignored_replies());
        Ok(Report::new(DecisionReport { request: self.build_view(now)?, sync: sync_summary }, diagnostics))
    }
}

impl RequestView {
    /// Returns the Allow that was valid until the request expired, and the expiry time. For display only.
    pub fn get_expired_allow(&self) -> Option<(&AnswerView, Timestamp)> {
        self.answer.as_ref().zip(self.metadata.expires_at).filter(|_| self.metadata.state == RequestState::Expired)
    }
}

impl AnswerView {
    fn load(entry: Entry<'_>, answer: &Answer) -> Result<Self, RecordRefusal> {
        // The cache does not store a denial's reason.
        let reason = match (*answer == DENY).then(|| entry.read_record()).transpose()?.map(|record| record.payload) {
            Some(Payload::Answer(payload)) => payload.reason,
            _ => None,
        };
        Ok(Self {
            id: entry.id(),
            answer: answer.clone(),
            reason,
            approver: entry.get_signer_name(),
            fingerprint: entry.key().compute_fingerprint(),
            created_at: entry.created_at(),
        })
    }
}
