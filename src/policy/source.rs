//! The sources from which project settings are read.

use std::error::Error;
use std::path::Path;

use crate::git::{GitIndex, ObjectId, ObjectKind, Repo, TreeFile};
use crate::util::diagnostic::format_error_chain;
use crate::util::text::{InputSource, TextError, decode_text};

/// The maximum size of a config, signers or baseline file.
const MAX_FILE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum ConfigSource<'a> {
    /// A working tree or any other directory.
    Directory(&'a Path),
    /// A git tree object. Reading it never fetches.
    Tree(&'a Repo, ObjectId),
    /// Like `Tree`, but a partial clone fetches a missing blob.
    FetchedTree(&'a Repo, ObjectId),
    /// Like `FetchedTree`, but a directory at the path is treated as an absent file.
    Revision(&'a Repo, ObjectId),
    /// The index, or the working tree for an untracked file.
    Staged { repo: &'a Repo, index: &'a GitIndex<'a>, worktree_root: &'a Path },
    /// The working tree, or the index for a file that a sparse checkout omits.
    Checkout { repo: &'a Repo, index: &'a GitIndex<'a>, worktree_root: &'a Path },
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {path}")]
pub struct ReadError {
    pub path: String,
    pub source: BoxedError,
}

type BoxedError = Box<dyn Error + Send + Sync>;

impl ReadError {
    /// Returns the message without the path.
    pub fn format_cause(&self) -> String {
        format_error_chain(self.source.as_ref())
    }
}

impl ConfigSource<'_> {
    /// Returns the text of the file at the `/`-separated `path`, or `None` if it does not exist.
    pub fn read_file(self, path: &str) -> Result<Option<String>, ReadError> {
        let text = self.read_text(path).map_err(|source| ReadError { path: path.to_owned(), source })?;
        tracing::debug!(
            "policy: {path} {} in {}",
            if text.is_some() { "found" } else { "not found" },
            self.describe_location()
        );
        Ok(text)
    }

    fn describe_location(self) -> String {
        match self {
            Self::Directory(directory) | Self::Checkout { worktree_root: directory, .. } => {
                directory.display().to_string()
            }
            Self::Tree(_, tree) | Self::FetchedTree(_, tree) | Self::Revision(_, tree) => format!("tree {tree}"),
            Self::Staged { .. } => "the index".to_owned(),
        }
    }

    fn read_text(self, path: &str) -> Result<Option<String>, BoxedError> {
        match self {
            Self::Directory(directory) => match InputSource::File(directory.join(path)).read_text(MAX_FILE_BYTES) {
                Err(error) if error.is_not_found() => Ok(None),
                text => Ok(Some(text?)),
            },
            Self::Tree(repo, tree) => {
                Ok(repo.read_tree_file(tree, path, MAX_FILE_BYTES)?.map(|bytes| decode_text(&bytes)).transpose()?)
            }
            Self::FetchedTree(repo, tree) => {
                repo.fetch_file(tree, path)?;
                Self::Tree(repo, tree).read_text(path)
            }
            Self::Revision(repo, tree) => {
                repo.find_tree_file(tree, path)?.map(|file| read_blob(repo, file)).transpose()
            }
            Self::Staged { repo, index, worktree_root } => match index.get(path)? {
                Some(entry) => read_blob(repo, entry.file).map(Some),
                None => Self::Directory(worktree_root).read_text(path),
            },
            Self::Checkout { repo, index, worktree_root } => match Self::Directory(worktree_root).read_text(path)? {
                Some(text) => Ok(Some(text)),
                None => index
                    .get(path)?
                    .filter(|entry| entry.is_sparse)
                    .map(|entry| read_blob(repo, entry.file))
                    .transpose(),
            },
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum BlobError {
    #[error("it is not a regular file")]
    NotRegular,
    #[error("its content is not in this repository")]
    ObjectMissing,
}

fn read_blob(repo: &Repo, file: TreeFile) -> Result<String, BoxedError> {
    if !file.is_regular() {
        return Err(BlobError::NotRegular.into());
    }
    repo.fetch_missing_objects([file.id])?;
    let (_, size) = repo.read_object_header(file.id)?.ok_or(BlobError::ObjectMissing)?;
    if size > MAX_FILE_BYTES as u64 {
        return Err(TextError::TooLarge { max_bytes: MAX_FILE_BYTES }.into());
    }
    Ok(decode_text(&repo.read_object(file.id, ObjectKind::Blob)?)?)
}
