//! Detects whether the changes of one branch were merged, rebased or squashed into another.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::error::Result;
use super::patch::{ContentEdit, is_same_edit};
use crate::git::{ByteSlice, CommitHistory, FileMode, ObjectId, ObjectKind, Repo, TreeChange, TreeFile};
use crate::policy::Trunk;
use crate::record::{HandoverSource, RecordedObjectId};
use crate::util::log::log_dropped_error;

/// The maximum number of first-parent commits to search. Rewritten changes in older commits are reported as absent.
const MAX_SEARCHED_COMMIT_COUNT: usize = 5000;

/// Compares changes between branches. It caches each commit's diff, since many lineages are compared with the same
/// trunk.
pub(super) struct ChangeComparer<'a, 'h> {
    repo: &'a Repo,
    pub history: &'a mut CommitHistory<'h>,
    diff_cache: HashMap<ObjectId, (ObjectId, Vec<TreeChange>)>,
    hash_cache: LineHashCache,
}

impl ChangeComparer<'_, '_> {
    pub fn with_history<T>(repo: &Repo, callback: impl FnOnce(&mut ChangeComparer<'_, '_>) -> Result<T>) -> Result<T> {
        repo.with_history(|history| {
            callback(&mut ChangeComparer {
                repo,
                history,
                diff_cache: HashMap::default(),
                hash_cache: LineHashCache::default(),
            })
        })
    }

    /// Returns the commit with the id `hex`, or `None` if this clone does not have it.
    pub fn find_commit(&self, recorded_id: RecordedObjectId) -> Option<ObjectId> {
        let id = recorded_id.to_local_id(self.repo.hash_kind())?;
        matches!(self.repo.read_object_header(id), Ok(Some((ObjectKind::Commit, _)))).then_some(id)
    }

    /// Returns whether `source` is a non-trunk branch with commits of its own whose changes are now on `trunk`.
    pub fn has_landed(&mut self, source: &HandoverSource, trunk: Option<&Trunk>) -> bool {
        let Some(trunk) = trunk.filter(|trunk| source.branch.as_ref() != Some(&trunk.branch)) else { return false };
        let Some(base) = source.base.filter(|base| *base != source.head) else { return false };
        let Some(head) = self.find_commit(source.head) else { return false };
        log_dropped_error(self.history.is_ancestor(head, trunk.commit), "compare a commit with the trunk") == Some(true)
            || self.find_commit(base).is_some_and(|base| self.has_same_changes(base, head, trunk.commit))
    }

    /// Returns whether `tip` contains the changes of `base..head`. Returns false if required objects are missing.
    pub fn has_same_changes(&mut self, base: ObjectId, head: ObjectId, tip: ObjectId) -> bool {
        log_dropped_error(self.search_same_changes(base, head, tip), "search for rewritten changes") == Some(true)
    }

    fn search_same_changes(&mut self, base: ObjectId, head: ObjectId, tip: ObjectId) -> Result<bool> {
        let repo = self.repo;
        let expected_changes = repo.diff_trees(Some(repo.read_commit(base)?.tree), repo.read_commit(head)?.tree)?;
        let files = self.read_files(tip, &expected_changes)?;
        if expected_changes.iter().zip(&files).all(|(change, file)| *file == change.old_file) {
            return Ok(false);
        }
        if expected_changes.iter().zip(&files).all(|(change, file)| *file == change.new_file) {
            return Ok(true);
        }

        // Other commits have edited the same files. Line hashes are additive, so one subtraction finds each commit
        // range that adds and removes the same lines; only such ranges are compared by location. The newest match
        // determines the result.
        let commit_diffs = self.list_commit_diffs(base, tip, &expected_changes);
        let changed_paths: HashSet<_> =
            commit_diffs.iter().flat_map(|commit_diff| &commit_diff.changes).map(|change| &change.path).collect();
        if changed_paths.len() < expected_changes.len() {
            return Ok(false);
        }
        let reverted_changes: Vec<_> = expected_changes
            .iter()
            .map(|change| TreeChange { old_file: change.new_file, new_file: change.old_file, ..change.clone() })
            .collect();
        let target_hash = self.hash_cache.hash_line_changes(repo, &expected_changes)?;
        let mut hash_sum = 0u64;
        let mut range_ends = HashMap::<u64, Vec<ObjectId>>::default();
        for commit_diff in &commit_diffs {
            range_ends.entry(hash_sum).or_default().push(commit_diff.commit);
            hash_sum = hash_sum.wrapping_add(self.hash_cache.hash_line_changes(repo, &commit_diff.changes)?);
            for (changes, hash, is_applied) in
                [(&expected_changes, target_hash, true), (&reverted_changes, target_hash.wrapping_neg(), false)]
            {
                for &end in range_ends.get(&hash_sum.wrapping_sub(hash)).into_iter().flatten() {
                    if self.has_changes_in_range(commit_diff.parent, end, changes)? {
                        return Ok(is_applied && !self.history.is_ancestor(end, base)?);
                    }
                }
            }
        }
        Ok(false)
    }

    /// Returns whether `start..end` applies each of `changes` at the same location in its file.
    fn has_changes_in_range(&self, start: ObjectId, end: ObjectId, changes: &[TreeChange]) -> Result<bool> {
        let files = self.read_files(start, changes)?.into_iter().zip(self.read_files(end, changes)?);
        for (change, (before, after)) in changes.iter().zip(files) {
            if (before, after) == (change.old_file, change.new_file) {
                continue;
            }
            let [old, new, before, after] =
                [change.old_file, change.new_file, before, after].map(|file| read_content(self.repo, file));
            if !is_same_edit(ContentEdit { old: &old?, new: &new? }, ContentEdit { old: &before?, new: &after? }) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns the file in `commit` at the path of each of `changes`.
    fn read_files(&self, commit: ObjectId, changes: &[TreeChange]) -> Result<Vec<Option<TreeFile>>> {
        let tree = self.repo.read_commit(commit)?.tree;
        changes.iter().map(|change| Ok(self.repo.find_tree_file(tree, &change.path)?)).collect()
    }

    /// Returns the first-parent commits from `tip` down to `base` that change a path of `expected_changes`, newest
    /// first.
    fn list_commit_diffs(&mut self, base: ObjectId, tip: ObjectId, expected_changes: &[TreeChange]) -> Vec<CommitDiff> {
        let paths: HashSet<_> = expected_changes.iter().map(|change| &change.path).collect();
        let mut commit = tip;
        let mut commit_diffs = Vec::new();
        for _ in 0..MAX_SEARCHED_COMMIT_COUNT {
            if commit == base {
                break;
            }
            let Some((parent, changes)) = self.load_commit_diff(commit) else { break };
            let changes: Vec<_> = changes.iter().filter(|change| paths.contains(&change.path)).cloned().collect();
            if !changes.is_empty() {
                commit_diffs.push(CommitDiff { commit, parent: *parent, changes });
            }
            commit = *parent;
        }
        commit_diffs
    }

    /// Returns the first parent of commit `id` and the diff against it. Returns `None` for a root commit, or if an
    /// object is missing.
    fn load_commit_diff(&mut self, id: ObjectId) -> Option<&(ObjectId, Vec<TreeChange>)> {
        if !self.diff_cache.contains_key(&id) {
            let commit = log_dropped_error(self.repo.read_commit(id), "read a commit")?;
            let parent = *commit.parents.first()?;
            let parent_tree = log_dropped_error(self.repo.read_commit(parent), "read a parent commit")?.tree;
            let changes = log_dropped_error(self.repo.diff_trees(Some(parent_tree), commit.tree), "diff a commit")?;
            self.diff_cache.insert(id, (parent, changes));
        }
        self.diff_cache.get(&id)
    }
}

struct CommitDiff {
    commit: ObjectId,
    parent: ObjectId,
    changes: Vec<TreeChange>,
}

/// Caches, for each file, the sum of the hashes of its lines and its mode.
#[derive(Default)]
struct LineHashCache(HashMap<Option<TreeFile>, u64>);

impl LineHashCache {
    /// Returns the hash sum of the added lines minus that of the removed lines, with each file scaled by a hash of its
    /// path.
    fn hash_line_changes(&mut self, repo: &Repo, changes: &[TreeChange]) -> Result<u64> {
        changes.iter().try_fold(0u64, |hash_sum, change| {
            let difference =
                self.hash_file_lines(repo, change.new_file)?.wrapping_sub(self.hash_file_lines(repo, change.old_file)?);
            Ok(hash_sum.wrapping_add(difference.wrapping_mul(FixedState::default().hash_one(&change.path) | 1)))
        })
    }

    fn hash_file_lines(&mut self, repo: &Repo, file: Option<TreeFile>) -> Result<u64> {
        if let Some(&hash) = self.0.get(&file) {
            return Ok(hash);
        }
        let hasher = FixedState::default();
        let content = read_content(repo, file)?;
        let line_hashes = content.lines_with_terminator().map(|line| hasher.hash_one(line));
        let hash = line_hashes.fold(hasher.hash_one(file.map(|file| file.mode)), u64::wrapping_add);
        self.0.insert(file, hash);
        Ok(hash)
    }
}

/// Returns the content of `file`: empty for a missing file, and the commit id for a submodule.
fn read_content(repo: &Repo, file: Option<TreeFile>) -> Result<Vec<u8>> {
    match file {
        None => Ok(Vec::new()),
        Some(TreeFile { id, mode: FileMode::Submodule }) => Ok(id.to_string().into_bytes()),
        Some(TreeFile { id, .. }) => Ok(repo.read_object(id, ObjectKind::Blob)?),
    }
}
