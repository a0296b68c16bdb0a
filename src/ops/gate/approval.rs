//! Checks that each protected update in a push has a valid Allow.

use super::error::Result;
use super::policy::GatePolicy;
use super::push::{HookSide, PushContext, UPSTREAM_REMOTE};
use super::required_approvals::RequiredApproval;
use crate::ops::decision::{
    DECISION_COMMAND, RejectionReason, RequestState, authorize_push, find_decisions_by_subject,
};
use crate::policy::settings::Clock;
use crate::policy::trust::TrustLevel;
use crate::record::{RecordNamespace, SignerRole};
use crate::store::Store;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::quote_shell_word;

const APPROVAL_REQUIRED: DiagnosticCode = DiagnosticCode::new("approval_required");

pub fn check_approvals(
    push: &PushContext<'_>,
    policy: &GatePolicy,
    required_approvals: &[RequiredApproval],
) -> Result<Vec<Diagnostic>> {
    if required_approvals.is_empty() {
        return Ok(Vec::new());
    }
    let errors = find_missing_approvals(push, policy, required_approvals)?;
    if !errors.is_empty() && !push.is_on_server() && push.fetch_decisions() {
        return find_missing_approvals(push, policy, required_approvals);
    }
    Ok(errors)
}

fn find_missing_approvals(
    push: &PushContext<'_>,
    policy: &GatePolicy,
    required_approvals: &[RequiredApproval],
) -> Result<Vec<Diagnostic>> {
    let repo = push.repo;
    let namespace = RecordNamespace::Decisions;
    let store = if push.is_on_server() {
        push.open_record_store(namespace, policy.build_store_context(repo)?)?
    } else {
        // The receiver may use a signer list that this clone has only as its personal list.
        Store::open(repo, namespace)?
    };
    let now = Clock::get_global().now();
    let this_device = store.context().trust.this_device();
    let is_unlisted = this_device
        .is_some_and(|key| policy.trust.evaluate_trust(key, SignerRole::Device, now) == TrustLevel::Untrusted);
    let instructions = if is_unlisted {
        "the trunk does not list this device, so a server refuses its requests. Push the commit to another \
             branch; on a listed device, fetch it and ask; then push again"
    } else {
        "ask for it, then push again"
    };
    let remote_option = match push.side {
        HookSide::Clone { is_upstream: true, .. } => format!(" --remote {UPSTREAM_REMOTE}"),
        _ => String::new(),
    };
    let mut errors = Vec::new();
    for required_approval in required_approvals {
        let decisions = find_decisions_by_subject(&store, &required_approval.subject);
        let results = decisions.iter().map(|decision| authorize_push(decision, now)).collect::<Result<Vec<_>, _>>()?;
        if let Some(authorization) = results.iter().flatten().next() {
            tracing::debug!("request {} authorizes {}", authorization.request_id(), required_approval.action);
            continue;
        }
        let mut message = format!("{} needs a person's Allow", required_approval.action);
        let mut hint = format!(
            "{instructions}:\n{DECISION_COMMAND} ask --push {}{remote_option} --sync",
            quote_shell_word(&required_approval.refspec)
        );
        if let Some((latest_decision, Err(reason))) = decisions.first().zip(results.first()) {
            let id = latest_decision.request.id().to_short_hex();
            message.push_str(&format!(", and request {id} {reason}"));
            if *reason == RejectionReason::NotAllowed(RequestState::Pending) {
                hint.push_str(&format!("\nor wait for that request:\n{DECISION_COMMAND} wait {id} --sync"));
            }
        }
        if store.context().trust.get_valid_approvers().is_empty() {
            message.push_str("; no approver is listed whose key is valid now");
        }
        errors.push(Diagnostic::error(APPROVAL_REQUIRED, message).with_hint(hint));
    }
    Ok(errors)
}
