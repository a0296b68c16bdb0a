//! Starts the subscription and signing threads, and passes their events to the dispatcher.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::answer_queue::{AnswerQueue, AnswerResult};
use super::dispatcher::{NotificationDispatcher, TopicKind};
use super::subscription::{self, SubscriptionEvent};
use super::topics::NtfyFrontend;
use crate::frontend::inbox::service::InboxService;
use crate::util::log::log_dropped_error;

/// The maximum number of unprocessed events. When the queue is full, further messages remain on the ntfy server.
const EVENT_QUEUE_CAPACITY: usize = 64;

impl NtfyFrontend {
    pub fn run_event_loop(self, service: &InboxService) -> ! {
        // A channel is used instead of thread parking, because an ntfy request also parks this thread and would consume
        // the unpark token.
        let (sender, events) = mpsc::sync_channel(EVENT_QUEUE_CAPACITY);
        let pairing = &self.pairing_store.pairing;
        for (topic_kind, topic, last_message_id) in [
            (TopicKind::ButtonPresses, self.button_topic.clone(), pairing.last_press_id.clone()),
            (TopicKind::Replies, self.topic.clone(), pairing.last_reply_id.clone()),
        ] {
            let sender = sender.clone();
            thread::spawn(move || {
                subscription::run_subscription_loop(&topic, last_message_id, |subscription_event| {
                    log_dropped_error(
                        sender.send(DispatcherEvent::Subscription(topic_kind, subscription_event)),
                        "queue a subscription event",
                    );
                })
            });
        }
        let result_sender = sender.clone();
        // If the queue is full, the dispatcher is woken anyway, so the event can be dropped.
        service.set_change_listener(move || {
            log_dropped_error(sender.try_send(DispatcherEvent::SnapshotChanged), "queue a snapshot change");
        });
        thread::scope(|scope| {
            let answer_queue = AnswerQueue::spawn_workers(scope, service, move |result| {
                let event = DispatcherEvent::AnswerCompleted(Box::new(result));
                log_dropped_error(result_sender.send(event), "queue an answer result");
            });
            let mut dispatcher = NotificationDispatcher::new(self, service, answer_queue);
            loop {
                let first_event = events.recv_timeout(dispatcher.dispatch_notifications().unwrap_or(Duration::MAX));
                for event in first_event.into_iter().chain(events.try_iter()) {
                    match event {
                        DispatcherEvent::Subscription(topic_kind, subscription_event) => {
                            dispatcher.handle_subscription_event(topic_kind, subscription_event)
                        }
                        DispatcherEvent::AnswerCompleted(result) => dispatcher.finish_answer(*result),
                        DispatcherEvent::SnapshotChanged => {}
                    }
                }
            }
        })
    }
}

enum DispatcherEvent {
    Subscription(TopicKind, SubscriptionEvent),
    AnswerCompleted(Box<AnswerResult>),
    SnapshotChanged,
}
