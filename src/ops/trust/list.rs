//! Implements `trust list`.

use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::signer_file::SignerListFile;
use crate::git::Repo;
use crate::policy::trunk::resolve_trunk;
use crate::policy::trust::{Grant, SignerEntry, SignerSource, TrustStore, report_unsupported_signers};
use crate::policy::{SIGNERS_PATH, TrunkState};
use crate::record::PublicKey;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Report, Severity};

const SIGNER_INEFFECTIVE: DiagnosticCode = DiagnosticCode::new("signer_ineffective");

#[derive(Serialize, JsonSchema)]
pub struct ListSignersReport {
    pub this_device: Option<PublicKey>,
    pub signers: Vec<SignerEntry>,
    /// The entries of the working tree's list that are not on the trunk yet.
    pub awaiting_trunk: Vec<SignerEntry>,
}

pub fn list_signers(repo: &Repo) -> Result<Report<ListSignersReport>> {
    let trunk = resolve_trunk(repo)?;
    let trust = TrustStore::load_for_clone(repo, &trunk);
    let mut diagnostics = [trust.diagnostics(), trust.get_unsupported_signers()].concat();
    if let TrunkState::Unknown(reason) = trunk {
        diagnostics.push(reason.to_diagnostic().with_severity(Severity::Warning));
    }
    let signer_entries = trust.get_signer_entries();
    let mut awaiting_trunk = Vec::new();
    match repo
        .work_dir()
        .map(|worktree_root| SignerListFile::open(worktree_root.join(SIGNERS_PATH), SignerSource::WorkingTree))
        .transpose()
    {
        Ok(None) => {}
        Ok(Some(file)) => {
            // Otherwise the trunk's warnings would be repeated for the same lines.
            if trust.get_unsupported_signers().is_empty() {
                diagnostics.extend(report_unsupported_signers(file.source, SIGNERS_PATH, &file.text));
            }
            awaiting_trunk.extend(file.grants);
        }
        Err(error) => diagnostics.extend(
            Failure::from(error).diagnostics.into_iter().map(|diagnostic| diagnostic.with_severity(Severity::Warning)),
        ),
    }
    awaiting_trunk.retain(|grant| {
        !signer_entries.iter().any(|entry| entry.source == SignerSource::Trunk && entry.grant == *grant)
    });
    let awaiting_trunk =
        awaiting_trunk.into_iter().map(|grant| SignerEntry::new(grant, SignerSource::WorkingTree)).collect();

    let (signers, ignored_entries): (Vec<_>, Vec<_>) =
        signer_entries.into_iter().partition(|entry| trust.is_effective(entry));
    diagnostics.extend(ignored_entries.iter().map(|entry| create_ineffective_approver_warning(&entry.grant)));
    Ok(Report::new(
        ListSignersReport { this_device: trust.this_device().cloned(), signers, awaiting_trunk },
        diagnostics,
    ))
}

pub(super) fn create_ineffective_approver_warning(grant: &Grant) -> Diagnostic {
    let reason = "a device's key never is one, and once the trunk lists approvers no other list adds any";
    Diagnostic::warning(SIGNER_INEFFECTIVE, format!("{} does not count as an approver here: {reason}", grant.name))
}
