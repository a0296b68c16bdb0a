//! Reads tracked and staged files from the git index.

use std::env;

use foldhash::HashMap;
use gix::index::entry::{Flags, Mode, Stage};
use gix::index::{Entry, extension};
use gix::objs::TreeRefIter;

use super::error::Result;
use super::{BStr, BString, ByteSlice, FileMode, GitError, ObjectId, ObjectKind, Repo, TreeFile};

pub struct GitIndex<'a> {
    repo: &'a Repo,
    file: gix::index::File,
}

#[derive(Clone, Copy, Debug)]
pub struct TrackedFile {
    pub file: TreeFile,
    /// Whether a sparse checkout excludes the file from the working tree.
    pub is_sparse: bool,
}

impl Repo {
    /// Reads the index that git would use. It is empty before the first `git add`.
    pub fn read_index(&self) -> Result<GitIndex<'_>> {
        // git resolves a relative GIT_INDEX_FILE against the worktree root, while gix uses the current directory.
        let configured_path = env::var_os("GIT_INDEX_FILE").filter(|name| !name.is_empty());
        let path = match (configured_path, self.work_dir()) {
            (Some(name), Some(worktree_root)) => worktree_root.join(name),
            _ => self.gix.index_path(),
        };
        // Like git, skip checksum verification and leave it to fsck.
        let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let file = gix::index::File::at_or_default(&path, self.hash_kind(), true, options)
            .map_err(|error| GitError::ReadIndex { path, source: error.into() })?;
        Ok(GitIndex { repo: self, file })
    }
}

impl GitIndex<'_> {
    pub fn is_empty(&self) -> bool {
        self.file.entries().is_empty()
    }

    /// Calls `visit` once for each tracked path, even if the path has conflict stages.
    pub fn for_each(&self, mut visit: impl FnMut(&BStr, TrackedFile)) -> Result<()> {
        for stages in self.file.entries().chunk_by(|previous_entry, next_entry| {
            self.get_entry_path(previous_entry) == self.get_entry_path(next_entry)
        }) {
            let entry = &stages[0];
            if let Some(tracked_file) = to_tracked_file(entry) {
                visit(self.get_entry_path(entry), tracked_file);
                continue;
            }
            for change in self.repo.diff_trees(None, entry.id)? {
                if let Some(file) = change.new_file {
                    let path = [self.get_entry_path(entry).as_bytes(), &change.path].concat();
                    visit(path.as_bstr(), TrackedFile { file, is_sparse: true });
                }
            }
        }
        Ok(())
    }

    pub fn get(&self, path: &str) -> Result<Option<TrackedFile>> {
        if let Some(entry) = self.file.entry_by_path(path.into()) {
            return Ok(to_tracked_file(entry));
        }
        // A sparse index stores an entire directory as one entry.
        for (slash_offset, _) in path.match_indices('/') {
            let (directory, relative_path) = path.split_at(slash_offset + 1);
            if let Some(entry) = self.file.entry_by_path(directory.into()) {
                return Ok(self
                    .repo
                    .find_tree_file(entry.id, relative_path)?
                    .map(|file| TrackedFile { file, is_sparse: true }));
            }
        }
        Ok(None)
    }

    /// Returns the files that a commit would add or modify, in no particular order.
    pub fn list_staged_files(&self) -> Result<Vec<(BString, TreeFile)>> {
        let head = self.repo.read_head()?.commit.map(|commit| self.repo.read_commit(commit)).transpose()?;
        let mut staged_files = Vec::new();
        self.collect_staged_files(
            self.file.entries(),
            0,
            self.file.tree(),
            head.map(|commit| commit.tree),
            &mut staged_files,
        )?;
        Ok(staged_files)
    }

    /// Appends to `staged_files` the `entries` of one directory that differ from `head_tree`. Names start at byte
    /// `name_offset` of each path.
    fn collect_staged_files(
        &self,
        mut entries: &[Entry],
        name_offset: usize,
        cached_tree: Option<&extension::Tree>,
        head_tree: Option<ObjectId>,
        staged_files: &mut Vec<(BString, TreeFile)>,
    ) -> Result<()> {
        // The index caches the tree id of each directory without staged changes, so those trees are never read.
        if cached_tree.is_some_and(|cached_tree| cached_tree.num_entries.is_some() && Some(cached_tree.id) == head_tree)
        {
            return Ok(());
        }
        let content =
            head_tree.map(|tree| self.repo.read_object(tree, ObjectKind::Tree)).transpose()?.unwrap_or_default();
        let head_entries = TreeRefIter::from_bytes(&content, self.repo.hash_kind())
            .map(|entry| entry.map(|entry| (entry.filename.as_bytes(), (entry.mode, entry.oid.to_owned()))))
            .collect::<Result<HashMap<_, _>, _>>()?;
        let cached_subtrees: HashMap<_, _> =
            cached_tree.iter().flat_map(|tree| &tree.children).map(|child| (child.name.as_slice(), child)).collect();

        while let Some(entry) = entries.first() {
            let path = self.get_entry_path(entry).as_bytes();
            let Some(slash_offset) = path[name_offset..].find_byte(b'/').map(|length| name_offset + length) else {
                let old_file = head_entries.get(&path[name_offset..]).and_then(|&(mode, id)| TreeFile::new(mode, id));
                let is_committable =
                    entry.stage() == Stage::Unconflicted && !entry.flags.contains(Flags::INTENT_TO_ADD);
                if is_committable
                    && let Some(TrackedFile { file, .. }) = to_tracked_file(entry)
                    && Some(file) != old_file
                {
                    staged_files.push((path.into(), file));
                }
                entries = &entries[1..];
                continue;
            };
            let name = &path[name_offset..slash_offset];
            let directory = &path[..=slash_offset];
            let old_subtree = head_entries.get(name).filter(|(mode, _)| mode.is_tree()).map(|&(_, id)| id);
            let (child_entries, remaining_entries) =
                entries.split_at(entries.partition_point(|entry| self.get_entry_path(entry).starts_with(directory)));
            if path != directory {
                self.collect_staged_files(
                    child_entries,
                    slash_offset + 1,
                    cached_subtrees.get(name).copied(),
                    old_subtree,
                    staged_files,
                )?;
            } else if old_subtree != Some(entry.id) {
                let changes = self.repo.diff_trees(old_subtree, entry.id)?.into_iter();
                staged_files.extend(
                    changes.filter_map(|change| Some(([directory, &change.path].concat().into(), change.new_file?))),
                );
            }
            entries = remaining_entries;
        }
        Ok(())
    }

    fn get_entry_path(&self, entry: &Entry) -> &BStr {
        entry.path(&self.file)
    }
}

/// Converts `entry` to a tracked file. Returns `None` for a directory entry of a sparse index.
fn to_tracked_file(entry: &Entry) -> Option<TrackedFile> {
    let mode = match entry.mode {
        Mode::DIR => return None,
        Mode::FILE_EXECUTABLE => FileMode::Executable,
        Mode::SYMLINK => FileMode::Symlink,
        Mode::COMMIT => FileMode::Submodule,
        _ => FileMode::Regular,
    };
    Some(TrackedFile { file: TreeFile { id: entry.id, mode }, is_sparse: entry.flags.contains(Flags::SKIP_WORKTREE) })
}
