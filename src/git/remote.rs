//! Remote operations through git's own transport, bounded by a deadline.

use std::thread;
use std::time::Instant;

use super::agent_environment::restore_transport_settings;
use super::askpass::disable_prompts;
use super::error::Result;
use super::lock_journal::{LockJournal, LockScope};
use super::refs::FSYNC_AND_LOCK_TIMEOUT_ARGS;
use super::{ByteSlice, ErrorOutput, GitCommand, GitError, ObjectId, RemoteError, Repo, is_branch_name};
use crate::util::ProcessError;
use crate::util::log::log_dropped_error;
use crate::util::process::ProcessOutput;

/// The maximum number of refs in one `git push`. Windows limits a command line to 32,767 characters.
pub const MAX_REFS_PER_PUSH: usize = if cfg!(windows) { 100 } else { 1000 };

pub struct RemoteTransport<'a> {
    repo: &'a Repo,
    name: &'a str,
    deadline: Instant,
    should_fsync_refs: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PushRefUpdate {
    pub name: String,
    /// The target that the remote ref must have for the update to apply. `None` for a new ref.
    pub old_target: Option<ObjectId>,
    /// The new target. `None` deletes the ref.
    pub new_target: Option<ObjectId>,
}

impl PushRefUpdate {
    fn format_refspec(&self) -> String {
        match self.new_target {
            Some(id) => format!("{id}:{}", self.name),
            None => format!(":{}", self.name),
        }
    }
}

#[derive(Default)]
pub struct RefPushResults {
    pub accepted_updates: Vec<PushRefUpdate>,
    /// The rejected updates, each with the remote's message.
    pub rejected_updates: Vec<(PushRefUpdate, String)>,
}

/// The branches of a remote.
pub struct RemoteBranches {
    /// The branch that HEAD points at, which is one of `names`. `None` if HEAD is detached or unborn.
    pub default_branch: Option<String>,
    pub names: Vec<String>,
}

#[derive(Clone, Copy)]
enum PushAtomicity {
    PerRef,
    Atomic,
}

impl Repo {
    pub fn open_transport<'a>(&'a self, name: &'a str, deadline: Instant) -> RemoteTransport<'a> {
        RemoteTransport { repo: self, name, deadline, should_fsync_refs: true }
    }

    /// Returns whether a plain `git fetch` of `remote` fetches all of its branches.
    pub fn tracks_all_branches(&self, remote: &str) -> bool {
        let default_refspec = format!("refs/heads/*:refs/remotes/{remote}/*");
        self.get_config_values(&format!("remote.{remote}.fetch"))
            .iter()
            .any(|refspec| refspec.trim_start_matches('+') == default_refspec)
    }

    /// Stores `branch` as the default branch of `remote`, as `git clone` does.
    pub fn set_remote_head(&self, remote: &str, branch: &str) -> Result<()> {
        let names = ["HEAD", branch].map(|name| format!("refs/remotes/{remote}/{name}"));
        self.build_git_command(["symbolic-ref"]).with_args(names).capture_stdout().map(drop)
    }
}

impl RemoteTransport<'_> {
    /// Disables fsync of fetched refs, as `git clone` does. An fsync takes about 1 ms per ref.
    pub fn without_ref_fsync(self) -> Self {
        Self { should_fsync_refs: false, ..self }
    }

    /// Returns the refspec that fetches `branch` into its tracking ref.
    pub fn format_tracking_refspec(&self, branch: &str) -> String {
        format!("+refs/heads/{branch}:refs/remotes/{}/{branch}", self.name)
    }

    /// Fetches only `refspecs`. Ignores tags and configured refspecs, and does not write FETCH_HEAD.
    pub fn fetch_refspecs(&self, options: &[&str], refspecs: &[String]) -> Result<(), RemoteError> {
        let destinations = refspecs.iter().filter_map(|refspec| Some(refspec.split_once(':')?.1.trim_end_matches('*')));
        let _journal = self.begin_ref_update(destinations.map(str::to_owned).collect());
        self.repo.retry_during_gc(|| self.fetch_once(options, refspecs))
    }

    fn fetch_once(&self, options: &[&str], refspecs: &[String]) -> Result<(), RemoteError> {
        let fsync_args = (!self.should_fsync_refs).then_some(["-c", "core.fsync=objects"]);
        let command =
            self.repo.build_git_command(FSYNC_AND_LOCK_TIMEOUT_ARGS).with_args(fsync_args.into_iter().flatten());
        let command = command.with_args(["fetch", "--quiet", "--refmap="]);
        // A running gc prunes loose objects that are not yet reachable, but not a pack with a `.keep` file.
        let command = command.with_args(self.repo.is_gc_running().then_some("--keep"));
        let command =
            command.with_args(["--no-tags", "--no-prune-tags", "--no-write-fetch-head", "--no-recurse-submodules"]);
        let command = command.with_args(["--no-auto-maintenance", "--no-show-forced-updates"]).with_args(options);
        require_success(self.run_command(command.with_args(["--", self.name]).with_args(refspecs))?).map(drop)
    }

    pub fn list_branches(&self) -> Result<RemoteBranches, RemoteError> {
        run_branch_listing(self.build_branch_listing(), self.deadline)
    }

    /// Runs `operation` and [`Self::list_branches`] concurrently, so that the listing adds no round trip.
    pub fn list_branches_during<T>(&self, operation: impl FnOnce() -> T) -> (T, Result<RemoteBranches, RemoteError>) {
        let git = self.build_branch_listing();
        let deadline = self.deadline;
        thread::scope(|scope| {
            let listing = scope.spawn(move || run_branch_listing(git, deadline));
            (operation(), listing.join().expect("listing branches does not panic"))
        })
    }

    fn build_branch_listing(&self) -> GitCommand {
        self.repo.build_git_command(["ls-remote", "--symref", "--", self.name, "HEAD", "refs/heads/*"])
    }

    /// Returns whether the remote advertises any ref under `prefix`.
    pub fn has_refs(&self, prefix: &str) -> Result<bool, RemoteError> {
        let git = self.repo.build_git_command(["ls-remote", "--", self.name, &format!("{prefix}*")]);
        let listing = require_success(self.run_command(git)?)?.stdout;
        // The pattern also matches the end of a longer name.
        Ok(listing.contains_str(format!("\t{prefix}")))
    }

    /// Returns the name and target of each of the full ref `names` that exists on the remote.
    pub fn list_ref_targets(&self, names: &[String]) -> Result<Vec<(String, ObjectId)>, RemoteError> {
        let git = self.repo.build_git_command(["ls-remote", "--", self.name]).with_args(names);
        let listing = require_success(self.run_command(git)?)?.stdout;
        let listing = listing.to_str_lossy();
        let rows =
            iter_listing_rows(&listing).filter(|(_, name)| names.iter().any(|requested_name| requested_name == name));
        Ok(rows.filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?))).collect())
    }

    /// In a partial clone, fetches the blobs at those `paths` that exist in `commit`.
    pub fn prefetch_paths(&self, commit: ObjectId, paths: &[&str]) -> Result<(), RemoteError> {
        let names: String = paths.iter().map(|path| format!("{commit}:{path}\n")).collect();
        require_success(self.run_command(self.repo.build_git_command(["cat-file", "--batch-check"]).with_stdin(names))?)
            .map(drop)
    }

    /// Pushes `refs` without running the user's hooks. On error, `results` retains the updates that were already
    /// completed.
    pub fn push_refs(&self, refs: &[PushRefUpdate], results: &mut RefPushResults) -> Result<(), RemoteError> {
        refs.chunks(MAX_REFS_PER_PUSH).try_for_each(|refs| self.push_batch(refs, PushAtomicity::PerRef, results))
    }

    /// Pushes up to [`MAX_REFS_PER_PUSH`] refs and ignores the result. An atomic push needs one transaction on the
    /// remote instead of one per ref.
    pub fn try_push_atomically(&self, refs: &[PushRefUpdate]) {
        if !refs.is_empty() {
            let result = self.push_batch(refs, PushAtomicity::Atomic, &mut RefPushResults::default());
            log_dropped_error(result, "push refs atomically");
        }
    }

    fn push_batch(
        &self,
        refs: &[PushRefUpdate],
        atomicity: PushAtomicity,
        results: &mut RefPushResults,
    ) -> Result<(), RemoteError> {
        // git updates the mirror after a push if the remote has the mirror refspec.
        let _journal = self.begin_ref_update(vec![format!("refs/majordomus-remotes/{}/", self.name)]);
        let atomicity = match atomicity {
            PushAtomicity::PerRef => "--no-atomic",
            PushAtomicity::Atomic => "--atomic",
        };
        let leases =
            refs.iter().filter_map(|update| Some(format!("--force-with-lease={}:{}", update.name, update.old_target?)));
        // Push options are meant for branches, and a remote that does not support them rejects the whole push.
        let (command, target) =
            self.repo.configure_push_target(self.repo.build_git_command(["-c", "push.pushOption="]), self.name);
        let command = command.with_args(["push", "--porcelain"]);
        let command =
            command.with_args(["--no-verify", "--no-follow-tags", "--no-force-if-includes", "--recurse-submodules=no"]);
        let command = command.with_args(["--signed=false", atomicity]).with_args(leases).with_args(["--", target]);
        let output = self.run_command(command.with_args(refs.iter().map(PushRefUpdate::format_refspec)))?;

        // The output has one line per ref, with a flag, `from:to` and a summary separated by tabs.
        let stdout = output.stdout.to_str_lossy();
        let mut rejections = foldhash::HashMap::<&str, Option<&str>>::default();
        for line in stdout.lines() {
            if let [flag, refspec, summary] = line.splitn(3, '\t').collect::<Vec<_>>()[..]
                && let Some((_, name)) = refspec.split_once(':')
            {
                let rejection = rejections.entry(name).or_default();
                *rejection = rejection.or((flag == "!").then_some(summary));
            }
        }
        if refs.iter().any(|update| !rejections.contains_key(update.name.as_str())) {
            return Err(RemoteError::Failed(ErrorOutput::from_stderr(&output.stderr)));
        }
        let remote_messages = output.stderr.lines().filter_map(|line| line.strip_prefix("remote: ")).map(str::trim_end);
        let remote_messages: Vec<_> = remote_messages.collect();
        for update in refs {
            match rejections[update.name.as_str()] {
                Some(summary) => results
                    .rejected_updates
                    .push((update.clone(), [&[summary], &remote_messages[..]].concat().join("\n"))),
                None => results.accepted_updates.push(update.clone()),
            }
        }
        Ok(())
    }

    fn begin_ref_update(&self, refs: Vec<String>) -> LockJournal {
        let timeout = self.deadline.saturating_duration_since(Instant::now());
        self.repo.begin_ref_update(&LockScope::for_transport(refs, timeout))
    }

    fn run_command(&self, git: GitCommand) -> Result<ProcessOutput, RemoteError> {
        run_transport(git, self.deadline)
    }
}

fn run_branch_listing(git: GitCommand, deadline: Instant) -> Result<RemoteBranches, RemoteError> {
    let listing = require_success(run_transport(git, deadline)?)?.stdout;
    let listing = listing.to_str_lossy();
    let names: Vec<_> = iter_listing_rows(&listing)
        .filter_map(|(_, name)| name.strip_prefix("refs/heads/"))
        .map(str::to_owned)
        .collect();
    let default_branch = iter_listing_rows(&listing)
        .filter(|&(_, name)| name == "HEAD")
        .find_map(|(target, _)| target.strip_prefix("ref: refs/heads/"));
    let default_branch = default_branch.map(str::to_owned).filter(|name| is_branch_name(name) && names.contains(name));
    Ok(RemoteBranches { default_branch, names })
}

/// Returns the target and ref name in each line of `git ls-remote` output.
fn iter_listing_rows(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| line.split_once('\t'))
}

fn run_transport(git: GitCommand, deadline: Instant) -> Result<ProcessOutput, RemoteError> {
    let timeout = deadline.checked_duration_since(Instant::now()).ok_or(RemoteError::TimedOut)?;
    let git = git.map_process(restore_transport_settings).map_process(disable_prompts).with_timeout(timeout);
    git.capture_output().map_err(|error| match error {
        GitError::Process(ProcessError::TimedOut { .. }) => RemoteError::TimedOut,
        error => RemoteError::Failed(ErrorOutput::from_error(&error)),
    })
}

fn require_success(output: ProcessOutput) -> Result<ProcessOutput, RemoteError> {
    if output.status.success() {
        Ok(output)
    } else {
        Err(RemoteError::Failed(ErrorOutput::from_stderr(&output.stderr)))
    }
}
