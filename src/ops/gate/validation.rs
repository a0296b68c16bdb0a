//! Runs every check on a push and reports all errors together.

use super::error::Result;
use super::policy::GatePolicy;
use super::push::PushContext;
use super::ref_change::RefChange;
use super::report::GateReport;
use super::required_approvals::PolicyUpdate;
use super::update::{PushedRefUpdate, RefCategory, fold_case};
use super::{approval, push_scan, record_validation, required_approvals};
use crate::policy::settings::{ConfigKey, EnforcementMode};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Report, Severity};

const POLICY_UNREADABLE: DiagnosticCode = DiagnosticCode::new("policy_unreadable");
const AMBIGUOUS_REF: DiagnosticCode = DiagnosticCode::new("ambiguous_ref");

pub fn validate_push(push: &PushContext<'_>, scan_mode: EnforcementMode) -> Report<GateReport> {
    let mut report = Report::new(GateReport::default(), push.diagnostics.clone());
    if !push.updates.is_empty() {
        validate_updates(push, scan_mode, &mut report);
    }
    if !push.is_on_server() {
        report.diagnostics.extend(push.check_handover_remote());
        report.diagnostics.extend(push.check_unsynced_handovers());
    }
    report
}

fn validate_updates(push: &PushContext<'_>, scan_mode: EnforcementMode, report: &mut Report<GateReport>) {
    let is_scan_enabled = scan_mode != EnforcementMode::Off && push.updates.iter().any(PushedRefUpdate::is_project_ref);
    let (policy, is_policy_readable) = match GatePolicy::load(push.repo, push.get_policy_commit(), is_scan_enabled) {
        Ok(policy) => (policy, true),
        Err(diagnostic) if push.trunk.is_none() && push.get_policy_commit().is_some() => {
            return report.diagnostics.push(create_unreadable_policy_error(&diagnostic));
        }
        Err(diagnostic) => {
            let policy_error = format!("the trunk's policy cannot be read: {}", diagnostic.message);
            let policy_error = Diagnostic::error(POLICY_UNREADABLE, policy_error);
            if push.is_on_server() {
                let hint = format!(
                    "an administrator can run `git config {} warn` on the server, accept a push that corrects it, \
                     and unset that again",
                    ConfigKey::Gate
                );
                return report.diagnostics.push(policy_error.with_hint(hint));
            }
            // Only warn: without a server hook, this clone must be able to push the fix.
            report
                .diagnostics
                .push(policy_error.with_severity(Severity::Warning).with_hint("correct it, and push the trunk"));
            // Invalid scan settings leave the approval rules readable.
            let policy = GatePolicy::load(push.repo, push.get_policy_commit(), false).unwrap_or_else(|_| {
                report
                    .diagnostics
                    .extend(push.updates.iter().filter_map(|update| reject_destructive_update(push, update)));
                GatePolicy::new_empty()
            });
            (policy, false)
        }
    };

    let mut diagnostics: Vec<_> = push.updates.iter().filter_map(|update| check_ambiguous_ref(push, update)).collect();

    if is_scan_enabled {
        append_diagnostics(&mut diagnostics, push_scan::scan_pushed_refs(push, &policy, scan_mode, &mut report.body));
    }
    if is_policy_readable {
        append_diagnostics(&mut diagnostics, record_validation::validate_record_updates(push, &policy));
    }
    let mut policy_updates = Vec::new();
    for policy_update in read_policy_updates(push, is_scan_enabled) {
        match policy_update {
            Ok(policy_update) => policy_updates.push(policy_update),
            Err(diagnostic) => diagnostics.push(diagnostic),
        }
    }
    let unsupported_signers =
        policy_updates.iter().flat_map(|policy_update| policy_update.policy.trust.get_unsupported_signers());
    diagnostics.extend(
        unsupported_signers.filter(|warning| !policy.trust.get_unsupported_signers().contains(warning)).cloned(),
    );
    let approvals = required_approvals::find_required_approvals(push, &policy, &policy.trust, &policy_updates);
    append_diagnostics(
        &mut diagnostics,
        approvals.and_then(|approvals| approval::check_approvals(push, &policy, &approvals)),
    );
    report.diagnostics.append(&mut diagnostics);
}

/// Reads the policy after each update of the trunk. Each is evaluated independently, since git may apply only some
/// updates.
pub fn read_policy_updates<'p>(
    push: &'p PushContext<'_>,
    is_scan_enabled: bool,
) -> impl Iterator<Item = Result<PolicyUpdate<'p>, Diagnostic>> {
    push.iter_trunk_updates().filter(|_| push.trunk.is_some() && push.is_to_trunk_repository()).map(move |update| {
        let policy = GatePolicy::load(push.repo, update.new, is_scan_enabled)
            .map_err(|diagnostic| create_unreadable_policy_error(&diagnostic))?;
        Ok(PolicyUpdate { update, policy })
    })
}

/// Rejects a force-push or deletion while the approval rules are unreadable, since any ref may be protected. Fixing the
/// policy requires only a fast-forward.
fn reject_destructive_update(push: &PushContext<'_>, update: &PushedRefUpdate) -> Option<Diagnostic> {
    if !push.is_to_trunk_repository() || !update.is_project_ref() {
        return None;
    }
    let change =
        RefChange::classify_update(push.repo, &update.name, update.old, update.new).unwrap_or(RefChange::Unknown);
    change.is_destructive().then(|| {
        let message = format!(
            "cannot force-push or delete {} while the approval rules are unreadable",
            update.get_display_name()
        );
        Diagnostic::error(POLICY_UNREADABLE, message)
            .with_hint("correct the policy in a new commit on the trunk, and push that first")
    })
}

fn create_unreadable_policy_error(diagnostic: &Diagnostic) -> Diagnostic {
    let message = format!("after this push the trunk's policy could not be read: {}", diagnostic.message);
    Diagnostic::error(POLICY_UNREADABLE, message).with_hint("correct that, commit, and push again")
}

/// Rejects a ref name that a clone or server could resolve to the trunk, which defines the trusted signers.
fn check_ambiguous_ref(push: &PushContext<'_>, update: &PushedRefUpdate) -> Option<Diagnostic> {
    if update.get_category() == RefCategory::Tag
        || push.is_trunk(update)
        || (update.new.is_none() && !is_case_insensitive_server(push))
    {
        return None;
    }
    let name = fold_case(&update.name);
    let reason = if name == "refs/heads/head" {
        "a fetch would write it through origin/HEAD into the trunk's tracking ref".to_owned()
    } else {
        let trunk = push.trunk_name.as_ref().filter(|trunk| fold_case(trunk.as_bytes()) == name)?;
        format!("where file names ignore case, as on macOS and Windows, it is {trunk}")
    };
    let message = format!("{} is ambiguous with the trunk: {reason}", update.get_display_name());
    Some(Diagnostic::error(AMBIGUOUS_REF, message).with_hint("give the branch another name"))
}

/// Appends the diagnostics of a check, or those that reject the push if the check itself failed.
fn append_diagnostics(diagnostics: &mut Vec<Diagnostic>, result: Result<Vec<Diagnostic>>) {
    diagnostics.extend(result.unwrap_or_else(|error| error.to_rejection()));
}

fn is_case_insensitive_server(push: &PushContext<'_>) -> bool {
    push.is_on_server() && push.repo.get_config_bool("core.ignoreCase").is_ok_and(|value| value == Some(true))
}
