//! Loads the config and signer list at a commit, and determines whether a change to them requires an Allow.

use std::collections::BTreeSet;

use super::error::Result;
use crate::git::{ObjectId, Repo};
use crate::leak::mask_secrets;
use crate::ops::scan;
use crate::policy::trust::TrustStore;
use crate::policy::{Config, ConfigSource, ReceiverPolicy, RepositoryIdentity, StoreContext, find_policy_tree};
use crate::record::{PolicyFile, PolicyFiles, SignerRole};
use crate::util::diagnostic::Diagnostic;

pub struct GatePolicy {
    commit: Option<ObjectId>,
    pub config: Config,
    pub trust: TrustStore,
    /// The scan settings. `None` if the commit has no `.majordomus/` or scanning is disabled.
    pub scan: Option<scan::ScanPolicy>,
    config_text: String,
    signers_text: String,
}

/// The most significant difference between two policies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyChangeKind {
    Approvers,
    Config,
    Signers,
}

impl GatePolicy {
    /// Loads the policy at `commit`. If `commit` is `None`, only the repository's git config applies.
    pub fn load(repo: &Repo, commit: Option<ObjectId>, is_scan_enabled: bool) -> Result<Self, Diagnostic> {
        let ReceiverPolicy { tree, config, trust, config_text, signers_text } =
            ReceiverPolicy::load(repo, commit).map_err(|error| error.to_diagnostic())?;
        let scan = tree.filter(|_| is_scan_enabled).map(|tree| read_scan_policy(repo, tree)).transpose()?;
        Ok(Self { commit, config, trust, scan, config_text, signers_text })
    }

    /// Loads the scan settings of a pushed commit. Used if the trunk has none.
    pub fn load_scan_settings(repo: &Repo, commit: ObjectId) -> Result<scan::ScanPolicy, Diagnostic> {
        let tree = find_policy_tree(repo, commit).map_err(|error| error.to_diagnostic())?;
        tree.map_or_else(|| Ok(scan::ScanPolicy::default()), |tree| read_scan_policy(repo, tree))
    }

    /// Creates a policy without approval rules or signers.
    pub fn new_empty() -> Self {
        let config = Config::default();
        let trust = TrustStore::default();
        Self { commit: None, config, trust, scan: None, config_text: String::new(), signers_text: String::new() }
    }

    /// Builds the context against which records are validated.
    pub fn build_store_context(&self, repo: &Repo) -> Result<StoreContext> {
        let identity = RepositoryIdentity::from_config(repo, &self.config, self.commit)?;
        Ok(StoreContext { trunk: None, config: self.config.clone(), identity, trust: self.trust.clone(), remote: None })
    }

    pub fn compare_files(&self, new_policy: &Self) -> PolicyFiles {
        PolicyFiles {
            config: PolicyFile::from_versions(&self.config_text, &new_policy.config_text),
            signers: PolicyFile::from_versions(&self.signers_text, &new_policy.signers_text),
        }
    }

    /// Returns the change in `new_policy` that requires an Allow if an approver is listed.
    pub fn find_protected_change(&self, new_policy: &Self) -> Option<PolicyChangeKind> {
        if self.get_effective_grants(SignerRole::Approver) != new_policy.get_effective_grants(SignerRole::Approver) {
            Some(PolicyChangeKind::Approvers)
        } else if self.config_text != new_policy.config_text {
            Some(PolicyChangeKind::Config)
        } else if !self.config.approvals.is_empty()
            && self.get_effective_grants(SignerRole::Device) != new_policy.get_effective_grants(SignerRole::Device)
        {
            Some(PolicyChangeKind::Signers)
        } else {
            None
        }
    }

    /// Returns the effective grants for `role`. Listing an approver's key as a device revokes the approver role, which
    /// also changes this set.
    fn get_effective_grants(&self, role: SignerRole) -> BTreeSet<String> {
        let signer_entries = self
            .trust
            .get_signer_entries()
            .into_iter()
            .filter(|entry| entry.grant.role == role && self.trust.is_effective(entry));
        signer_entries.map(|entry| entry.grant.to_string()).collect()
    }
}

/// Returns whether `trust` lists an approver. Retired approvers are included, so that retiring the last one does not
/// leave the policy unprotected.
pub fn has_listed_approver(trust: &TrustStore) -> bool {
    trust.get_signer_entries().iter().any(|entry| entry.grant.role == SignerRole::Approver && trust.is_effective(entry))
}

fn read_scan_policy(repo: &Repo, tree: ObjectId) -> Result<scan::ScanPolicy, Diagnostic> {
    scan::ScanPolicy::load(ConfigSource::FetchedTree(repo, tree))
        .map_err(|error| mask_diagnostic(error.to_diagnostic()))
}

fn mask_diagnostic(diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { message: mask_secrets(&diagnostic.message).into_owned(), ..diagnostic }
}
