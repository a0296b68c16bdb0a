//! Runs the gate's scan on a pull request, for forges that do not run server hooks.

use super::error::{GateError, Result};
use super::policy::GatePolicy;
use super::push::{HookSide, PushContext};
use super::push_scan;
use super::report::{GateReport, finalize_report};
use super::update::PushedRefUpdate;
use crate::git::{ObjectId, Repo};
use crate::policy::settings::EnforcementMode;
use crate::util::diagnostic::Report;

/// Rejects the findings that HEAD adds since its merge base with `base`. Settings and baseline come from `base` only.
pub fn check_pull_request(repo: &Repo, base: &str) -> Result<Report<GateReport>> {
    let base_commit = resolve_commit(repo, base)?;
    let head_commit = resolve_commit(repo, "HEAD")?;
    let merge_base = repo.find_common_ancestor(base_commit, head_commit)?;
    let merge_base = merge_base.ok_or_else(|| GateError::NoMergeBase { base: base.to_owned() })?;
    let mut policy = GatePolicy::load(repo, Some(base_commit), true).map_err(GateError::from_invalid_policy)?;
    // Otherwise a base without settings would use the settings of HEAD.
    policy.scan.get_or_insert_default();

    let side = HookSide::Clone { remote: None, has_trunk: false, is_upstream: false, has_other_records_remote: false };
    let push = PushContext {
        repo,
        side,
        updates: Vec::new(),
        trunk: Some(base_commit),
        trunk_name: None,
        diagnostics: Vec::new(),
    };
    let update = PushedRefUpdate { name: "HEAD".into(), alias: None, old: Some(merge_base), new: Some(head_commit) };
    let mut gate_report = GateReport::default();
    let diagnostics = push_scan::scan_commit_diff(&push, &policy, &update, &mut gate_report)?;
    Ok(finalize_report(Report::new(gate_report, diagnostics), EnforcementMode::Enforce))
}

fn resolve_commit(repo: &Repo, revision: &str) -> Result<ObjectId> {
    let resolved_revision = repo.resolve_revision(revision)?;
    let (id, _) = resolved_revision.ok_or_else(|| GateError::RevisionNotFound { revision: revision.to_owned() })?;
    Ok(repo.peel_tags(id)?.0)
}
