//! The root refs from which a store is loaded.

use std::fmt;

use crate::git::{BStr, BString, ObjectId, RefWatcher, Repo};
use crate::policy::{find_records_remote, get_mirrored_remote};
use crate::record::{RecordId, RecordNamespace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefLocation {
    /// A ref under `refs/majordomus/`.
    Local,
    /// A ref under `refs/majordomus-remotes/`, which holds the last known state of the remote.
    Mirror,
    /// A ref in a push that has not been accepted yet.
    Incoming,
}

impl RefLocation {
    fn to_bit(self) -> u8 {
        1 << self as u8
    }
}

/// A bit set of [`RefLocation`] values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RefLocationSet(u8);

impl RefLocationSet {
    pub fn contains(self, location: RefLocation) -> bool {
        self.0 & location.to_bit() != 0
    }

    pub fn is_non_empty(self) -> bool {
        self.0 != 0
    }

    pub fn insert(&mut self, location: RefLocation) {
        self.0 |= location.to_bit();
    }

    pub fn insert_all(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn remove(&mut self, location: RefLocation) {
        self.0 &= !location.to_bit();
    }
}

/// The name of a ref, relative to its namespace prefix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RefName {
    Id(RecordId),
    /// A name that is not a record id. It is never displayed, because it could contain a secret.
    Other(BString),
}

impl RefName {
    pub fn as_record_id(&self) -> Option<RecordId> {
        match self {
            Self::Id(id) => Some(*id),
            Self::Other(_) => None,
        }
    }

    /// Returns the full ref name under `prefix`. Pass it to git only, and never include it in a message.
    pub fn to_full_name(&self, prefix: &str) -> String {
        let name: &dyn fmt::Display = match self {
            Self::Id(id) => id,
            Self::Other(name) => name,
        };
        format!("{prefix}{name}")
    }
}

impl From<&BStr> for RefName {
    fn from(name: &BStr) -> Self {
        RecordId::parse(name).map_or_else(|| Self::Other(name.to_owned()), Self::Id)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefTip {
    pub location: RefLocation,
    pub name: RefName,
    pub commit: ObjectId,
}

impl RefTip {
    pub(super) fn new(location: RefLocation, name: &BStr, commit: ObjectId) -> Self {
        Self { location, name: name.into(), commit }
    }
}

/// The refs from which a store is opened.
pub struct RootRefs {
    /// The ref prefixes to list, in listing order. Each ends in `/`.
    pub prefixes: Vec<(RefLocation, String)>,
    /// Additional refs that are not under any of `prefixes`.
    pub extra_tips: Vec<RefTip>,
}

impl RootRefs {
    pub(super) fn for_clone(namespace: RecordNamespace, records_remote: Option<&str>) -> Self {
        // List the mirror first, because a record gets its local ref before a fetch prunes its mirror ref.
        let mirror = (RefLocation::Mirror, namespace.get_mirror_prefix(get_mirrored_remote(records_remote)));
        Self { prefixes: vec![mirror, (RefLocation::Local, namespace.get_ref_prefix())], extra_tips: Vec::new() }
    }
}

/// Returns a watcher that signals when records may have been added or removed. Create it before reading the store to
/// avoid missing a change.
pub fn watch_records(repo: &Repo, namespace: RecordNamespace) -> RefWatcher {
    let prefixes = RootRefs::for_clone(namespace, find_records_remote(repo).as_deref()).prefixes;
    repo.watch_refs(&prefixes.into_iter().map(|(_, prefix)| prefix).collect::<Vec<_>>())
}
