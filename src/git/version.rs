//! Detects the installed git version. This spawns a process, so only the setup commands use it.

use std::fmt;

use super::error::Result;
use super::{ByteSlice, GitCommand, GitError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GitVersion(u32, u32);

impl GitVersion {
    pub const MIN_SUPPORTED: Self = Self(2, 39);
    /// The first version that supports `hook.<name>.command`. Older versions silently ignore it.
    pub const MIN_FOR_CONFIG_HOOKS: Self = Self(2, 54);

    pub fn detect_installed() -> Result<Self> {
        let output = GitCommand::new(["version"]).capture_stdout()?;
        Self::parse(&output.to_str_lossy()).ok_or(GitError::UnknownVersion)
    }

    fn parse(output: &str) -> Option<Self> {
        let mut numbers = output.strip_prefix("git version ")?.split(|character: char| !character.is_ascii_digit());
        Some(Self(numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    }
}

impl fmt::Display for GitVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_vendor_version_strings() {
        assert_eq!(GitVersion::parse("git version 2.39.5 (Apple Git-154)\n"), Some(GitVersion(2, 39)));
        assert_eq!(GitVersion::parse("git version 2.54.0.windows.1\r\n"), Some(GitVersion(2, 54)));
        assert_eq!(GitVersion::parse("git version 3.0-rc1"), Some(GitVersion(3, 0)));
        assert_eq!(GitVersion::parse("hello"), None);
    }
}
