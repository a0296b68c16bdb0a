//! Renders decision requests as text.

use anstyle::Style;
use serde::Serialize;

use crate::frontend::terminal::text_buffer::{
    BOLD, DIM, ERROR_STYLE, RenderText, SUCCESS_STYLE, TextBuffer, WARNING_STYLE,
};
use crate::ops::decision::{
    AnswerView, DECISION_COMMAND, DecisionReport, ListDecisionsReport, NotifyReport, RequestContent, RequestState,
    RequestView,
};
use crate::policy::settings::Clock;
use crate::policy::trust::TrustLevel;
use crate::record::{Answer, ApprovalVerdict, RequestType};
use crate::util::diagnostic::Report;
use crate::util::text::{format_count, format_duration, quote_shell_word};

/// The maximum number of characters of a request that a list shows.
const MAX_HEADLINE_CHAR_COUNT: usize = 72;

/// A decision report whose text form shows only the state of the request, without its content.
#[derive(Serialize)]
pub struct RequestStateReport(DecisionReport);

impl RequestStateReport {
    pub fn from_report(report: Report<DecisionReport>) -> Report<Self> {
        Report::new(Self(report.body), report.diagnostics).with_outcome(report.outcome)
    }
}

impl RenderText for RequestStateReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_request_state(&self.0.request);
    }
}

impl RenderText for NotifyReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        if self.sent {
            buffer.write_styled(SUCCESS_STYLE, "Sent").write_text(".").end_line();
        }
    }
}

impl RenderText for DecisionReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let request = &self.request;
        buffer.write_request_state(request);
        buffer.write_text(format_args!("Asked for {} by ", format_request_type(request))).write_requester(request);
        if let Some(expires_at) = request.metadata.expires_at {
            match expires_at.duration_since(Clock::get_global().now()) {
                remaining_time if remaining_time.is_zero() => buffer
                    .write_styled(DIM, format_args!("; expired {}", expires_at.format_age(Clock::get_global().now()))),
                remaining_time => {
                    buffer.write_styled(DIM, format_args!("; expires in {}", format_duration(remaining_time)))
                }
            };
        }
        buffer.end_line();
        if let Some(content) = &request.content {
            buffer.write_request_content(content);
        }
        request.answer.iter().for_each(|answer| buffer.write_answer(answer, ""));
        request.overruled.iter().for_each(|answer| buffer.write_answer(answer, " (void)"));
        buffer.write_answer_commands(self);
    }
}

impl RenderText for ListDecisionsReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        for request in &self.requests {
            let state = request.metadata.state;
            buffer
                .write_id(request.metadata.id)
                .write_text("  ")
                .write_styled(get_state_style(request), format_args!("{state:<10}"));
            buffer
                .write_text("  ")
                .write_text(request.content.as_ref().map(format_headline).unwrap_or_default())
                .end_line();
            buffer
                .write_text(format_args!("{:26}", ""))
                .write_styled(DIM, format_args!("{}, from ", format_request_type(request)));
            buffer.write_requester(request).write_expired_allow(request).end_line();
        }
        match (self.total, self.total - self.requests.len()) {
            (0, _) => buffer.write_text("No request is waiting.").end_line(),
            (_, 0) => buffer
                .start_paragraph()
                .write_text("To read one and see how to answer it:")
                .end_line()
                .write_command(format_args!("{DECISION_COMMAND} show ID")),
            (total_count, omitted_count) => buffer
                .start_paragraph()
                .write_text(format_args!(
                    "{} left out; --limit {total_count} shows all.",
                    format_count(omitted_count, "older request")
                ))
                .end_line(),
        };
    }
}

impl TextBuffer {
    /// Writes the state of `request`, such as `Request 3fa9c1 is allowed by NAME.`
    pub(super) fn write_request_state(&mut self, request: &RequestView) -> &mut Self {
        let metadata = &request.metadata;
        self.write_text("Request ")
            .write_id(metadata.id)
            .write_text(" is ")
            .write_styled(get_state_style(request), metadata.state);
        if let Some(answer) = request.answer.as_ref().filter(|_| metadata.state != RequestState::Expired) {
            self.write_text(format_args!(" by {}", answer.approver));
        }
        self.write_expired_allow(request)
            .write_text(match metadata.state {
                RequestState::Refined if metadata.r#type != RequestType::Refinement => {
                    ": that asks for changes, and is not a yes."
                }
                RequestState::Conflicted => ": its answers disagree, so none counts. Ask again.",
                _ => ".",
            })
            .end_line()
    }

    fn write_expired_allow(&mut self, request: &RequestView) -> &mut Self {
        let Some((allow, expires_at)) = request.get_expired_allow() else { return self };
        self.write_text(format_args!(
            "; it was allowed by {} at {}, until {expires_at}",
            allow.approver, allow.created_at
        ))
    }

    pub(super) fn write_denial_reason(&mut self, answer: Option<&AnswerView>) -> &mut Self {
        self.write_block("  | ", answer.and_then(|answer| answer.reason.as_deref()).unwrap_or_default())
    }

    pub(super) fn write_answer_commands(&mut self, report: &DecisionReport) -> &mut Self {
        let request = &report.request;
        let is_open = request.metadata.state == RequestState::Pending && request.trust != TrustLevel::Untrusted;
        let Some(content) = request.content.as_ref().filter(|_| is_open) else { return self };
        let flags = match request.metadata.r#type {
            RequestType::Approval => vec!["--allow".to_owned()],
            RequestType::Choice => {
                content.options.iter().map(|option| format!("--choose {}", quote_shell_word(option))).collect()
            }
            RequestType::Refinement => vec!["--text TEXT".to_owned()],
        };
        let sync_flag = if report.sync.is_some() { " --sync" } else { "" };
        self.start_paragraph().write_text("A person answers in `git majordomus inbox`, or with one of:").end_line();
        for flag in flags.iter().map(String::as_str).chain(["--deny"]) {
            self.write_command(format_args!(
                "{DECISION_COMMAND} answer {} {flag}{sync_flag}",
                request.metadata.id.to_short_hex()
            ));
        }
        self
    }

    fn write_requester(&mut self, request: &RequestView) -> &mut Self {
        self.write_signer(request.trust, &request.signer, request.metadata.created_at)
    }

    /// Writes the subject, message and options. The requester's text is indented, so that it cannot be mistaken for the
    /// subject.
    fn write_request_content(&mut self, content: &RequestContent) {
        self.start_paragraph();
        for (label, value) in content.get_subject_fields() {
            self.write_styled(BOLD, format_args!("{label:<14}")).write_text(value).end_line();
        }
        if let Some(title) = &content.title {
            self.start_paragraph().write_text("  | ").write_styled(BOLD, title).end_line();
        } else {
            self.start_paragraph();
        }
        self.write_block("  | ", &content.message).start_paragraph();
        for option in &content.options {
            self.write_text("  - ").write_text(option).end_line();
        }
    }

    fn write_answer(&mut self, view: &AnswerView, label_suffix: &str) {
        self.start_paragraph()
            .write_text(&view.approver)
            .write_styled(DIM, format_args!(", {}", view.created_at.format_age(Clock::get_global().now())))
            .write_text(label_suffix);
        match &view.answer {
            Answer::Value(ApprovalVerdict::Allow) => self.write_text(": allow").end_line(),
            Answer::Value(ApprovalVerdict::Deny) => {
                self.write_text(": deny").end_line().write_denial_reason(Some(view))
            }
            Answer::Choice(option) => self.write_text(": chose ").write_text(option).end_line(),
            Answer::Text(text) => self.write_text(":").end_line().write_block("  | ", text),
        };
    }
}

fn format_request_type(request: &RequestView) -> &'static str {
    match request.metadata.r#type {
        RequestType::Approval => "approval",
        RequestType::Choice => "a choice",
        RequestType::Refinement => "text",
    }
}

fn get_state_style(request: &RequestView) -> Style {
    match request.metadata.state {
        state if state.is_success_for(request.metadata.r#type) => SUCCESS_STYLE,
        RequestState::Denied | RequestState::Conflicted => ERROR_STYLE,
        RequestState::Withdrawn | RequestState::Expired => DIM,
        _ => WARNING_STYLE,
    }
}

/// Returns a one-line summary of the subject or, without one, of the requester's text. A truncated summary ends in an
/// ellipsis.
fn format_headline(content: &RequestContent) -> String {
    let full_text = match content.describe_subject() {
        Some(description) => description.format_headline(),
        None => content.get_title_or_message().to_owned(),
    };
    let full_text = full_text.trim();
    let prefix: String = full_text.lines().next().unwrap_or_default().chars().take(MAX_HEADLINE_CHAR_COUNT).collect();
    if prefix == full_text { prefix } else { format!("{prefix}…") }
}
