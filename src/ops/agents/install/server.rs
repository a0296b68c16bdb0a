//! Reads and edits the MCP server entry in the settings format of each agent.

use super::{entries, json, toml};
use crate::ops::agents::Agent;
use crate::ops::agents::error::SettingsError;

pub fn has_server(agent: Agent, text: &str) -> Result<bool, SettingsError> {
    if agent == Agent::Codex { toml::has_server(text) } else { json::has_server(text) }
}

pub fn set_server(agent: Agent, text: &mut String, is_enabled: bool) -> Result<(), SettingsError> {
    match agent {
        Agent::Codex => toml::set_server(text, is_enabled),
        _ => json::set_server(text, is_enabled.then(|| entries::build_server_entry(agent)).as_ref()),
    }
}
