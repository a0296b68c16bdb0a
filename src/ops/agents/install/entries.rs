//! The entries that `agent install` adds to each agent's settings.

use std::time::Duration;

use serde_json::{Value, json};

use super::hook_command::format_hook_command;
use crate::ops::agents::mcp_server::MCP_SERVER_NAME;
use crate::ops::agents::program::PROGRAM_NAME;

use crate::ops::agents::FORWARDED_VARIABLES;
use crate::ops::agents::{Agent, HookEventKind, HookScope, mcp_input};
use crate::ops::continuity::{CONTINUITY_COMMAND, Section};

/// Gemini CLI removes a variable from an MCP server's environment if its name contains one of these, or, for a proxy, if
/// its value contains a password.
const GEMINI_REDACTED_NAME_PARTS: [&str; 6] = ["KEY", "TOKEN", "AUTH", "CERT", "CREDENTIAL", "PROXY"];

const APPROVAL_HOOK_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_HOOK_TIMEOUT: Duration = Duration::from_secs(60);

/// Builds the hook group for `event_kind`: one element of the array under the event's name.
pub fn build_hook_group(agent: Agent, event_kind: HookEventKind, scope: HookScope) -> Value {
    let can_request_approval = matches!(event_kind, HookEventKind::BeforeTool | HookEventKind::PermissionRequest);
    let seconds = if can_request_approval { APPROVAL_HOOK_TIMEOUT } else { DEFAULT_HOOK_TIMEOUT }.as_secs();
    let command = format_hook_command(agent, event_kind, scope, seconds);
    let timeout = if agent == Agent::Gemini { seconds * 1000 } else { seconds };
    let mut hook = json!({"type": "command", "command": command, "timeout": timeout});
    match (event_kind, agent) {
        (_, Agent::Gemini) => hook["name"] = MCP_SERVER_NAME.into(),
        (HookEventKind::BeforeTool, _) => hook["onFailure"] = "block".into(),
        _ => {}
    }
    match event_kind {
        HookEventKind::BeforeTool => {
            let tools = agent
                .get_shell_tool_names()
                .iter()
                .map(|&tool| tool.to_owned())
                .chain(mcp_input::list_tool_names(agent));
            json!({"matcher": tools.collect::<Vec<_>>().join("|"), "hooks": [hook]})
        }
        _ => json!({"hooks": [hook]}),
    }
}

pub fn build_server_entry(agent: Agent) -> Value {
    let mut server = json!({"command": PROGRAM_NAME, "args": ["mcp"]});
    if agent == Agent::Gemini {
        let redacted_names = FORWARDED_VARIABLES.into_iter().filter(|name| is_redacted_by_gemini(name));
        server["env"] = redacted_names.map(|name| (name, format!("${{{name}:-}}"))).collect();
    }
    server
}

/// Returns the content of the file that defines `/handover`.
pub fn render_handover_command(agent: Agent) -> String {
    let description = "Publish a handover, so that another session or machine can carry on this work";
    let sections =
        Section::ALL.map(|section| format!("- {}: {}\n", section.get_title(), section.get_description())).concat();
    let prompt = format!(
        "Write a handover for a successor who has this repository and none of this conversation.\n\
         Use Markdown, with a heading for each of these that has something to say:\n\n{sections}\n\
         Name files by their paths in the repository, and leave every secret out.\n\
         Publish it with the continuity_publish tool, or on standard input to `{CONTINUITY_COMMAND} publish -`.\n\
         Then tell the user whether another machine can carry on, and if not, what the report says is missing.\n"
    );
    match agent {
        Agent::Claude => format!("---\ndescription: {description}\n---\n\n{prompt}"),
        Agent::Codex => format!("---\nname: handover\ndescription: {description}\n---\n\n{prompt}"),
        Agent::Gemini => format!("description = \"{description}\"\nprompt = '''\n{prompt}'''\n"),
    }
}

fn is_redacted_by_gemini(variable_name: &str) -> bool {
    GEMINI_REDACTED_NAME_PARTS.iter().any(|part| variable_name.to_uppercase().contains(part))
}
