//! The paths of each agent's settings files.

use std::env;
use std::path::{Path, PathBuf};

use crate::git::Repo;
use crate::ops::agents::Agent;
use crate::ops::agents::error::{AgentError, Result};

/// The paths of an agent's settings files, relative to the worktree root unless stated otherwise.
pub struct AgentSettingsPaths {
    pub hooks: &'static str,
    /// The project's per-user hook settings, if the agent supports them.
    pub personal_hooks: Option<&'static str>,
    pub server: &'static str,
    pub command: &'static str,
    /// The user-level hook settings, relative to the home directory.
    pub user_hooks: &'static str,
    /// The environment variable that relocates `user_hooks`, and the file's path relative to its value.
    pub user_override: (&'static str, &'static str),
}

pub fn get_settings_paths(agent: Agent) -> AgentSettingsPaths {
    match agent {
        Agent::Claude => AgentSettingsPaths {
            hooks: ".claude/settings.json",
            personal_hooks: Some(".claude/settings.local.json"),
            server: ".mcp.json",
            command: ".claude/commands/handover.md",
            user_hooks: ".claude/settings.json",
            user_override: ("CLAUDE_CONFIG_DIR", "settings.json"),
        },
        // Codex has no project-level slash commands; a skill is the closest equivalent.
        Agent::Codex => AgentSettingsPaths {
            hooks: ".codex/hooks.json",
            personal_hooks: None,
            server: ".codex/config.toml",
            command: ".codex/skills/handover/SKILL.md",
            user_hooks: ".codex/hooks.json",
            user_override: ("CODEX_HOME", "hooks.json"),
        },
        Agent::Gemini => AgentSettingsPaths {
            hooks: ".gemini/settings.json",
            personal_hooks: None,
            server: ".gemini/settings.json",
            command: ".gemini/commands/handover.toml",
            user_hooks: ".gemini/settings.json",
            user_override: ("GEMINI_CLI_HOME", ".gemini/settings.json"),
        },
    }
}

/// Returns the absolute path of the user's hook settings. Returns `None` without a home directory, and in a dotfiles
/// repository, where that file is the project's settings file.
pub fn find_user_hooks_path(repo: &Repo, agent: Agent) -> Option<String> {
    let paths = get_settings_paths(agent);
    let (variable, relative_path) = paths.user_override;
    let path = match env::var_os(variable).filter(|directory| !directory.is_empty()) {
        Some(directory) => PathBuf::from(directory).join(relative_path),
        None => env::home_dir()?.join(paths.user_hooks),
    };
    let path = std::path::absolute(path).ok()?;
    let is_project_file = path.ends_with(paths.hooks)
        && path.ancestors().nth(2).and_then(|root| root.canonicalize().ok()) == repo.work_dir()?.canonicalize().ok();
    path.into_os_string().into_string().ok().filter(|_| !is_project_file)
}

/// Returns the path of the main worktree's hook settings if `agent` is Codex and `repo` is a linked worktree, since
/// Codex reads those instead.
pub fn find_main_worktree_hooks_path(repo: &Repo, agent: Agent) -> Option<String> {
    let uses_main_worktree = agent == Agent::Codex && repo.git_dir() != repo.common_dir();
    let common_directory = repo
        .common_dir()
        .canonicalize()
        .ok()
        .filter(|common_directory| uses_main_worktree && common_directory.ends_with(".git"))?;
    common_directory.with_file_name(get_settings_paths(agent).hooks).into_os_string().into_string().ok()
}

pub fn get_worktree_root(repo: &Repo) -> Result<&Path> {
    repo.work_dir().ok_or(AgentError::NoWorkingTree)
}
