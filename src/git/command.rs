//! Runs the `git` executable.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use super::error::{GitError, Result};
use super::error_output::ErrorOutput;
use crate::util::process::{Process, ProcessOutput};

/// A `git` process that does not prompt on the terminal, ignores replace refs and takes no optional lock.
pub struct GitCommand(Process);

impl GitCommand {
    pub fn new(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self(Process::new("git"))
            .with_env("GIT_TERMINAL_PROMPT", "0")
            .with_env("GIT_NO_REPLACE_OBJECTS", "1")
            .with_env("GIT_OPTIONAL_LOCKS", "0")
            .with_args(arguments)
    }

    pub fn with_args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self(self.0.with_args(arguments))
    }

    pub fn with_current_dir(self, directory: &Path) -> Self {
        Self(self.0.with_current_dir(directory))
    }

    pub(super) fn with_env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Self(self.0.with_env(name, value))
    }

    pub(super) fn with_stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self(self.0.with_stdin(bytes))
    }

    pub(super) fn with_timeout(self, timeout: Duration) -> Self {
        Self(self.0.with_timeout(timeout))
    }

    /// Applies `configure` to the underlying process.
    pub(super) fn map_process(self, configure: impl FnOnce(Process) -> Process) -> Self {
        Self(configure(self.0))
    }

    /// Runs git and returns its stdout. Fails unless it exits successfully.
    pub fn capture_stdout(self) -> Result<Vec<u8>> {
        let name = self.0.format_name();
        let output = self.capture_output()?;
        if !output.status.success() {
            let ErrorOutput { text, storage_failure } = ErrorOutput::from_stderr(&output.stderr);
            return Err(GitError::CommandFailed { name, status: output.status, stderr: text, source: storage_failure });
        }
        Ok(output.stdout)
    }

    /// Runs git and returns its output for any exit status.
    pub(super) fn capture_output(self) -> Result<ProcessOutput> {
        Ok(self.0.capture_output()?)
    }
}
