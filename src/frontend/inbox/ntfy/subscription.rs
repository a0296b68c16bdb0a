//! Subscribes to an ntfy topic. Uses a streaming connection, because polling soon exceeds ntfy's rate limit.

use std::thread;
use std::time::{Duration, Instant};

use crate::frontend::inbox::backoff::ExponentialBackoff;
use crate::ntfy::{NtfyTopic, ReceivedMessage};
use crate::util::diagnostic::Diagnostic;

/// A connection that closes sooner than this counts as a failure, so that backoff applies to a server that drops every
/// connection.
const MIN_STABLE_CONNECTION_DURATION: Duration = Duration::from_secs(30);

pub enum SubscriptionEvent {
    Connected,
    Message(ReceivedMessage),
    Failure(Diagnostic),
}

/// Passes each message after `last_message_id` to `on_event`. Reconnects after every disconnect and resumes from the
/// last message received.
pub fn run_subscription_loop(
    topic: &NtfyTopic,
    mut last_message_id: Option<String>,
    on_event: impl Fn(SubscriptionEvent),
) -> ! {
    let mut backoff = ExponentialBackoff::default();
    loop {
        let start_time = Instant::now();
        match topic.open_subscription(last_message_id.as_deref()) {
            Ok(messages) => {
                on_event(SubscriptionEvent::Connected);
                for message in messages {
                    last_message_id = Some(message.id.clone());
                    on_event(SubscriptionEvent::Message(message));
                }
            }
            Err(error) => on_event(SubscriptionEvent::Failure(error.to_diagnostic())),
        }
        if start_time.elapsed() >= MIN_STABLE_CONNECTION_DURATION {
            backoff = ExponentialBackoff::default();
        }
        thread::sleep(backoff.next_delay());
    }
}
