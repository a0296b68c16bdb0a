//! The responses of a hook. Codex ignores a response with an unknown field, so they contain only the required fields.

use serde_json::{Value, json};

use crate::ops::agents::Agent;
use crate::ops::decision::Authorization;
use crate::util::text::escape_block;

/// A hook's response. A hook that makes no decision sends no response.
pub enum HookResponse {
    Briefing(String),
    Deny(String),
    /// An approver allowed a permission request.
    AllowPermission(Authorization),
    /// An approver denied a permission request.
    DenyPermission(String),
    Reminder(String),
}

impl HookResponse {
    pub fn to_json(&self, agent: Agent) -> Value {
        let hook_output = match (self, agent) {
            (Self::Deny(reason) | Self::Reminder(reason), Agent::Gemini) => {
                return json!({"decision": "deny", "reason": escape_block(reason)});
            }
            (Self::Reminder(reason), _) => return json!({"decision": "block", "reason": escape_block(reason)}),
            (Self::Briefing(text), _) => json!({"hookEventName": "SessionStart", "additionalContext": text}),
            (Self::Deny(reason), _) => json!({
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": escape_block(reason),
            }),
            (Self::AllowPermission(authorization), _) => {
                tracing::debug!("request {} authorizes the tool call", authorization.request_id());
                build_permission_output(json!({"behavior": "allow"}))
            }
            (Self::DenyPermission(message), _) => {
                build_permission_output(json!({"behavior": "deny", "message": escape_block(message)}))
            }
        };
        json!({"hookSpecificOutput": hook_output})
    }
}

fn build_permission_output(decision: Value) -> Value {
    json!({"hookEventName": "PermissionRequest", "decision": decision})
}
