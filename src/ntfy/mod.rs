//! A client for ntfy notifications. There is no default server: the user configures every URL.

mod error;
mod message;
mod server;
mod topic;

pub use error::{CallError, NOTIFY_MISCONFIGURED, NtfyUrlError};
pub use message::{MAX_ACTION_COUNT, MAX_TEXT_BYTES, NtfyAction, NtfyMessage, NtfyPriority, truncate_with_ellipsis};
pub use server::NtfyServer;
pub use topic::{NtfyTopic, ReceivedMessage};
