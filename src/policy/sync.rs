//! The `[sync]` config table: the team's records remote and auto-sync.

use serde::Deserialize;

use crate::git::{is_remote_name, validate_shared_url};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncConfig {
    /// The name of the records remote in every clone.
    pub remote: Option<String>,
    /// The URL with which `init` adds `remote` to a clone that lacks it.
    pub url: Option<String>,
    pub auto: bool,
}

impl SyncConfig {
    /// Validates `remote` and `url`. The error names the key but not its value, which may contain a credential.
    pub(super) fn validate_settings(&self) -> Result<(), String> {
        match (&self.remote, &self.url) {
            (Some(remote), _) if !is_remote_name(remote) => {
                Err("`remote` must be a remote name such as \"private\"; a URL belongs in `url`".into())
            }
            (None, Some(_)) => Err("`url` requires `remote`".into()),
            (_, Some(url)) => validate_shared_url(url).map_err(|error| format!("`url` {error}")),
            (_, None) => Ok(()),
        }
    }
}
