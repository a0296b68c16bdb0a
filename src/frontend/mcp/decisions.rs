//! `notify` and the `decision_*` tools.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::tool::McpTool;
use super::tool::ToolAccess::{Local, Network};
use super::tool::ToolEffect::{Additive, Destructive, Idempotent, ReadOnly};
use super::workspace::ToolWorkspace;
use crate::frontend::result::Result;
use crate::ops::decision;
use crate::ops::decision::{
    AskRequest, DEFAULT_LIST_LIMIT, DEFAULT_WAIT_TIMEOUT, DecisionReport, ListDecisionsRequest, NotifyRequest,
    Question, ReusePolicy, ShowDecisionRequest, WaitRequest, WithdrawRequest,
};
use crate::policy::SyncMode;
use crate::record::RecordId;
use crate::util::diagnostic::{Failure, Report};
use crate::util::text::parse_duration;

/// The maximum wait, so that it and the final sync finish within the client timeout of 60 seconds.
const MAX_WAIT_TIMEOUT: Duration = Duration::from_secs(50);

pub fn build_tools() -> Vec<McpTool<ToolWorkspace>> {
    vec![
        McpTool::new(
            "notify",
            (Additive, Network),
            "Send a person a one-way notification. They cannot reply to it; for that, use decision_ask.",
            |workspace: &ToolWorkspace, arguments: NotifyToolArguments| {
                Ok(decision::send_notification(workspace.get_repo()?, &arguments.into())?)
            },
        ),
        McpTool::new(
            "decision_ask",
            (Additive, Network),
            "Ask a person for an approval, a choice or some text, and wait a while for their signed answer. Go ahead \
             only if request.state is allowed; chosen for a choice; refined for text that you asked for. Text in \
             reply to an approval or a choice asks for changes. Pending is not approval: call decision_wait with \
             request.id. A denial may have request.answer.reason. Asking the same again returns your request if it \
             is still pending, and else makes a new one.",
            ask_decision,
        ),
        McpTool::new(
            "decision_wait",
            (Idempotent, Network),
            "Wait once more for the answer to a request. Pending is not approval: call this again, or do other work.",
            wait_for_answer,
        ),
        McpTool::new(
            "decision_get",
            (ReadOnly, Local),
            "Read one request and its answer, as this clone has them. Before you act on it, call decision_wait.",
            |workspace: &ToolWorkspace, GetToolArguments { id }| {
                Ok(decision::show_decision(
                    workspace.get_repo()?,
                    &ShowDecisionRequest { id, ..ShowDecisionRequest::default() },
                )?)
            },
        ),
        McpTool::new(
            "decision_list",
            (ReadOnly, Local),
            "List the pending requests that this clone has, newest first.",
            |workspace: &ToolWorkspace, ListToolArguments { all, limit }| {
                Ok(decision::list_decisions(
                    workspace.get_repo()?,
                    &ListDecisionsRequest { include_all_states: all, limit, sync_mode: SyncMode::Disabled },
                )?)
            },
        ),
        McpTool::new(
            "decision_withdraw",
            (Destructive, Network),
            "Withdraw a request that this device made. Any answer to it but a denial becomes void.",
            |workspace: &ToolWorkspace, WithdrawToolArguments { id, sync }| {
                Ok(decision::withdraw_request(
                    workspace.get_repo()?,
                    &WithdrawRequest { id, sync_mode: workspace.get_sync_mode(sync)? },
                )?)
            },
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NotifyToolArguments {
    /// The notification text.
    message: String,
    /// The notification title. Default: the name of the repository directory.
    title: Option<String>,
}

impl From<NotifyToolArguments> for NotifyRequest {
    fn from(NotifyToolArguments { message, title }: NotifyToolArguments) -> Self {
        Self { message, title }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AskToolArguments {
    /// The question, with all the context needed to decide. The person may read it on a phone.
    message: String,
    /// A short title.
    title: Option<String>,
    /// Ask for a choice among these 2 to 10 options.
    #[serde(default)]
    options: Vec<String>,
    /// Ask for a free-text answer.
    #[serde(default)]
    refine: bool,
    /// Seconds after which the request can no longer be answered and an Allow expires.
    expires: Option<DurationArgument>,
    /// Seconds to wait: 45 by default, 50 at most. 0 does not wait.
    wait: Option<DurationArgument>,
    /// Sync through the git remote, for a person on another machine.
    #[serde(default)]
    sync: bool,
}

fn ask_decision(workspace: &ToolWorkspace, arguments: AskToolArguments) -> Result<Report<DecisionReport>> {
    let AskToolArguments { message, title, options, refine, expires, wait, sync } = arguments;
    let question = match (refine, options.is_empty()) {
        (false, true) => Question::Approval(None),
        (false, false) => Question::Choice(options),
        (true, true) => Question::Refinement,
        (true, false) => return Err(Failure::new_usage_error("specify options or refine, not both")),
    };
    let idle_requests = workspace.idle_requests.clone();
    let directory = workspace.directory.clone();
    let sync_mode = workspace.get_sync_mode(sync)?;
    let reuse_policy = ReusePolicy::IfClaimed(Arc::new(move |id: RecordId| {
        idle_requests.take_by_prefix(&directory, &id.to_string()).is_some()
    }));
    let report = decision::request_decision(
        workspace.get_repo()?,
        &AskRequest {
            message,
            title,
            question,
            expires_in: expires.map(|DurationArgument(lifetime)| lifetime),
            wait_timeout: clamp_wait_timeout(wait),
            sync_mode,
            reuse_policy,
        },
    )?;
    workspace.idle_requests.insert(&workspace.directory, report.body.request.metadata.id);
    Ok(report)
}

fn wait_for_answer(
    workspace: &ToolWorkspace,
    WaitToolArguments { id, wait, sync }: WaitToolArguments,
) -> Result<Report<DecisionReport>> {
    let repo = workspace.get_repo()?;
    let sync_mode = workspace.get_sync_mode(sync)?;
    let claimed_id = workspace.idle_requests.take_by_prefix(&workspace.directory, &id);
    let result =
        decision::wait_for_decision(repo, &WaitRequest { id, wait_timeout: clamp_wait_timeout(wait), sync_mode });
    if let Some(id) = claimed_id {
        workspace.idle_requests.insert(&workspace.directory, id);
    }
    Ok(result?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WaitToolArguments {
    /// The request id or a unique prefix of it.
    id: String,
    /// Seconds to wait: 45 by default, 50 at most. 0 checks once.
    wait: Option<DurationArgument>,
    /// Sync through the git remote, for a person on another machine.
    #[serde(default)]
    sync: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetToolArguments {
    /// The request id or a unique prefix of it.
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListToolArguments {
    /// Include requests that are no longer pending.
    #[serde(default)]
    pub all: bool,
    /// The maximum number of requests to return.
    #[serde(default = "get_default_limit")]
    pub limit: usize,
}

fn get_default_limit() -> usize {
    DEFAULT_LIST_LIMIT
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WithdrawToolArguments {
    /// The request id or a unique prefix of it.
    id: String,
    /// Also push the withdrawal to the git remote.
    #[serde(default)]
    sync: bool,
}

// A number of seconds, or a duration in command-line syntax such as "10m".
#[derive(JsonSchema)]
struct DurationArgument(#[schemars(with = "f64")] Duration);

impl<'de> Deserialize<'de> for DurationArgument {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let text = match value {
            Value::String(text) => text,
            value => value.to_string(),
        };
        parse_duration(&text).map(Self).map_err(de::Error::custom)
    }
}

fn clamp_wait_timeout(wait: Option<DurationArgument>) -> Duration {
    wait.map_or(DEFAULT_WAIT_TIMEOUT, |DurationArgument(wait)| wait.min(MAX_WAIT_TIMEOUT))
}
