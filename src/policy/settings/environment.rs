//! Reads the settings in environment variables.

use std::env;
use std::path::{Path, PathBuf};

use super::EnvVariable;
use crate::leak::LeakScanner;

impl EnvVariable {
    /// Returns the value, or `None` if it is unset or not Unicode.
    pub fn get_text(self) -> Option<String> {
        env::var(self.as_str()).ok()
    }
}

/// Returns the configured path of the device key. An empty value is treated as unset.
pub fn get_device_key_path() -> Option<PathBuf> {
    env::var_os(EnvVariable::DeviceKey.as_str()).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Creates the leak scanner for this process's environment and the working tree at `checkout`.
pub fn create_leak_scanner(checkout: Option<&Path>) -> LeakScanner {
    LeakScanner::new(checkout, &[EnvVariable::DeviceKey.as_str()])
}
