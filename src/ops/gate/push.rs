//! The ref updates of a push and the receiver's state before it.

use foldhash::HashSet;

use super::error::Result;
use super::update::{PushedRefUpdate, RefCategory};
use crate::git::{ObjectId, Repo};
use crate::policy::StoreContext;
use crate::record::RecordNamespace;
use crate::store::{CacheMode, RefLocation, RefName, RefTip, RootRefs, Store};
use crate::util::diagnostic::Diagnostic;

/// By convention, the remote from which `origin` was forked.
pub const UPSTREAM_REMOTE: &str = "upstream";

pub struct PushContext<'r> {
    pub repo: &'r Repo,
    pub side: HookSide,
    pub updates: Vec<PushedRefUpdate>,
    /// The tip of the receiver's trunk before the push.
    pub trunk: Option<ObjectId>,
    /// The name of the receiver's trunk ref, or of the ref that becomes the trunk when this push creates it.
    pub trunk_name: Option<String>,
    /// The diagnostics produced while resolving the updates and the trunk.
    pub diagnostics: Vec<Diagnostic>,
}

pub enum HookSide {
    Server,
    /// The pre-push hook, which knows the receiver's state only as of the last fetch.
    Clone {
        /// The receiver's remote name. `None` for a URL that matches no configured remote.
        remote: Option<String>,
        /// Whether approval rules apply to the receiver: true for the trunk's remote and `upstream`, false for a fork.
        has_trunk: bool,
        /// Whether the receiver is `upstream` while the clone's trunk is in a fork.
        is_upstream: bool,
        /// Whether the configured records remote differs from the receiver.
        has_other_records_remote: bool,
    },
}

impl<'r> PushContext<'r> {
    pub fn is_on_server(&self) -> bool {
        matches!(self.side, HookSide::Server)
    }

    /// Returns whether the trunk's approval rules apply to the receiver's refs.
    pub fn is_to_trunk_repository(&self) -> bool {
        !matches!(self.side, HookSide::Clone { has_trunk: false, .. })
    }

    pub fn is_trunk(&self, update: &PushedRefUpdate) -> bool {
        self.trunk_name.as_ref().is_some_and(|name| update.name == *name)
    }

    pub fn iter_trunk_updates(&self) -> impl Iterator<Item = &PushedRefUpdate> {
        self.updates.iter().filter(|update| self.is_trunk(update))
    }

    /// Returns the commit whose policy applies: the trunk's tip, or the pushed commit if the push creates the trunk.
    pub fn get_policy_commit(&self) -> Option<ObjectId> {
        self.trunk.or_else(|| self.iter_trunk_updates().find_map(|update| update.new))
    }

    /// Returns the tips of the receiver's branches and tags. Other refs are not scanned, so they cannot serve as bases.
    pub fn get_scanned_tips(&self) -> Result<HashSet<ObjectId>> {
        let scanned_updates = self
            .updates
            .iter()
            .filter(|update| matches!(update.get_category(), RefCategory::Branch | RefCategory::Tag));
        let mut tips = self.get_branch_tips()?;
        tips.extend(scanned_updates.filter_map(|update| update.old).chain(self.trunk));
        if self.is_on_server() {
            self.repo.for_each_ref("refs/tags/", |_, tip| _ = tips.insert(tip))?;
        }
        Ok(tips)
    }

    pub fn get_branch_tips(&self) -> Result<HashSet<ObjectId>> {
        let prefix = match &self.side {
            HookSide::Server => "refs/heads/".to_owned(),
            HookSide::Clone { remote: Some(remote), .. } => format!("refs/remotes/{remote}/"),
            HookSide::Clone { remote: None, .. } => "refs/remotes/".to_owned(),
        };
        let mut tips = HashSet::default();
        self.repo.for_each_ref(&prefix, |_, tip| _ = tips.insert(tip))?;
        Ok(tips)
    }

    /// Iterates over the updates of record refs in `namespace`.
    pub fn iter_record_updates(&self, namespace: RecordNamespace) -> impl Iterator<Item = (RefName, &PushedRefUpdate)> {
        self.updates.iter().filter_map(move |update| match update.get_category() {
            RefCategory::Record(ref_namespace, name) if ref_namespace == namespace => Some((name, update)),
            _ => None,
        })
    }

    /// Opens a store with the receiver's records, whose refs are [`RefLocation::Local`], and the pushed records.
    pub fn open_record_store(&self, namespace: RecordNamespace, context: StoreContext) -> Result<Store<'r>> {
        let (prefix, cache_mode) = match &self.side {
            HookSide::Server => (Some(namespace.get_ref_prefix()), CacheMode::ReadWrite),
            // The clone's cache covers more refs than these, so it must not be rewritten.
            HookSide::Clone { remote, .. } => {
                (remote.as_deref().map(|remote| namespace.get_mirror_prefix(remote)), CacheMode::ReadOnly)
            }
        };
        let mut tips = Vec::new();
        for (name, update) in self.iter_record_updates(namespace) {
            // The clone's mirror may lack a ref that git just read from the remote.
            if let Some(commit) = update.old
                && !self.is_on_server()
            {
                tips.push(RefTip { location: RefLocation::Local, name: name.clone(), commit });
            }
            if let Some(commit) = update.new {
                tips.push(RefTip { location: RefLocation::Incoming, name, commit });
            }
        }
        let roots = RootRefs {
            prefixes: prefix.map(|prefix| (RefLocation::Local, prefix)).into_iter().collect(),
            extra_tips: tips,
        };
        Ok(Store::from_roots(self.repo, namespace, context, roots, cache_mode)?)
    }
}

/// Returns whether `updates` create or update the ref `name`.
pub fn is_ref_written(updates: &[PushedRefUpdate], name: &str) -> bool {
    updates.iter().any(|update| update.name == name && update.new.is_some())
}
