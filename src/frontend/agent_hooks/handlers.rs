//! Reads one hook event, and calls the operation for its kind.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::event::{HookEvent, HookEventHeader, RawHookEvent};
use super::fail_closed::{FailOpenFlag, run_fail_closed};
use super::permission::forward_permission_request;
use super::reply::HookResponse;
use crate::frontend::result::Result;
use crate::git::Repo;
use crate::ops::agents::{
    self, Agent, ApprovalRequester, EventDelivery, HereDocuments, HookEventKind, HookFeature, HookScope,
};
use crate::util::log::log_dropped_error;

/// The margin between the hook's deadline and the host's timeout.
const DEADLINE_MARGIN: Duration = Duration::from_secs(2);

/// Handles the event in `input`, and returns the JSON response, if any. A returned error must not block the agent.
pub fn run_hook(
    agent: Agent,
    scope: HookScope,
    input: impl Read + Send + 'static,
    host_timeout: Duration,
) -> Result<Option<Value>> {
    let timeout = host_timeout - DEADLINE_MARGIN.min(host_timeout / 4);
    let requester = ApprovalRequester {
        agent,
        deadline: Instant::now() + timeout,
        delivery: EventDelivery { scope, ..EventDelivery::default() },
        is_powershell: false,
        here_documents: HereDocuments::WrittenToFiles,
    };
    let response = run_fail_closed(timeout, move |fail_open| handle_event(requester, input, fail_open))?;
    Ok(response.map(|response| response.to_json(agent)))
}

fn handle_event(
    mut requester: ApprovalRequester,
    mut input: impl Read,
    fail_open: &FailOpenFlag,
) -> Result<Option<HookResponse>> {
    let agent = requester.agent;
    let scope = requester.delivery.scope;
    let raw_event = RawHookEvent::read_from(&mut input)?;
    let event = raw_event.parse_event().inspect_err(|_| {
        let header = log_dropped_error(raw_event.parse_header(input), "parse the header of an invalid event");
        fail_open.enable_if(!may_be_guarded_command(agent, scope, header));
    })?;
    let event_kind = HookEventKind::from_event_name(&event.hook_event_name, agent);
    fail_open.enable_if(event_kind != Some(HookEventKind::BeforeTool));
    let Some(event_kind) = event_kind else { return Ok(None) };
    let directory = event.get_working_directory();
    if !agents::is_hook_active(agent, scope, HookFeature::from_event_kind(event_kind), &directory) {
        return Ok(None);
    }
    requester.delivery.digest = raw_event.compute_digest();
    requester.delivery.is_unique = event.tool_use_id.is_some();
    requester.is_powershell = event.tool_name.as_deref().is_some_and(|name| agent.uses_powershell(name));
    match event_kind {
        HookEventKind::BeforeTool => handle_before_tool(requester, &event, fail_open),
        HookEventKind::SessionStart => run_in_worktree(&directory, |repo| {
            let briefing =
                requester.delivery.run_once(repo, || agents::build_briefing(repo, event.is_fresh_start()))?;
            Ok(briefing.into_original().flatten().map(HookResponse::Briefing))
        }),
        HookEventKind::PermissionRequest => {
            run_in_worktree(&directory, |repo| forward_permission_request(repo, requester, &event))
        }
        HookEventKind::Stop if event.must_stop() => Ok(None),
        HookEventKind::Stop => run_in_worktree(&directory, |repo| {
            let reminder = requester.delivery.run_once(repo, || agents::take_due_reminder(repo))?;
            Ok(reminder.into_original().flatten().map(HookResponse::Reminder))
        }),
    }
}

/// Returns whether an invalid event may be a command that requires approval. Without a `header`, the event is treated as
/// a command in the current directory.
fn may_be_guarded_command(agent: Agent, scope: HookScope, header: Option<HookEventHeader>) -> bool {
    let header = header.unwrap_or_default();
    if let Some(name) = header.hook_event_name.as_str()
        && HookEventKind::from_event_name(name, agent) != Some(HookEventKind::BeforeTool)
    {
        return false;
    }
    agents::may_require_approval(agent, scope, Path::new(header.cwd.as_str().unwrap_or(".")))
}

/// Runs `handler` in the repository that contains `directory`. Outside a worktree, there is no response.
fn run_in_worktree(
    directory: &Path,
    handler: impl FnOnce(&Repo) -> Result<Option<HookResponse>>,
) -> Result<Option<HookResponse>> {
    match log_dropped_error(Repo::discover_from(directory), "open the event's repository") {
        Some(repo) if !repo.is_bare() => handler(&repo),
        _ => Ok(None),
    }
}

fn handle_before_tool(
    requester: ApprovalRequester,
    event: &HookEvent,
    fail_open: &FailOpenFlag,
) -> Result<Option<HookResponse>> {
    if let Some(tool_name) = &event.tool_name
        && let Some(reason) = agents::find_mcp_argument_leak_reason(tool_name, event.tool_input())
    {
        return Ok(Some(HookResponse::Deny(reason)));
    }
    let Some(call_result) = event.get_shell_call(requester.agent).transpose() else { return Ok(None) };
    let directory = event.get_working_directory();
    let approval_rules = agents::load_approval_rules(requester.agent, &directory);
    fail_open.enable_if(approval_rules.is_empty());
    let call = call_result?;
    let denial = if requester.is_powershell {
        agents::evaluate_unparsed(requester, call.command_line, &directory, &approval_rules)?
    } else {
        agents::evaluate_command(requester, &call, &directory, &approval_rules)?
    };
    Ok(denial.map(HookResponse::Deny))
}
