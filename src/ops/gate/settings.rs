//! The gate's settings from the repository's git config. A push cannot change them.

use std::time::Duration;

use crate::git::Repo;
use crate::policy::settings::{EnforcementMode, SettingError, get_gate_timeout, get_scan_mode};

/// All gate settings except the gate's own mode, which must take effect even if these are invalid.
#[derive(Clone, Copy)]
pub struct GateSettings {
    pub scan_mode: EnforcementMode,
    pub timeout: Duration,
}

impl GateSettings {
    pub fn load(repo: &Repo) -> Result<Self, SettingError> {
        Ok(Self { scan_mode: get_scan_mode(repo)?, timeout: get_gate_timeout(repo)? })
    }
}
