//! Checks that each agent's settings contain everything that `agent install` writes.

use std::env;

use serde_json::Value;

use super::entries::build_hook_group;
use super::feature::HookFeature;
use super::json;
use super::paths::{find_main_worktree_hooks_path, find_user_hooks_path, get_settings_paths, get_worktree_root};
use super::server::{has_server, set_server};
use super::settings_editor::SettingsEditor;
use super::trust::check_trust;
use crate::ops::agents::program::PROGRAM_NAME;
use crate::util::log::log_dropped_error;

use crate::git::Repo;
use crate::ops::agents::error::Result;
use crate::ops::agents::rules::CommandApprovalRules;
use crate::ops::agents::{Agent, BASE_COMMAND, HookEventKind, HookScope, approval};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Report, Severity};

const HOOKS_INCOMPLETE: DiagnosticCode = DiagnosticCode::new("agent_hooks_incomplete");
const HOOKS_DISABLED: DiagnosticCode = DiagnosticCode::new("agent_hooks_disabled");
const USER_HOOKS_MISSING: DiagnosticCode = DiagnosticCode::new("agent_user_hooks_missing");
const SERVER_OUTDATED: DiagnosticCode = DiagnosticCode::new("agent_server_outdated");
const SERVER_ABSENT: DiagnosticCode = DiagnosticCode::new("mcp_server_absent");
const NOT_ON_PATH: DiagnosticCode = DiagnosticCode::new("program_not_on_path");
const RULES_UNENFORCED: DiagnosticCode = DiagnosticCode::new("command_rules_unenforced");

/// Returns the agents that have any managed hook, with diagnostics for their settings.
pub fn inspect_agent_settings(repo: &Repo) -> Result<Report<Vec<Agent>>> {
    let worktree_root = get_worktree_root(repo)?;
    let mut settings_editor = SettingsEditor::new(worktree_root);
    let mut report = Report::new(Vec::new(), Vec::new());
    for agent in Agent::ALL {
        match check_agent(repo, &mut settings_editor, agent) {
            Ok(Some(agent_diagnostics)) => {
                report.body.push(agent);
                report.diagnostics.extend(agent_diagnostics);
            }
            Ok(None) => {}
            Err(error) => {
                let read_errors = Failure::from(error).diagnostics.into_iter();
                report.diagnostics.extend(
                    read_errors.map(|diagnostic| diagnostic.with_severity(Severity::Warning).with_hint("correct it")),
                );
            }
        }
    }
    let has_command_rules = CommandApprovalRules::load(worktree_root, None).has_command_rules();
    if has_command_rules || Agent::ALL.into_iter().any(|agent| HookFeature::Permissions.is_enabled(repo, agent)) {
        // Other checks report an unknown trunk and invalid settings.
        report
            .diagnostics
            .extend(log_dropped_error(approval::check_auto_sync(repo), "check the automatic sync").flatten());
    }
    if !report.body.is_empty() {
        report.diagnostics.extend(check_program_on_path());
    } else if has_command_rules {
        let message = "the trunk has approval rules for commands, and only an agent's hook enforces those";
        report.diagnostics.push(
            Diagnostic::warning(RULES_UNENFORCED, message).with_hint(format!("run `{BASE_COMMAND} agent install`")),
        );
    }
    Ok(report)
}

/// Returns the diagnostics for `agent`, or `None` if no managed hook is active for it in this worktree.
fn check_agent(repo: &Repo, settings_editor: &mut SettingsEditor, agent: Agent) -> Result<Option<Vec<Diagnostic>>> {
    let paths = get_settings_paths(agent);
    let main_hooks_path = find_main_worktree_hooks_path(repo, agent);
    let user_path = find_user_hooks_path(repo, agent);
    let mut files = Vec::new();
    for path in [main_hooks_path.as_deref().unwrap_or(paths.hooks)].into_iter().chain(paths.personal_hooks) {
        files.push((path, settings_editor.edit_file(path, |text| json::parse_settings(text))?));
    }
    // Hooks in the main worktree have no effect in a linked worktree that has no settings of its own.
    let is_unused = main_hooks_path.is_some() && settings_editor.edit_file(paths.server, |text| Ok(text.is_empty()))?;
    let mut events = HookEventKind::ALL.into_iter().filter_map(|event_kind| event_kind.get_event_name(agent));
    let has_project_hooks = !is_unused && events.any(|event| !list_groups(&files, event).is_empty());
    let is_enabled = HookFeature::Hooks.is_enabled(repo, agent);
    if !has_project_hooks && !is_enabled {
        return Ok(None);
    }
    let mut user_files = Vec::new();
    if let Some(path) = user_path.as_deref().filter(|_| is_enabled) {
        user_files.push((path, settings_editor.edit_file(path, |text| json::parse_settings(text))?));
    }

    let agent_name = agent.get_display_name();
    let mut diagnostics = Vec::new();
    if has_project_hooks {
        diagnostics.extend(check_project_settings(settings_editor, agent, &files)?);
    }
    let mut features =
        HookFeature::ALL.into_iter().filter(|item| *item == HookFeature::Hooks || item.is_enabled(repo, agent));
    let lacks_user_hooks =
        features.any(|feature| !list_missing_hooks(&user_files, agent, feature, HookScope::User).is_empty());
    if let Some(path) = user_path.as_ref().filter(|_| lacks_user_hooks) {
        let message = format!(
            "our user-level hooks in {path} are missing, modified or not enabled for this clone, so {agent_name} is \
             unguarded in a worktree or subdirectory where it finds no project settings"
        );
        let severity = if has_project_hooks { Severity::Warning } else { Severity::Error };
        diagnostics.push(Diagnostic::new(severity, USER_HOOKS_MISSING, message));
    } else if !has_project_hooks && !settings_editor.edit_file(paths.server, |text| has_server(agent, text))? {
        let message = format!("{agent_name} has our hooks in this worktree, but not our MCP server or /handover");
        diagnostics.push(Diagnostic::info(SERVER_ABSENT, message));
    }
    let repairable_diagnostics =
        diagnostics.into_iter().map(|item| item.with_hint(format!("run `{BASE_COMMAND} agent install {agent}`")));
    // The most specific file that sets a key takes precedence.
    let disabling_settings = [("/disableAllHooks", true), ("/hooksConfig/enabled", false)];
    let disabled_errors = disabling_settings.into_iter().filter_map(|(pointer, disabling_value)| {
        let mut by_precedence = files.iter().rev().chain(&user_files);
        let (path, value) = by_precedence.find_map(|(path, settings)| Some((path, settings.pointer(pointer)?)))?;
        let message = format!("{} in {path} turns every hook off", pointer[1..].replace('/', "."));
        (*value == disabling_value).then(|| Diagnostic::error(HOOKS_DISABLED, message).with_hint("remove that setting"))
    });
    let worktree_root = get_worktree_root(repo)?;
    let trust_warning =
        user_files.first().and_then(|(path, settings)| check_trust(agent, worktree_root, path, settings));
    Ok(Some(repairable_diagnostics.chain(disabled_errors).chain(trust_warning).collect()))
}

fn check_project_settings(
    settings_editor: &mut SettingsEditor,
    agent: Agent,
    files: &[(&str, Value)],
) -> Result<Option<Diagnostic>> {
    let server_path = get_settings_paths(agent).server;
    let agent_name = agent.get_display_name();
    let missing_hooks = list_missing_hooks(files, agent, HookFeature::Hooks, HookScope::Project);
    let mut missing_items: Vec<_> = missing_hooks.into_iter().map(|event| format!("our {event} hook")).collect();
    if !settings_editor.edit_file(server_path, |text| has_server(agent, text))? {
        missing_items.push("our MCP server".to_owned());
    }
    if !missing_items.is_empty() {
        let message = format!("the settings of {agent_name} lack, or have changed, {}", missing_items.join(" and "));
        return Ok(Some(Diagnostic::error(HOOKS_INCOMPLETE, message)));
    }
    let is_outdated = settings_editor.edit_file(server_path, |text| {
        let mut updated_text = text.clone();
        set_server(agent, &mut updated_text, true).map(|()| updated_text != *text)
    })?;
    let message = format!("{server_path} does not forward all environment variables that our MCP server needs to sync");
    Ok(is_outdated.then(|| Diagnostic::warning(SERVER_OUTDATED, message)))
}

/// Returns the events of `feature` for which none of `files` has exactly the hook that `agent install` writes.
fn list_missing_hooks(
    files: &[(&str, Value)],
    agent: Agent,
    feature: HookFeature,
    scope: HookScope,
) -> Vec<&'static str> {
    let events = feature.list_events(agent).into_iter();
    let missing_events = events.filter(|&(event_kind, event)| {
        !list_groups(files, event).contains(&&build_hook_group(agent, event_kind, scope))
    });
    missing_events.map(|(_, event)| event).collect()
}

fn list_groups<'v>(files: &'v [(&str, Value)], event: &str) -> Vec<&'v Value> {
    files.iter().flat_map(|(_, settings)| json::find_managed_groups(settings, event)).collect()
}

pub(super) fn check_program_on_path() -> Option<Diagnostic> {
    let path = env::var_os("PATH").unwrap_or_default();
    let name = format!("{PROGRAM_NAME}{}", env::consts::EXE_SUFFIX);
    (!env::split_paths(&path).any(|directory| directory.join(&name).is_file())).then(|| {
        Diagnostic::warning(NOT_ON_PATH, format!("{PROGRAM_NAME} is not on PATH, where agents look for it"))
            .with_hint("add its directory to the PATH with which you start them")
    })
}
