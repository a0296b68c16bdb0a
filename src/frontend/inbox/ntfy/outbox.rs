//! Queues receipts and dismissals until ntfy accepts them. Unlike requests, they cannot be rebuilt from the snapshot.

use std::collections::VecDeque;

use crate::frontend::result::Result;
use crate::ntfy::{CallError, NtfyMessage, NtfyTopic};

/// The maximum number of queued operations. When the outbox is full, the oldest is dropped.
const OUTBOX_CAPACITY: usize = 100;

pub enum OutboxOperation {
    Publish(NtfyMessage),
    /// Dismisses the notification with this [`NtfyMessage::sequence_id`].
    Dismiss(String),
}

impl OutboxOperation {
    pub fn send_to(&self, topic: &NtfyTopic) -> Result<(), CallError> {
        match self {
            Self::Publish(message) => topic.publish_message(message),
            Self::Dismiss(sequence_id) => topic.dismiss_notification(sequence_id),
        }
    }
}

#[derive(Default)]
pub struct Outbox(VecDeque<OutboxOperation>);

impl Outbox {
    pub fn push(&mut self, operation: OutboxOperation) {
        if self.0.len() == OUTBOX_CAPACITY {
            self.0.pop_front();
        }
        self.0.push_back(operation);
    }

    /// Removes any queued dismissal with the sequence id of `message`, so that it cannot dismiss the replacement
    /// notification.
    pub fn cancel_dismissal(&mut self, message: &NtfyMessage) {
        self.0.retain(|operation| match operation {
            OutboxOperation::Publish(_) => true,
            OutboxOperation::Dismiss(sequence_id) => message.sequence_id.as_ref() != Some(sequence_id),
        });
    }

    /// Passes the oldest operation to `send`. Returns `false` if the outbox is empty. An operation that ntfy rejects
    /// permanently is not retried.
    pub fn send_next(&mut self, send: impl FnOnce(&OutboxOperation) -> Result<(), CallError>) -> Result<bool> {
        let Some(operation) = self.0.pop_front() else { return Ok(false) };
        match (send(&operation), operation) {
            // Older servers do not support dismissal, and a remaining notification is harmless.
            (Err(error), OutboxOperation::Dismiss(_)) if !error.is_retryable() => Ok(true),
            (Ok(()), _) => Ok(true),
            (Err(error), operation) => {
                if error.is_retryable() {
                    self.0.push_front(operation);
                }
                Err(error.into())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ureq::http::StatusCode;

    use super::*;

    fn build_message(sequence_id: &str) -> NtfyMessage {
        NtfyMessage { sequence_id: Some(sequence_id.to_owned()), ..NtfyMessage::new(sequence_id, "") }
    }

    fn build_outbox() -> Outbox {
        let mut outbox = Outbox::default();
        outbox.push(OutboxOperation::Publish(build_message("a")));
        outbox.push(OutboxOperation::Dismiss("a".to_owned()));
        outbox.push(OutboxOperation::Dismiss("b".to_owned()));
        outbox
    }

    fn build_status_error(status: StatusCode) -> CallError {
        CallError::Status { host: "ntfy.example".to_owned(), status }
    }

    /// Sends every operation successfully, and returns a description of each.
    fn drain_outbox(mut outbox: Outbox) -> Vec<String> {
        let mut descriptions = Vec::new();
        while outbox
            .send_next(|operation| {
                descriptions.push(match operation {
                    OutboxOperation::Publish(message) => format!("publish {}", message.title),
                    OutboxOperation::Dismiss(sequence_id) => format!("dismiss {sequence_id}"),
                });
                Ok(())
            })
            .unwrap()
        {}
        descriptions
    }

    #[test]
    fn operation_is_retried_first_if_server_is_unavailable() {
        let mut outbox = build_outbox();
        assert!(outbox.send_next(|_| Err(build_status_error(StatusCode::SERVICE_UNAVAILABLE))).is_err());
        assert_eq!(drain_outbox(outbox), ["publish a", "dismiss a", "dismiss b"]);
    }

    #[test]
    fn rejected_operation_is_dropped_and_only_a_publication_fails() {
        let mut outbox = build_outbox();
        assert!(outbox.send_next(|_| Err(build_status_error(StatusCode::BAD_REQUEST))).is_err());
        assert!(outbox.send_next(|_| Err(build_status_error(StatusCode::BAD_REQUEST))).unwrap());
        assert_eq!(drain_outbox(outbox), ["dismiss b"]);
    }

    #[test]
    fn cancellation_removes_only_the_matching_dismissal() {
        let mut outbox = build_outbox();
        outbox.cancel_dismissal(&build_message("a"));
        assert_eq!(drain_outbox(outbox), ["publish a", "dismiss b"]);
    }

    #[test]
    fn full_outbox_drops_oldest_operation() {
        let mut outbox = Outbox::default();
        for index in 0..=OUTBOX_CAPACITY {
            outbox.push(OutboxOperation::Dismiss(index.to_string()));
        }
        let expected_descriptions: Vec<_> = (1..=OUTBOX_CAPACITY).map(|index| format!("dismiss {index}")).collect();
        assert_eq!(drain_outbox(outbox), expected_descriptions);
    }
}
