//! The options of the inbox.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use super::key::PassphrasePrompt;
use crate::util::diagnostic::Diagnostic;

pub struct InboxOptions {
    /// A directory inside each repository to watch. Must not be empty.
    pub repositories: Vec<PathBuf>,
    /// The path of the approver key. If `None`, `majordomus.approverKey` of the first repository is used.
    pub key_path: Option<PathBuf>,
    pub listen_address: SocketAddr,
    pub sync: Option<PeriodicSyncOptions>,
    pub ntfy: Option<NtfyOptions>,
    /// The passphrase prompt, or `None` if the session is not interactive.
    pub passphrase_prompt: Option<PassphrasePrompt>,
    /// Called with the diagnostics of each answer and with each new warning.
    pub log_diagnostics: fn(&[Diagnostic]),
}

#[derive(Clone, Copy)]
pub struct PeriodicSyncOptions {
    /// The delay between two fetches.
    pub interval: Duration,
    pub timeout: Duration,
}

/// The ntfy settings. They come from the user and never from repository configuration, which an agent can edit.
pub struct NtfyOptions {
    pub server_url: String,
    pub new_topic: bool,
}
