//! Loads the topic for one-way notifications.

use super::error::{PolicyError, Result};
use super::settings::{ConfigKey, EnvVariable};
use crate::git::Repo;
use crate::ntfy::NtfyTopic;

/// Returns the topic in `majordomus.notifyUrl`, or `None` if that is not set.
pub fn load_notification_topic(repo: &Repo) -> Result<Option<NtfyTopic>> {
    let Some(url) = ConfigKey::NotifyUrl.get_text(repo) else { return Ok(None) };
    let token = EnvVariable::NtfyToken.get_text();
    NtfyTopic::parse(&url, token.as_deref()).map(Some).map_err(PolicyError::InvalidNotifyUrl)
}
