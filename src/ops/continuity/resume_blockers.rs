//! Finds the conditions that prevent another machine from resuming a handover, and the commands that resolve them.

use std::time::Instant;

use super::constants::CONTINUITY_COMMAND;
use super::error::Result;
use super::peer_trust::is_trusted_by_peer;
use super::source::format_changed_paths;
use super::submodules::{UnpushedSubmodule, find_unpushed_submodules};
use super::{ContinuityIssue, IssueCode};
use crate::git::{ByteSlice, Repo, UncommittedFile};
use crate::policy::trunk::is_trunk_name;
use crate::policy::trust::{SignerSource, TrustStore, format_add_command, format_named_add_command};
use crate::policy::{SIGNERS_PATH, StoreContext};
use crate::record::{HandoverSource, PublicKey};
use crate::store::{Entry, Store};
use crate::sync::fetch_branch;
use crate::util::log::log_dropped_error;
use crate::util::text::quote_shell_word;

/// Returns the conditions that prevent another machine from resuming `entry`. If `fetch_deadline` is set, a branch that
/// the clone does not track is fetched from the remote.
pub(super) fn find_resume_blockers(
    store: &Store<'_>,
    entry: Entry<'_>,
    source: &HandoverSource,
    fetch_deadline: Option<Instant>,
) -> Result<Vec<ContinuityIssue>> {
    let repo = store.repo();
    let context = store.context();
    let commit = source.head.to_object_id();
    let fallback_branch = format!("handover-{}", entry.id().to_short_hex());
    let mut blockers = Vec::new();
    if source.has_uncommitted_changes() {
        blockers.push(describe_uncommitted(repo, source)?);
    }
    let submodules = find_unpushed_submodules(repo, commit, context.trunk.as_ref().map(|trunk| trunk.commit))?;
    blockers.extend(submodules.iter().map(|submodule| describe_submodule(repo, submodule, &fallback_branch)));
    let remote = context.find_source_remote(repo);
    let mut is_pushed = repo.is_on_remote(commit, remote.as_deref())?;
    if !is_pushed
        && let Some(deadline) = fetch_deadline
        && let Some(branch) = &source.branch
        && remote.as_ref().is_some_and(|remote| !repo.tracks_all_branches(remote))
        && log_dropped_error(fetch_branch(repo, context, branch, deadline), "fetch the handover's branch") == Some(true)
    {
        is_pushed = repo.is_on_remote(commit, remote.as_deref())?;
    }
    if !is_pushed {
        blockers.push(describe_unpushed(repo, context, source, &fallback_branch)?);
    }
    if entry.is_pending() {
        blockers.push(
            IssueCode::RecordPending
                .with_message("the handover is only in this clone")
                .with_commands([format!("{CONTINUITY_COMMAND} sync")]),
        );
    }
    if !context.trust.is_in_shared_list(entry.key()) && !is_trusted_by_peer(store, entry.key()) {
        blockers.push(describe_unlisted(&context.trust, entry.key()));
    }
    Ok(blockers)
}

/// Describes the uncommitted changes. No suggested command adds an untracked file, since it may contain a secret.
fn describe_uncommitted(repo: &Repo, source: &HandoverSource) -> Result<ContinuityIssue> {
    let (manual_files, tracked_files): (Vec<_>, Vec<_>) =
        repo.list_uncommitted_files()?.into_iter().partition(|file| file.is_untracked || is_submodule(repo, file));
    let names = format_changed_paths(&source.changed, source.changed_total);
    let steps =
        if manual_files.is_empty() { "Commit" } else { "Add by name the files that belong to the work, commit" };
    let message = format!("uncommitted changes stay on this machine: {names}. {steps}, and publish again");
    let commands = [
        (!manual_files.is_empty()).then_some("git status --short"),
        (!tracked_files.is_empty()).then_some("git commit -a -m 'Work in progress'"),
    ];
    Ok(IssueCode::SourceIncomplete
        .with_message(message)
        .with_commands(commands.into_iter().flatten().map(str::to_owned)))
}

fn describe_submodule(repo: &Repo, submodule: &UnpushedSubmodule, branch: &str) -> ContinuityIssue {
    let UnpushedSubmodule { directory, commit, remote } = submodule;
    let directory = directory.strip_prefix(repo.start_dir()).unwrap_or(directory).to_string_lossy();
    let message = format!("no remote branch of submodule {directory} has its commit {:.12}", commit.to_string());
    let git_command = format!("git -C {}", quote_shell_word(&directory));
    let push_command = remote
        .as_ref()
        .map(|remote| format!("{git_command} push {} {commit}:refs/heads/{branch}", quote_shell_word(remote)));
    IssueCode::CommitsNotPushed.with_message(message).with_commands(push_command)
}

/// Describes the unpushed commit. For a commit on the trunk, on its former name or on a detached HEAD, the suggested
/// push targets `fallback_branch`.
fn describe_unpushed(
    repo: &Repo,
    context: &StoreContext,
    source: &HandoverSource,
    fallback_branch: &str,
) -> Result<ContinuityIssue> {
    let Some(remote) = context.find_source_remote(repo) else {
        return Ok(IssueCode::CommitsNotPushed.with_message(format!("no remote branch has commit {:.12}", source.head)));
    };
    let (branch, push_command) = match source.branch.as_deref() {
        Some(branch) if !is_trunk_name(repo, branch, context.trunk.as_ref())? => {
            (branch, repo.format_push_command(&remote, branch))
        }
        _ => (fallback_branch, format!("git push {} HEAD:refs/heads/{fallback_branch}", quote_shell_word(&remote))),
    };
    // In a single-branch clone, a push updates no tracking ref.
    let refspec = format!("+refs/heads/{branch}:refs/remotes/{remote}/{branch}");
    let fetch_command = (!repo.tracks_all_branches(&remote))
        .then(|| format!("git fetch {} {}", quote_shell_word(&remote), quote_shell_word(&refspec)));
    let message = format!("no branch of {remote} has commit {:.12}", source.head);
    Ok(IssueCode::CommitsNotPushed.with_message(message).with_commands([push_command].into_iter().chain(fetch_command)))
}

fn describe_unlisted(trust: &TrustStore, key: &PublicKey) -> ContinuityIssue {
    // `init --personal` adds this device to the personal list.
    let personal_entry = trust
        .get_signer_entries()
        .into_iter()
        .find(|signer_entry| signer_entry.source == SignerSource::Personal && signer_entry.grant.public_key == *key);
    if let Some(personal_entry) = personal_entry {
        let message = "no handover from another machine shows yet that it trusts this device; there is nothing to do \
                       if it has run this, under any name";
        let command = format!("{} --personal", format_named_add_command(&personal_entry.grant.name, key));
        return IssueCode::DeviceNotListed.with_message(message).with_commands([command]);
    }
    let message = format!(
        "the trunk does not list this device. Add it, and get {SIGNERS_PATH} onto the trunk; or run the same on the \
         other machine, with --personal"
    );
    IssueCode::DeviceNotListed.with_message(message).with_commands([format_add_command(key)])
}

fn is_submodule(repo: &Repo, file: &UncommittedFile) -> bool {
    repo.work_dir().is_some_and(|root| root.join(file.path.to_path_lossy()).is_dir())
}
