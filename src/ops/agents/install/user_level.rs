//! Hooks in the user's own settings. An agent loads them in every worktree and subdirectory, where it may not find the
//! project's settings. They act only in a clone whose git config enables them.

use std::collections::{BTreeMap, BTreeSet};

use std::path::Path;

use super::entries::build_hook_group;
use super::feature::HookFeature;
use super::json;
use super::paths::find_user_hooks_path;
use super::settings_editor::SettingsEditor;

use crate::git::Repo;
use crate::ops::agents::error::{AgentError, Result};
use crate::ops::agents::{Agent, HookScope};
use crate::util::files::get_state_home;

/// Maps each feature of each agent to the git directories of the clones that use it. The hooks are removed with the
/// last clone.
type CloneRegistry = BTreeMap<String, BTreeSet<String>>;

/// Registers or unregisters this clone, and keeps the hooks of `feature` for as long as any clone is registered.
pub fn update_hooks(
    settings_editor: &mut SettingsEditor,
    repo: &Repo,
    agent: Agent,
    feature: HookFeature,
    is_enabled: bool,
) -> Result<()> {
    let (Some(path), Some(state_directory)) = (find_user_hooks_path(repo, agent), get_state_home()) else {
        return Ok(());
    };
    let clone = repo
        .common_dir()
        .canonicalize()
        .map_err(|source| AgentError::ReadFile { path: repo.common_dir().to_owned(), source })?;
    let clone = clone.to_string_lossy().into_owned();
    let is_last_removed =
        settings_editor.edit_file(&state_directory.join("agent-clones.json").to_string_lossy(), |text| {
            let mut registry: CloneRegistry =
                if text.is_empty() { CloneRegistry::new() } else { serde_json::from_str(text)? };
            let clones = registry.entry(format!("{}={agent}", feature.get_key())).or_default();
            let was_registered = clones.contains(&clone);
            if is_enabled {
                clones.insert(clone);
            } else if was_registered {
                clones.retain(|other_clone| {
                    *other_clone != clone && may_use_feature(Path::new(other_clone), agent, feature)
                });
            }
            let is_last_removed = was_registered && clones.is_empty();
            registry.retain(|_, clones| !clones.is_empty());
            *text = if registry.is_empty() { String::new() } else { serde_json::to_string_pretty(&registry)? + "\n" };
            Ok(is_last_removed)
        })?;
    for (event_kind, event) in feature.list_events(agent) {
        if is_enabled {
            settings_editor.edit_file(&path, |text| {
                json::set_hook(text, event, Some(&build_hook_group(agent, event_kind, HookScope::User)))
            })?;
        } else if is_last_removed {
            settings_editor.remove_from(&path, |text| json::set_hook(text, event, None))?;
        }
    }
    Ok(())
}

/// Returns whether the clone at `git_directory` may still use `feature`. A clone that cannot be opened may have been
/// moved or be on an unmounted volume, and must stay guarded.
fn may_use_feature(git_directory: &Path, agent: Agent, feature: HookFeature) -> bool {
    !git_directory.exists() || Repo::discover_from(git_directory).map_or(true, |repo| feature.is_enabled(&repo, agent))
}
