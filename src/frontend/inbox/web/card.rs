//! Renders a request as an HTML card.

use std::iter::once;

use maud::{Html, html};

use crate::frontend::inbox::formatting::NOT_PUSHED_LABEL;
use crate::frontend::inbox::service::InboxService;
use crate::frontend::inbox::snapshot::InboxItem;
use crate::ntfy::truncate_with_ellipsis;
use crate::ops::decision::{AnswerView, RequestState, SubjectDescription, UNVERIFIED_CHANGE_WARNING};
use crate::record::{Answer, ApprovalVerdict, MatchedCommand, RequestType, Timestamp};
use crate::util::text::{escape_line, find_hidden};

/// A message longer than this is rendered as a paragraph instead of a heading.
const MAX_HEADING_BYTES: usize = 160;
/// The size limit of a summary line. It exceeds the text that fits on one line.
const MAX_SUMMARY_BYTES: usize = 300;

/// Returns the key that identifies a request in the page. It includes the repository index, because two clones can
/// contain the same request.
pub fn format_card_key(item: &InboxItem) -> String {
    format!("{}-{}", item.repository_index, item.get_id())
}

/// Renders untrusted `text`. Invisible characters are escaped and wrapped in `<mark>`, to distinguish them from a
/// literally typed escape sequence.
pub fn render_untrusted_text(text: &str) -> Html {
    let hidden_characters: Vec<_> =
        find_hidden(text).filter(|(_, character)| !matches!(character, '\n' | '\t')).collect();
    let start_offsets: Vec<_> =
        once(0).chain(hidden_characters.iter().map(|(offset, character)| offset + character.len_utf8())).collect();
    html! {
        @for (&start, &(offset, character)) in start_offsets.iter().zip(&hidden_characters) {
            (text[start..offset]) mark { (character.escape_default().to_string()) }
        }
        (text[start_offsets[hidden_characters.len()]..])
    }
}

/// Renders a command so that line wrapping cannot change its meaning: an option never breaks after its dash, and real
/// newlines are marked.
fn render_command_text(text: &str) -> Html {
    html! {
        @for segment in text.split_inclusive([' ', '\t', '\n']) {
            @let word = segment.trim_end_matches([' ', '\t', '\n']);
            @if word.starts_with('-') { span.flag { (render_untrusted_text(word)) } } @else { (render_untrusted_text(word)) }
            @if segment.ends_with('\n') { span.newline {} }
            (segment[word.len()..])
        }
    }
}

/// Renders an empty `<time>` element, which the page script fills with the relative time.
pub fn render_relative_time(time: Timestamp) -> Html {
    html! { time.small datetime=(time) {} }
}

/// Renders a `<time>` element whose text the page script replaces with the local date and time.
fn render_absolute_time(time: Timestamp) -> Html {
    html! { time.absolute datetime=(time) { (time) } }
}

pub fn render_pending_card(item: &InboxItem, service: &InboxService) -> Html {
    let metadata = &item.view.metadata;

    html! {
        article.card data-key=(format_card_key(item)) tabindex="-1" aria-label={ (item.format_request_type()) " for " (escape_line(&item.view.signer)) } {
            header.meta { span.tag.(metadata.r#type) { (item.format_request_type()) } (render_requester(item, service)) (render_relative_time(metadata.created_at)) }
            (render_request_content(item))
            div.answer { div.controls { (render_answer_controls(item)) } p.stamp { span.label { "Signing…" } button.discard { "Discard draft" } } }
            @if let Some(expires_at) = metadata.expires_at { p.small.expiry { "Expires " time datetime=(expires_at) {} } }
        }
    }
}

pub fn render_decided_card(item: &InboxItem, service: &InboxService) -> Html {
    let view = &item.view;
    let state = view.metadata.state;
    html! {
        details data-key=(format_card_key(item)) {
            summary {
                span.tag.(state).unpushed[item.has_unpushed_answer] { (item.format_state()) }
                span.gist {
                    span.clip { (render_untrusted_text(&truncate_with_ellipsis(&item.format_headline(), MAX_SUMMARY_BYTES))) }
                    @if let Some(AnswerView { answer: Answer::Choice(text) | Answer::Text(text), .. }) = &view.answer {
                        span.clip.small { "→ " (render_untrusted_text(&truncate_with_ellipsis(text, MAX_SUMMARY_BYTES))) }
                    }
                    @if let Some(AnswerView { reason: Some(reason), .. }) = &view.answer {
                        span.clip.small { "→ " (render_untrusted_text(&truncate_with_ellipsis(reason, MAX_SUMMARY_BYTES))) }
                    }
                    @if let Some((allow, expires_at)) = item.get_allow().zip(view.metadata.expires_at) {
                        span.detail.small {
                            "by " (render_untrusted_text(&allow.approver)) " at " (render_absolute_time(allow.created_at))
                            ", until " (render_absolute_time(expires_at))
                            @if state == RequestState::Expired { " (now expired)" }
                        }
                    }
                    @if item.has_unpushed_answer { span.detail.small.unpushed { "Stored here, " (NOT_PUSHED_LABEL) } }
                }
                (render_relative_time(item.changed_at))
            }
            div.stack {
                p.meta { (render_requester(item, service)) }
                (render_request_content(item))
                dl {
                    @for (number, option) in (1..).zip(&item.content.options) {
                        dt { "option " (number) } dd.prose { (render_untrusted_text(option)) }
                    }
                    @if let Some(answer) = &view.answer { (render_answer(answer, "")) }
                    @for answer in &view.overruled { (render_answer(answer, ", overruled")) }
                }
            }
        }
    }
}

fn render_requester(item: &InboxItem, service: &InboxService) -> Html {
    let repository_name = &service.repositories[item.repository_index].name;
    html! {
        span.who { b title=(item.view.fingerprint) { (render_untrusted_text(&item.view.signer)) } " in " b { (render_untrusted_text(repository_name)) } }
        code.id { (item.get_id().to_short_hex()) }
    }
}

/// Renders the untruncated request content, which appears above the buttons. If the request has a subject, the
/// requester's text is secondary to it.
fn render_request_content(item: &InboxItem) -> Html {
    let title = item.content.title.as_deref();
    let message = item.content.message.trim();
    html! {
        @if let Some(description) = item.describe_subject() {
            (render_subject(&description))
            div.remark {
                p.small { "The asker says" }
                @if let Some(title) = title { p.prose { b { (render_untrusted_text(title)) } } }
                p.prose { (render_untrusted_text(message)) }
            }
        } @else if title.is_none() && message.len() <= MAX_HEADING_BYTES && !message.contains('\n') {
            h2 { (render_untrusted_text(message)) }
        } @else {
            div.words { @if let Some(title) = title { h2 { (render_untrusted_text(title)) } } p.prose { (render_untrusted_text(message)) } }
        }
    }
}

fn render_subject(description: &SubjectDescription<'_>) -> Html {
    html! {
        section.subject.grave[description.is_high_risk] {
            h2 { (description.action) }
            @if let Some(target) = description.target { pre { code.exact { (render_command_text(target)) } } }
            @if let Some(command) = description.matched_command {
                h2.matched { "which runs" }
                pre { code.exact { (render_command_text(&command.text)) } }
            }
            @if let Some(policy_diff) = description.policy_diff {
                ul.change {
                    @for line in &policy_diff.lines {
                        li.comes[line.starts_with('+')].goes[line.starts_with('-')] { code.exact { (render_command_text(line)) } }
                    }
                    li.small[policy_diff.verified].unverified[!policy_diff.verified] {
                        (if policy_diff.verified { "Verified against these digests:" } else { UNVERIFIED_CHANGE_WARNING })
                    }
                }
            }
            dl {
                @if let Some(location) = description.matched_command.and_then(MatchedCommand::format_location) {
                    dt { "at" } dd { code.exact { (render_untrusted_text(&location)) } }
                }
                @for (label, value) in &description.details { dt { (label) } dd { code.exact { (render_untrusted_text(value)) } } }
            }
        }
    }
}

fn render_answer_controls(item: &InboxItem) -> Html {
    let r#type = item.view.metadata.r#type;
    let is_question = r#type == RequestType::Refinement;
    let placeholder_text = match r#type {
        RequestType::Approval => "Ask for changes…",
        RequestType::Choice => "Something else…",
        RequestType::Refinement => "Your answer…",
    };
    let reply_controls = html! {
        div.reply {
            textarea rows="1" placeholder=(placeholder_text) aria-label=(placeholder_text) {}
            button.send.primary[is_question] { "Send" }
        }
    };
    let deny_button = html! { button.deny data-value="deny" { "Deny" } };
    html! {
        @for (index, option) in item.content.options.iter().enumerate() {
            button.option data-option=(index) { span.small aria-hidden="true" { (index + 1) } span.prose { (render_untrusted_text(option)) } }
        }
        div.row {
            @if r#type == RequestType::Approval {
                button.allow data-value="allow" { "Allow" } (deny_button) (reply_controls)
            } @else {
                (reply_controls) (deny_button)
            }
        }
    }
}

fn render_answer(view: &AnswerView, label_suffix: &str) -> Html {
    html! {
        dt title=(view.fingerprint) { (render_untrusted_text(&view.approver)) (label_suffix) }
        dd.prose {
            @match &view.answer {
                Answer::Value(ApprovalVerdict::Allow) => b { "allowed it" },
                Answer::Value(ApprovalVerdict::Deny) => {
                    b { "denied it" }
                    @if let Some(reason) = &view.reason { ": " (render_untrusted_text(reason)) }
                },
                Answer::Choice(option) => { b { "chose " } (render_untrusted_text(option)) },
                Answer::Text(text) => { b { "replied " } (render_untrusted_text(text)) },
            }
        }
    }
}
