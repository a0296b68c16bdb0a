//! Reads git objects.

use gix::objs::{Data, Exists, Find, FindHeader, Header};
use gix::oid;

use super::error::Result;
use super::{GitError, HashKind, ObjectId, ObjectKind, Repo};
use crate::util::thread::map_in_parallel;

/// The commit fields that graph traversals need.
#[derive(Clone, Debug)]
pub struct CommitHeader {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
}

impl CommitHeader {
    pub fn parse(bytes: &[u8], hash_kind: HashKind) -> Option<Self> {
        let mut fields = gix::objs::CommitRefIter::from_bytes(bytes, hash_kind);
        let parents = fields.parent_ids().collect();
        Some(Self { tree: fields.tree_id().ok()?, parents })
    }
}

/// Returns the id of an object of `kind` with `content`.
pub fn hash_object(hash_kind: HashKind, kind: ObjectKind, content: &[u8]) -> Result<ObjectId> {
    Ok(gix::objs::compute_hash(hash_kind, kind, content)?)
}

impl Repo {
    pub fn has_object(&self, id: ObjectId) -> bool {
        self.iter_object_stores().any(|objects| objects.exists(&id).unwrap_or(false))
    }

    /// Returns whether object `id` is in the repository's own object store, excluding the quarantine of a push.
    pub fn has_object_outside_quarantine(&self, id: ObjectId) -> bool {
        self.gix.objects.exists(&id).unwrap_or(false)
    }

    /// Returns the kind and size of object `id` without reading its content, or `None` if it is missing.
    pub fn read_object_header(&self, id: ObjectId) -> Result<Option<(ObjectKind, u64)>> {
        Ok(self.try_header(&id)?.map(|header| (header.kind, header.size)))
    }

    /// Returns the content of object `id`. Fails if it is missing or is not of `kind`.
    pub fn read_object(&self, id: ObjectId, kind: ObjectKind) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        let header = self.try_find(&id, &mut content)?.map(|data| (data.kind, data.data.len()));
        match header {
            Some((actual, length)) if actual == kind => {
                content.truncate(length);
                Ok(content)
            }
            Some((actual, _)) => Err(GitError::UnexpectedObjectKind { id, expected: kind, actual }),
            None => Err(GitError::ObjectNotFound { id, kind: Some(kind) }),
        }
    }

    pub fn read_commit(&self, id: ObjectId) -> Result<CommitHeader> {
        let content = self.read_object(id, ObjectKind::Commit)?;
        CommitHeader::parse(&content, self.hash_kind()).ok_or(GitError::CorruptCommit { id })
    }

    /// Dereferences tags starting at `id`, and returns the first object that is not a tag.
    pub fn peel_tags(&self, mut id: ObjectId) -> Result<(ObjectId, ObjectKind)> {
        loop {
            match self.read_object_header(id)?.ok_or(GitError::ObjectNotFound { id, kind: None })? {
                (ObjectKind::Tag, _) => {
                    let tag = self.read_object(id, ObjectKind::Tag)?;
                    id = gix::objs::TagRefIter::from_bytes(&tag, self.hash_kind()).target_id()?;
                }
                (kind, _) => return Ok((id, kind)),
            }
        }
    }

    /// Applies `operation` to each of `items`, in parallel if there are enough items to offset the thread overhead.
    pub fn map_in_parallel<T: Sync, R: Send>(&self, items: &[T], operation: impl Fn(&Self, &T) -> R + Sync) -> Vec<R> {
        const MIN_BATCH_LENGTH: usize = 8;
        // A single batch reuses this handle and its caches.
        if items.len() < 2 * MIN_BATCH_LENGTH {
            return items.iter().map(|item| operation(self, item)).collect();
        }
        let shared_repo = self.to_shared();
        map_in_parallel(items, MIN_BATCH_LENGTH, || shared_repo.to_thread_local(), |repo, item| operation(repo, item))
    }

    /// Returns the quarantine store that contains object `id`, if any.
    fn find_quarantine_store(&self, id: &oid) -> gix::Result<Option<&gix::odb::Handle>> {
        for object_store in &self.quarantine_stores {
            if object_store.exists(id)? {
                return Ok(Some(object_store));
            }
        }
        Ok(None)
    }

    fn iter_object_stores(&self) -> impl Iterator<Item = &gix::odb::Handle> {
        self.quarantine_stores.iter().chain([&*self.gix.objects])
    }
}

impl Find for Repo {
    fn try_find<'a>(&self, id: &oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        match self.find_quarantine_store(id)? {
            Some(objects) => objects.try_find(id, buffer),
            None => self.gix.try_find(id, buffer),
        }
    }
}

impl FindHeader for Repo {
    fn try_header(&self, id: &oid) -> gix::Result<Option<Header>> {
        match self.find_quarantine_store(id)? {
            Some(objects) => objects.try_header(id),
            None => self.gix.try_header(id),
        }
    }
}
