//! Implements `agent install` and `agent uninstall`. Both are idempotent and preserve unmanaged settings.

use super::entries::{build_hook_group, render_handover_command};
use super::exclude::set_excluded;
use super::feature::HookFeature;
use super::paths::{find_main_worktree_hooks_path, get_settings_paths, get_worktree_root};
use super::report::{AgentInstallReport, AgentInstallRequest, FileChangeKind, FileEdit};
use super::server::set_server;
use super::settings_editor::{SettingsEditor, SettingsFile};
use super::{inspect, json, toml, user_level};
use crate::git::Repo;
use crate::ops::agents::error::{AgentError, Result};
use crate::ops::agents::{Agent, BASE_COMMAND, HookEventKind, HookScope};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Report};

const COMMAND_KEPT: DiagnosticCode = DiagnosticCode::new("handover_command_kept");
const NO_PERMISSION_EVENT: DiagnosticCode = DiagnosticCode::new("no_permission_event");
const TRACKED_FILE_CHANGED: DiagnosticCode = DiagnosticCode::new("tracked_file_changed");

pub fn install_agents(repo: &Repo, request: &AgentInstallRequest) -> Result<Report<AgentInstallReport>> {
    let mut settings_editor = SettingsEditor::new(get_worktree_root(repo)?);
    let mut diagnostics = Vec::new();
    let mut features = Vec::new();
    for agent in request.list_agents() {
        let paths = get_settings_paths(agent);
        let files = [paths.hooks].into_iter().chain(paths.personal_hooks).collect();
        let has_permission_hook = add_hooks(&mut settings_editor, agent, request, files)?;
        features.push((agent, HookFeature::Hooks));
        if has_permission_hook || HookFeature::Permissions.is_enabled(repo, agent) {
            features.push((agent, HookFeature::Permissions));
        }
        if let Some(path) = find_main_worktree_hooks_path(repo, agent) {
            add_hooks(&mut settings_editor, agent, request, vec![&path])?;
        }
        settings_editor.edit_file(paths.server, |text| set_server(agent, text, true))?;
        if request.approve_tools && agent == Agent::Codex {
            settings_editor.edit_file(paths.server, toml::approve_tools)?;
        }
        if !settings_editor.edit_file(paths.command, |text| Ok(set_command(agent, text, true)))? {
            diagnostics.push(Diagnostic::info(COMMAND_KEPT, format!("{} is not ours, so it stays", paths.command)));
        }
        if request.include_permissions && HookEventKind::PermissionRequest.get_event_name(agent).is_none() {
            let message = format!(
                "{} has no hook for permission requests, so they stay in its terminal",
                agent.get_display_name()
            );
            diagnostics.push(Diagnostic::info(NO_PERMISSION_EVENT, message));
        }
    }
    let user_changes = UserChanges::new(repo, features, true)?;
    let mut report = save_settings(&settings_editor, request)?;
    report.next_steps.extend(request.list_agents().into_iter().map(|agent| get_first_run_hint(agent).to_owned()));
    if request.is_shared {
        let shared_paths = request
            .list_agents()
            .into_iter()
            .map(get_settings_paths)
            .flat_map(|agent_paths| [agent_paths.hooks, agent_paths.server, agent_paths.command]);
        let mut shared_paths: Vec<_> = shared_paths.collect();
        shared_paths.dedup();
        shared_paths.iter().try_for_each(|path| set_excluded(repo, path, false))?;
        report.next_steps.push(format!("Commit the settings: git add {}", shared_paths.join(" ")));
    } else {
        let mut created_files = report.files.iter().filter(|file| file.change == FileChangeKind::Created);
        created_files.try_for_each(|file| set_excluded(repo, file.get_relative_path(), true))?;
        diagnostics.extend(check_tracked_changes(repo, &report, "the agent has no untracked settings file for this")?);
    }
    user_changes.apply_changes(repo, &mut report)?;
    if request.list_agents().contains(&Agent::Codex) && !request.approve_tools {
        report.next_steps.push(format!(
            "For a sandboxed `codex exec` to hand over and ask, run `{BASE_COMMAND} agent install codex --approve-tools`. It \
             sets default_tools_approval_mode = \"approve\" for our MCP server."
        ));
    }
    if request.include_permissions {
        report.next_steps.push(format!("Answer permission requests with `{BASE_COMMAND} inbox`."));
    }
    diagnostics.extend(inspect::check_program_on_path());
    Ok(Report::new(report, diagnostics))
}

pub fn uninstall_agents(repo: &Repo, request: &AgentInstallRequest) -> Result<Report<AgentInstallReport>> {
    let mut settings_editor = SettingsEditor::new(get_worktree_root(repo)?);
    let mut features = Vec::new();
    for agent in request.list_agents() {
        let paths = get_settings_paths(agent);
        let main_hooks_path = find_main_worktree_hooks_path(repo, agent);
        let personal_hooks_path = paths.personal_hooks.filter(|_| !request.is_shared);
        for feature in HookFeature::ALL
            .into_iter()
            .filter(|candidate| !request.include_permissions || *candidate == HookFeature::Permissions)
        {
            let mut has_personal_hook = false;
            for (_, event) in feature.list_events(agent) {
                for path in [paths.hooks].into_iter().chain(personal_hooks_path).chain(main_hooks_path.as_deref()) {
                    settings_editor.remove_from(path, |text| json::set_hook(text, event, None))?;
                }
                has_personal_hook |= paths
                    .personal_hooks
                    .is_some_and(|path| has_hook(&mut settings_editor, path, event).unwrap_or(false));
            }
            if !has_personal_hook {
                features.push((agent, feature));
            }
        }
        if !request.include_permissions {
            settings_editor.remove_from(paths.server, |text| set_server(agent, text, false))?;
            settings_editor.remove_from(paths.command, |text| {
                set_command(agent, text, false);
                Ok(())
            })?;
        }
    }
    let user_changes = UserChanges::new(repo, features, false)?;
    let mut report = save_settings(&settings_editor, request)?;
    let mut removed_files = report.files.iter().filter(|file| file.change == FileChangeKind::Removed);
    removed_files.try_for_each(|file| set_excluded(repo, file.get_relative_path(), false))?;
    let diagnostics =
        check_tracked_changes(repo, &report, "committing it removes the hooks for all users of the repository")?;
    user_changes.apply_changes(repo, &mut report)?;
    Ok(Report::new(report, diagnostics))
}

/// The edits outside the working tree: the user-level hooks, and the git config that enables them in this clone.
struct UserChanges {
    settings_editor: SettingsEditor,
    features: Vec<(Agent, HookFeature)>,
    is_enabled: bool,
}

impl UserChanges {
    fn new(repo: &Repo, features: Vec<(Agent, HookFeature)>, is_enabled: bool) -> Result<Self> {
        let mut settings_editor = SettingsEditor::for_user();
        for &(agent, feature) in &features {
            user_level::update_hooks(&mut settings_editor, repo, agent, feature, is_enabled)?;
        }
        Ok(Self { settings_editor, features, is_enabled })
    }

    fn apply_changes(self, repo: &Repo, report: &mut AgentInstallReport) -> Result<()> {
        for (agent, feature) in self.features {
            report.changed |= feature.set_enabled(repo, agent, self.is_enabled)?;
        }
        self.settings_editor.save_files().map_err(|error| AgentError::UserHooksNotSaved(error.into()))?;
        let files = list_edits(&self.settings_editor);
        if self.is_enabled && !files.is_empty() {
            let key = HookFeature::Hooks.get_key();
            let note = format!("The hooks in your user settings act only in clones whose git config sets {key}.");
            report.next_steps.insert(0, note);
        }
        report.changed |= !files.is_empty();
        report.files.extend(files);
        Ok(())
    }
}

/// Writes each hook to exactly one of `files`: the first (shared) file if it is requested or already has the hook,
/// otherwise the last. Returns whether a file has the permission request hook, which is added only on request but
/// always updated.
fn add_hooks(
    settings_editor: &mut SettingsEditor,
    agent: Agent,
    request: &AgentInstallRequest,
    files: Vec<&str>,
) -> Result<bool> {
    let shared_file = files[0];
    let personal_file = files[files.len() - 1];
    let mut has_permission_hook = false;
    for event_kind in HookEventKind::ALL {
        let Some(event) = event_kind.get_event_name(agent) else { continue };
        let is_shared = has_hook(settings_editor, shared_file, event)?;
        let is_requested = event_kind != HookEventKind::PermissionRequest || request.include_permissions;
        if !is_requested && !is_shared && !has_hook(settings_editor, personal_file, event)? {
            continue;
        }
        has_permission_hook |= event_kind == HookEventKind::PermissionRequest;
        let group = build_hook_group(agent, event_kind, HookScope::Project);
        let target = if is_shared || (request.is_shared && is_requested) { shared_file } else { personal_file };
        for &path in &files {
            settings_editor.edit_file(path, |text| json::set_hook(text, event, (path == target).then_some(&group)))?;
        }
    }
    Ok(has_permission_hook)
}

fn has_hook(settings_editor: &mut SettingsEditor, path: &str, event: &str) -> Result<bool> {
    settings_editor
        .edit_file(path, |text| Ok(!json::find_managed_groups(&json::parse_settings(text)?, event).is_empty()))
}

/// Writes or clears the `/handover` command in `text`. Returns false if the user created or modified the file.
fn set_command(agent: Agent, text: &mut String, is_enabled: bool) -> bool {
    let managed_text = render_handover_command(agent);
    let is_managed = text.lines().eq(managed_text.lines());
    match (is_enabled, is_managed) {
        (true, false) if text.is_empty() => *text = managed_text,
        (false, true) => text.clear(),
        _ => return is_managed,
    }
    true
}

fn save_settings(settings_editor: &SettingsEditor, request: &AgentInstallRequest) -> Result<AgentInstallReport> {
    settings_editor.save_files()?;
    let files = list_edits(settings_editor);
    Ok(AgentInstallReport { agents: request.list_agents(), changed: !files.is_empty(), files, next_steps: Vec::new() })
}

fn list_edits(settings_editor: &SettingsEditor) -> Vec<FileEdit> {
    settings_editor.iter_changed_files().map(|(path, file)| build_file_edit(path, file)).collect()
}

fn build_file_edit(path: &str, file: &SettingsFile) -> FileEdit {
    let change = match (file.exists_on_disk, file.edited_text.is_empty()) {
        (false, _) => FileChangeKind::Created,
        (true, false) => FileChangeKind::Updated,
        (true, true) => FileChangeKind::Removed,
    };
    FileEdit { path: path.to_owned(), change }
}

fn check_tracked_changes(repo: &Repo, report: &AgentInstallReport, message_suffix: &str) -> Result<Vec<Diagnostic>> {
    let index = repo.read_index()?;
    let mut diagnostics = Vec::new();
    for file @ FileEdit { path, .. } in &report.files {
        if index.get(file.get_relative_path())?.is_some() {
            diagnostics.push(Diagnostic::info(
                TRACKED_FILE_CHANGED,
                format!("{path} is tracked and has changed; {message_suffix}"),
            ));
        }
    }
    Ok(diagnostics)
}

fn get_first_run_hint(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => "Start Claude Code here, and accept the majordomus MCP server when it asks.",
        Agent::Codex => {
            "Start Codex here, trust the project, and trust the project and user hooks under /hooks: until then it skips them."
        }
        Agent::Gemini => "Start Gemini CLI here and trust the directory: it runs no hook in an untrusted one.",
    }
}
