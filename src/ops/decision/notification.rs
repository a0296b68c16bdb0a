//! One-way ntfy notifications. They have no action buttons, so they cannot be mistaken for a way to answer a request.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::RequestView;
use super::constants::DECISION_COMMAND;
use super::error::{DecisionError, Result};
use crate::git::Repo;
use crate::ntfy::{MAX_TEXT_BYTES, NtfyMessage, NtfyPriority, truncate_with_ellipsis};
use crate::policy::load_notification_topic;
use crate::policy::settings::create_leak_scanner;
use crate::record::MAX_RECORD_BYTES;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Outcome, Report, Severity};
use crate::util::text::{escape_block, escape_line, format_byte_size};

const NOTIFICATION_CUT: DiagnosticCode = DiagnosticCode::new("notification_cut");

/// The timeout for notifying about a new request. It is short because the request is stored even if the notification
/// fails.
const REQUEST_NOTIFICATION_TIMEOUT: Duration = Duration::from_secs(5);

pub struct NotifyRequest {
    pub message: String,
    pub title: Option<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct NotifyReport {
    /// Whether the ntfy server accepted the notification. This does not imply that it was read.
    pub sent: bool,
}

/// Sends a notification to the topic configured in `majordomus.notifyUrl`.
pub fn send_notification(repo: &Repo, request: &NotifyRequest) -> Result<Report<NotifyReport>> {
    publish_notification(repo, request, |message| message)
}

/// Like [`send_notification`], but marks the title and tags to show that the caller is on another machine.
pub(super) fn notify_from_remote_caller(repo: &Repo, request: &NotifyRequest) -> Result<Report<NotifyReport>> {
    publish_notification(repo, request, |message| NtfyMessage {
        title: format!("[remote] {}", message.title),
        tags: vec!["remote"],
        ..message
    })
}

fn publish_notification(
    repo: &Repo,
    request: &NotifyRequest,
    transform_message: impl FnOnce(NtfyMessage) -> NtfyMessage,
) -> Result<Report<NotifyReport>> {
    let title = request.title.as_deref().filter(|title| !title.trim().is_empty());
    let fields = [("/title", title.unwrap_or_default()), ("/message", &request.message)];
    if request.message.trim().is_empty() {
        return Err(DecisionError::EmptyNotification);
    }
    if fields.iter().any(|(_, text)| text.len() > MAX_RECORD_BYTES) {
        return Err(DecisionError::NotificationTooLarge);
    }
    let leak_scanner = create_leak_scanner(repo.work_dir());
    let mut leaks = Vec::new();
    for (pointer, text) in fields {
        leaks.extend(leak_scanner.find_leaks(text).into_iter().map(|leak| leak.to_diagnostic(pointer)));
    }
    if !leaks.is_empty() {
        return Err(DecisionError::NotificationLeaks(leaks));
    }
    let topic = load_notification_topic(repo)?.ok_or(DecisionError::NoNotificationTopic)?;

    let message = transform_message(NtfyMessage::new(
        title.map_or_else(|| get_project_name(repo), str::to_owned),
        &request.message,
    ));
    let mut diagnostics = Vec::from_iter(topic.publish_message(&message).err().map(|error| error.to_diagnostic()));
    let is_sent = diagnostics.is_empty();
    if is_sent && escape_block(&request.message).len() > MAX_TEXT_BYTES {
        let truncation_message =
            format!("the message was truncated to ntfy's limit of {}", format_byte_size(MAX_TEXT_BYTES));
        diagnostics.push(Diagnostic::warning(NOTIFICATION_CUT, truncation_message));
    }
    Ok(Report::new(NotifyReport { sent: is_sent }, diagnostics).with_outcome(Outcome::refused_if(!is_sent)))
}

/// Sends a notification that `request` is pending, if a topic is configured. Errors are returned as warnings.
pub(super) fn notify_pending_request(repo: &Repo, request: &RequestView) -> Vec<Diagnostic> {
    let diagnostics = match load_notification_topic(repo) {
        Ok(None) => Vec::new(),
        Ok(Some(topic)) => {
            let publish_result = topic
                .with_timeout(REQUEST_NOTIFICATION_TIMEOUT)
                .publish_message(&build_request_notification(repo, request));
            Vec::from_iter(publish_result.err().map(|error| error.to_diagnostic()))
        }
        Err(error) => Failure::from(error).diagnostics,
    };
    diagnostics.into_iter().map(|diagnostic| diagnostic.with_severity(Severity::Warning)).collect()
}

fn build_request_notification(repo: &Repo, request: &RequestView) -> NtfyMessage {
    let mut lines = Vec::new();
    if let Some(content) = &request.content {
        lines.extend(
            content.get_subject_fields().into_iter().map(|(label, value)| format!("{label}: {}", escape_line(&value))),
        );
        lines.extend(content.title.iter().chain([&content.message]).cloned());
        lines.extend(content.options.iter().map(|option| format!("- {option}")));
    }
    let footer = format!("\n\n{DECISION_COMMAND} show {}", request.metadata.id.to_short_hex());
    let text =
        truncate_with_ellipsis(&escape_block(&lines.join("\n")), MAX_TEXT_BYTES - footer.len()).into_owned() + &footer;
    let title = format!("{}: a decision is waiting", get_project_name(repo));
    NtfyMessage { tags: vec!["question"], priority: NtfyPriority::High, ..NtfyMessage::new(title, text) }
}

fn get_project_name(repo: &Repo) -> String {
    let directory_name = repo.work_dir().unwrap_or(repo.common_dir()).file_name();
    directory_name.map_or_else(|| "git-majordomus".to_owned(), |name| name.to_string_lossy().into_owned())
}
