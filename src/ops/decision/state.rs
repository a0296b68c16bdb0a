//! Computes a request's state as a pure function of its records and the current time.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::record::{Answer, ApprovalVerdict, RequestType, Timestamp};

pub(super) const ALLOW: Answer = Answer::Value(ApprovalVerdict::Allow);
pub(super) const DENY: Answer = Answer::Value(ApprovalVerdict::Deny);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestState {
    /// No valid answer exists yet. This is not approval.
    Pending,
    Allowed,
    Denied,
    Chosen,
    /// Answered with text. For an approval or a choice, this is a request for changes.
    Refined,
    Withdrawn,
    Expired,
    /// Approvers gave different answers concurrently, and none was a denial.
    Conflicted,
}

/// The fields of a request that its state depends on.
#[derive(Clone, Copy)]
pub(super) struct RequestConstraints<'a> {
    pub r#type: RequestType,
    pub options: &'a [String],
    pub expires_at: Option<Timestamp>,
}

impl RequestConstraints<'_> {
    pub fn is_valid_answer(self, answer: &Answer) -> bool {
        match answer {
            Answer::Value(ApprovalVerdict::Deny) | Answer::Text(_) => true,
            Answer::Value(ApprovalVerdict::Allow) => self.r#type == RequestType::Approval,
            Answer::Choice(option) => self.options.contains(option),
        }
    }

    /// Computes the state at `now`. `answers` are those signed by trusted approvers, in any order.
    pub fn compute_state<'b>(
        self,
        answers: impl Iterator<Item = &'b Answer>,
        is_withdrawn: bool,
        now: Timestamp,
    ) -> RequestState {
        let mut first_answer = None;
        let mut has_conflict = false;
        for answer in answers.filter(|answer| self.is_valid_answer(answer)) {
            if *answer == DENY {
                return RequestState::Denied;
            }
            has_conflict |= *first_answer.get_or_insert(answer) != answer;
        }
        match first_answer {
            _ if is_withdrawn => RequestState::Withdrawn,
            _ if has_conflict => RequestState::Conflicted,
            Some(Answer::Choice(_)) => RequestState::Chosen,
            Some(Answer::Text(_)) => RequestState::Refined,
            _ if self.expires_at.is_some_and(|expires_at| now >= expires_at) => RequestState::Expired,
            Some(Answer::Value(_)) => RequestState::Allowed,
            None => RequestState::Pending,
        }
    }
}

impl RequestState {
    /// Returns the state that `answer` produces if no other record overrides it.
    pub(super) fn from_answer(answer: &Answer) -> Self {
        match answer {
            Answer::Value(ApprovalVerdict::Allow) => Self::Allowed,
            Answer::Value(ApprovalVerdict::Deny) => Self::Denied,
            Answer::Choice(_) => Self::Chosen,
            Answer::Text(_) => Self::Refined,
        }
    }

    /// Returns whether this state is the successful result for a request of the given type.
    pub fn is_success_for(self, r#type: RequestType) -> bool {
        self == match r#type {
            RequestType::Approval => Self::Allowed,
            RequestType::Choice => Self::Chosen,
            RequestType::Refinement => Self::Refined,
        }
    }
}

impl fmt::Display for RequestState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::Chosen => "chosen",
            Self::Refined => "refined",
            Self::Withdrawn => "withdrawn",
            Self::Expired => "expired",
            Self::Conflicted => "conflicted",
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn allowed_state_requires_unexpired_allow_without_conflict_in_any_order() {
        let mut rng = fastrand::Rng::with_seed(7);
        let now = Timestamp::parse("2027-01-02T17:00:00.000Z").unwrap();
        let options = ["allow".to_owned(), "b".to_owned()];

        let candidate_answers = [
            ALLOW,
            ALLOW,
            DENY,
            Answer::Choice("allow".into()),
            Answer::Choice("b".into()),
            Answer::Choice("c".into()),
            Answer::Text("allow".into()),
        ];
        let mut observed_states = Vec::new();
        for _ in 0..5000 {
            let r#type = rng.choice([RequestType::Approval, RequestType::Choice, RequestType::Refinement]).unwrap();
            let expires_at = rng.choice([None, Some(now), Some(now.saturating_add(Duration::from_millis(1)))]).unwrap();
            let constraints = RequestConstraints {
                r#type,
                expires_at,
                options: if r#type == RequestType::Choice { &options } else { &[] },
            };
            let mut answers: Vec<_> = (0..rng.usize(..4)).map(|_| rng.choice(&candidate_answers).unwrap()).collect();
            let is_withdrawn = rng.u8(..4) == 0;

            let state = constraints.compute_state(answers.iter().copied(), is_withdrawn, now);
            rng.shuffle(&mut answers);
            assert_eq!(constraints.compute_state(answers.iter().copied(), is_withdrawn, now), state);
            assert_eq!(state == RequestState::Denied, answers.contains(&&DENY));
            assert_eq!(state == RequestState::Withdrawn, is_withdrawn && !answers.contains(&&DENY));
            let has_conflict = answers.iter().any(|answer| **answer == DENY || matches!(answer, Answer::Text(_)));
            let is_effective = !has_conflict && !is_withdrawn && expires_at != Some(now);
            assert_eq!(
                state == RequestState::Allowed,
                r#type == RequestType::Approval && answers.contains(&&ALLOW) && is_effective
            );
            if !observed_states.contains(&state) {
                observed_states.push(state);
            }
        }
        assert_eq!(observed_states.len(), 8);
    }
}
