//! Runs the checks and collects their results.

use schemars::JsonSchema;
use serde::Serialize;

use super::check_result::CheckResult;
use super::{hook_checks, keys, policy, records};
use crate::git::Repo;
use crate::ops::setup::error::Result;
use crate::ops::setup::hooks::GitHook;
use crate::ops::setup::log::SetupComponent;
use crate::ops::setup::preconditions::require_supported_git;
use crate::policy::trunk::resolve_trunk;
use crate::util::diagnostic::{Diagnostic, Failure, Outcome, Report, Severity};

#[derive(Serialize, JsonSchema)]
pub struct DoctorReport {
    /// Whether all checks completed without an error.
    pub healthy: bool,
    pub checks: Vec<DoctorCheck>,
}

#[derive(Serialize, JsonSchema)]
pub struct DoctorCheck {
    pub part: SetupComponent,
    pub verdict: CheckStatus,
    /// A description of the working state, if there is one.
    pub summary: Option<String>,
    /// The diagnostics of this check. They are serialized in the report's `diagnostics`.
    #[serde(skip)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Error,
}

impl DoctorReport {
    /// Records the `result` of a check. An `Err` is recorded as diagnostics, and does not abort the other checks.
    fn add_check(&mut self, part: SetupComponent, result: Result<CheckResult>) {
        let CheckResult { summary, diagnostics } =
            result.unwrap_or_else(|error| CheckResult::default().with_diagnostics(Failure::from(error).diagnostics));
        let verdict = match diagnostics.iter().map(|diagnostic| diagnostic.severity).max() {
            Some(Severity::Error) => CheckStatus::Error,
            Some(Severity::Warning) => CheckStatus::Warning,
            Some(Severity::Info) | None => CheckStatus::Ok,
        };
        self.healthy &= verdict != CheckStatus::Error;
        self.checks.push(DoctorCheck { part, verdict, summary, diagnostics });
    }
}

pub fn run_doctor(repo: &Repo) -> Result<Report<DoctorReport>> {
    let git_version = require_supported_git()?;
    let mut report = DoctorReport { healthy: true, checks: Vec::new() };
    report.add_check(SetupComponent::Git, Ok(CheckResult::from_summary(git_version.to_string())));
    if !repo.is_bare() {
        report.add_check(SetupComponent::Key, keys::check_device_key());
    }
    let trunk = resolve_trunk(repo)?;
    report.add_check(SetupComponent::Trunk, policy::check_trunk(repo, &trunk));
    match policy::load_context(repo, &trunk) {
        Ok(Some(context)) => {
            report.add_check(SetupComponent::Identity, Ok(policy::check_identity(repo, &context)));
            report.add_check(SetupComponent::Trust, policy::check_trust(repo, &context));
            report.add_check(
                SetupComponent::Approvers,
                Ok(keys::check_approvers(repo, &context)
                    .with_diagnostics(context.trust.get_unsupported_signers().to_vec())),
            );
            report.add_check(SetupComponent::Records, records::check_records(repo, &context));
        }
        Ok(None) => {}
        Err(error) => report.add_check(SetupComponent::Identity, Err(error)),
    }
    if repo.is_bare() {
        report.add_check(SetupComponent::Hook, hook_checks::check_hook(repo, GitHook::PreReceive, git_version));
    } else {
        report.add_check(SetupComponent::Fetch, hook_checks::check_fetch_refspecs(repo));
        report.add_check(SetupComponent::Hook, hook_checks::check_hook(repo, GitHook::PrePush, git_version));
        report.add_check(SetupComponent::Agents, hook_checks::check_agents(repo));
    }
    let diagnostics = report.checks.iter().flat_map(|check| check.diagnostics.clone()).collect();
    let outcome = Outcome::refused_if(!report.healthy);
    Ok(Report::new(report, diagnostics).with_outcome(outcome))
}
