//! Forwards an agent's permission request to the approver's inbox.

use anyhow::Context;

use super::event::HookEvent;
use super::reply::HookResponse;
use crate::frontend::result::Result;
use crate::git::Repo;
use crate::ops::agents::{ApprovalOutcome, ApprovalRequester, HereDocuments, redact_input};

/// The tool whose permission dialog collects answers, which an Allow would leave empty.
const QUESTION_TOOL: &str = "AskUserQuestion";

/// Requests approval for `event`. Returns `None` unless an approver answers; the agent then continues as if there were
/// no hook.
pub fn forward_permission_request(
    repo: &Repo,
    requester: ApprovalRequester,
    event: &HookEvent,
) -> Result<Option<HookResponse>> {
    let tool = event.tool_name.as_deref().context("the event has no tool_name")?;
    if tool == QUESTION_TOOL {
        return Ok(None);
    }
    let call = event.get_shell_call(requester.agent)?;
    let directory = event.get_working_directory();
    let request = match (&call, event.get_extra_input()) {
        (Some(_), extra_input) if extra_input.is_empty() => "run a command.".to_owned(),
        // An extra input field may disable the sandbox.
        (Some(_), extra_input) => format!("run a command, with {}", redact_input(&extra_input.into())),
        (None, _) => format!("use {tool}, with {:#}", redact_input(event.tool_input())),
    };
    let message = format!("{} asks for permission to {request}", requester.agent.get_display_name());
    let requester = ApprovalRequester { here_documents: HereDocuments::All, ..requester };
    Ok(match requester.request_approval(repo, &message, call.map(|call| (call.command_line, directory.as_path())))? {
        ApprovalOutcome::Allowed(authorization) => Some(HookResponse::AllowPermission(authorization)),
        ApprovalOutcome::Denied { approver, reason } => {
            let reason = reason.map(|reason| format!(" Their reason: {reason:.4000}")).unwrap_or_default();
            Some(HookResponse::DenyPermission(format!("{approver} denied this.{reason}")))
        }
        ApprovalOutcome::Refined { approver, text } => {
            Some(HookResponse::DenyPermission(format!("{approver} did not allow this, and replied: {text:.4000}")))
        }
        ApprovalOutcome::Open(_) => None,
    })
}
