//! Renders the panes of the web page that have no answer controls and can therefore be replaced entirely on each
//! update.

use maud::{Html, html};
use qrcode::QrCode;
use qrcode::render::svg;
use serde::Serialize;

use super::card::{self, render_untrusted_text};
use super::graph;
use crate::frontend::inbox::formatting::NOT_PUSHED_LABEL;
use crate::frontend::inbox::service::{InboxService, SyncStatus};
use crate::frontend::inbox::snapshot::InboxSnapshot;
use crate::util::diagnostic::Diagnostic;
use crate::util::text::format_count;

/// The HTML of each pane. Each field name is the id of the element that displays it.
#[derive(Serialize)]
pub struct RenderedPanes {
    decided: String,
    handovers: String,
    setup: String,
    problems: String,
}

impl RenderedPanes {
    pub fn from_snapshot(snapshot: &InboxSnapshot, service: &InboxService, topic_url: Option<&str>) -> Self {
        Self {
            decided: render_decided_pane(snapshot, service).into(),
            handovers: render_handovers_pane(snapshot, service).into(),
            setup: html! { (render_identity_panel(snapshot, service)) (render_ntfy_panel(topic_url)) }.into(),
            problems: html! { @for diagnostic in snapshot.list_diagnostics() { p.note { (render_untrusted_text(&diagnostic.message)) } } }.into(),
        }
    }
}

fn render_decided_pane(snapshot: &InboxSnapshot, service: &InboxService) -> Html {
    let items = snapshot.list_decided_items();
    if items.is_empty() {
        return render_empty_state(
            "No decisions yet",
            "Requests that were answered, withdrawn or left to expire are kept here.",
        );
    }
    html! { div.panel { @for item in items { (card::render_decided_card(item, service)) } } }
}

fn render_handovers_pane(snapshot: &InboxSnapshot, service: &InboxService) -> Html {
    if snapshot.repositories.iter().all(|repository_snapshot| repository_snapshot.handovers.records.is_empty()) {
        return render_empty_state(
            "No handovers yet",
            "Work that is handed from one machine to another is drawn here.",
        );
    }
    html! { @for (repository_snapshot, repository) in snapshot.repositories.iter().zip(&service.repositories) { (graph::render_lineages(repository_snapshot, &repository.name)) } }
}

fn render_empty_state(heading: &str, text: &str) -> Html {
    html! { div.empty { h2 { (heading) } p { (text) } } }
}

fn render_identity_panel(snapshot: &InboxSnapshot, service: &InboxService) -> Html {
    html! {
        div.panel.stack {
            h2 { "Signing as " (render_untrusted_text(&service.approver_name)) }
            dl {
                dt { "key" } dd { code { (service.get_key_fingerprint()) } }
                @for (index, repository) in service.repositories.iter().enumerate() {
                    dt { "watching" } dd { code { (render_untrusted_text(&repository.path.to_string_lossy())) } }
                    dt { "remote" } dd { (render_remote_status(snapshot, service, index)) }
                }
            }
        }
        @for (repository_snapshot, repository) in snapshot.repositories.iter().zip(&service.repositories) {
            @if !repository_snapshot.diagnostics.is_empty() {
                div.panel.stack { h2 { "Not shown from " (render_untrusted_text(&repository.name)) } @for diagnostic in &repository_snapshot.diagnostics { (render_diagnostic(diagnostic)) } }
            }
        }
    }
}

fn render_remote_status(snapshot: &InboxSnapshot, service: &InboxService, index: usize) -> Html {
    let unpushed_count =
        snapshot.repositories[index].decided_items.iter().filter(|item| item.has_unpushed_answer).count();
    html! {
        @match service.get_sync_status(snapshot, index) {
            SyncStatus::Disabled => { "not synced; see " code { "--sync" } },
            SyncStatus::Starting => "connecting",
            SyncStatus::Stalled => b.unpushed { "not responding" },
            SyncStatus::Failed => b.unpushed { "sync failed; retrying" },
            SyncStatus::Synced => (if unpushed_count == 0 { "synced" } else { "reachable" }),
        }
        @if unpushed_count > 0 { " · " b.unpushed { (format_count(unpushed_count, "answer")) " " (NOT_PUSHED_LABEL) } }
    }
}

fn render_diagnostic(diagnostic: &Diagnostic) -> Html {
    html! {
        div.remark {
            p.prose { @if let Some(id) = &diagnostic.record { code { (format_args!("{id:.12}")) } " " } (render_untrusted_text(&diagnostic.message)) }
            @if let Some(hint) = &diagnostic.hint { p.prose.small { (render_untrusted_text(hint)) } }
        }
    }
}

fn render_ntfy_panel(topic_url: Option<&str>) -> Html {
    html! {
        div.panel.stack {
            h2 { "Your phone" }
            @if let Some(topic_url) = topic_url {
                p { "Subscribe to the inbox's topic in the ntfy app. Whoever can read it can answer as you, so keep it to yourself." }
                details data-key="topic" {
                    summary.fold { "Show the topic" }
                    div.stack {
                        code.prose { (topic_url) }
                        div.codes {
                            (render_qr_code(&build_android_deep_link(topic_url), "Android: opens the app, and subscribes"))
                            (render_qr_code(topic_url, "iOS: copy the server and topic into the app"))
                        }
                    }
                }
            } @else {
                p { "To answer from a phone, start the inbox with " code { "--ntfy https://SERVER" } "." }
            }
        }
    }
}

/// Returns the `ntfy://` deep link that opens `topic_url` in ntfy's Android app.
fn build_android_deep_link(topic_url: &str) -> String {
    let (scheme, host_and_path) = topic_url.split_once("://").unwrap_or_default();
    format!("ntfy://{host_and_path}{}", if scheme == "http" { "?secure=false" } else { "" })
}

fn render_qr_code(link: &str, caption: &str) -> Html {
    let image = QrCode::new(link).map(|code| code.render::<svg::Color<'_>>().build()).unwrap_or_default();
    // Strip the XML declaration, which is not valid in HTML.
    html! { figure.qr { (Html::from_already_escaped(image[image.find("<svg").unwrap_or(0)..].to_owned())) figcaption.small { (caption) } } }
}
