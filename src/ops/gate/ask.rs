//! Implements `decision ask --push`: creates one request for each approval that a push requires.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::planned_push::find_approvals_for_refspec;
use super::required_approvals::RequiredApproval;
use crate::git::Repo;
use crate::ops::decision;
use crate::ops::decision::{
    AskRequest, Authorization, DecisionReport, Question, RequestState, RequestView, ReusePolicy, WaitRequest,
    authorize_push, find_decisions_by_subject,
};
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::record::{RecordId, RecordNamespace};
use crate::store::Store;
use crate::sync::SyncSummary;
use crate::util::diagnostic::{Outcome, Report};

pub struct PushApprovalRequest {
    /// The update to approve: `REF`, `SOURCE:REF` or `:REF`.
    pub refspec: String,
    /// The remote that receives the push. `None` selects the trunk's remote.
    pub remote: Option<String>,
    /// The timeout for querying the ref's current value on the remote.
    pub timeout: Duration,
    /// The fields common to all requests. Its message, which may be empty, is prepended to each request's message.
    pub request_template: AskRequest,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct PushApprovalReport {
    /// The request that determines the exit status, or null if the push requires no Allow.
    pub request: Option<RequestView>,
    pub requests: Vec<RequestView>,
    /// The summary of the last sync, or null if none ran.
    pub sync: Option<SyncSummary>,
}

/// Requests every approval that the push requires. The outcome is `Success` only if all are allowed, `Refused` if any
/// can no longer be allowed, and otherwise `Pending`. Calls `before_wait` for each pending request before waiting.
pub fn request_push_approvals(
    repo: &Repo,
    request: &PushApprovalRequest,
    before_wait: impl Fn(&mut Report<DecisionReport>),
) -> Result<Report<PushApprovalReport>> {
    let deadline = Instant::now() + request.request_template.wait_timeout;
    let mut report = Report::new(PushApprovalReport::default(), Vec::new());
    let mut decision_reports = Vec::new();
    for required_approval in
        find_approvals_for_refspec(repo, request.remote.as_deref(), &request.refspec, request.timeout)?
    {
        decision_reports.push(match find_authorization(repo, &required_approval)? {
            Some(authorization) => {
                wait_for_request(repo, authorization.request_id(), Duration::ZERO, request.request_template.sync_mode)?
            }
            None => {
                decision::request_decision(repo, &build_ask_request(&required_approval, &request.request_template))?
            }
        });
    }
    if !request.request_template.wait_timeout.is_zero() {
        for pending_report in decision_reports.iter_mut().filter(|pending_report| is_pending(pending_report)) {
            pending_report.diagnostics.retain(|diagnostic| diagnostic.code != decision::DECISION_PENDING);
            before_wait(pending_report);
        }
    }

    for mut decision_report in decision_reports {
        if is_pending(&decision_report)
            && !request.request_template.wait_timeout.is_zero()
            && report.outcome != Outcome::Refused
        {
            report.diagnostics.append(&mut decision_report.diagnostics);
            let remaining_time = deadline.saturating_duration_since(Instant::now());
            decision_report = wait_for_request(
                repo,
                decision_report.body.request.metadata.id,
                remaining_time,
                request.request_template.sync_mode,
            )?;
        }
        if report.body.request.is_none()
            || get_outcome_severity(decision_report.outcome) > get_outcome_severity(report.outcome)
        {
            report.outcome = decision_report.outcome;
            report.body.request = Some(decision_report.body.request.clone());
        }
        report.body.requests.push(decision_report.body.request);
        report.body.sync = decision_report.body.sync;
        decision_report.diagnostics.retain(|diagnostic| !report.diagnostics.contains(diagnostic));
        report.diagnostics.append(&mut decision_report.diagnostics);
    }
    Ok(report)
}

fn is_pending(report: &Report<DecisionReport>) -> bool {
    report.body.request.metadata.state == RequestState::Pending
}

fn get_outcome_severity(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Success => 0,
        Outcome::Pending => 1,
        _ => 2,
    }
}

fn wait_for_request(
    repo: &Repo,
    id: RecordId,
    wait_timeout: Duration,
    sync_mode: SyncMode,
) -> Result<Report<DecisionReport>> {
    Ok(decision::wait_for_decision(repo, &WaitRequest { id: id.to_string(), wait_timeout, sync_mode })?)
}

/// Returns the authorization from an earlier request, so that a repeated command creates no new request.
fn find_authorization(repo: &Repo, required_approval: &RequiredApproval) -> Result<Option<Authorization>> {
    let store = Store::open(repo, RecordNamespace::Decisions)?;
    for decision in find_decisions_by_subject(&store, &required_approval.subject) {
        if let Ok(authorization) = authorize_push(&decision, Clock::get_global().now())? {
            return Ok(Some(authorization));
        }
    }
    Ok(None)
}

fn build_ask_request(required_approval: &RequiredApproval, template: &AskRequest) -> AskRequest {
    AskRequest {
        message: format!("{}\n\nAllow {}?", template.message.trim(), required_approval.action).trim_start().to_owned(),
        question: required_approval
            .policy_files
            .clone()
            .map_or_else(|| Question::Approval(Some(required_approval.subject.clone())), Question::Policy),
        wait_timeout: Duration::ZERO,
        reuse_policy: ReusePolicy::Always,
        ..template.clone()
    }
}
