//! Inspects a hook file or the config file of a hook manager.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::GitHook;
use crate::ops::setup::error::Result;
use crate::util::files::write_atomically;
use crate::util::log::log_dropped_error;
use crate::util::text::{InputSource, decode_text};

/// The maximum size of a script. A larger file is assumed to be a third-party binary.
const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// The SHA-256 of the pre-push shim of release 0.1.0, with LF line ends.
const OUTDATED_PRE_PUSH_DIGEST: &str = "0d46a75871e019e347ae6b69ff59b2b724979856e6bd6776ed54741e0a77dfb8";
/// That shim's test for Git LFS, which is false when `lfs.storage` is set.
const OUTDATED_LFS_TEST: &str = r#"[ -d "$(git rev-parse --git-common-dir)/lfs/objects" ]"#;

pub struct HookScript {
    pub path: PathBuf,
    bytes: Vec<u8>,
    /// The decoded content. Empty if the file is missing or is not text.
    text: String,
}

impl HookScript {
    pub fn load(path: PathBuf) -> Self {
        let bytes = if path.is_file() {
            log_dropped_error(InputSource::File(path.clone()).read_bytes(MAX_SCRIPT_BYTES), "read a hook file")
                .unwrap_or_default()
        } else {
            Vec::new()
        };
        Self { text: decode_text(&bytes).unwrap_or_default(), bytes, path }
    }

    /// Returns whether anything exists at `path`, including a dangling symlink.
    pub fn is_present(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    pub fn is_executable(&self) -> bool {
        is_executable(&self.path)
    }

    /// Returns whether the file is exactly a current or former shim written by `init`. An edited shim counts as
    /// third-party.
    pub fn is_shim(&self, hook: GitHook) -> bool {
        !self.path.is_symlink() && (self.text.lines().eq(hook.get_shim().lines()) || self.is_outdated_shim(hook))
    }

    fn is_outdated_shim(&self, hook: GitHook) -> bool {
        let digest = self.text.lines().fold(Sha256::new(), |hasher, line| hasher.chain_update(line).chain_update("\n"));
        hook == GitHook::PrePush && faster_hex::hex_string(&digest.finalize()) == OUTDATED_PRE_PUSH_DIGEST
    }

    /// Returns whether the file is an outdated shim, edited or not, that skips the Git LFS upload when `lfs.storage` is
    /// set.
    pub fn ignores_lfs_storage(&self) -> bool {
        self.contains_code(OUTDATED_LFS_TEST) && !self.contains_code("lfs.storage")
    }

    /// Returns whether the file is a shell script. git runs a script without a `#!` line through the shell.
    pub fn is_shell_script(&self) -> bool {
        let Some(line) = self.text.lines().next() else { return self.bytes.is_empty() };

        !line.starts_with("#!")
            || line.split(['/', ' ', '\t']).any(|word| matches!(word, "sh" | "bash" | "dash" | "ash" | "ksh" | "zsh"))
    }

    /// Returns whether the file is a script that Unix cannot execute because of CRLF line endings or UTF-16. Config
    /// files are exempt.
    pub fn has_invalid_encoding(&self) -> bool {
        let is_config_file = self.path.extension().is_some_and(|extension| extension != "legacy");
        let mut first_line = self.bytes.iter().take_while(|byte| **byte != b'\n');
        cfg!(unix) && !is_config_file && first_line.any(|byte| matches!(byte, b'\r' | b'\0'))
    }

    /// Returns whether a line that is not a comment contains `text`.
    pub fn contains_code(&self, text: &str) -> bool {
        self.text.lines().any(|line| !line.trim_start().starts_with('#') && line.contains(text))
    }

    pub fn calls_gate(&self, hook: GitHook) -> bool {
        // In languages other than shell, the arguments are a list of quoted strings.
        let invocations =
            ["hook {}", "\"hook\", \"{}", "'hook', '{}"].map(|template| template.replace("{}", hook.as_str()));
        self.contains_code("majordomus") && invocations.iter().any(|invocation| self.contains_code(invocation))
    }

    /// Writes the shim of `hook` and makes it executable. Returns whether anything changed.
    pub fn install_shim(&self, hook: GitHook) -> Result<bool> {
        if self.bytes == hook.get_shim().as_bytes() && self.is_executable() {
            return Ok(false);
        }
        write_atomically(&self.path, hook.get_shim())?;
        #[cfg(unix)]
        std::fs::set_permissions(&self.path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .map_err(|source| crate::ops::setup::SetupError::SetPermissions { path: self.path.clone(), source })?;
        Ok(true)
    }
}

pub fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    if rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_err() {
        return false;
    }
    path.is_file()
}
