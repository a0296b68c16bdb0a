//! Queries on the commit graph.

use gix::revision::plumbing::merge_base;
use gix::revwalk::{Graph, graph};

use super::error::Result;
use super::{ByteSlice, ObjectId, Repo};
use crate::util::log::log_dropped_error;

/// A commit graph that caches the commits it has read, so that repeated queries are cheap.
pub struct CommitHistory<'a> {
    graph: Graph<'a, 'a, graph::Commit<merge_base::Flags>>,
}

impl CommitHistory<'_> {
    /// Returns a merge base of the two commits, or `None` if they have no common ancestor in this repository.
    pub fn find_merge_base(&mut self, first_commit: ObjectId, second_commit: ObjectId) -> Result<Option<ObjectId>> {
        Ok(merge_base(first_commit, &[second_commit], &mut self.graph)?.map(|bases| *bases.first()))
    }

    /// Returns whether `ancestor` is reachable from `descendant`. A commit is its own ancestor.
    pub fn is_ancestor(&mut self, ancestor: ObjectId, descendant: ObjectId) -> Result<bool> {
        Ok(ancestor == descendant || merge_base::is_ancestor(ancestor, descendant, &mut self.graph)?)
    }
}

/// The condition that ended a first-parent traversal.
pub enum FirstParentEnd {
    Root(ObjectId),
    /// The traversal reached the caller's `stop_commit`.
    StopCommit,
    /// A parent is missing, as in a shallow clone.
    MissingParent,
}

impl Repo {
    /// Runs `query` with a [`CommitHistory`] that uses git's commit-graph file if one exists.
    pub fn with_history<T>(&self, query: impl FnOnce(&mut CommitHistory<'_>) -> T) -> T {
        let commit_graph = log_dropped_error(self.gix.commit_graph_if_enabled(), "open the commit graph").flatten();
        let commit_graph = if commit_graph.is_some() && self.is_shallow() { None } else { commit_graph };
        query(&mut CommitHistory { graph: Graph::new(self, commit_graph.as_ref()) })
    }

    pub fn follow_first_parents(&self, mut commit: ObjectId, stop_commit: Option<ObjectId>) -> Result<FirstParentEnd> {
        while Some(commit) != stop_commit {
            if !self.has_object(commit) {
                return Ok(FirstParentEnd::MissingParent);
            }
            match self.read_commit(commit)?.parents.first() {
                Some(&parent) => commit = parent,
                None => return Ok(FirstParentEnd::Root(commit)),
            }
        }
        Ok(FirstParentEnd::StopCommit)
    }

    /// Returns the commits whose parents a shallow fetch omitted.
    pub fn list_shallow_commits(&self) -> Result<Vec<ObjectId>> {
        Ok(self.gix.shallow_commits()?.map(|commits| commits.iter().copied().collect()).unwrap_or_default())
    }

    /// Returns the id and subject of up to `max_count` commits in `base..tip`, newest first.
    pub fn list_commits_since(&self, base: ObjectId, tip: ObjectId, max_count: usize) -> Result<Vec<(String, String)>> {
        let arguments = ["rev-list", "--no-commit-header", "--format=%H %s", "--encoding=UTF-8"];
        let listing = self
            .build_git_command(arguments)
            .with_args([format!("-n{max_count}"), format!("{base}..{tip}")])
            .capture_stdout()?;
        let commits = listing.lines().filter_map(|line| line.split_once_str(" "));
        Ok(commits.map(|(id, subject)| (id.to_str_lossy().into(), subject.to_str_lossy().into())).collect())
    }

    /// Returns whether `commit` is reachable from a tracking branch of `remote`, or of any remote if `remote` is
    /// `None`.
    pub fn is_on_remote(&self, commit: ObjectId, remote: Option<&str>) -> Result<bool> {
        let prefix = remote.map_or_else(|| "refs/remotes/".to_owned(), |remote| format!("refs/remotes/{remote}/"));
        let tips = self.list_refs_with_prefix(&prefix)?;
        if tips.is_empty() {
            return Ok(false);
        }
        if tips.iter().any(|&(_, tip)| tip == commit) {
            return Ok(true);
        }
        self.is_reachable_from(commit, &format!("--glob={prefix}*"))
    }

    /// Returns whether `commit` is reachable from the refs selected by `ref_selector`, a `git rev-list` option such as
    /// `--tags`.
    pub fn is_reachable_from(&self, commit: ObjectId, ref_selector: &str) -> Result<bool> {
        Ok(self
            .build_git_command(["rev-list", "-n1", &commit.to_string(), "--not", ref_selector])
            .capture_stdout()?
            .is_empty())
    }
}
