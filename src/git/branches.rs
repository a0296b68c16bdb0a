//! Queries about branches, and the command that pushes one.

use super::error::Result;
use super::{ByteSlice, ObjectId, Repo};
use crate::util::text::quote_shell_word;

impl Repo {
    /// Returns the tip of `branch` on `remote`, as of the last fetch or push.
    pub fn resolve_tracking_ref(&self, remote: &str, branch: &str) -> Result<Option<ObjectId>> {
        self.resolve_ref(&format!("refs/remotes/{remote}/{branch}"))
    }

    /// Returns the command that pushes `branch` to the branch of the same name on `remote`.
    pub fn format_push_command(&self, remote: &str, branch: &str) -> String {
        // These settings map a refspec without a destination, often to the trunk that the branch started from.
        let is_mapped = self.get_config("push.default").is_some_and(|mode| mode == "upstream" || mode == "tracking")
            || self.get_config(&format!("remote.{remote}.push")).is_some();
        let refspec = if is_mapped || branch.starts_with(['+', '-']) {
            format!("refs/heads/{branch}:refs/heads/{branch}")
        } else {
            branch.to_owned()
        };
        format!("git push {} {}", quote_shell_word(remote), quote_shell_word(&refspec))
    }

    /// Returns whether `git clone` created the local `branch`, according to its reflog.
    pub fn was_created_by_clone(&self, branch: &str) -> Result<bool> {
        let name = format!("refs/heads/{branch}");
        if self.resolve_ref(&name)?.is_none() {
            return Ok(false);
        }
        let reflog = self
            .build_git_command(["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", &name, "--"])
            .capture_stdout()?;
        Ok(reflog.lines().next_back().is_some_and(|subject| subject.starts_with(b"clone: ")))
    }
}
