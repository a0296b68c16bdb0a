//! Describes the subject of a request, for the command line, the inbox and notifications.

use super::policy_diff::{PolicyDiff, UNVERIFIED_CHANGE_WARNING};
use super::view::RequestContent;
use crate::record::{ApprovalSubject, MatchedCommand};

/// A description of a request's subject, built from the subject's fields and never from the requester's message.
pub struct SubjectDescription<'c> {
    pub action: &'static str,
    /// Whether the action may destroy data or change who can approve.
    pub is_high_risk: bool,
    /// The command text or the ref name. `None` for a policy change.
    pub target: Option<&'c str>,
    /// The command inside `target` that an approval rule matched.
    pub matched_command: Option<&'c MatchedCommand>,
    /// Label and value pairs: the working directory, or the old and the new id.
    pub details: Vec<(&'static str, String)>,
    pub policy_diff: Option<&'c PolicyDiff>,
}

impl RequestContent {
    /// Describes the subject, if the request has one. A ref update is high-risk until the gate has classified it.
    pub fn describe_subject(&self) -> Option<SubjectDescription<'_>> {
        let (action, is_high_risk, target, details) = match self.subject.as_ref()? {
            ApprovalSubject::Command { text, directory } => {
                ("Run a command", false, Some(text), vec![("in", directory.clone())])
            }
            ApprovalSubject::Policy { before, after } => {
                ("Change the config or the signers", true, None, vec![("from", before.clone()), ("to", after.clone())])
            }
            ApprovalSubject::Ref { name, old, new } => {
                ("Update a ref", true, Some(name), vec![("from", old.to_string()), ("to", new.to_string())])
            }
        };
        Some(SubjectDescription {
            action,
            is_high_risk,
            target: target.map(String::as_str),
            matched_command: self.matched_command.as_ref(),
            details,
            policy_diff: self.policy_change.as_ref(),
        })
    }

    /// Returns the complete subject as label and value pairs, or no pair if the request has no subject.
    pub fn get_subject_fields(&self) -> Vec<(&'static str, String)> {
        let Some(description) = self.describe_subject() else { return Vec::new() };
        let mut fields = vec![(description.action, description.target.unwrap_or_default().to_owned())];
        fields.extend(description.details);
        if let Some(policy_diff) = description.policy_diff {
            fields.extend(policy_diff.lines.iter().map(|line| ("verified", line.clone())));
            if !policy_diff.verified {
                fields.push(("Warning", UNVERIFIED_CHANGE_WARNING.to_owned()));
            }
        }
        if let Some(matched_command) = description.matched_command {
            fields.push(("which runs", matched_command.text.clone()));
            fields.extend(matched_command.format_location().map(|location| ("at", location)));
        }
        fields
    }

    /// Returns the requester's title, or the message if there is no title.
    pub fn get_title_or_message(&self) -> &str {
        self.title.as_ref().unwrap_or(&self.message).trim()
    }
}

impl SubjectDescription<'_> {
    /// Returns a summary for lists. It is neither escaped nor truncated.
    pub fn format_headline(&self) -> String {
        let action = self.action;
        match (self.target, self.matched_command, self.policy_diff) {
            (Some(target), Some(command), _) => format!("{action}: {target}, which runs {}", command.text),
            (Some(target), None, _) => format!("{action}: {target}"),
            (None, _, Some(PolicyDiff { lines, .. })) if !lines.is_empty() => format!("{action}: {}", lines.join("; ")),
            (None, ..) => action.to_owned(),
        }
    }
}
