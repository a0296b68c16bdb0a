//! Implements `device`.

use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use crate::policy::trust::{DeviceKey, format_personal_add_command};
use crate::record::{PublicKey, Signer};
use crate::util::diagnostic::Report;

#[derive(Serialize, JsonSchema)]
pub struct DeviceReport {
    pub public_key: PublicKey,
    pub fingerprint: String,
    /// The command to run on another machine to trust this device.
    pub trust_command: String,
}

pub fn show_device() -> Result<Report<DeviceReport>> {
    let public_key = DeviceKey::load_or_create()?.public_key().clone();
    let trust_command = format_personal_add_command(&public_key);
    Ok(Report::new(
        DeviceReport { fingerprint: public_key.compute_fingerprint(), public_key, trust_command },
        Vec::new(),
    ))
}
