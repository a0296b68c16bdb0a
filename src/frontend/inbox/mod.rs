//! The approver's frontend for decisions: a process that holds an approver key and accepts answers from a web page and
//! from a phone through ntfy.
//!
//! An agent may run under the same user account, so no secret is written to an argument, a file or a diagnostic.

mod backoff;
mod error;
mod formatting;
mod key;
mod ntfy;
mod options;
mod repository;
mod secret;
mod service;
mod snapshot;
mod startup;
#[cfg(test)]
mod test_support;
mod web;

pub use key::PassphrasePrompt;
pub use options::{InboxOptions, NtfyOptions, PeriodicSyncOptions};
pub use startup::{Inbox, InboxStartupReport};
