//! Loads the config and the signers with which the receiver of a push validates it.

use super::trust::TrustStore;
use super::{
    CONFIG_DIRECTORY, CONFIG_INVALID, CONFIG_PATH, Config, ConfigError, ConfigSource, ReadError, SIGNERS_PATH,
};
use crate::git::{GitError, ObjectId, Repo};
use crate::leak::mask_secrets;
use crate::util::diagnostic::{Diagnostic, Severity, format_error_chain};

type Result<T> = std::result::Result<T, ReceiverPolicyError>;

pub struct ReceiverPolicy {
    /// The result of [`find_policy_tree`].
    pub tree: Option<ObjectId>,
    pub config: Config,
    pub trust: TrustStore,
    /// The text of the config file. Empty if the file does not exist.
    pub config_text: String,
    /// The text of the signer list. Empty if the file does not exist.
    pub signers_text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ReceiverPolicyError {
    #[error("{CONFIG_DIRECTORY} is not a directory")]
    ConfigDirectoryIsFile,
    /// The warning of [`TrustStore::diagnostics`], which a receiver treats as an error.
    #[error("{}", .0.message)]
    InvalidSigners(Box<Diagnostic>),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Git(#[from] GitError),
}

impl ReceiverPolicyError {
    pub fn to_diagnostic(&self) -> Diagnostic {
        match self {
            Self::InvalidSigners(warning) => Diagnostic::clone(warning).with_severity(Severity::Error),
            _ => Diagnostic::error(CONFIG_INVALID, mask_secrets(&format_error_chain(self))),
        }
    }
}

impl ReceiverPolicy {
    /// Loads the policy at `commit`. If `commit` is `None`, only the repository's git config applies.
    pub fn load(repo: &Repo, commit: Option<ObjectId>) -> Result<Self> {
        let tree = commit.map(|commit| find_policy_tree(repo, commit)).transpose()?.flatten();
        let config_text = read_policy_file(repo, tree, CONFIG_PATH)?;
        let signers_text = read_policy_file(repo, tree, SIGNERS_PATH)?;
        let config = Config::parse(&config_text)?;
        let trust = TrustStore::load_for_server(repo, commit);
        if let Some(warning) = trust.diagnostics().first() {
            return Err(ReceiverPolicyError::InvalidSigners(Box::new(warning.clone())));
        }
        Ok(Self { tree, config, trust, config_text, signers_text })
    }
}

/// Returns the tree of `commit` if it contains a `.majordomus/` directory.
pub fn find_policy_tree(repo: &Repo, commit: ObjectId) -> Result<Option<ObjectId>> {
    let tree = repo.fetch_commit_tree(repo.peel_tags(commit)?.0)?;
    if repo.find_tree_file(tree, CONFIG_DIRECTORY)?.is_some() {
        return Err(ReceiverPolicyError::ConfigDirectoryIsFile);
    }
    Ok(repo.has_tree_entry(tree, CONFIG_DIRECTORY)?.then_some(tree))
}

fn read_policy_file(repo: &Repo, tree: Option<ObjectId>, path: &str) -> Result<String> {
    let Some(tree) = tree else { return Ok(String::new()) };
    Ok(ConfigSource::FetchedTree(repo, tree).read_file(path)?.unwrap_or_default())
}
