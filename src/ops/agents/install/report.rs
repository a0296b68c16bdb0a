//! The request and the report of `agent install` and `agent uninstall`.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::paths::get_settings_paths;
use crate::ops::agents::Agent;

#[derive(Default)]
pub struct AgentInstallRequest {
    /// The agents to configure. An empty list selects all agents.
    pub agents: Vec<Agent>,
    /// Whether to edit the committed settings instead of those local to this clone.
    pub is_shared: bool,
    /// For install, also adds the permission request hook. For uninstall, removes only that hook.
    pub include_permissions: bool,
    /// Whether Codex may call the MCP tools without a prompt. Applies only to install.
    pub approve_tools: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentInstallReport {
    pub agents: Vec<Agent>,
    pub changed: bool,
    pub files: Vec<FileEdit>,
    /// The remaining manual steps for the user.
    pub next_steps: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct FileEdit {
    /// The path relative to the worktree root, or an absolute path for a file outside the worktree.
    pub path: String,
    pub change: FileChangeKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum FileChangeKind {
    Created,
    Updated,
    Removed,
}

impl FileEdit {
    /// Returns the path relative to the root of the worktree that contains the file.
    pub(super) fn get_relative_path(&self) -> &str {
        if Path::new(&self.path).is_absolute() { get_settings_paths(Agent::Codex).hooks } else { &self.path }
    }
}

impl fmt::Display for FileEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.change, self.path)
    }
}

impl AgentInstallRequest {
    pub(super) fn list_agents(&self) -> Vec<Agent> {
        Agent::ALL.into_iter().filter(|agent| self.agents.is_empty() || self.agents.contains(agent)).collect()
    }
}
