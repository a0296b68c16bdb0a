//! Reconciles the ntfy notifications with the inbox snapshot, and handles button presses and text replies.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::answer_queue::{AnswerQueue, AnswerResult};
use super::notification::{RequestNotification, format_sequence_id};
use super::outbox::{Outbox, OutboxOperation};
use super::pairing_store::RequestTicket;
use super::receipt::{build_failure_message, build_receipt};
use super::subscription::SubscriptionEvent;
use super::topics::NtfyFrontend;
use crate::frontend::inbox::backoff::ExponentialBackoff;
use crate::frontend::inbox::secret::SecretBytes;
use crate::frontend::inbox::service::{InboxService, into_diagnostics};
use crate::frontend::inbox::snapshot::{InboxActivity, InboxItem, InboxSnapshot};
use crate::frontend::result::Result;
use crate::ntfy::{NtfyAction, NtfyMessage, ReceivedMessage};
use crate::record::{Answer, RecordId};

/// The number of newest pending requests that are published. It keeps a backlog from exhausting ntfy's rate limit.
const MAX_NOTIFIED_REQUEST_COUNT: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TopicKind {
    ButtonPresses,
    Replies,
}

pub struct NotificationDispatcher<'d> {
    ntfy: NtfyFrontend,
    service: &'d InboxService,
    /// The first button token of each notification that ntfy has accepted. `None` until the server's cached messages
    /// have been fetched.
    delivered_tokens: Option<HashSet<String>>,
    outbox: Outbox,
    answer_queue: AnswerQueue,
    /// The ids of the requests whose answer is in `answer_queue`. Their tokens are no longer accepted.
    in_flight_ids: HashSet<RecordId>,
    /// The repository index and id of each request whose last receipt reported an unpushed answer.
    unpushed_requests: Vec<(usize, RecordId)>,
    needs_button_probe: bool,
    /// The retry delay. It is reset after each accepted message; otherwise a busy server would soon receive only one
    /// message per minute.
    backoff: ExponentialBackoff,
    next_attempt_time: Instant,
    is_connected: bool,
}

impl<'d> NotificationDispatcher<'d> {
    pub fn new(ntfy: NtfyFrontend, service: &'d InboxService, answer_queue: AnswerQueue) -> Self {
        Self {
            ntfy,
            service,
            delivered_tokens: None,
            outbox: Outbox::default(),
            answer_queue,
            in_flight_ids: HashSet::new(),
            unpushed_requests: Vec::new(),
            needs_button_probe: false,
            backoff: ExponentialBackoff::default(),
            next_attempt_time: Instant::now(),
            is_connected: false,
        }
    }

    pub fn handle_subscription_event(&mut self, topic_kind: TopicKind, event: SubscriptionEvent) {
        let activity = if topic_kind == TopicKind::ButtonPresses {
            InboxActivity::ReceiveButtonPresses
        } else {
            InboxActivity::ReceiveReplies
        };
        match event {
            SubscriptionEvent::Connected => {
                if topic_kind == TopicKind::Replies {
                    // The server may have restarted and lost messages that the phone has not fetched yet.
                    self.is_connected = true;
                    self.delivered_tokens = None;
                    self.next_attempt_time = Instant::now();
                } else {
                    self.needs_button_probe = true;
                }
                self.service.set_diagnostics(activity, None);
            }
            SubscriptionEvent::Failure(diagnostic) => {
                self.is_connected &= topic_kind != TopicKind::Replies;
                self.service.set_diagnostics(activity, [diagnostic]);
            }
            // Messages published by the inbox always have a tag. They quote the requester's text, which must not be
            // parsed as a reply.
            SubscriptionEvent::Message(message) if !message.tags.is_empty() => {}
            SubscriptionEvent::Message(message) => {
                let save_result = self.handle_message(topic_kind, message);
                self.service.set_diagnostics(activity, into_diagnostics(save_result));
            }
        }
    }

    /// Queues the receipt of an answer. If the request is still pending, it is republished with new tokens.
    pub fn finish_answer(&mut self, AnswerResult { item, state }: AnswerResult) {
        let snapshot = self.service.get_snapshot();
        let item = snapshot.find_decided_item(item.repository_index, item.get_id()).unwrap_or(&item);
        let receipt = match state {
            Ok(state) => {
                if item.has_unpushed_answer {
                    self.unpushed_requests.push((item.repository_index, item.get_id()));
                }
                build_receipt(item, state)
            }
            Err(cause) => build_failure_message(item, &cause),
        };
        let replaced_count = usize::from(receipt.sequence_id.is_some());
        self.outbox.push(OutboxOperation::Publish(receipt));
        self.in_flight_ids.remove(&item.get_id());
        let save_result = self.revoke_ticket(item.get_id(), replaced_count);
        self.service.set_diagnostics(InboxActivity::SavePairing, into_diagnostics(save_result));
    }

    /// Replaces each "not pushed" receipt whose answer has since been pushed to the remote.
    fn confirm_pushed_answers(&mut self, snapshot: &InboxSnapshot) {
        self.unpushed_requests.retain(|&(repository_index, id)| {
            let Some(item) = snapshot.find_decided_item(repository_index, id) else { return false };
            if !item.has_unpushed_answer {
                self.outbox.push(OutboxOperation::Publish(build_receipt(item, item.view.metadata.state)));
            }
            item.has_unpushed_answer
        });
    }

    /// Publishes outstanding notifications and flushes the outbox. After a failure, returns the delay before the next
    /// attempt.
    pub fn dispatch_notifications(&mut self) -> Option<Duration> {
        if !self.is_connected {
            return None;
        }
        if Instant::now() >= self.next_attempt_time {
            // The outbox is flushed even if publishing a request fails.
            let snapshot = self.service.get_snapshot();
            self.confirm_pushed_answers(&snapshot);
            let reconcile_result = self.reconcile_notifications(&snapshot);
            let Err(failure) = reconcile_result.and(self.flush_outbox()) else {
                self.backoff = ExponentialBackoff::default();
                self.service.set_diagnostics(InboxActivity::SendNotifications, None);
                return None;
            };
            self.service.set_diagnostics(InboxActivity::SendNotifications, failure.diagnostics);
            self.next_attempt_time = Instant::now() + self.backoff.next_delay();
        }
        Some(self.next_attempt_time.saturating_duration_since(Instant::now()))
    }

    fn reconcile_notifications(&mut self, snapshot: &InboxSnapshot) -> Result<()> {
        let delivered_tokens = match self.delivered_tokens.take() {
            Some(delivered_tokens) => delivered_tokens,
            None => {
                let cached_messages = self.ntfy.topic.fetch_cached_messages()?;
                cached_messages.filter_map(|message| message.actions.into_iter().next()?.body).collect()
            }
        };
        self.delivered_tokens = Some(delivered_tokens);
        let pending_items = snapshot.list_pending_items();
        // Publish the newest request last, so that the app lists it first.
        for item in pending_items.iter().take(MAX_NOTIFIED_REQUEST_COUNT).rev() {
            self.publish_request(item)?;
        }
        for id in self.ntfy.pairing_store.list_ticket_ids() {
            if !self.in_flight_ids.contains(&id) && pending_items.iter().all(|item| item.get_id() != id) {
                self.revoke_ticket(id, 0)?;
            }
        }
        if self.needs_button_probe {
            self.service.set_diagnostics(InboxActivity::ProbeButtonTopic, self.ntfy.probe_button_topic()?);
            self.needs_button_probe = false;
        }
        Ok(())
    }

    fn flush_outbox(&mut self) -> Result<()> {
        while self.outbox.send_next(|operation| operation.send_to(&self.ntfy.topic))? {
            self.backoff = ExponentialBackoff::default();
        }
        Ok(())
    }

    fn publish_request(&mut self, item: &InboxItem) -> Result<()> {
        let existing_ticket = self.ntfy.pairing_store.get_ticket(item.get_id());
        let nonce = match existing_ticket {
            Some(ticket) => ticket.nonce.clone(),
            None => SecretBytes::generate_random()?.to_hex(),
        };
        let repository_name = &self.service.repositories[item.repository_index].name;
        let messages = self.build_notification(item, &nonce).build_messages(
            repository_name,
            &self.ntfy.button_topic.get_url(),
            &self.ntfy.topic.get_url(),
        );
        if existing_ticket.is_none() {
            // Save the ticket before publishing, so that a restarted inbox recognizes every published button.
            self.ntfy
                .pairing_store
                .insert_ticket(item.get_id(), RequestTicket { nonce, part_count: messages.len() })?;
        }
        let delivered_tokens = self.delivered_tokens.get_or_insert_default();
        for message in messages.iter().rev() {
            if let Some(NtfyAction::Post { body, .. }) = message.actions.first()
                && !delivered_tokens.contains(body)
            {
                self.outbox.cancel_dismissal(message);
                self.ntfy.topic.publish_message(message)?;
                delivered_tokens.insert(body.clone());
                self.backoff = ExponentialBackoff::default();
            }
        }
        Ok(())
    }

    /// Invalidates the tokens of request `id`, and dismisses its notifications except the first `retained_count`.
    fn revoke_ticket(&mut self, id: RecordId, retained_count: usize) -> Result<()> {
        let part_count = self.ntfy.pairing_store.remove_ticket(id).map_or(0, |ticket| ticket.part_count);
        for part_index in retained_count..part_count {
            self.outbox.push(OutboxOperation::Dismiss(format_sequence_id(id, part_index)));
        }
        self.ntfy.pairing_store.save_pairing()
    }

    fn handle_message(&mut self, topic_kind: TopicKind, incoming_message: ReceivedMessage) -> Result<()> {
        let pairing = &mut self.ntfy.pairing_store.pairing;
        // If the id to resume from is not in its cache, ntfy redelivers all cached messages.
        let is_new_reply = topic_kind == TopicKind::Replies && incoming_message.time >= pairing.latest_reply_time;
        match topic_kind {
            TopicKind::ButtonPresses => pairing.last_press_id = Some(incoming_message.id),
            TopicKind::Replies => {
                pairing.last_reply_id = Some(incoming_message.id);
                pairing.latest_reply_time = pairing.latest_reply_time.max(incoming_message.time);
            }
        }
        let snapshot = self.service.get_snapshot();
        let Some((item, answer)) = self.find_answer(&snapshot, topic_kind, &incoming_message.message) else {
            self.ntfy.pairing_store.save_pairing()?;
            if is_new_reply {
                let text = "Start with the six digits of a request that is still waiting, then your text.";
                let warning = NtfyMessage { tags: vec!["warning"], ..NtfyMessage::new("Nothing was answered", text) };
                self.outbox.push(OutboxOperation::Publish(warning));
            }
            return Ok(());
        };

        // `finish_answer` saves the pairing.
        self.in_flight_ids.insert(item.get_id());
        self.answer_queue.enqueue_answer(item, answer);
        Ok(())
    }

    /// Returns the pending request that `message` answers, and the answer.
    fn find_answer<'s>(
        &self,
        snapshot: &'s InboxSnapshot,
        topic_kind: TopicKind,
        message: &str,
    ) -> Option<(&'s InboxItem, Answer)> {
        let mut matching_answers = Vec::new();
        for item in snapshot.list_pending_items() {
            if !self.in_flight_ids.contains(&item.get_id())
                && let Some(ticket) = self.ntfy.pairing_store.get_ticket(item.get_id())
            {
                let notification = self.build_notification(item, &ticket.nonce);
                let answer = match topic_kind {
                    TopicKind::ButtonPresses => notification.find_answer_by_token(message),
                    TopicKind::Replies => notification.parse_text_reply(message),
                };
                matching_answers.extend(answer.map(|answer| (item, answer)));
            }
        }
        // Two requests have the same reply code with a probability of one in a million. An ambiguous reply is ignored.
        let is_ambiguous = matching_answers.array_windows().any(|[left, right]| left.0.get_id() != right.0.get_id());
        if is_ambiguous { None } else { matching_answers.into_iter().next() }
    }

    fn build_notification<'i>(&self, item: &'i InboxItem, nonce: &str) -> RequestNotification<'i> {
        RequestNotification {
            item,
            secret: self.ntfy.pairing_store.secret.derive_subkey(&["ticket", nonce, &item.get_id().to_string()]),
        }
    }
}
