//! The kinds of hook event, and the name that each agent uses for them.

use super::Agent;

/// The kinds of event for which the hook is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookEventKind {
    SessionStart,
    BeforeTool,
    PermissionRequest,
    Stop,
}

impl HookEventKind {
    pub const ALL: [Self; 4] = [Self::SessionStart, Self::BeforeTool, Self::PermissionRequest, Self::Stop];

    /// Returns the name that `agent` uses for this event, or `None` if it has no such event.
    pub fn get_event_name(self, agent: Agent) -> Option<&'static str> {
        match (self, agent) {
            (Self::SessionStart, _) => Some("SessionStart"),
            (Self::BeforeTool, Agent::Gemini) => Some("BeforeTool"),
            (Self::BeforeTool, _) => Some("PreToolUse"),
            (Self::PermissionRequest, Agent::Gemini) => None,
            (Self::PermissionRequest, _) => Some("PermissionRequest"),
            (Self::Stop, Agent::Gemini) => Some("AfterAgent"),
            (Self::Stop, _) => Some("Stop"),
        }
    }

    pub fn from_event_name(name: &str, agent: Agent) -> Option<Self> {
        Self::ALL.into_iter().find(|event_kind| event_kind.get_event_name(agent) == Some(name))
    }
}
