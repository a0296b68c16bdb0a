//! The sets of hooks that a clone enables in its git config.

use crate::git::Repo;
use crate::ops::agents::error::Result;
use crate::ops::agents::{Agent, HookEventKind};
use crate::policy::settings::ConfigKey;

/// A set of hooks that a clone enables together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HookFeature {
    Hooks,
    Permissions,
}

impl HookFeature {
    pub const ALL: [Self; 2] = [Self::Hooks, Self::Permissions];

    pub fn from_event_kind(event_kind: HookEventKind) -> Self {
        if event_kind == HookEventKind::PermissionRequest { Self::Permissions } else { Self::Hooks }
    }

    /// Returns the git config key of this feature, which has one value for each enabled agent.
    pub fn get_key(self) -> ConfigKey {
        match self {
            Self::Hooks => ConfigKey::Agent,
            Self::Permissions => ConfigKey::AgentPermissions,
        }
    }

    pub fn is_enabled(self, repo: &Repo, agent: Agent) -> bool {
        self.get_key().get_values(repo).contains(&agent.to_string())
    }

    pub fn list_events(self, agent: Agent) -> Vec<(HookEventKind, &'static str)> {
        let event_kinds =
            HookEventKind::ALL.into_iter().filter(|event_kind| Self::from_event_kind(*event_kind) == self);
        event_kinds.filter_map(|event_kind| Some((event_kind, event_kind.get_event_name(agent)?))).collect()
    }

    /// Enables or disables this feature for `agent`, and returns whether git config changed.
    pub fn set_enabled(self, repo: &Repo, agent: Agent, is_enabled: bool) -> Result<bool> {
        Ok(match (self.is_enabled(repo, agent), is_enabled) {
            (false, true) => self.get_key().add_value(repo, &agent.to_string())?,
            (true, false) => self.get_key().unset_value(repo, Some(&agent.to_string()))?,
            _ => false,
        })
    }
}
