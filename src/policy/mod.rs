//! Loads a repository's policy: its settings, its trunk, and the configuration and signers on that trunk.

mod approval;
mod approval_loading;
mod approval_recovery;
mod auto_sync;
mod config;
mod context;
mod error;
mod identity;
mod notification;
mod paths;
mod receiver;
mod records_remote;
pub mod settings;
mod source;
mod sync;
mod sync_mode;
pub mod trunk;
mod trunk_config;
pub mod trust;

pub use approval::{ApprovalRule, RefAction};
pub use approval_loading::{load_approval_rules, load_trunk_approval_rules};
pub use auto_sync::{AutoSync, DEFAULT_SYNC_TIMEOUT, grant_push_consent, revoke_push_consent};
pub use config::{CONFIG_INVALID, Config, ConfigError, ScanConfig};
pub use context::StoreContext;
pub use error::{DeviceKeyError, PolicyError};
pub use identity::RepositoryIdentity;
pub use notification::load_notification_topic;
pub use paths::{BASELINE_PATH, CONFIG_DIRECTORY, CONFIG_PATH, SIGNERS_PATH};
pub use receiver::{ReceiverPolicy, ReceiverPolicyError, find_policy_tree};
pub use records_remote::{
    RECORDS_REMOTE_MISSING, REMOTE_UNREACHABLE, RecordsRemote, RecordsRemoteError, RemoteSource, find_records_remote,
    get_mirrored_remote,
};
pub use source::{ConfigSource, ReadError};
pub use sync::SyncConfig;
pub use sync_mode::SyncMode;
pub use trunk::{TRUNK_UNKNOWN, Trunk, TrunkState, UnknownTrunk};
