//! Lists the refs under a prefix, for both the files and the reftable backend.

use std::fs::File;
use std::ops::ControlFlow;
use std::time::{Duration, UNIX_EPOCH};

use borsh::BorshSerialize;
use foldhash::fast::RandomState;
use gix::refs::packed;
use indexmap::IndexMap;

use super::error::Result;
use super::watch::COARSE_MTIME_RESOLUTION;
use super::{BStr, BString, ByteSlice, GitError, ObjectId, Repo};
use crate::util::log::log_dropped_error;

/// An upper bound on the clock resolution of a file system whose modification times have fractional seconds.
const FINE_MTIME_RESOLUTION: Duration = Duration::from_millis(50);

/// The direct refs under a prefix. Loose refs are read eagerly, and packed refs on demand.
pub struct RefListing<'a> {
    repo: &'a Repo,
    prefix: &'a str,
    /// The loose refs by full name. A symbolic ref has the value `None`, and still shadows a packed ref of the same
    /// name.
    loose_refs: IndexMap<BString, Option<ObjectId>, RandomState>,
    fingerprint: Option<FileFingerprint>,
    packed_refs: Option<packed::Buffer>,
}

/// Identifies one version of the packed refs file. git replaces the file atomically, and relies on the same metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize)]
pub struct FileFingerprint {
    length: u64,
    /// The modification time, in nanoseconds since the Unix epoch.
    modified_nanos: u128,
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Repo {
    /// Opens a listing of the refs under `prefix`, which must end in `/`.
    pub fn open_ref_listing<'a>(&'a self, prefix: &'a str) -> Result<RefListing<'a>> {
        if self.uses_external_refs() {
            let fingerprint = self.read_file_fingerprint("reftable/tables.list");
            return Ok(RefListing {
                repo: self,
                prefix,
                loose_refs: IndexMap::default(),
                fingerprint,
                packed_refs: None,
            });
        }
        // Read loose refs before packed refs, as git does. The reverse order can miss a ref that is being packed.
        let loose_iter = self.gix.refs.loose_iter_prefixed(prefix.as_bytes().try_into()?);
        let references = loose_iter.map_err(|error| GitError::Library(error.into()))?;
        let loose_refs = references
            .filter_map(|reference| log_dropped_error(reference, "read a loose ref"))
            .map(|reference| (reference.name.into_inner(), reference.target.try_id().map(ToOwned::to_owned)))
            .collect();
        // Read the fingerprint before the content: if the file is replaced in between, this fingerprint never matches
        // again.
        let fingerprint = self.read_file_fingerprint("packed-refs");
        Ok(RefListing { repo: self, prefix, loose_refs, fingerprint, packed_refs: self.gix.refs.open_packed_buffer()? })
    }

    /// Calls `visit` with the name, relative to `prefix`, and the target of each direct ref under `prefix`.
    pub fn for_each_ref(&self, prefix: &str, mut visit: impl FnMut(&BStr, ObjectId)) -> Result<()> {
        let listing = self.open_ref_listing(prefix)?;
        listing.iter_loose_refs().for_each(|(name, target)| visit(name, target));
        listing.for_each_packed(visit)
    }

    /// Returns the direct refs under `prefix`, with names relative to it.
    pub fn list_refs_with_prefix(&self, prefix: &str) -> Result<Vec<(BString, ObjectId)>> {
        let mut refs = Vec::new();
        self.for_each_ref(prefix, |name, id| refs.push((name.to_owned(), id)))?;
        Ok(refs)
    }

    /// Returns whether any direct ref exists under `prefix`.
    pub fn has_refs(&self, prefix: &str) -> Result<bool> {
        // git lists the entire reftable even if the reader stops early, so request one ref. The result is inconclusive
        // only if that ref is symbolic.
        if self.uses_external_refs() {
            match &self
                .build_git_command(["for-each-ref", "--count=1", "--format=%(symref)", prefix])
                .capture_stdout()?[..]
            {
                b"" => return Ok(false),
                b"\n" => return Ok(true),
                _ => {}
            }
        }
        let listing = self.open_ref_listing(prefix)?;
        Ok(listing.iter_loose_refs().next().is_some()
            || listing.try_for_each_packed_ref(|_, _| ControlFlow::Break(()))?.is_break())
    }

    /// Returns the fingerprint of the file `name`, or `None` if it was modified so recently that a replacement could
    /// have the same time.
    fn read_file_fingerprint(&self, name: &str) -> Option<FileFingerprint> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        // Open the file, because NFS serves metadata for a path from its cache.
        let metadata = File::open(self.get_ref_directory().join(name)).ok()?.metadata().ok()?;
        let modified_time = metadata.modified().ok()?;
        let since_epoch = modified_time.duration_since(UNIX_EPOCH).ok()?;
        let has_fraction = since_epoch.subsec_nanos() > 0;
        let resolution = if has_fraction { FINE_MTIME_RESOLUTION } else { COARSE_MTIME_RESOLUTION };
        (modified_time.elapsed().ok()? > resolution).then(|| FileFingerprint {
            length: metadata.len(),
            modified_nanos: since_epoch.as_nanos(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

impl RefListing<'_> {
    /// Returns the loose refs, with names relative to the prefix.
    pub fn iter_loose_refs(&self) -> impl Iterator<Item = (&BStr, ObjectId)> {
        self.loose_refs.iter().filter_map(|(name, &target)| Some((name[self.prefix.len()..].as_bstr(), target?)))
    }

    /// Returns a fingerprint that is equal only for listings with the same packed refs, or `None` while a loose ref
    /// shadows a packed one.
    pub fn get_fingerprint(&self) -> Option<FileFingerprint> {
        if let Some(packed_refs) = &self.packed_refs
            && self.loose_refs.keys().any(|name| !matches!(packed_refs.try_find(name.as_bstr()), Ok(None)))
        {
            return None;
        }
        self.fingerprint
    }

    /// Calls `visit` for each ref that is not loose, with its name relative to the prefix. With reftable, that is every
    /// ref.
    pub fn for_each_packed(&self, mut visit: impl FnMut(&BStr, ObjectId)) -> Result<()> {
        self.try_for_each_packed_ref(|name, id| {
            visit(name, id);
            ControlFlow::Continue(())
        })
        .map(drop)
    }

    fn try_for_each_packed_ref(
        &self,
        mut visit: impl FnMut(&BStr, ObjectId) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let prefix_length = self.prefix.len();
        if let Some(packed_refs) = &self.packed_refs {
            for reference in packed_refs.iter_prefixed(self.prefix.into())? {
                let reference = reference?;
                if !self.loose_refs.contains_key(reference.name.as_bstr())
                    && visit(reference.name.as_bstr()[prefix_length..].as_bstr(), reference.target()).is_break()
                {
                    return Ok(ControlFlow::Break(()));
                }
            }
        } else if self.repo.uses_external_refs() {
            let format = "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)";
            let listing = self.repo.build_git_command(["for-each-ref", format, self.prefix]).capture_stdout()?;
            for (id, name) in listing.lines().filter_map(|line| line.split_once_str(" ")) {
                if visit(name[prefix_length..].as_bstr(), ObjectId::from_hex(id)?).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
