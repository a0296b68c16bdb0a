//! Builds the message that reports the result of a button press. The app's own success indicator only means that ntfy
//! accepted the POST.

use super::notification::format_sequence_id;
use crate::frontend::inbox::formatting::{NOT_PUSHED_LABEL, get_state_label};
use crate::frontend::inbox::snapshot::InboxItem;
use crate::ntfy::{NtfyMessage, NtfyPriority, truncate_with_ellipsis};
use crate::ops::decision::{AnswerView, RequestState};
use crate::record::Answer;

const MAX_HEADLINE_BYTES: usize = 200;

/// Builds the receipt that replaces the first notification of the answered request `item`.
pub fn build_receipt(item: &InboxItem, state: RequestState) -> NtfyMessage {
    let mut text = truncate_with_ellipsis(&item.format_headline(), MAX_HEADLINE_BYTES).into_owned();
    if let Some(AnswerView { answer: Answer::Choice(option), .. }) = &item.view.answer {
        text = format!("{text}\n→ {option}");
    }
    let has_validity_period = item.get_allow().is_some() && item.view.metadata.expires_at.is_some();
    if has_validity_period || item.has_unpushed_answer {
        text = format!("{text}\n{}", item.format_outcome());
    }
    let message = if item.has_unpushed_answer {
        let text = format!("{text}\nThe remote does not have this answer, so an asker elsewhere is still waiting.");
        NtfyMessage { tags: vec!["warning"], ..NtfyMessage::new(format!("Stored, {NOT_PUSHED_LABEL}"), text) }
    } else {
        NtfyMessage {
            tags: vec!["memo"],
            priority: NtfyPriority::Low,
            ..NtfyMessage::new(get_state_label(state), text)
        }
    };
    NtfyMessage { sequence_id: Some(format_sequence_id(item.get_id(), 0)), ..message }
}

pub fn build_failure_message(item: &InboxItem, cause: &str) -> NtfyMessage {
    let text = format!("{}\n{cause}", truncate_with_ellipsis(&item.format_headline(), MAX_HEADLINE_BYTES));
    NtfyMessage { tags: vec!["warning"], ..NtfyMessage::new("Not answered", text) }
}
