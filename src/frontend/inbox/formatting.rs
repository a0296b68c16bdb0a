//! Formats the request text that the web page and the ntfy notifications share.

use super::snapshot::InboxItem;
use crate::ops::decision::{AnswerView, RequestState, SubjectDescription};

use crate::record::{Answer, ApprovalVerdict, RequestType, Timestamp};

pub const NOT_PUSHED_LABEL: &str = "not pushed yet";

impl InboxItem {
    pub fn describe_subject(&self) -> Option<SubjectDescription<'_>> {
        let mut description = self.content.describe_subject()?;
        if let Some(ref_change) = self.ref_change {
            ref_change.annotate_description(&mut description);
        }
        Some(description)
    }

    /// Returns a one-line summary of the request, for lists.
    pub fn format_headline(&self) -> String {
        match self.describe_subject() {
            Some(description) => description.format_headline(),
            None => self.content.get_title_or_message().lines().next().unwrap_or_default().to_owned(),
        }
    }

    /// Returns the answer if it is an Allow, even if it has expired.
    pub fn get_allow(&self) -> Option<&AnswerView> {
        self.view.answer.as_ref().filter(|view| view.answer == Answer::Value(ApprovalVerdict::Allow))
    }

    /// Returns the state label. An expired Allow is labelled `Allowed`, to distinguish it from a request that expired
    /// unanswered.
    pub fn format_state(&self) -> &'static str {
        get_state_label(if self.get_allow().is_some() { RequestState::Allowed } else { self.view.metadata.state })
    }

    /// Formats the state, the approver and, for an Allow with an expiry, its validity period. The result is not
    /// escaped.
    pub fn format_outcome(&self) -> String {
        let Some(answer) = &self.view.answer else { return self.format_state().to_owned() };
        let validity_period = self.get_allow().zip(self.view.metadata.expires_at).map(|(allow, expires_at)| {
            let suffix = if self.view.metadata.state == RequestState::Expired { " (now expired)" } else { "" };
            format!(" at {}, until {}{suffix}", format_time(allow.created_at), format_time(expires_at))
        });
        format!("{} by {}{}", self.format_state(), answer.approver, validity_period.unwrap_or_default())
    }

    /// Returns the label of the request type.
    pub fn format_request_type(&self) -> &'static str {
        match self.view.metadata.r#type {
            RequestType::Approval => "Approval",
            RequestType::Choice => "Choice",
            RequestType::Refinement => "Question",
        }
    }
}

fn format_time(time: Timestamp) -> String {
    time.to_jiff().strftime("%F %T UTC").to_string()
}

pub fn get_state_label(state: RequestState) -> &'static str {
    match state {
        RequestState::Pending => "Waiting",
        RequestState::Allowed => "Allowed",
        RequestState::Denied => "Denied",
        RequestState::Chosen => "Chosen",
        RequestState::Refined => "Replied",
        RequestState::Withdrawn => "Withdrawn",
        RequestState::Expired => "Expired",
        RequestState::Conflicted => "Conflicted",
    }
}
