//! Checks the arguments of the writing MCP tools for the values of secret environment variables.
//!
//! Codex and Gemini CLI remove those variables from an MCP server's environment, so the server's leak check cannot read
//! their values. The pre-tool hook inherits the agent's full environment.

use std::fmt::Write;

use serde_json::Value;

use super::mcp_server::MCP_SERVER_NAME;
use super::{Agent, BASE_COMMAND};
use crate::policy::settings::create_leak_scanner;
use crate::record::find_variable_leaks;

/// The tools that the MCP server lists without `readOnlyHint`.
const WRITING_TOOLS: [&str; 8] = [
    "continuity_publish",
    "continuity_sync",
    "continuity_resume",
    "continuity_close",
    "notify",
    "decision_ask",
    "decision_wait",
    "decision_withdraw",
];
const MAX_REPORTED_LEAK_COUNT: usize = 10;

/// Returns the names that `agent` uses for the writing tools in hook events and matchers.
pub fn list_tool_names(agent: Agent) -> impl Iterator<Item = String> {
    let separator = if agent == Agent::Gemini { "_" } else { "__" };
    WRITING_TOOLS.into_iter().map(move |tool| ["mcp", MCP_SERVER_NAME, tool].join(separator))
}

/// Returns the reason to deny the call if `tool_name` is a writing tool and `arguments` contain a secret value.
pub fn find_mcp_argument_leak_reason(tool_name: &str, arguments: &Value) -> Option<String> {
    // Each agent has its own prefix and separator.
    let (_, suffix) = tool_name.rsplit_once(MCP_SERVER_NAME)?;
    let tool = suffix.trim_start_matches(['_', '-', '.', '/']);
    if !WRITING_TOOLS.contains(&tool) {
        return None;
    }
    let mut arguments = arguments.clone();
    // `cwd` selects the worktree and is never stored or sent.
    if let Value::Object(fields) = &mut arguments {
        fields.remove("cwd");
    }
    let leaks = find_variable_leaks(&arguments, &create_leak_scanner(None));
    let hint = leaks.first()?.hint.as_deref().unwrap_or_default();
    let mut reason = format!("{BASE_COMMAND} refused this {tool} call, and nothing was written or sent.");
    for leak in leaks.iter().take(MAX_REPORTED_LEAK_COUNT) {
        let _ = write!(reason, "\n- {}: {}", leak.code, leak.message);
    }
    if leaks.len() > MAX_REPORTED_LEAK_COUNT {
        let _ = write!(reason, "\n- and {} more", leaks.len() - MAX_REPORTED_LEAK_COUNT);
    }
    Some(format!("{reason}\nHint: {hint}, then call the tool again."))
}
