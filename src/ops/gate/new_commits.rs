//! Finds the base commits of a pushed ref: commits that the receiver has, or that an earlier ref in the push contains.

use foldhash::{HashMap, HashSet};

use super::error::Result;
use super::push::PushContext;
use crate::git::{CommitWithParents, ObjectId};
use crate::util::log::log_dropped_error;

/// The commits that the receiver does not have. Each is assigned to the first ref that reaches it, so the cost of a
/// multi-ref push is proportional to the changes of pushing the refs sequentially.
pub struct NewCommits {
    /// The topological index (children first) and the parents of each commit not yet assigned to a ref.
    unassigned_commits: HashMap<ObjectId, (usize, Vec<ObjectId>)>,
}

impl NewCommits {
    pub fn load(push: &PushContext<'_>, tips: &[ObjectId]) -> Result<Self> {
        let commits = match *tips {
            [tip] if let Some(chain) = find_quarantined_chain(push, tip)? => chain,
            _ => push.repo.list_new_commits(tips, &push.get_scanned_tips()?)?,
        };
        let indexed_commits =
            commits.into_iter().enumerate().map(|(index, (commit, parents))| (commit, (index, parents)));
        Ok(Self { unassigned_commits: indexed_commits.collect() })
    }

    /// Returns the index of `commit`, which is lower than that of its ancestors. Returns `usize::MAX` if it is assigned
    /// or not new.
    pub fn get_topological_index(&self, commit: ObjectId) -> usize {
        self.unassigned_commits.get(&commit).map_or(usize::MAX, |(index, _)| *index)
    }

    /// Removes the unassigned commits reachable from `tip` and returns their boundary commits, or `tip` itself if there
    /// are none.
    pub fn take_reachable(&mut self, tip: ObjectId) -> Vec<ObjectId> {
        let mut stack = vec![tip];
        let mut visited_commits = HashSet::default();
        let mut boundary_commits = Vec::new();
        while let Some(commit) = stack.pop() {
            if visited_commits.insert(commit) {
                match self.unassigned_commits.remove(&commit) {
                    Some((_, parents)) => stack.extend(parents),
                    None => boundary_commits.push(commit),
                }
            }
        }
        boundary_commits
    }
}

/// Finds the new commits of a typical push with minimal repository access. Returns `None` if this fast path does not
/// apply.
fn find_quarantined_chain(push: &PushContext<'_>, tip: ObjectId) -> Result<Option<Vec<CommitWithParents>>> {
    let Some((chain, base)) = push.repo.walk_quarantine(tip) else { return Ok(None) };
    // Any other base may belong to a deleted ref, or to a ref that is not scanned.
    let is_known = push.trunk == Some(base)
        || push.get_branch_tips()?.contains(&base)
        || push.trunk.is_some_and(|trunk| {
            log_dropped_error(push.repo.is_fast_forward(base, trunk), "compare a base commit with the trunk")
                == Some(true)
        });
    Ok(is_known.then_some(chain))
}
