//! Finds the submodule commits that another machine cannot fetch.

use std::path::PathBuf;

use super::error::Result;
use crate::git::{ByteSlice, FileMode, ObjectId, Repo};
use crate::policy::trunk::find_primary_remote;
use crate::util::log::log_dropped_error;

pub(super) struct UnpushedSubmodule {
    pub directory: PathBuf,
    pub commit: ObjectId,
    pub remote: Option<String>,
}

/// Returns the unpushed submodule commits of `commit`, innermost first. A submodule that is not checked out is skipped,
/// since it has no local commits.
pub(super) fn find_unpushed_submodules(
    repo: &Repo,
    commit: ObjectId,
    trunk_commit: Option<ObjectId>,
) -> Result<Vec<UnpushedSubmodule>> {
    let tree = repo.read_commit(commit)?.tree;
    let mut unpushed_submodules = Vec::new();
    let Some(worktree_root) = repo.work_dir() else { return Ok(unpushed_submodules) };
    if !repo.has_tree_entry(tree, ".gitmodules")? {
        return Ok(unpushed_submodules);
    }
    let trunk_tree = trunk_commit
        .and_then(|commit| log_dropped_error(repo.read_commit(commit), "read the trunk's commit"))
        .map(|commit| commit.tree);
    for change in repo.diff_trees(None, tree)? {
        let Some(gitlink) = change.new_file.filter(|file| file.mode == FileMode::Submodule) else { continue };
        let directory = repo.start_dir().join(worktree_root).join(change.path.to_path_lossy());
        if !directory.join(".git").exists() {
            continue;
        }
        let submodule = Repo::discover_from(&directory)?;
        if log_dropped_error(submodule.read_commit(gitlink.id), "read a submodule's commit").is_none() {
            continue;
        }
        let trunk_gitlink_id = trunk_tree
            .and_then(|tree| log_dropped_error(repo.find_tree_file(tree, &change.path), "read the trunk's gitlink")?)
            .map(|file| file.id);
        unpushed_submodules.extend(find_unpushed_submodules(&submodule, gitlink.id, trunk_gitlink_id)?);

        let remote = find_primary_remote(&submodule);
        // A pinned commit is often on no branch: a release tag, or the only commit of a shallow submodule.
        let is_pushed = submodule.is_on_remote(gitlink.id, remote.as_deref())?
            || submodule.list_shallow_commits()?.contains(&gitlink.id)
            || (trunk_gitlink_id == Some(gitlink.id) && submodule.is_reachable_from(gitlink.id, "--tags")?);
        if !is_pushed {
            unpushed_submodules.push(UnpushedSubmodule { directory, commit: gitlink.id, remote });
        }
    }
    Ok(unpushed_submodules)
}
