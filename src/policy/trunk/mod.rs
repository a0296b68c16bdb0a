//! Decides which ref is the trunk, the branch from which policy and trust are read.

mod former_name;
mod push;
mod remote;
mod resolution;
mod state;

pub use former_name::{is_former_trunk, is_trunk_name};
pub use push::{PushTrunk, find_initial_trunk_ref, resolve_push_trunk};
pub use remote::{
    find_tracked_trunk, find_trunk_remote, find_upstream_trunk, is_trunk_configured, select_trunk_candidates,
};
pub use resolution::{
    DEFAULT_TRUNK_BRANCHES, find_default_branch, find_primary_remote, resolve_server_trunk, resolve_trunk,
};
pub use state::{TRUNK_UNKNOWN, Trunk, TrunkState, UnknownTrunk};
