//! Computes the source state of a handover from the checkout. It is never taken from user input.

use std::fs;
use std::path::{Path, PathBuf};

use super::error::{ContinuityError, Result};
use crate::git::{ByteSlice, Head, Repo};
use crate::leak::{self};
use crate::policy::Trunk;
use crate::policy::settings::create_leak_scanner;
use crate::record::{HandoverSource, MAX_CHANGED_PATH_COUNT};
use crate::util::log::log_dropped_error;
use crate::util::text::format_count;

/// The maximum total size of the changed paths, which leaves space for the body within the record size limit.
const MAX_CHANGED_PATHS_BYTES: usize = 32 << 10;

/// Captures the branch, commit and uncommitted paths. An untracked `handover_file` is excluded, since its text is in
/// the record.
pub(super) fn capture_source_state(
    repo: &Repo,
    head: &Head,
    trunk: Option<&Trunk>,
    handover_file: Option<&Path>,
) -> Result<HandoverSource> {
    let (Some(worktree_root), Some(commit)) = (repo.work_dir(), head.commit) else {
        return Err(ContinuityError::NothingCheckedOut);
    };
    let handover_path = handover_file.and_then(|file| get_worktree_relative_path(file, worktree_root));

    let mut uncommitted_files = repo.list_uncommitted_files()?;
    if let Some(handover_path) = handover_path {
        uncommitted_files
            .retain(|file| !(file.is_untracked && file.path.to_path().is_ok_and(|path| path == handover_path)));
    }
    uncommitted_files.sort_by(|left, right| left.path.cmp(&right.path));
    uncommitted_files.dedup_by(|left, right| left.path == right.path);

    let leak_scanner = create_leak_scanner(Some(worktree_root));
    let names = uncommitted_files.iter().filter_map(|file| file.path.to_str().ok());
    let portable_names =
        names.filter(|name| leak_scanner.find_leaks(name).is_empty() && leak::find_path_leaks(name).is_empty());
    let mut total_bytes = 0;
    let included_names = portable_names.take(MAX_CHANGED_PATH_COUNT).take_while(|name| {
        total_bytes += name.len();
        total_bytes <= MAX_CHANGED_PATHS_BYTES
    });
    let base =
        trunk.map(|trunk| repo.with_history(|history| history.find_merge_base(commit, trunk.commit))).transpose()?;
    Ok(HandoverSource {
        branch: head.branch.clone(),
        head: commit.into(),
        base: base.flatten().map(Into::into),
        dirty: !uncommitted_files.is_empty(),
        changed: included_names.map(str::to_owned).collect(),
        changed_total: uncommitted_files.len() as u64,
    })
}

/// Returns `file` relative to `worktree_root`, or `None` if it is outside.
fn get_worktree_relative_path(file: &Path, worktree_root: &Path) -> Option<PathBuf> {
    let file = log_dropped_error(fs::canonicalize(file), "resolve the handover file")?;
    let worktree_root = log_dropped_error(fs::canonicalize(worktree_root), "resolve the worktree root")?;
    file.strip_prefix(worktree_root).ok().map(Path::to_owned)
}

/// Formats `names` as `a, b and 3 more`.
pub(super) fn format_changed_paths(names: &[String], total_count: u64) -> String {
    const MAX_SHOWN_COUNT: usize = 20;
    let shown_names = &names[..names.len().min(MAX_SHOWN_COUNT)];
    match total_count.saturating_sub(shown_names.len() as u64) {
        0 => shown_names.join(", "),
        omitted_count if shown_names.is_empty() => format_count(omitted_count as usize, "path"),
        omitted_count => format!("{} and {omitted_count} more", shown_names.join(", ")),
    }
}
