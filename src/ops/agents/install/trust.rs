//! Checks whether an agent trusts the managed hooks. Codex and Gemini CLI skip untrusted hooks silently.
//!
//! This module only reads the agents' state. The user grants trust in the agent.

use std::env;
use std::path::Path;

use serde_json::Value;

use super::json;
use crate::ops::agents::Agent;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::log::log_dropped_error;
use crate::util::text::InputSource;

const HOOKS_NOT_TRUSTED: DiagnosticCode = DiagnosticCode::new("hooks_not_trusted");
const MAX_STATE_BYTES: usize = 4 << 20;

/// Returns a warning if `agent` does not trust the hooks. `user_settings` is the content of `user_path`, the user-level
/// hook settings. Returns `None` if the agent has no state beside that file, since it has then never been started.
pub fn check_trust(agent: Agent, worktree_root: &Path, user_path: &str, user_settings: &Value) -> Option<Diagnostic> {
    let (is_trusted, hint) = match agent {
        Agent::Claude => return None,
        Agent::Codex => (
            is_trusted_by_codex(&read_agent_state(user_path, "config.toml")?, user_path, user_settings)?,
            "start Codex, and trust and enable the project and user hooks under /hooks",
        ),
        Agent::Gemini => (
            is_trusted_by_gemini(&read_agent_state(user_path, "trustedFolders.json")?, worktree_root, user_settings)?,
            "start Gemini CLI here, and trust the directory",
        ),
    };
    let message = format!("{} does not trust our hooks, and skips untrusted hooks", agent.get_display_name());
    (!is_trusted).then(|| Diagnostic::warning(HOOKS_NOT_TRUSTED, message).with_hint(hint))
}

/// Returns whether Codex trusts the pre-tool hook. Codex keys its trust state by file, event, group index and index in
/// the group.
fn is_trusted_by_codex(config: &str, user_path: &str, user_settings: &Value) -> Option<bool> {
    let managed_group = *json::find_managed_groups(user_settings, "PreToolUse").first()?;
    let index = user_settings["hooks"]["PreToolUse"].as_array()?.iter().position(|group| group == managed_group)?;
    let config: Value = ::toml::from_str(config)
        .inspect_err(|_| tracing::debug!("ignored invalid TOML in the config of Codex"))
        .ok()?;
    let canonical_path = Path::new(user_path).parent()?.canonicalize().ok()?.join("hooks.json");
    Some([user_path, canonical_path.to_str()?].into_iter().any(|path| {
        let state = &config["hooks"]["state"][format!("{path}:pre_tool_use:{index}:0")];
        state["trusted_hash"].is_string() && state["enabled"] != false
    }))
}

/// Returns whether Gemini CLI trusts `directory`. Among the matching rules, the one with the longest path takes
/// precedence.
fn is_trusted_by_gemini(rules: &str, directory: &Path, user_settings: &Value) -> Option<bool> {
    if user_settings["security"]["folderTrust"]["enabled"] == false
        || env::var_os("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true")
    {
        return Some(true);
    }
    let rules = log_dropped_error(json::parse_settings(rules), "parse the trust rules of Gemini CLI")?;
    let directory = directory.canonicalize().ok()?;
    let covering_rules = rules.as_object()?.iter().filter(|(path, level)| {
        let root = Path::new(path).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
        root.and_then(|root| root.canonicalize().ok()).is_some_and(|root| directory.starts_with(root))
    });
    Some(covering_rules.max_by_key(|(path, _)| path.len()).is_some_and(|(_, level)| level != "DO_NOT_TRUST"))
}

/// Reads the file `file_name` in the directory of `user_path`.
fn read_agent_state(user_path: &str, file_name: &str) -> Option<String> {
    let source = InputSource::File(Path::new(user_path).with_file_name(file_name));
    log_dropped_error(source.read_text(MAX_STATE_BYTES), "read the trust state of an agent")
}
