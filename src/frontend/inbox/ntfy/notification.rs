//! Renders a request as ntfy notifications. Uses only features that both Android and iOS support: text, and buttons
//! that send a POST or open a URL.

use std::fmt::Write;

use crate::frontend::inbox::secret::{SecretBytes, is_equal_constant_time};
use crate::frontend::inbox::snapshot::InboxItem;
use crate::ntfy::{MAX_ACTION_COUNT, NtfyAction, NtfyMessage, NtfyPriority, truncate_with_ellipsis};
use crate::ops::decision::UNVERIFIED_CHANGE_WARNING;
use crate::record::{Answer, ApprovalVerdict, RecordId, RequestType};
use crate::util::text::{escape_block, escape_line};

/// The maximum character count that a phone displays above the buttons. Longer text is truncated without any
/// indication.
const MAX_VISIBLE_CHAR_COUNT: usize = 450;
const MAX_VISIBLE_LINE_COUNT: usize = 8;
/// The size limit of the request text. Firebase limits a message to 4,000 bytes, including the title and the buttons.
const MAX_MESSAGE_BYTES: usize = 600;
/// The size limit of the question summary that is repeated in each continuation notification of a choice.
const MAX_SUMMARY_BYTES: usize = 100;

const ALLOW: Answer = Answer::Value(ApprovalVerdict::Allow);
const DENY: Answer = Answer::Value(ApprovalVerdict::Deny);

/// A request and the secret from which its button tokens and its reply code are derived.
pub struct RequestNotification<'i> {
    pub item: &'i InboxItem,
    pub secret: SecretBytes,
}

/// One of the notifications that a request is split into.
struct NotificationPart {
    /// The text that the buttons refer to. The subject comes first, so that other text cannot cause it to be truncated.
    text: String,
    buttons: Vec<AnswerButton>,
}

/// A button label and the answer that the button submits.
type AnswerButton = (String, Answer);

impl NotificationPart {
    fn new_deny_only(text: String) -> Self {
        Self { text, buttons: vec![build_deny_button()] }
    }

    /// Builds a part with one button for each of `options`, which are paired with their numbers.
    fn from_options(question: &str, options: &[(usize, &String)]) -> Self {
        let labels: Vec<_> =
            options.iter().map(|(number, option)| format!("{number}. {}", escape_line(option))).collect();
        let option_list = labels.join("\n");
        if !is_fully_visible(&option_list) {
            return Self::new_deny_only(format!(
                "Options too long to choose here; read them in the inbox.\n{question}"
            ));
        }
        let choices = options.iter().map(|(_, option)| Answer::Choice((*option).clone()));
        Self { text: format!("{question}\n{option_list}"), buttons: labels.into_iter().zip(choices).collect() }
    }
}

fn build_deny_button() -> AnswerButton {
    ("Deny".to_owned(), DENY)
}

impl RequestNotification<'_> {
    /// Returns the six-digit code that a text reply must start with.
    fn derive_reply_code(&self) -> String {
        self.secret.derive_subkey(&["code"]).to_six_digits()
    }

    /// Returns the answer of the button that posts `token`, or `None` if no button does.
    pub fn find_answer_by_token(&self, token: &str) -> Option<Answer> {
        self.build_parts().into_iter().enumerate().find_map(|(index, part)| {
            part.buttons
                .into_iter()
                .map(|(_, answer)| answer)
                .find(|answer| is_equal_constant_time(token, &self.derive_button_token(index, answer)))
        })
    }

    /// Parses `message` as the reply code followed by text. The result is always a text answer, never an Allow or a
    /// choice.
    pub fn parse_text_reply(&self, message: &str) -> Option<Answer> {
        let message = message.trim();
        let (code, remainder) = message.split_at(message.find(char::is_whitespace)?);
        if !is_equal_constant_time(code.trim_end_matches([':', ',', '.']), &self.derive_reply_code()) {
            return None;
        }
        let text = match remainder.split_once('\n') {
            // Text that starts on the line after the code keeps its indentation.
            Some((first_line, remaining_lines)) if first_line.trim().is_empty() => remaining_lines,
            _ => remainder.trim_start(),
        };
        Some(Answer::Text(text.to_owned()))
    }

    /// Derives the token of a button. Tokens are unique, so the first token of a notification identifies it.
    fn derive_button_token(&self, part_index: usize, answer: &Answer) -> String {
        let answer_json = serde_json::to_string(answer).expect("an answer is JSON");
        self.secret.derive_subkey(&["button", &part_index.to_string(), &answer_json]).to_hex()
    }

    /// Builds one ntfy message per part. Buttons post to `button_url`. `reply_url` opens the topic in ntfy's web app,
    /// which provides a text field on iOS too.
    pub fn build_messages(&self, repository_name: &str, button_url: &str, reply_url: &str) -> Vec<NtfyMessage> {
        let item = self.item;
        let parts = self.build_parts();
        let part_count = parts.len();
        let mut messages = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            let post_actions = part.buttons.into_iter().map(|(label, answer)| NtfyAction::Post {
                label,
                url: button_url.to_owned(),
                body: self.derive_button_token(index, &answer),
            });
            let reply_action = NtfyAction::View { label: "Reply".into(), url: reply_url.to_owned() };
            let part_suffix = if part_count > 1 { format!(" ({}/{part_count})", index + 1) } else { String::new() };
            messages.push(NtfyMessage {
                title: format!(
                    "{}{part_suffix} for {} in {repository_name}",
                    item.format_request_type(),
                    item.view.signer
                ),
                text: format!("{}\n\nTo reply, send: {} your text", part.text, self.derive_reply_code()),
                tags: vec!["bellhop_bell"],
                priority: if index == 0 { NtfyPriority::High } else { NtfyPriority::Low },
                actions: post_actions.chain([reply_action]).take(MAX_ACTION_COUNT).collect(),
                sequence_id: Some(format_sequence_id(item.get_id(), index)),
            });
        }
        messages
    }

    fn build_parts(&self) -> Vec<NotificationPart> {
        let requester_text = self.format_requester_text();
        let truncated_text = truncate_with_ellipsis(&requester_text, MAX_MESSAGE_BYTES);
        match self.item.view.metadata.r#type {
            RequestType::Approval => vec![self.build_approval_part(&requester_text)],
            RequestType::Refinement => vec![NotificationPart::new_deny_only(truncated_text.into_owned())],
            RequestType::Choice => self.build_choice_parts(&truncated_text),
        }
    }

    /// Builds the part of an approval request. It has an Allow button only if a phone displays all that is approved.
    fn build_approval_part(&self, requester_text: &str) -> NotificationPart {
        if self.item.content.policy_change.as_ref().is_some_and(|policy_diff| !policy_diff.verified) {
            let headline = self.item.format_headline();
            return NotificationPart::new_deny_only(format!(
                "{headline}\n{UNVERIFIED_CHANGE_WARNING}\nIt cannot be allowed here."
            ));
        }
        let subject_text = self.format_subject();
        let required_text = subject_text.as_deref().unwrap_or(requester_text);
        if !is_fully_visible(required_text) {
            let excerpt = truncate_with_ellipsis(required_text, MAX_MESSAGE_BYTES);
            return NotificationPart::new_deny_only(format!(
                "Too long to allow here; read it in the inbox.\n{excerpt}"
            ));
        }
        let text = match subject_text {
            // The requester's text is quoted with `>`, so that it cannot be mistaken for part of the subject.
            Some(subject_text) => {
                let excerpt = truncate_with_ellipsis(requester_text, MAX_MESSAGE_BYTES);
                format!("{subject_text}\n> {}", excerpt.replace('\n', "\n> "))
            }
            None => requester_text.to_owned(),
        };
        NotificationPart { text, buttons: vec![("Allow".into(), ALLOW), build_deny_button()] }
    }

    fn build_choice_parts(&self, question: &str) -> Vec<NotificationPart> {
        let options: Vec<_> = (1..).zip(&self.item.content.options).collect();
        let headline = self.item.format_headline();
        let summary = truncate_with_ellipsis(&headline, MAX_SUMMARY_BYTES);
        let mut parts = Vec::new();
        for (index, options) in options.chunks(MAX_ACTION_COUNT).enumerate() {
            parts.push(NotificationPart::from_options(if index == 0 { question } else { &summary }, options));
        }
        // The last part must have a Deny button and a free slot for Reply.
        let deny_button = build_deny_button();
        match parts.last_mut() {
            Some(last_part) if last_part.buttons.contains(&deny_button) => {}
            Some(last_part) if last_part.buttons.len() + 2 <= MAX_ACTION_COUNT => last_part.buttons.push(deny_button),
            _ => parts.push(NotificationPart::new_deny_only(format!("{summary}\nNone of these?"))),
        }
        parts
    }

    /// Returns the requester's title and message, escaped.
    fn format_requester_text(&self) -> String {
        let content = &self.item.content;
        let title = content.title.as_deref().map(|title| format!("{}\n", escape_line(title))).unwrap_or_default();
        format!("{title}{}", escape_block(content.message.trim()))
    }

    /// Formats the subject with each field escaped onto one line, so that no field can spoof another.
    fn format_subject(&self) -> Option<String> {
        let description = self.item.describe_subject()?;
        let mut text = format!("{}:", description.action);
        let diff_lines = description.policy_diff.iter().flat_map(|policy_diff| &policy_diff.lines).map(String::as_str);
        for line in description.target.into_iter().chain(diff_lines) {
            let _ = write!(text, "\n{}", escape_line(line));
        }
        if let Some(command) = description.matched_command {
            let _ = write!(text, "\nwhich runs {}", escape_line(&command.text));
            text.extend(command.format_location().map(|location| format!("\nat {}", escape_line(&location))));
        }
        // The digests of a policy change are omitted to leave space for its diff.
        if description.policy_diff.is_none() {
            for (label, value) in &description.details {
                let _ = write!(text, "\n{label} {}", escape_line(value));
            }
        }
        Some(text)
    }
}

fn is_fully_visible(text: &str) -> bool {
    text.chars().count() <= MAX_VISIBLE_CHAR_COUNT && text.lines().count() <= MAX_VISIBLE_LINE_COUNT
}

/// Returns the ntfy sequence id that is used to replace or dismiss notification `part_index` of a request.
pub fn format_sequence_id(request_id: RecordId, part_index: usize) -> String {
    format!("{request_id:.32}-{part_index}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::inbox::test_support::build_item;
    use crate::ops::decision::PolicyDiff;
    use crate::record::ApprovalSubject;

    fn build_notification<'i>(item: &'i InboxItem, nonce: &str) -> RequestNotification<'i> {
        RequestNotification { item, secret: SecretBytes::from_key_material(b"salt", nonce.as_bytes()) }
    }

    fn build_messages(item: &InboxItem) -> Vec<NtfyMessage> {
        build_notification(item, "nonce").build_messages("project", "button-url", "reply-url")
    }

    fn list_button_labels(message: &NtfyMessage) -> Vec<&str> {
        let actions = message.actions.iter();
        actions.map(|(NtfyAction::Post { label, .. } | NtfyAction::View { label, .. })| label.as_str()).collect()
    }

    fn list_tokens(item: &InboxItem) -> Vec<String> {
        let actions = build_messages(item).into_iter().flat_map(|message| message.actions);
        actions
            .filter_map(|action| if let NtfyAction::Post { body, .. } = action { Some(body) } else { None })
            .collect()
    }

    #[test]
    fn allow_button_requires_fully_visible_text() {
        for (message, expected_labels) in [
            ("é".repeat(450), &["Allow", "Deny", "Reply"][..]),
            ("é".repeat(451), &["Deny", "Reply"]),
            ("line\n".repeat(8), &["Allow", "Deny", "Reply"]),
            ("line\n".repeat(9), &["Deny", "Reply"]),
        ] {
            let mut item = build_item(1, 0);
            item.content.message = message;
            assert_eq!(list_button_labels(&build_messages(&item)[0]), expected_labels, "{}", item.content.message);
        }
    }

    #[test]
    fn allow_button_requires_verified_policy_diff() {
        for is_verified in [true, false] {
            let mut item = build_item(1, 0);
            item.content.subject = Some(ApprovalSubject::Policy { before: "old".into(), after: "new".into() });
            item.content.policy_change = Some(PolicyDiff { verified: is_verified, lines: Vec::new() });
            assert_eq!(list_button_labels(&build_messages(&item)[0]).contains(&"Allow"), is_verified);
        }
    }

    #[test]
    fn subject_is_escaped_and_requester_text_is_quoted() {
        let mut item = build_item(1, 0);
        item.content.subject =
            Some(ApprovalSubject::Command { text: "make\nin docs".into(), directory: "infra".into() });
        item.content.message = "first\nsecond".into();
        let text = &build_messages(&item)[0].text;
        assert!(text.starts_with("Run a command:\nmake\\nin docs\nin infra\n> first\n> second\n\n"), "{text}");
    }

    #[test]
    fn choice_has_a_token_for_each_option_and_ends_with_deny_and_reply() {
        for option_count in 2..=10 {
            let mut item = build_item(1, 0);
            item.view.metadata.r#type = RequestType::Choice;
            item.content.options = (0..option_count).map(|index| format!("option {index}")).collect();
            let notification = build_notification(&item, "nonce");
            let answers: Vec<_> =
                list_tokens(&item).iter().map(|token| notification.find_answer_by_token(token).unwrap()).collect();
            let choices = item.content.options.iter().cloned().map(Answer::Choice);
            assert_eq!(answers, choices.chain([DENY]).collect::<Vec<_>>());
            assert!(list_button_labels(build_messages(&item).last().unwrap()).ends_with(&["Deny", "Reply"]));
        }
    }

    #[test]
    fn token_is_invalid_with_another_secret() {
        let item = build_item(1, 0);
        let allow_token = &list_tokens(&item)[0];
        assert_eq!(build_notification(&item, "nonce").find_answer_by_token(allow_token), Some(ALLOW));
        assert_eq!(build_notification(&item, "other nonce").find_answer_by_token(allow_token), None);
    }

    #[test]
    fn reply_requires_its_code_and_is_always_text() {
        let item = build_item(1, 0);
        let notification = build_notification(&item, "nonce");
        let code = notification.derive_reply_code();
        for (message, expected_text) in [
            (format!("{code} allow"), Some("allow")),
            (format!(" {code}:  first\nsecond "), Some("first\nsecond")),
            (format!("{code}\r\n  indented"), Some("  indented")),
            (format!("{code} "), None),
            (format!("{code}0 text"), None),
        ] {
            let expected_answer = expected_text.map(|text| Answer::Text(text.to_owned()));
            assert_eq!(notification.parse_text_reply(&message), expected_answer, "{message}");
        }
    }
}
