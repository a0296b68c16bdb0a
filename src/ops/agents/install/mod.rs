//! Installs, removes and inspects the hooks, the MCP server and `/handover` in the agents' settings.

mod entries;
mod exclude;
mod feature;
mod hook_command;
mod inspect;
mod json;
mod operation;
mod paths;
mod report;
mod server;
mod settings_editor;
mod toml;
mod trust;
mod user_level;

pub use feature::HookFeature;
pub use inspect::inspect_agent_settings;
pub use operation::{install_agents, uninstall_agents};
pub use report::{AgentInstallReport, AgentInstallRequest, FileEdit};
