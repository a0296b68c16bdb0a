//! Reminds an agent that stops with work that no handover covers.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use super::error::Result;
use crate::git::{ByteSlice, Head, Repo, UncommittedFile};
use crate::ops::continuity::CONTINUITY_COMMAND;
use crate::policy::settings::Clock;
use crate::record::{HandoverSource, Payload, RecordKind, RecordNamespace, Timestamp};
use crate::store::{Entry, PayloadSummary, Store};
use crate::util::files::write_clone_state;
use crate::util::text::format_count;

const REMINDER_INTERVAL: Duration = Duration::from_secs(30 * 60);
/// The maximum number of recent handovers to check, with those of the current branch first.
const MAX_CANDIDATE_COUNT: usize = 20;

/// Returns the reminder, unless all work is covered or one was sent within [`REMINDER_INTERVAL`]. Its timestamp is
/// written to disk first.
pub fn take_due_reminder(repo: &Repo) -> Result<Option<String>> {
    let head = repo.read_head()?;
    let now = Clock::get_global().now();
    // Stored in the worktree's git directory, since each worktree has its own agent.
    let path = repo.git_dir().join("majordomus/reminded.json");
    let mut reminder_times: BTreeMap<String, Timestamp> =
        fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    reminder_times
        .retain(|_, timestamp| now.duration_since(*timestamp).max(timestamp.duration_since(now)) < REMINDER_INTERVAL);
    let branch = head.branch.clone().unwrap_or_else(|| "HEAD".to_owned());
    if reminder_times.contains_key(&branch) {
        return Ok(None);
    }
    let Some(work_description) = describe_uncovered_work(repo, &head)? else { return Ok(None) };
    reminder_times.insert(branch, now);
    write_clone_state(&path, serde_json::to_vec(&reminder_times)?)?;
    Ok(Some(format!(
        "This checkout has {work_description} that no handover covers. If you are stopping here, publish one first, so that \
         another session or machine can carry on: use the continuity_publish tool, or `{CONTINUITY_COMMAND} publish -`. Give the \
         Objective, Current State and Next Action, with any Decisions and Dead Ends. If the work is not yours, or the \
         user is about to reply, just stop; this is not repeated for 30 minutes."
    )))
}

fn describe_uncovered_work(repo: &Repo, head: &Head) -> Result<Option<String>> {
    let (Some(worktree_root), Some(commit)) = (repo.work_dir(), head.commit) else { return Ok(None) };
    let store = Store::open(repo, RecordNamespace::Continuity)?;
    let handovers = list_recent_handovers(&store, head);

    let trunk = store.context().trunk.as_ref().map(|trunk| trunk.commit);
    let handover_commits = handovers.iter().map(|(source, _)| source.head.to_object_id());
    let mut tips = trunk.into_iter().chain(handover_commits);
    // A handover's commit may not have been fetched.
    let has_commits = repo
        .with_history(|history| !tips.any(|tip| tip == commit || history.is_ancestor(commit, tip).unwrap_or(false)));

    let mut files = repo.list_uncommitted_files()?;
    files.retain(|file| {
        !handovers.iter().any(|(source, timestamp)| is_file_covered(source, *timestamp, file, worktree_root))
    });
    let changes = format!("changes to {}", format_count(files.len(), "file"));
    Ok(match (has_commits, files.is_empty()) {
        (false, true) => None,
        (true, true) => Some("commits".to_owned()),
        (false, false) => Some(changes),
        (true, false) => Some(format!("commits, and {changes},")),
    })
}

/// Returns the source state and timestamp of recent trusted handovers. Closed handovers are included, since they also
/// cover their work.
fn list_recent_handovers(store: &Store<'_>, head: &Head) -> Vec<(HandoverSource, Timestamp)> {
    let mut entries: Vec<_> =
        store.iter_entries().filter(|entry| entry.kind() == RecordKind::Handover && entry.is_trusted()).collect();
    entries
        .sort_by_cached_key(|entry| (!is_handover_on_branch(entry, head.branch.as_deref()), entry.get_recency_key()));
    entries.truncate(MAX_CANDIDATE_COUNT);
    let mut handovers = Vec::new();
    for (entry, record) in entries.iter().zip(store.read_records(&entries)) {
        if let Ok(record) = record
            && let Payload::Handover(handover) = record.payload
        {
            handovers.push((handover.source, entry.created_at()));
        }
    }
    handovers
}

/// Returns whether `file` is unchanged since the handover created at `created_at`.
fn is_file_covered(
    source: &HandoverSource,
    created_at: Timestamp,
    file: &UncommittedFile,
    worktree_root: &Path,
) -> bool {
    let is_list_truncated = source.changed_total > source.changed.len() as u64;
    let is_listed = is_list_truncated || source.changed.iter().any(|name| name.as_bytes() == file.path.as_bytes());
    match worktree_root.join(file.path.to_path_lossy()).symlink_metadata().and_then(|metadata| metadata.modified()) {
        // The handover's input file is untracked, and is not in `source.changed`.
        Ok(modified_at) => {
            (is_listed || file.is_untracked)
                && jiff::Timestamp::try_from(modified_at)
                    .is_ok_and(|modified_at| Timestamp::from(modified_at) <= created_at)
        }
        Err(_) => is_listed,
    }
}

fn is_handover_on_branch(entry: &Entry<'_>, expected_branch: Option<&str>) -> bool {
    matches!(entry.payload_summary(), PayloadSummary::Handover { branch, .. } if branch.as_deref() == expected_branch)
}
