//! Reads files from git trees and diffs two trees.

use std::ops::ControlFlow;

use gix::diff::tree::{Recorder, State, Visit, recorder, visit};
use gix::objs::TreeRefIter;
use gix::objs::tree::{EntryKind, EntryMode};

use super::error::Result;
use super::{BStr, BString, ErrorOutput, GitError, ObjectId, ObjectKind, Repo};

/// The memory limit of a diff, enough for over a million paths. A few small trees with repeated subtrees can expand to
/// billions.
const MAX_DIFF_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileMode {
    Regular,
    Executable,
    Symlink,
    Submodule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TreeFile {
    pub id: ObjectId,
    pub mode: FileMode,
}

impl TreeFile {
    /// Returns `None` if `mode` is a directory.
    pub(super) fn new(mode: EntryMode, id: ObjectId) -> Option<Self> {
        let mode = match mode.kind() {
            EntryKind::Tree => return None,
            EntryKind::Blob => FileMode::Regular,
            EntryKind::BlobExecutable => FileMode::Executable,
            EntryKind::Link => FileMode::Symlink,
            EntryKind::Commit => FileMode::Submodule,
        };
        Some(Self { id, mode })
    }

    pub fn is_regular(self) -> bool {
        matches!(self.mode, FileMode::Regular | FileMode::Executable)
    }
}

/// A path whose file differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeChange {
    pub path: BString,
    pub old_file: Option<TreeFile>,
    pub new_file: Option<TreeFile>,
}

impl Repo {
    /// Returns the file at the `/`-separated `path` in `tree`, if any.
    pub fn find_tree_file(&self, tree: ObjectId, path: impl AsRef<[u8]>) -> Result<Option<TreeFile>> {
        Ok(self.find_tree_entry(tree, path.as_ref())?.and_then(|(mode, id)| TreeFile::new(mode, id)))
    }

    /// Returns whether `tree` has a file or directory at `path`.
    pub fn has_tree_entry(&self, tree: ObjectId, path: impl AsRef<[u8]>) -> Result<bool> {
        Ok(self.find_tree_entry(tree, path.as_ref())?.is_some())
    }

    /// Returns the content of the file at `path`, or `None` if the path does not exist. Fails if it is not a regular
    /// file or exceeds `max_bytes`.
    pub fn read_tree_file(&self, tree: ObjectId, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>> {
        let Some((mode, id)) = self.find_tree_entry(tree, path.as_bytes())? else { return Ok(None) };
        if !mode.is_blob() {
            return Err(GitError::NotARegularFile { path: path.to_owned() });
        }
        let (_, size) =
            self.read_object_header(id)?.ok_or_else(|| GitError::FileNotFetched { path: path.to_owned() })?;
        if size > max_bytes as u64 {
            return Err(GitError::FileTooLarge { path: path.to_owned(), max_bytes });
        }
        self.read_object(id, ObjectKind::Blob).map(Some)
    }

    /// Returns the files that differ between the trees, in no particular order. If `old_tree` is `None`, returns every
    /// file of `new_tree`.
    pub fn diff_trees(&self, old_tree: Option<ObjectId>, new_tree: ObjectId) -> Result<Vec<TreeChange>> {
        let old_tree = old_tree.map(|tree| self.read_object(tree, ObjectKind::Tree)).transpose()?.unwrap_or_default();
        let new_tree = self.read_object(new_tree, ObjectKind::Tree)?;
        let mut bounded_recorder = BoundedRecorder::default();
        let diff_result = gix::diff::tree(
            TreeRefIter::from_bytes(&old_tree, self.hash_kind()),
            TreeRefIter::from_bytes(&new_tree, self.hash_kind()),
            State::default(),
            self,
            &mut bounded_recorder,
        );
        if bounded_recorder.byte_count > MAX_DIFF_BYTES {
            return Err(GitError::DiffTooLarge { max_bytes: MAX_DIFF_BYTES });
        }
        diff_result.map_err(|error| GitError::Library(ErrorOutput::from_error(&error)))?;
        let changes = bounded_recorder.recorder.records.into_iter().map(|change| match change {
            recorder::Change::Addition { entry_mode, oid, path, .. } => {
                TreeChange { path, old_file: None, new_file: TreeFile::new(entry_mode, oid) }
            }
            recorder::Change::Deletion { entry_mode, oid, path, .. } => {
                TreeChange { path, old_file: TreeFile::new(entry_mode, oid), new_file: None }
            }
            recorder::Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => TreeChange {
                path,
                old_file: TreeFile::new(previous_entry_mode, previous_oid),
                new_file: TreeFile::new(entry_mode, oid),
            },
        });
        Ok(changes.filter(|change| change.old_file != change.new_file).collect())
    }

    fn find_tree_entry(&self, tree: ObjectId, path: &[u8]) -> Result<Option<(EntryMode, ObjectId)>> {
        let mut current_entry = (EntryMode::from(EntryKind::Tree), tree);
        for name in path.split(|&byte| byte == b'/') {
            if !current_entry.0.is_tree() {
                return Ok(None);
            }
            let content = self.read_object(current_entry.1, ObjectKind::Tree)?;
            let mut entries = TreeRefIter::from_bytes(&content, self.hash_kind());
            let matching_entry = entries.find(|entry| entry.as_ref().map_or(true, |entry| entry.filename == name));
            let Some(entry) = matching_entry.transpose()? else { return Ok(None) };
            current_entry = (entry.mode, entry.oid.to_owned());
        }
        Ok(Some(current_entry))
    }
}

#[derive(Default)]
struct BoundedRecorder {
    recorder: Recorder,
    byte_count: usize,
}

impl Visit for BoundedRecorder {
    fn pop_front_tracked_path_and_set_current(&mut self) {
        self.recorder.pop_front_tracked_path_and_set_current();
    }

    fn push_back_tracked_path_component(&mut self, component: &BStr) {
        self.recorder.push_back_tracked_path_component(component);
    }

    fn push_path_component(&mut self, component: &BStr) {
        self.recorder.push_path_component(component);
    }

    fn pop_path_component(&mut self) {
        self.recorder.pop_path_component();
    }

    fn visit(&mut self, change: visit::Change) -> visit::Action {
        self.byte_count += size_of::<recorder::Change>() + self.recorder.path().len();
        if self.byte_count > MAX_DIFF_BYTES { ControlFlow::Break(()) } else { self.recorder.visit(change) }
    }
}
