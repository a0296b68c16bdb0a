//! Compares the local checkout with the source state recorded in a handover.

use std::path::PathBuf;

use super::error::Result;
use super::landed::ChangeComparer;
use super::source::format_changed_paths;
use super::{ContinuityIssue, IssueCode};
use crate::git::{FirstParentEnd, Head, ObjectId, Repo, is_branch_name};
use crate::policy::StoreContext;
use crate::policy::trunk::is_former_trunk;
use crate::record::HandoverSource;
use crate::util::text::quote_shell_word;

/// The depth that git documents as unlimited. Unlike `--unshallow`, it also succeeds in a complete clone.
const FULL_DEPTH_OPTION: &str = "--depth=2147483647";

/// The relation of a local commit to the handover's commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CommitRelation {
    Missing,
    Same,
    Behind,
    Ahead,
    Rewritten,
    Diverged,
    TooShallow,
}

/// The result of fetching the handover's branch during this command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RemoteBranchState {
    NotFetched,
    Fetched,
    Deleted,
}

/// A remote branch with changes that neither the handover nor the local branch has.
struct RemoteAheadInfo {
    /// The short name of the remote-tracking branch, such as `origin/feature`.
    name: String,
    tip: ObjectId,
    can_fast_forward: bool,
}

/// The repository state from which [`CheckoutComparison::list_issues`] computes blockers and warnings.
pub(super) struct CheckoutComparison<'a> {
    source: &'a HandoverSource,
    head: &'a Head,
    /// The handover's branch, or the trunk if that is the branch's new name.
    branch: Option<&'a str>,
    remote: Option<String>,
    remote_ahead: Option<RemoteAheadInfo>,
    relation: CommitRelation,
    /// Whether the handover's commit, if it is missing, may be reachable by a fast-forward after a fetch.
    may_be_behind: bool,
    is_history_truncated: bool,
    uncommitted_paths: Vec<String>,
    /// The local state of the handover's branch. `None` if that branch is checked out, or if the handover has no
    /// branch.
    source_branch_state: Option<SourceBranchState>,
}

enum SourceBranchState {
    Absent { can_track: bool },
    Local(CommitRelation),
    InWorktree(PathBuf),
}

impl<'a> CheckoutComparison<'a> {
    pub fn load(
        repo: &Repo,
        context: &'a StoreContext,
        head: &'a Head,
        source: &'a HandoverSource,
        remote_branch: RemoteBranchState,
    ) -> Result<Self> {
        let remote = context.find_source_remote(repo);
        let renamed_trunk = find_renamed_trunk(repo, context, head, source, remote_branch)?;
        let is_deleted = remote_branch == RemoteBranchState::Deleted && renamed_trunk.is_none();
        let branch = renamed_trunk.or(source.branch.as_deref());
        let valid_branch = branch.filter(|branch| is_branch_name(branch));
        let is_truncated = is_history_truncated(repo, head.commit)?;
        let uncommitted_paths = if repo.is_bare() { Vec::new() } else { repo.list_uncommitted_files()? };
        ChangeComparer::with_history(repo, |comparer| {
            let relation = compute_commit_relation(comparer, head.commit, source, is_truncated)?;
            let mut local_tip = head.commit;
            let source_branch_state = match valid_branch {
                _ if branch.is_none() || branch == head.branch.as_deref() => None,
                None => Some(SourceBranchState::Absent { can_track: false }),
                Some(branch) => Some(match repo.resolve_ref(&format!("refs/heads/{branch}"))? {
                    Some(tip) => {
                        local_tip = Some(tip);
                        repo.find_worktree_for_branch(branch)?.map_or(
                            SourceBranchState::Local(compute_commit_relation(
                                comparer,
                                Some(tip),
                                source,
                                is_truncated,
                            )?),
                            SourceBranchState::InWorktree,
                        )
                    }
                    None => {
                        let remote = remote.as_ref().filter(|remote| repo.tracks_all_branches(remote));
                        let tracking_tip = remote.map(|remote| repo.resolve_tracking_ref(remote, branch));
                        let tracking_tip = tracking_tip.transpose()?.flatten();
                        let can_track = match tracking_tip
                            .map(|tip| compute_commit_relation(comparer, Some(tip), source, is_truncated))
                            .transpose()?
                        {
                            Some(CommitRelation::Missing) => !is_deleted,
                            tracking_relation => matches!(
                                tracking_relation,
                                Some(CommitRelation::Same | CommitRelation::Ahead | CommitRelation::Rewritten)
                            ),
                        };
                        SourceBranchState::Absent { can_track }
                    }
                }),
            };
            let uncommitted_paths = uncommitted_paths.iter().map(|file| file.path.to_string()).collect();
            // The handover's commit cannot descend from a local commit that was never pushed.
            let unverified_tip = local_tip.filter(|_| relation == CommitRelation::Missing && source.branch.is_some());
            let may_be_behind = unverified_tip.map_or(Ok(true), |tip| repo.is_on_remote(tip, None))?;
            let local_branch_tip =
                local_tip.filter(|_| !matches!(source_branch_state, Some(SourceBranchState::Absent { .. })));
            let remote_ahead = match (&remote, valid_branch.filter(|_| !is_deleted)) {
                (Some(remote), Some(branch)) => {
                    find_remote_ahead(repo, comparer, remote, branch, source, local_branch_tip)?
                }
                _ => None,
            };
            Ok(Self {
                source,
                head,
                branch,
                remote,
                remote_ahead,
                relation,
                may_be_behind,
                is_history_truncated: is_truncated,
                uncommitted_paths,
                source_branch_state,
            })
        })
    }

    /// Returns the blockers and warnings for this checkout. If `is_branch_mismatch_accepted` is true, HEAD is compared
    /// with the handover's commit even when it is on another branch.
    pub fn list_issues(&self, is_branch_mismatch_accepted: bool) -> Vec<ContinuityIssue> {
        let mut issues = Vec::new();
        let compares_head = is_branch_mismatch_accepted || self.source_branch_state.is_none();
        if compares_head || self.relation == CommitRelation::Missing {
            issues.extend(self.describe_commit_relation(compares_head));
        }
        if compares_head && self.relation == CommitRelation::Missing && self.is_history_truncated {
            issues.push(self.describe_shallow_history());
        }
        issues
            .extend(self.source_branch_state.as_ref().map(|branch_state| self.describe_branch_mismatch(branch_state)));
        issues.extend(self.remote_ahead.as_ref().map(|remote_ahead| self.describe_remote_ahead(remote_ahead)));
        if self.source.has_uncommitted_changes() {
            let names = format_changed_paths(&self.source.changed, self.source.changed_total);
            let message = format!("it was made with uncommitted changes, which stayed on that machine: {names}");
            issues.push(IssueCode::SourceIncomplete.with_message(message));
        }
        if !self.uncommitted_paths.is_empty() {
            let names = format_changed_paths(&self.uncommitted_paths, self.uncommitted_paths.len() as u64);
            issues.push(IssueCode::LocalDirty.with_message(format!("this checkout has uncommitted changes: {names}")));
        }
        issues
    }

    fn describe_commit_relation(&self, compares_head: bool) -> Option<ContinuityIssue> {
        let commit = format!("{:.12}", self.source.head);
        Some(match self.relation {
            CommitRelation::Same => return None,
            CommitRelation::Missing => {
                let message =
                    format!("its commit {commit} is not here; if a fetch does not bring it, it was never pushed");
                let update_command = (compares_head && self.may_be_behind && !self.is_history_truncated)
                    .then(|| self.format_update_command());
                let needs_full_history = compares_head && self.is_history_truncated;
                IssueCode::HeadMissing
                    .with_message(message)
                    .with_commands(self.format_fetch_commands(needs_full_history).into_iter().chain(update_command))
            }
            CommitRelation::Behind => IssueCode::LocalBehind
                .with_message(format!("this checkout is behind its commit {commit}"))
                .with_commands([self.format_update_command()]),
            CommitRelation::Ahead => {
                IssueCode::LocalAhead.with_message(format!("this checkout has commits after its commit {commit}"))
            }
            CommitRelation::Rewritten => IssueCode::SourceRewritten
                .with_message(format!("its commit {commit} has been rebased or squashed; the same changes are here")),
            CommitRelation::Diverged => IssueCode::SourceDiverged
                .with_message(format!("this checkout and its commit {commit} each have changes that the other lacks"))
                .with_commands([format!("git merge --no-edit {}", self.source.head)]),
            CommitRelation::TooShallow => self.describe_shallow_history(),
        })
    }

    fn describe_remote_ahead(&self, remote_ahead: &RemoteAheadInfo) -> ContinuityIssue {
        let RemoteAheadInfo { name, tip, can_fast_forward } = remote_ahead;
        let commit = format!("{:.12}", self.source.head);
        let message = format!("{name} has moved past its commit {commit}, so the handover may be out of date");
        let log_command = format!("git --no-pager log --oneline -n 20 {commit}..{tip}");
        let merge_command =
            (*can_fast_forward && self.source_branch_state.is_none()).then(|| format!("git merge --ff-only {tip}"));
        IssueCode::RemoteAhead.with_message(message).with_commands([log_command].into_iter().chain(merge_command))
    }

    fn describe_shallow_history(&self) -> ContinuityIssue {
        let message = "this clone is too shallow to compare HEAD with the handover's commit";
        IssueCode::HistoryIncomplete.with_message(message).with_commands(self.format_fetch_commands(true))
    }

    fn describe_branch_mismatch(&self, branch_state: &SourceBranchState) -> ContinuityIssue {
        let expected_branch = self.branch.unwrap_or_default();
        let head_description = self
            .head
            .branch
            .as_ref()
            .map_or_else(|| "HEAD is detached here".to_owned(), |current_branch| format!("this is {current_branch}"));
        let mut message =
            match self.source.branch.as_deref().filter(|original_branch| *original_branch != expected_branch) {
                Some(original_branch) => format!(
                    "it was made on {original_branch}, which is now the trunk {expected_branch}, and {head_description}"
                ),
                None => format!("it was made on {expected_branch}, and {head_description}"),
            };
        let branch = quote_shell_word(expected_branch);
        let mut commands =
            if self.relation == CommitRelation::Missing { self.format_fetch_commands(false) } else { Vec::new() };
        match (branch_state, &self.remote) {
            _ if !is_branch_name(expected_branch) => commands.clear(),
            (SourceBranchState::InWorktree(path), _) => {
                message.push_str("; that branch is checked out in another worktree");
                commands = vec![format!("cd {}", quote_shell_word(&path.to_string_lossy()))];
            }
            (SourceBranchState::Local(relation), _) => {
                commands.push(format!("git switch {branch}"));
                let is_behind =
                    *relation == CommitRelation::Behind || (*relation == CommitRelation::Missing && self.may_be_behind);
                commands.extend(is_behind.then(|| self.format_update_command()));
            }
            (SourceBranchState::Absent { can_track: true }, Some(remote)) => {
                commands.push(format!(
                    "git switch -c {branch} --track {}",
                    quote_shell_word(&format!("{remote}/{expected_branch}"))
                ));
            }
            (SourceBranchState::Absent { .. }, _) => {
                commands.push(format!("git switch -c {branch} {}", self.source.head))
            }
        }
        IssueCode::BranchDiffers.with_message(message).with_commands(commands)
    }

    /// Returns the fetch commands to suggest. A missing commit is fetched by id, since its branch may have been
    /// rewritten or deleted.
    fn format_fetch_commands(&self, needs_full_history: bool) -> Vec<String> {
        let Some(remote) = self.remote.as_deref().map(quote_shell_word) else { return Vec::new() };
        let depth_option = if needs_full_history { format!(" {FULL_DEPTH_OPTION}") } else { String::new() };
        let fetch_commit_command =
            (self.relation == CommitRelation::Missing).then(|| format!("git fetch {remote} {}", self.source.head));
        [format!("git fetch{depth_option} {remote}")].into_iter().chain(fetch_commit_command).collect()
    }

    /// Returns the command that moves HEAD to the handover's commit. For a handover made on a detached HEAD, the
    /// command moves no branch.
    fn format_update_command(&self) -> String {
        let subcommand = if self.source.branch.is_some() { "merge --ff-only" } else { "switch --detach" };
        format!("git {subcommand} {}", self.source.head)
    }
}

/// Returns the trunk's name if the handover was made on the trunk under a former name that is not checked out.
fn find_renamed_trunk<'a>(
    repo: &Repo,
    context: &'a StoreContext,
    head: &Head,
    source: &HandoverSource,
    remote_branch: RemoteBranchState,
) -> Result<Option<&'a str>> {
    let branch = source.branch.as_deref().filter(|branch| is_branch_name(branch) && source.branch != head.branch);
    let Some((branch, trunk)) = branch.zip(context.trunk.as_ref()) else { return Ok(None) };
    let may_be_deleted = match remote_branch {
        RemoteBranchState::NotFetched => trunk.remote.as_ref().is_some_and(|remote| repo.tracks_all_branches(remote)),
        RemoteBranchState::Fetched => false,
        RemoteBranchState::Deleted => true,
    };
    Ok((may_be_deleted && is_former_trunk(repo, branch, trunk)?).then_some(trunk.branch.as_str()))
}

fn find_remote_ahead(
    repo: &Repo,
    comparer: &mut ChangeComparer<'_, '_>,
    remote: &str,
    branch: &str,
    source: &HandoverSource,
    local_tip: Option<ObjectId>,
) -> Result<Option<RemoteAheadInfo>> {
    let Some((tip, commit)) = repo.resolve_tracking_ref(remote, branch)?.zip(comparer.find_commit(source.head)) else {
        return Ok(None);
    };
    let is_ahead = match comparer.history.find_merge_base(tip, commit)? {
        None => false,
        Some(base) if base == tip => false,
        Some(base) if base == commit => true,
        // A rebase or a reworded commit on either side does not count as a new change.
        Some(base) => !comparer.has_same_changes(base, tip, commit),
    };
    let local_base = match local_tip {
        Some(local_commit) if is_ahead => comparer.history.find_merge_base(local_commit, tip)?,
        _ => None,
    };
    let can_fast_forward =
        local_base.is_some() && local_base == local_tip && comparer.history.is_ancestor(commit, tip)?;
    let name = format!("{remote}/{branch}");
    Ok((is_ahead && local_base != Some(tip)).then_some(RemoteAheadInfo { name, tip, can_fast_forward }))
}

fn compute_commit_relation(
    comparer: &mut ChangeComparer<'_, '_>,
    local_commit: Option<ObjectId>,
    source: &HandoverSource,
    is_truncated: bool,
) -> Result<CommitRelation> {
    let Some(source_commit) = comparer.find_commit(source.head) else { return Ok(CommitRelation::Missing) };
    let Some(local_commit) = local_commit else { return Ok(CommitRelation::Behind) };
    Ok(match comparer.history.find_merge_base(local_commit, source_commit)? {
        _ if local_commit == source_commit => CommitRelation::Same,
        Some(base) if base == local_commit => CommitRelation::Behind,
        Some(base) if base == source_commit => CommitRelation::Ahead,
        Some(base) if comparer.has_same_changes(base, source_commit, local_commit) => CommitRelation::Rewritten,
        None if is_truncated => CommitRelation::TooShallow,
        _ => CommitRelation::Diverged,
    })
}

fn is_history_truncated(repo: &Repo, commit: Option<ObjectId>) -> Result<bool> {
    match commit {
        Some(commit) if repo.is_shallow() => {
            Ok(matches!(repo.follow_first_parents(commit, None)?, FirstParentEnd::MissingParent))
        }
        _ => Ok(false),
    }
}
