//! Options that several commands share.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use crate::ops::retraction::RetractRequest;
use crate::policy::SyncMode;
use crate::util::text::parse_duration;

#[derive(clap::Args)]
pub struct TimeoutOptions {
    /// The timeout for contacting the remote
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = parse_duration)]
    pub timeout: Duration,
}

#[derive(clap::Args)]
pub struct SyncOptions {
    /// Exchange records with the remote too
    #[arg(long)]
    pub sync: bool,
    #[command(flatten)]
    pub timeout_options: TimeoutOptions,
}

impl SyncOptions {
    pub fn get_sync_mode(&self) -> SyncMode {
        SyncMode::from_flag(self.sync, self.timeout_options.timeout)
    }
}

#[derive(clap::Args)]
pub struct RetractOptions {
    /// The record, by id or a unique prefix
    id: String,
    /// Confirm the retraction; without this, only list the affected records
    #[arg(long)]
    yes: bool,
    /// Sign with this approver's SSH key, which can retract anyone's record
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    sync: SyncOptions,
}

impl From<RetractOptions> for RetractRequest {
    fn from(options: RetractOptions) -> Self {
        Self {
            sync_mode: options.sync.get_sync_mode(),
            id: options.id,
            is_confirmed: options.yes,
            approver_key_path: options.key,
        }
    }
}

/// Parses a socket address. A port without a host, or with `localhost`, means 127.0.0.1.
pub fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "expected a port, or an address such as 127.0.0.1:7878")
}
