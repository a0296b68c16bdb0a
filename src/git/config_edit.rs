//! Edits the repository's local git config. A [`Repo`] does not see the changes until it is reopened.

use super::error::Result;
use super::{ByteSlice, ErrorOutput, GitError, Repo};

/// The exit codes of `git config` when there is no value to read, and no value to unset.
const KEY_NOT_FOUND_EXIT_CODE: i32 = 1;
const UNSET_NO_MATCH_EXIT_CODE: i32 = 5;

impl Repo {
    /// Sets `value` as the only value of `key`. Returns whether the config changed.
    pub fn set_config(&self, key: &str, value: &str) -> Result<bool> {
        let is_changed = self.query_config(&["--local", "--get-all", key])? != [value];
        if is_changed {
            self.build_git_command(["config", "--local", "--replace-all", "--", key, value]).capture_stdout()?;
        }
        Ok(is_changed)
    }

    /// Adds `value` to the multi-valued `key` unless it is present. Returns whether it was added.
    pub fn add_config(&self, key: &str, value: &str) -> Result<bool> {
        let is_new = !self.query_config(&["--get-all", key])?.iter().any(|existing_value| existing_value == value);
        if is_new {
            self.build_git_command(["config", "--local", "--add", "--", key, value]).capture_stdout()?;
        }
        Ok(is_new)
    }

    /// Removes `value` from `key`, or all values if `value` is `None`. Returns whether any was removed.
    pub fn unset_config(&self, key: &str, value: Option<&str>) -> Result<bool> {
        let command =
            self.build_git_command(["config", "--local", "--unset-all"]).with_args(value.map(|_| "--fixed-value"));
        let output = command.with_args(["--", key]).with_args(value).capture_output()?;
        match output.status.code() {
            Some(0) => Ok(true),
            Some(UNSET_NO_MATCH_EXIT_CODE) => Ok(false),
            _ => Err(GitError::UnsetConfig { key: key.to_owned(), source: ErrorOutput::from_stderr(&output.stderr) }),
        }
    }

    /// Runs `git config -z` with `query` and returns the NUL-separated output fields.
    pub(super) fn query_config(&self, query: &[&str]) -> Result<Vec<String>> {
        let output = self.build_git_command(["config", "-z"]).with_args(query).capture_output()?;
        if !matches!(output.status.code(), Some(0 | KEY_NOT_FOUND_EXIT_CODE)) {
            return Err(GitError::ReadConfig(ErrorOutput::from_stderr(&output.stderr)));
        }
        Ok(output.stdout.to_str_lossy().split_terminator('\0').map(str::to_owned).collect())
    }
}
