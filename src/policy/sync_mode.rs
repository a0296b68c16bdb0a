//! Whether an operation syncs with the remote, and with which timeout.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SyncMode {
    /// No sync. An operation that writes or waits first calls [`Self::apply_auto_sync`], which may enable it.
    #[default]
    Disabled,
    Enabled {
        timeout: Duration,
    },
}

impl SyncMode {
    /// Returns the mode for a `--sync` flag and its `--timeout`.
    pub fn from_flag(is_requested: bool, timeout: Duration) -> Self {
        if is_requested { Self::Enabled { timeout } } else { Self::Disabled }
    }

    pub fn is_enabled(self) -> bool {
        self != Self::Disabled
    }

    /// Replaces the timeout of an enabled sync with the result of `transform`.
    pub fn map_timeout(self, transform: impl FnOnce(Duration) -> Duration) -> Self {
        match self {
            Self::Disabled => Self::Disabled,
            Self::Enabled { timeout } => Self::Enabled { timeout: transform(timeout) },
        }
    }
}
