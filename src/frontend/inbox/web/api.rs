//! The handlers of `GET /api/state` and `POST /api/answer`.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::card::{self, format_card_key};
use super::panes::RenderedPanes;
use super::state::WebServerState;
use crate::frontend::inbox::formatting::NOT_PUSHED_LABEL;
use crate::frontend::inbox::snapshot::InboxItem;
use crate::ntfy::truncate_with_ellipsis;
use crate::ops::decision;
use crate::ops::decision::AnswerView;
use crate::record::{Answer, ApprovalVerdict};
use crate::util::text::escape_line;

/// The maximum duration of a long poll. The page treats a slower response as an outage; see `POLL_TIMEOUT_MS` in its
/// script.
const MAX_POLL_DURATION: Duration = Duration::from_secs(4);
/// The size limit of the chosen option in the label of a decided card.
const MAX_OPTION_LABEL_BYTES: usize = 120;

#[derive(Deserialize)]
pub struct PollQuery {
    /// If set, the response is delayed until the snapshot version differs from this value.
    after: Option<u64>,
}

#[derive(Serialize)]
pub struct StateResponse {
    version: u64,
    waiting: Vec<PendingCard>,
    omitted: usize,
    outcomes: Vec<CardOutcome>,
    panes: RenderedPanes,
}

#[derive(Serialize)]
struct PendingCard {
    key: String,
    html: String,
}

#[derive(Serialize)]
struct CardOutcome {
    key: String,
    state: decision::RequestState,
    label: String,
    is_unpushed: bool,
}

#[derive(Deserialize)]
pub struct AnswerSubmission {
    key: String,
    answer: SubmittedAnswer,
}

/// An answer as submitted by the page. An option is identified by its index, because browsers do not preserve every
/// string exactly.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SubmittedAnswer {
    value: Option<SubmittedVerdict>,
    option: Option<usize>,
    text: Option<String>,
    /// The reason for a denial. Invalid with any other answer.
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SubmittedVerdict {
    Allow,
    Deny,
}

type ErrorResponse = (StatusCode, String);

pub async fn get_state(
    State(server_state): State<Arc<WebServerState>>,
    Query(query): Query<PollQuery>,
) -> Json<StateResponse> {
    let service = &server_state.service;
    let mut receiver = service.subscribe_to_snapshots();
    let next_snapshot = receiver.wait_for(|snapshot| Some(snapshot.version) != query.after);
    // A timeout is the normal end of a poll during which nothing changed.
    drop(tokio::time::timeout(MAX_POLL_DURATION, next_snapshot).await);
    let inbox_snapshot = service.get_snapshot();
    Json(StateResponse {
        version: inbox_snapshot.version,
        waiting: inbox_snapshot
            .list_pending_items()
            .into_iter()
            .map(|item| PendingCard {
                key: format_card_key(item),
                html: card::render_pending_card(item, service).into_string(),
            })
            .collect(),
        omitted: inbox_snapshot.repositories.iter().map(|repository| repository.omitted_count).sum(),
        outcomes: inbox_snapshot.list_decided_items().into_iter().map(build_card_outcome).collect(),
        panes: RenderedPanes::from_snapshot(&inbox_snapshot, service, server_state.topic_url.as_deref()),
    })
}

fn build_card_outcome(item: &InboxItem) -> CardOutcome {
    let mut label = item.format_outcome();
    if let Some(AnswerView { answer: Answer::Choice(option), .. }) = &item.view.answer {
        label = format!("{label}: {}", truncate_with_ellipsis(option, MAX_OPTION_LABEL_BYTES));
    }
    if item.has_unpushed_answer {
        label = format!("Stored here, {NOT_PUSHED_LABEL} · {label}");
    }
    CardOutcome {
        key: format_card_key(item),
        state: item.view.metadata.state,
        label: escape_line(&label).into_owned(),
        is_unpushed: item.has_unpushed_answer,
    }
}

pub async fn post_answer(
    State(server_state): State<Arc<WebServerState>>,
    Json(submission): Json<AnswerSubmission>,
) -> Result<String, ErrorResponse> {
    let signing_task = tokio::task::spawn_blocking(move || {
        let inbox_snapshot = server_state.service.get_snapshot();
        let item = inbox_snapshot
            .list_pending_items()
            .into_iter()
            .chain(inbox_snapshot.list_decided_items())
            .find(|item| format_card_key(item) == submission.key);
        let item = item.ok_or((StatusCode::NOT_FOUND, "the inbox lists no such request".to_owned()))?;
        let SubmittedAnswer { value, option, text, reason } = submission.answer;
        let answer = match (value, option, text, &reason) {
            (Some(SubmittedVerdict::Allow), None, None, None) => Some(Answer::Value(ApprovalVerdict::Allow)),
            (Some(SubmittedVerdict::Deny), None, None, _) => Some(Answer::Value(ApprovalVerdict::Deny)),
            (None, Some(index), None, None) => item.content.options.get(index).cloned().map(Answer::Choice),
            (None, None, Some(text), None) => Some(Answer::Text(text)),
            _ => {
                let message = "expected exactly one of value, option and text, and reason only with value deny";
                return Err((StatusCode::UNPROCESSABLE_ENTITY, message.to_owned()));
            }
        };
        let answer = answer.ok_or((StatusCode::CONFLICT, "the request has no such option".to_owned()))?;
        let state = server_state
            .service
            .submit_answer(item, answer, reason, "the page")
            .map_err(|cause| (StatusCode::CONFLICT, cause))?;
        Ok(state.to_string())
    });
    signing_task.await.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
}
