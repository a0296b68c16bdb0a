//! The git objects that store a record. They are a pure function of the record, so its signature also covers them.

use super::{Record, RecordId};
use crate::git::{GitError, HashKind, ObjectId, ObjectKind, hash_object};

const ENTRY_MODE: &[u8] = b"100644 ";
const FILE_EXTENSIONS: [&[u8]; 2] = [b".json\0", b".sig\0"];

/// The tree and the commit that wrap one record.
#[derive(Clone)]
pub struct RecordObjects {
    pub tree: Vec<u8>,
    pub commit: String,
    pub commit_id: ObjectId,
}

impl RecordObjects {
    /// Builds the objects of `record`. `blobs` are its JSON and signature; `parents` are the commits of its parents.
    pub fn from_record(
        hash_kind: HashKind,
        id: RecordId,
        record: &Record,
        blobs: [&[u8]; 2],
        parents: &[ObjectId],
    ) -> Result<Self, GitError> {
        let file_stem = id.to_string();
        let mut tree = Vec::new();
        for (extension, blob) in FILE_EXTENSIONS.into_iter().zip(blobs) {
            let blob = hash_object(hash_kind, ObjectKind::Blob, blob)?;
            tree.extend([ENTRY_MODE, file_stem.as_bytes(), extension, blob.as_bytes()].concat());
        }

        let mut commit = format!("tree {}\n", hash_object(hash_kind, ObjectKind::Tree, &tree)?);
        for parent in parents {
            commit += &format!("parent {parent}\n");
        }
        let unix_seconds = record.created_at.to_unix_seconds();
        for header_name in ["author", "committer"] {
            commit += &format!("{header_name} majordomus <majordomus@invalid> {unix_seconds} +0000\n");
        }
        commit += &format!("\nmajordomus: {} {file_stem}\n", record.payload.get_kind());
        Ok(Self { tree, commit_id: hash_object(hash_kind, ObjectKind::Commit, commit.as_bytes())?, commit })
    }
}

/// Returns the record id in each file name, with the file's blob id. Returns `None` unless `tree` contains exactly the
/// two files of a record.
pub fn parse_record_tree(hash_kind: HashKind, mut tree: &[u8]) -> Option<[(RecordId, ObjectId); 2]> {
    let [json, signature] = FILE_EXTENSIONS.map(|extension| {
        let (file_stem, remainder) = tree.strip_prefix(ENTRY_MODE)?.split_at_checked(64)?;
        let (blob, remainder) = remainder.strip_prefix(extension)?.split_at_checked(hash_kind.len_in_bytes())?;
        tree = remainder;
        Some((RecordId::parse(file_stem)?, ObjectId::try_from(blob).ok()?))
    });
    tree.is_empty().then_some([json?, signature?])
}
