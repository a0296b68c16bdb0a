//! Queries the state of working trees through the `git` executable, because gix can report an error as a clean status.

use std::path::PathBuf;

use super::error::Result;
use super::{BString, ByteSlice, ErrorOutput, GitError, Repo};

pub struct UncommittedFile {
    /// The path relative to the worktree root.
    pub path: BString,
    pub is_untracked: bool,
}

impl Repo {
    /// Returns every staged, modified or untracked path, including those that git config would hide.
    pub fn list_uncommitted_files(&self) -> Result<Vec<UncommittedFile>> {
        let arguments =
            ["status", "--porcelain=v1", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];
        let output = self.build_git_command(arguments).with_env("LC_ALL", "C").capture_output()?;
        // For a directory that it cannot open, git only prints a warning and reports it as clean.
        if !output.status.success() || output.stderr.contains("could not open directory") {
            return Err(GitError::ReadStatus(ErrorOutput::from_stderr(&output.stderr)));
        }
        let entries = output.stdout.split_str("\0").filter_map(|entry| entry.split_at_checked(3));
        Ok(entries
            .map(|(status_code, path)| UncommittedFile { path: path.into(), is_untracked: status_code == b"?? " })
            .collect())
    }

    /// Returns the path of the worktree in which `branch` is checked out, if any.
    pub fn find_worktree_for_branch(&self, branch: &str) -> Result<Option<PathBuf>> {
        let listing = self.build_git_command(["worktree", "list", "--porcelain", "-z"]).capture_stdout()?;
        let expected_line = format!("branch refs/heads/{branch}");
        let mut worktrees = listing.split_str("\0\0");
        let worktree = worktrees.find(|worktree| worktree.split_str("\0").any(|line| line == expected_line.as_bytes()));
        let path = worktree.and_then(|worktree| worktree.split_str("\0").next()?.strip_prefix(b"worktree "));
        Ok(path.map(|path| path.to_path_lossy().into_owned()))
    }
}
