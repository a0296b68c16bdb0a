//! Reads and rewrites a signer list file.

use std::path::PathBuf;

use super::error::{Result, TrustError};
use crate::git::Repo;
use crate::policy::SIGNERS_PATH;
use crate::policy::trust::{Grant, SignerSource, get_personal_signers_path, parse_signers, read_signers_file};
use crate::util::files::rewrite_text;

/// An editable signer list file.
pub(super) struct SignerListFile {
    path: PathBuf,
    pub source: SignerSource,
    pub text: String,
    pub grants: Vec<Grant>,
}

impl SignerListFile {
    pub fn open_personal() -> Result<Self> {
        Self::open(get_personal_signers_path().ok_or(TrustError::NoHomeDirectory)?, SignerSource::Personal)
    }

    pub fn open_project(repo: &Repo) -> Result<Self> {
        let worktree_root = repo.work_dir().ok_or(TrustError::NoWorkingTree)?;
        Self::open(worktree_root.join(SIGNERS_PATH), SignerSource::WorkingTree)
    }

    pub fn open(path: PathBuf, source: SignerSource) -> Result<Self> {
        let text = read_signers_file(&path)
            .map_err(|error| TrustError::ReadSignerList { path: path.clone(), reason: error.format_cause() })?
            .unwrap_or_default();
        Ok(Self {
            grants: parse_signers(&text).map_err(|reason| TrustError::ReadSignerList { path: path.clone(), reason })?,
            path,
            source,
            text,
        })
    }

    pub fn write_lines(&self, lines: impl IntoIterator<Item = String>) -> Result<()> {
        Ok(rewrite_text(&self.path, &lines.into_iter().map(|line| line + "\n").collect::<String>())?)
    }
}
