//! Receives answers from a phone through ntfy.
//!
//! Notifications and text replies use the topic that the phone subscribes to. Buttons post to a second topic, so that a
//! button press triggers no notification.

mod answer_queue;
mod dispatcher;
mod event_loop;
mod notification;
mod outbox;
mod pairing_store;
mod receipt;
mod subscription;
mod topics;

pub use topics::NtfyFrontend;
