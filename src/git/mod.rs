//! All access to git repositories.
//!
//! gix handles discovery, configuration, objects and graph traversal. The `git` executable handles transport, ref
//! updates and status, which gix lacks or does not make durable.

mod address;
mod agent_environment;
mod askpass;
mod branches;
mod cache;
mod command;
mod config_edit;
mod config_overrides;
mod durable_write;
mod effective_config;
mod error;
mod error_output;
mod history;
mod hooks;
mod incoming;
mod index;
mod lock_journal;
mod objects;
mod process_table;
mod push_target;
mod ref_listing;
mod refs;
mod remote;
mod repo;
mod revision;
mod shared_url;
mod tree;
mod version;
mod watch;
mod worktree;

pub use askpass::{disable_prompts, get_askpass_prompt, run_askpass_helper};
pub use cache::CacheFile;
pub use command::GitCommand;
pub use durable_write::NewObject;
pub use error::{GitError, NOT_A_REPOSITORY, RemoteError};
pub use error_output::ErrorOutput;
pub use gix::ObjectId;
pub use gix::bstr::{BStr, BString, ByteSlice};
pub use gix::hash::Kind as HashKind;
pub use gix::object::Kind as ObjectKind;
pub use history::{CommitHistory, FirstParentEnd};
pub use hooks::HooksDirectory;
pub use incoming::{CommitWithParents, DestinationRef};
pub use index::{GitIndex, TrackedFile};
pub use objects::{CommitHeader, hash_object};
pub use ref_listing::{FileFingerprint, RefListing};
pub use refs::{Head, RefEdit, RefTarget, is_branch_name};
pub use remote::{MAX_REFS_PER_PUSH, PushRefUpdate, RefPushResults, RemoteBranches, RemoteTransport};
pub use repo::{Repo, SharedRepo};
pub use shared_url::{is_remote_name, to_shared_url, validate_shared_url};
pub use tree::{FileMode, TreeChange, TreeFile};
pub use version::GitVersion;
pub use watch::RefWatcher;
pub use worktree::UncommittedFile;
