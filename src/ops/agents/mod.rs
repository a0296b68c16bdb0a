//! The behavior of the hooks of coding agents, and the installation of their settings.
//!
//! `frontend::agent_hooks` implements each agent's protocol, and calls the operations that are exported here.

mod activation;
mod agent;
mod approval;
mod briefing;
mod briefing_builder;
mod deduplicate;
mod error;
mod guard;
mod hook_event;
mod install;
mod mcp_input;
mod mcp_server;
mod program;
mod redact;
mod reminder;
mod reserved;
mod reserved_trunk;
mod rules;

pub use activation::{is_hook_active, load_approval_rules, may_require_approval};
pub use agent::Agent;
pub use approval::{ApprovalOutcome, ApprovalRequester};
pub use briefing::{BriefingReport, build_briefing, get_briefing};
pub use deduplicate::{EventDelivery, HookScope};
pub use error::{AgentError, SettingsError};
pub use guard::{ShellCall, evaluate_command, evaluate_unparsed};
pub use hook_event::HookEventKind;
pub use install::{
    AgentInstallReport, AgentInstallRequest, FileEdit, HookFeature, inspect_agent_settings, install_agents,
    uninstall_agents,
};
pub use mcp_input::find_mcp_argument_leak_reason;
pub use mcp_server::FORWARDED_VARIABLES;
pub use program::BASE_COMMAND;
pub use redact::{HereDocuments, redact_input};
pub use reminder::take_due_reminder;
pub use rules::CommandApprovalRules;
